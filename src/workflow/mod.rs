//! The driver, and what each kind of target adds to it.
//!
//! A [`Target`] is observed and written to; a [`Session`] holds its ledger and outbox; a [`Run`]
//! asks the engine what is due, and does it.

pub mod admin;
pub mod afterwards;
pub mod board;
pub mod bots;
pub mod discussion;
pub mod drive;
pub mod env;
pub mod flow;
pub mod issue;
pub mod pull;
pub mod run;
pub mod session;
pub mod stats;
pub mod status;
pub mod steer;
pub mod targets;
pub mod turn;
pub mod unattended;

use crate::error::{Failure, FailureKind};
use crate::github::ApiError;
use crate::process::outer_sandbox;

/// Any error, as something to tell the user.
pub fn explain(error: &anyhow::Error) -> Failure {
    let from_github = || error.downcast_ref::<ApiError>().map(ApiError::as_failure);
    let unexpected = || {
        Failure::of(
            FailureKind::Error,
            format!("{error:#}"),
            "run it again with -v to see each step",
        )
    };
    let mut failure = Failure::within(error)
        .cloned()
        .or_else(from_github)
        .unwrap_or_else(unexpected);
    // In that sandbox, folders cannot be written and hosts cannot be reached.
    if failure.kind == FailureKind::Error
        && failure.hint != outer_sandbox::HINT
        && outer_sandbox::is_inside()
    {
        failure.hint = format!(
            "{}. If it fails there too: {}",
            outer_sandbox::HINT,
            failure.hint
        );
    }
    failure
}
