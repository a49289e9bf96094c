//! What the process reads from the terminal, and what it prints.

pub mod actions;
pub mod input;
pub mod output;
pub mod questions;
