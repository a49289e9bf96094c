//! Runs checks, such as the test command, and knows which ones a repository has.

pub mod detect;
mod equip;
mod manifests;
mod passes;
mod runner;
mod runtimes;
pub mod shell;
mod supervised;

pub use equip::{copy_files, set_up};
pub use passes::Passes;
pub use runner::{Finished, GateOutcome, Runner};
pub use runtimes::{CommandLock, Runtimes, TestCommand};
pub use supervised::{Ended, supervise};
