//! What a command knows before it has opened a target.

pub mod command;
pub mod own_settings;
pub mod remotes;
pub mod working_tree;
