//! `agent-loop review`.

use anyhow::Result;
use serde_json::json;

use crate::cli::flags::run::{RunFlags, loop_mode};
use crate::cli::flags::shared::FreshFlag;
use crate::cli::flags::target::PlaceFlags;
use crate::cli::invocation::context::Invocation;
use crate::cli::invocation::foreground::{Foreground, Suggest};
use crate::cli::terminal::reply::Reply;
use crate::cli::terminal::results::{Format, Output};
use crate::error::usage;
use crate::workflow::drive::attended::{Launcher, RunRequest};
use crate::workflow::targets::{LocalRange, TargetName};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("read_only").multiple(true)))]
pub struct Args {
    /// A commit or branch, or a range A..B [default: the branch's tracked parent, or the default branch]
    base: Option<String>,

    /// Report the findings, and change nothing
    #[arg(long, group = "read_only")]
    review_only: bool,

    /// Review the working tree, untracked files included, against BASE or else HEAD
    #[arg(long, group = "read_only")]
    uncommitted: bool,

    /// With --uncommitted, also fix; the fixes arrive as edits, and nothing is staged or committed
    #[arg(long, requires = "uncommitted", conflicts_with_all = ["review_only", "triage"])]
    fix: bool,

    /// Before each fix, ask on the terminal which findings to fix, dismiss or leave
    #[arg(long, conflicts_with_all = ["review_only", "triage", "no_input", "detach"])]
    pick: bool,

    /// In a run that changes nothing, also ask the coder which findings it accepts
    #[arg(long, requires = "read_only")]
    triage: bool,

    /// How to print the result; `github` is workflow annotations
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    pub format: Format,

    #[command(flatten)]
    fresh: FreshFlag,

    #[command(flatten)]
    flags: RunFlags,

    #[command(flatten)]
    place: PlaceFlags,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    let only_reads = args.review_only || (args.uncommitted && !args.fix);
    let mode = loop_mode(args.triage, only_reads);
    let range = LocalRange::typed(args.base.as_deref(), args.uncommitted);
    if range.head.is_some() && args.place.branch.is_some() {
        return Err(usage(
            "the range and --branch both say where the range ends",
            "give a base alone, or leave --branch out",
        ));
    }
    let output = Output::Loop(args.format);
    let github = args.place.as_github_flags();
    let mut foreground = Foreground::new(invocation, &args.flags, &github, output).await?;
    if args.pick {
        require_picking(&foreground, only_reads)?;
    }
    foreground.picks = args.pick;
    foreground.is_fresh = args.fresh.fresh;
    foreground.branch.clone_from(&args.place.branch);
    foreground.suggest = if args.uncommitted {
        Suggest::Uncommitted
    } else {
        Suggest::Loop
    };
    let request = RunRequest::new(TargetName::Local(range), mode);
    let mut attended = foreground.launch(request).await?;
    attended.run.announce().await?;
    Ok(output.reply(attended.complete().await?, json!({}), invocation.json))
}

fn require_picking(foreground: &Foreground<'_>, only_reads: bool) -> Result<()> {
    if only_reads {
        return Err(usage(
            "--pick chooses what is fixed, and this run fixes nothing",
            "add --fix",
        ));
    }
    // A resumed run stops where it would ask.
    let may_stop = foreground.flags.dry_run || foreground.invocation.lifecycle.is_resumed();
    if foreground.has_person() || may_stop {
        return Ok(());
    }
    Err(usage(
        "--pick asks on a terminal, and this run has none or prints JSON",
        "run with --review-only, dismiss findings with `agent-loop decide --dismiss FINDING`, and then run without --pick",
    ))
}
