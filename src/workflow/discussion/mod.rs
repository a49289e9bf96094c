//! Runs a discussion on an issue.
