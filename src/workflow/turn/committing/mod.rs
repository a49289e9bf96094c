//! The one way from a coder's checkout to a commit that may go on a branch.

pub mod committer;
pub mod hooks;
pub mod house_rules;
mod screen;
