//! From an issue or a task to its pull request.

pub mod assignment;
pub mod handoff;
mod phase_issue;
pub mod phases;
pub mod split;
pub mod task;
