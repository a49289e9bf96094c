//! The commands that set up and run checks.

mod init;
mod preflight;
mod profile;
mod run_tests;

use std::rc::Rc;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::cli::Global;
pub use crate::cli::flags::containment::ContainmentFlags;
use crate::cli::flags::target::GithubFlags;
use crate::report::Progress;
use crate::workflow::env::working_tree::WorkingTree;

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
    pub async fn run(self, global: Global) -> Result<u8> {
        match self {
            Self::Init(args) => init::run(args, global).await,
            Self::Profile(args) => profile::run(args, global).await,
            Self::RunTests(args) => run_tests::run(args, global).await,
            Self::ContainmentPreflight(args) => preflight::run(args, global).await,
        }
    }
}

/// The current folder, with these settings from flags.
async fn working_tree(flags: Value, global: Global) -> Result<WorkingTree> {
    let here = std::env::current_dir().context("the current folder is gone")?;
    let progress = Rc::new(Progress::new(global.quiet, None)?);
    WorkingTree::open(GithubFlags::default().env(flags, Some(&here), &progress)?).await
}
