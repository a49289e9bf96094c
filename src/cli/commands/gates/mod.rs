//! The commands that set up and run checks.

mod init;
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
    /// Detect this repository's checks, and write them to .agent-loop.toml
    Init(init::Args),
    /// Show, change or run the checks that make up the gate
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
