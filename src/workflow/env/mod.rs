//! What a command knows before it has opened a target.

pub mod command;
pub mod working_tree;
