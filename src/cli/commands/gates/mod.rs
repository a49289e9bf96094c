//! The commands that set up and run checks.

mod init;
mod init_questions;
mod preflight;
mod profile;
mod run_tests;
mod workflows;
mod working_tree;

use anyhow::Result;

use crate::cli::invocation::context::Invocation;
use crate::cli::terminal::reply::Reply;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Set up this repository: agents, tests, commit rules and the skill
    Init(init::Args),
    /// Show, change or run the tests and other checks that must pass
    Profile(profile::Args),
    /// Run a test command with limits on its time, memory and tasks
    RunTests(run_tests::Args),
    /// Show how agents and checks are contained on this machine
    ContainmentPreflight(preflight::Args),
}

impl Command {
    pub async fn run(self, invocation: &Invocation) -> Result<Reply> {
        match self {
            Self::Init(args) => init::run(args, invocation).await,
            Self::Profile(args) => profile::run(args, invocation).await,
            Self::RunTests(args) => run_tests::run(args, invocation).await,
            Self::ContainmentPreflight(args) => preflight::run(args, invocation).await,
        }
    }
}
