//! One coding agent writes, agents of other vendors review, and a mechanical loop carries findings
//! between them until the change is approved or a person must decide.
//!
//! The interface is the command line; this crate exports only its entry point. A module uses only
//! those in the groups below its own. See docs/architecture.md.

mod cli;

mod server;

mod workflow;

mod report;

mod gate;
mod ledger;
mod seat;

mod prompt;

mod git;
mod github;

mod config;
mod process;
mod store;

mod engine;

mod error;
mod platform;
mod text;
mod transport;

#[cfg(any(fuzzing, test))]
pub mod fuzzing;

pub use cli::main;
