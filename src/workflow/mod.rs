//! The driver, and what each kind of target adds to it.
//!
//! A [`Target`] is observed and written to; a [`Session`] holds its ledger and outbox; a [`Run`]
//! asks the engine what is due, and does it.

mod briefing;
mod check;
pub mod clean;
mod coder;
pub mod demo;
pub mod discussion;
mod dispatch;
pub mod doctor;
mod driver;
mod effects;
mod inline;
mod judging;
mod policy;
mod preflight;
mod reading;
mod recording;
mod reviewer;
mod scope;
mod scripts;
mod session;
mod setup;
pub mod steer;
mod target;
mod workshop;

pub use driver::{Purpose, Run};
pub use session::{RunSummary, Session};
pub use setup::{Intent, Setup};
pub use target::{Base, ForkTrust, LocalRange, TargetName};

use crate::error::{Failure, FailureKind};
use crate::github::ApiError;

/// Any error, as something to tell the user.
pub fn explain(error: &anyhow::Error) -> Failure {
    let from_github = || error.downcast_ref::<ApiError>().map(ApiError::as_failure);
    let unexpected = || Failure::of(FailureKind::Error, format!("{error:#}"), "run it again with -v to see each step");
    Failure::within(error).cloned().or_else(from_github).unwrap_or_else(unexpected)
}
