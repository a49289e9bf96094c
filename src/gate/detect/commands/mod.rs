//! Tells what a command would do, by reading it and all that it calls.

mod node_runners;
mod reader;
mod reading;
mod runners;
pub mod shell;
mod tools;
pub mod wrappers;

pub use self::reader::read;
pub use self::reading::{Clarity, Reading, Verifier};
