//! Runs checks, such as the test command, and knows which ones a repository has.

mod checkouts;
pub mod detect;
mod isolation;
mod manifests;
mod missing;
mod outcome;
mod passes;
mod runner;
mod runtimes;
mod set_up;
pub mod shell;
mod supervised;

pub use checkouts::{Checkouts, Revision};
pub use outcome::{CHECKOUT, Finished, GateOutcome};
pub use runner::Runner;
pub use runtimes::{CommandLock, Runtimes, TestCommand};
pub use supervised::{Ended, supervise};
