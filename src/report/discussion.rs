//! A discussion's result.
