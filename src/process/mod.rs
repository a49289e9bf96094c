//! Starts child processes, and makes sure that none outlives its purpose.

mod capture;
mod cgroup;
mod child;
pub mod clock;
pub mod environment;
mod launch;
pub mod outer_sandbox;
mod output;
mod report;
pub mod scope;
pub mod shim;
pub mod ssh;
pub mod tmux;

pub use capture::{CappedLog, Lines, Tail};
pub use child::{Child, Stream};
pub use environment::Environment;
pub use launch::Launch;
pub use output::{Output, Supervision, TooMuchOutput};
pub use report::{Exit, Report};
