//! `agent-loop resume`.

use anyhow::Result;
use serde_json::json;

use crate::cli::invocation::context::Invocation;
use crate::cli::terminal::output;
use crate::cli::terminal::reply::Reply;
use crate::text::printable;
use crate::workflow::unattended::exit::Exit;
use crate::workflow::unattended::resume::{ResumeRequest, Resumption, Selection, most_urgent};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    runs: SelectionFlags,

    /// Do not wait for a quota's reset time
    #[arg(long)]
    now: bool,

    /// Drop the pause, and its timer, instead; the run's reviews and fixes stay
    #[arg(long, conflicts_with = "now")]
    forget: bool,

    /// Say what would be resumed
    #[arg(long)]
    dry_run: bool,

    /// The run's timer is removed once it has ended.
    #[arg(long, hide = true, requires = "run")]
    from_timer: bool,
}

#[derive(clap::Args)]
pub struct SelectionFlags {
    /// One run, by the name that `resume --dry-run` shows [default: those started in this repository]
    run: Option<String>,

    /// Every run on this machine
    #[arg(long, conflicts_with = "run")]
    all: bool,
}

impl SelectionFlags {
    pub fn selection(self) -> Selection {
        match self.run {
            Some(name) => Selection::Named(name),
            None if self.all => Selection::All,
            None => Selection::Here,
        }
    }
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    let request = ResumeRequest {
        selection: args.runs.selection(),
        now: args.now,
        forget: args.forget,
        dry_run: args.dry_run,
        from_timer: args.from_timer,
        json: invocation.json,
        quiet: invocation.quiet,
    };
    let runs = request.run(|run| tell(run, invocation)).await?;
    let exit = if args.dry_run {
        Exit::Done
    } else {
        most_urgent(&runs)
    };
    Ok(Reply::only_for_scripts(&json!({"runs": runs, "dry_run": args.dry_run})).with_exit(exit))
}

/// Each run prints its own result, so a remark on a run cannot wait for the end of them all.
fn tell(run: &Resumption, invocation: &Invocation) {
    if let Some(error) = &run.start_error {
        anstream::eprintln!("error: {error}");
    }
    if !invocation.json
        && !invocation.quiet
        && let Some(message) = &run.message
    {
        output::text(&printable(&format!(
            "{} ({}): {message}\n",
            run.target, run.run
        )));
    }
}
