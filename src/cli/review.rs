//! `agent-loop review`.

use anyhow::Result;
use serde_json::json;

use super::Global;
use super::flags::RunFlags;
use super::output::Format;
use super::run::Watched;
use super::target::{GithubFlags, loop_commands, rerun_without};
use crate::engine::Mode;
use crate::report::Commands;
use crate::workflow::{LocalRange, Purpose, TargetName};

pub const DEFAULT_ROUNDS: u32 = 3;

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

    /// With either of those, also ask the coder which findings it accepts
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
    let commands = if args.uncommitted { Commands::all(&rerun_without(&[])) } else { loop_commands() };
    let purpose =
        Purpose { mode, default_rounds: DEFAULT_ROUNDS, is_step: false, refresh: args.flags.refresh(), commands };
    let name = TargetName::Local(LocalRange::typed(args.base.as_deref(), args.uncommitted));
    let watched = Watched::open(&name, purpose, &args.flags, &GithubFlags::default(), json!({}), global).await?;
    watched.complete(args.format, args.flags.dry_run, global).await
}
