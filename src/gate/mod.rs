//! Runs checks, such as the test command, and knows which ones a repository has.

pub mod detect;
mod equip;
mod manifests;
mod outcome;
mod passes;
mod runner;
mod runtimes;
pub mod shell;
mod supervised;

pub use equip::{copy_files, set_up};
pub use outcome::{Finished, GateOutcome};
pub use passes::Passes;
pub use runner::Runner;
pub use runtimes::{CommandLock, Runtimes, TestCommand};
pub use supervised::{Ended, supervise};
