//! What the process reads from the terminal, and what it prints.

pub mod actions;
pub mod attendant;
pub mod input;
pub mod output;
pub mod questions;
pub mod reply;
pub mod results;
pub mod signals;
pub mod timers;
