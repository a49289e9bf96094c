//! From an issue or a task to its pull request.

pub mod assignment;
pub mod handoff;
pub mod phases;
pub mod split;
pub mod task;
