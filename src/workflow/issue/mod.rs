//! From an issue or a task to its pull request.

pub mod assignment;
pub mod handoff;
pub mod implement;
mod phase_issue;
pub mod phases;
pub mod pipeline;
pub mod split;
pub mod stages;
pub mod task;
