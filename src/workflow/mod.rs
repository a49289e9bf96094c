//! The driver, and what each kind of target adds to it.
//!
//! A [`Target`] is observed and written to; a [`Session`] holds its ledger and outbox; a [`Run`]
//! asks the engine what is due, and does it.

// A target and its ledger.
mod effects;
mod exclusions;
mod recording;
mod scope;
mod session;
mod setup;
mod sources;
mod target;
mod working_tree;

// The driver, and what it prepares.
mod bench;
mod dispatch;
mod driver;
mod policy;
mod preflight;
mod rehearsal;
mod reseating;
mod scripts;
mod workshop;

// Turns and checks.
mod briefing;
mod check;
mod coder;
mod hosting;
mod judging;
mod planner;
mod reading;
mod resolving;
mod reviewer;

// What a pull request adds.
pub mod bots;
mod ci;
mod expected_ci;
mod follow_ups;
mod inline;
mod lease;
mod merging;
mod receipts;

// What an issue or a task adds.
mod artifacts;
mod assignment;
pub mod decomposition;
pub mod discussion;
mod filing;
mod proposal;
mod split;
pub mod task;

// A person's word, and watching runs.
pub mod board;
mod confirming;
mod ruling;
pub mod stats;
pub mod steer;

// Going on unattended.
pub mod flow;
pub mod pause;
pub mod timer;
pub mod watch;

// Commands that open no run.
pub mod clean;
pub mod containment;
pub mod demo;
pub mod doctor;
mod hook_settings;
pub mod profile;
pub mod run_tests;
pub mod skill;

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
