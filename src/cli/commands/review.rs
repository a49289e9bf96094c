//! `agent-loop review`.

use anyhow::Result;
use serde_json::json;

use crate::cli::Global;
use crate::cli::flags::run::RunFlags;
use crate::cli::flags::target::{GithubFlags, loop_commands};
use crate::cli::invocation::command_line::CommandLine;
use crate::cli::invocation::foreground::{ForegroundRun, Output, RunArgs};
use crate::cli::terminal::output::Format;
use crate::engine::Mode;
use crate::report::Commands;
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

pub async fn run(args: Args, global: Global) -> Result<u8> {
    let mode = match (args.triage, args.review_only || args.uncommitted) {
        (true, _) => Mode::Triage,
        (false, true) => Mode::Review,
        (false, false) => Mode::Loop,
    };
    // Uncommitted work is the user's to fix.
    let line = CommandLine::typed();
    let commands = if args.uncommitted {
        Commands::all(&line.to_string())
    } else {
        loop_commands(line)
    };
    let target = TargetName::Local(LocalRange::typed(args.base.as_deref(), args.uncommitted));
    let output = Output::Loop(args.format);
    let order = RunArgs {
        target,
        mode,
        merges: false,
        output,
        flags: &args.flags,
        github: &GithubFlags::default(),
        settings: json!({}),
    };
    ForegroundRun::open(order, |_| commands, global)
        .await?
        .complete(output, global)
        .await
}
