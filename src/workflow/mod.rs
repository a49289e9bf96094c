//! The driver, and what each kind of target adds to it.
//!
//! A [`Target`] is observed and written to; a [`Session`] holds its ledger and outbox; a [`Run`]
//! asks the engine what is due, and does it.

mod artifacts;
mod assignment;
mod bench;
pub mod board;
pub mod bots;
mod briefing;
mod check;
mod ci;
pub mod clean;
mod coder;
mod confirming;
pub mod containment;
pub mod decomposition;
pub mod demo;
pub mod discussion;
mod dispatch;
pub mod doctor;
mod driver;
mod effects;
mod filing;
pub mod flow;
mod follow_ups;
mod hook_settings;
mod hosting;
mod inline;
mod judging;
mod lease;
mod merging;
pub mod pause;
mod planner;
mod policy;
mod preflight;
pub mod profile;
mod proposal;
mod reading;
mod receipts;
mod recording;
mod reseating;
mod resolving;
mod reviewer;
mod ruling;
pub mod run_tests;
mod scope;
mod scripts;
mod session;
mod setup;
pub mod skill;
mod split;
pub mod stats;
pub mod steer;
mod target;
pub mod task;
pub mod timer;
pub mod watch;
mod working_tree;
mod workshop;

pub use driver::{Purpose, Run};
pub use hosting::Ticket;
pub use ruling::Ruling;
pub use session::{RunSummary, Session};
pub use setup::{Intent, Setup};
pub use target::{Assignment, Base, FlowRef, ForkTrust, IssueRef, LocalRange, TargetName, WorkFlags, WorkRef};
pub use working_tree::WorkingTree;

use crate::error::{Failure, FailureKind};
use crate::github::ApiError;

/// Any error, as something to tell the user.
pub fn explain(error: &anyhow::Error) -> Failure {
    let from_github = || error.downcast_ref::<ApiError>().map(ApiError::as_failure);
    let unexpected = || Failure::of(FailureKind::Error, format!("{error:#}"), "run it again with -v to see each step");
    Failure::within(error).cloned().or_else(from_github).unwrap_or_else(unexpected)
}
