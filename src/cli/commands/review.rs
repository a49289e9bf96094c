//! `agent-loop review`.

use anyhow::Result;
use serde_json::json;

use crate::cli::flags::run::{RunFlags, loop_mode};
use crate::cli::flags::target::GithubFlags;
use crate::cli::invocation::context::Invocation;
use crate::cli::invocation::foreground::{Foreground, Suggest};
use crate::cli::terminal::reply::Reply;
use crate::cli::terminal::results::{Format, Output};
use crate::workflow::drive::attended::{Launcher, RunRequest};
use crate::workflow::targets::{LocalRange, TargetName};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("read_only").multiple(true)))]
pub struct Args {
    /// A commit or branch, or a range A..B [default: the merge base with the default branch]
    base: Option<String>,

    /// Report the findings, and change nothing
    #[arg(long, group = "read_only")]
    review_only: bool,

    /// Report on the working tree, untracked files included, against BASE or else HEAD
    #[arg(long, group = "read_only")]
    uncommitted: bool,

    /// In a run that changes nothing, also ask the coder which findings it accepts
    #[arg(long, requires = "read_only")]
    triage: bool,

    /// How to print the result; `github` is workflow annotations
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    pub format: Format,

    #[command(flatten)]
    flags: RunFlags,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    let mode = loop_mode(args.triage, args.review_only || args.uncommitted);
    let target = TargetName::Local(LocalRange::typed(args.base.as_deref(), args.uncommitted));
    let output = Output::Loop(args.format);
    let github = GithubFlags::default();
    let mut foreground = Foreground::new(invocation, &args.flags, &github, output).await?;
    // Uncommitted work is the user's to fix, so no command is suggested that has the coder fix it.
    if !args.uncommitted {
        foreground.suggest = Suggest::Loop;
    }
    let mut attended = foreground.launch(RunRequest::new(target, mode)).await?;
    Ok(output.reply(attended.complete().await?, json!({}), invocation.json))
}
