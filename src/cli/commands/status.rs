//! `agent-loop status`.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use crate::cli::Global;
use crate::cli::flags::run::{VerdictFlags, joined};
use crate::cli::flags::target::TargetFlags;
use crate::cli::invocation::command_line::CommandLine;
use crate::cli::invocation::detach;
use crate::cli::terminal::output;
use crate::cli::terminal::output::Format;
use crate::config::Seconds;
use crate::report;
use crate::report::{BOLD, DIM, Progress, paint};
use crate::store::Dirs;
use crate::workflow::discussion::KnownDiscussion;
use crate::workflow::status;
use crate::workflow::status::FullStatus;
use crate::workflow::steer::known_runs;

#[derive(clap::Args)]
pub struct Args {
    /// If a run is in progress, wait this long for it to end [default: 100s]
    #[arg(long, value_name = "DURATION", num_args = 0..=1, default_missing_value = "100", conflicts_with = "all")]
    wait: Option<Seconds>,

    /// The result of a run that was started with --detach
    #[arg(long, value_name = "ID", conflicts_with_all = ["all", "pr", "issue", "flow", "uncommitted", "branch", "repo", "reviewer", "reviewers", "format"])]
    job: Option<String>,

    /// List the runs known on this machine
    #[arg(long, conflicts_with_all = ["pr", "issue", "flow", "uncommitted", "branch", "exit_code", "repo", "reviewer", "reviewers", "format"])]
    all: bool,

    /// Exit as a loop would, rather than with 0 on any verdict
    #[arg(long)]
    exit_code: bool,

    /// How to print the result; `github` is workflow annotations
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    pub format: Format,

    #[command(flatten)]
    target: TargetFlags,

    #[command(flatten)]
    verdict: VerdictFlags,
}

pub async fn run(args: Args, global: Global) -> Result<u8> {
    if args.all {
        return list_runs(global);
    }
    let patience = args.wait.map_or(Duration::ZERO, |wait| wait.0);
    if let Some(job) = &args.job {
        return detach::report(job, patience, args.exit_code, global).await;
    }
    let env = args.target.github.env(
        args.verdict.settings(),
        None,
        &Rc::new(Progress::new(global.quiet, None)?),
    )?;
    let mut status = status::read(&env, &args.target.name()?, args.wait.map(|wait| wait.0)).await?;
    let running = status.running;
    if running.is_some() && args.wait.is_some() {
        status.outcome.next_command = Some(CommandLine::typed().to_string());
    }
    print(&status, running, args.format, global);
    Ok(if args.exit_code {
        status.outcome.exit_code()
    } else {
        0
    })
}

fn print(status: &FullStatus, running: Option<u32>, format: Format, global: Global) {
    if global.json {
        return output::json(&joined(json!(status), json!({"running": running})));
    }
    match status
        .discussion
        .as_ref()
        .filter(|_| format == Format::Text)
    {
        None => format.print(&status.outcome, global, report::timeline),
        // Nobody has asked for a plan.
        Some(discussion) if status.outcome.rounds.is_empty() => {
            output::text(&format!(
                "{}\n\n{}",
                paint(BOLD, &status.outcome.target),
                discussion.text()
            ));
        }
        Some(discussion) => output::text(&format!(
            "{}\n{}",
            report::timeline(&status.outcome),
            discussion.text()
        )),
    }
    if let Some(process) = running.filter(|_| format == Format::Text) {
        output::text(&format!("\nA run is in progress, as process {process}.\n"));
    }
}

fn list_runs(global: Global) -> Result<u8> {
    let dirs = Dirs::from_environment()?;
    let (runs, discussions) = (known_runs::all(&dirs), KnownDiscussion::all(&dirs));
    if global.json {
        output::json(&json!({"runs": runs, "discussions": discussions}));
        return Ok(0);
    } else if runs.is_empty() && discussions.is_empty() {
        output::text("No run is known on this machine. Start one with `agent-loop review`.\n");
    }
    for run in &runs {
        let summary = &run.summary;
        let stage = match (run.running, summary.stop_reason) {
            (Some(process), _) => format!("running as process {process}"),
            (None, Some(reason)) if reason.word() == summary.state.as_str() => reason.word(),
            (None, Some(reason)) => format!("{}, {}", summary.state.as_str(), reason.word()),
            (None, None) => format!("{}, can go on", summary.state.as_str()),
        };
        let stage = format!("round {}, {stage}", summary.round_number);
        list_one(
            &summary.target,
            &stage,
            summary.updated_at,
            &summary.dir,
            &summary.commands.again,
        );
    }
    for known in &discussions {
        let stage = match (known.running, known.stop_reason) {
            (Some(process), _) => format!("running as process {process}"),
            (None, Some(reason)) => reason.word(),
            (None, None) => "can go on".into(),
        };
        let stage = format!("discussion, round {}, {stage}", known.round_number);
        list_one(
            &known.target,
            &stage,
            known.updated_at,
            &known.dir,
            &known.command,
        );
    }
    Ok(0)
}

fn list_one(target: &str, stage: &str, time: Timestamp, dir: &Path, command: &str) {
    let when = time
        .to_zoned_datetime(jiff::tz::TimeZone::system())
        .strftime("%Y-%m-%d %H:%M")
        .to_string();
    let how = paint(DIM, format!("{when}  {}  {command}", dir.display()));
    output::text(&format!("{}  {stage}\n  {how}\n", paint(BOLD, target)));
}
