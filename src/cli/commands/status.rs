//! `agent-loop status`.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use crate::cli::flags::run::VerdictFlags;
use crate::cli::flags::target::TargetFlags;
use crate::cli::invocation::context::Invocation;
use crate::cli::invocation::detach;
use crate::cli::terminal::reply::{Reply, joined};
use crate::cli::terminal::results::Format;
use crate::config::{Seconds, SettingsPatch};
use crate::report::{self, BOLD, DIM, paint};
use crate::store::Dirs;
use crate::workflow::discussion::KnownDiscussion;
use crate::workflow::status::{self, FullStatus};
use crate::workflow::steer::known_runs;
use crate::workflow::unattended::exit::Exit;

const DEFAULT_WAIT: Duration = Duration::from_secs(100);

#[derive(clap::Args)]
pub struct Args {
    /// If a run is in progress, wait this long for it to end [default: 100s]
    #[arg(long, value_name = "DURATION", num_args = 0..=1, conflicts_with = "all")]
    wait: Option<Option<Seconds>>,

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

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    if args.all {
        return list_runs();
    }
    let patience = args
        .wait
        .map(|given| given.map_or(DEFAULT_WAIT, |time| time.0));
    if let Some(job) = &args.job {
        return detach::report(
            job,
            patience.unwrap_or_default(),
            args.exit_code,
            invocation.json,
        )
        .await;
    }
    let mut settings = SettingsPatch::default();
    args.verdict.apply(&mut settings);
    let env = args.target.env(&settings, invocation)?;
    let name = args.target.name(&env).await?;
    let mut status = status::read(&env, &name, patience).await?;
    if status.running.is_some() && patience.is_some() {
        status.outcome.next_command = Some(invocation.line.to_string());
    }
    let result = joined(json!(status), json!({"running": status.running}));
    let for_people = match args.format {
        Format::Text => as_text(&status).into(),
        format => format.render(&status.outcome, report::timeline),
    };
    let exit = if args.exit_code {
        Exit::from(&status.outcome)
    } else {
        Exit::Done
    };
    Ok(Reply::new(&result, for_people).with_exit(exit))
}

fn as_text(status: &FullStatus) -> String {
    let outcome = &status.outcome;
    let mut text = match &status.discussion {
        None => report::timeline(outcome),
        // The issue has a discussion and no plan.
        Some(discussion) if outcome.rounds.is_empty() => {
            format!("{}\n\n{}", paint(BOLD, &outcome.target), discussion.text())
        }
        Some(discussion) => format!("{}\n{}", report::timeline(outcome), discussion.text()),
    };
    if let Some(process) = status.running {
        text += &format!("\nA run is in progress, as process {process}.\n");
    }
    text
}

fn list_runs() -> Result<Reply> {
    let dirs = Dirs::from_environment()?;
    let runs = known_runs::all(&dirs);
    let discussions = KnownDiscussion::all(&dirs);
    let mut text = String::new();
    if runs.is_empty() && discussions.is_empty() {
        text += "No run is known on this machine. Start one with `agent-loop review`.\n";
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
        text += &list_entry(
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
        text += &list_entry(
            &known.target,
            &stage,
            known.updated_at,
            &known.dir,
            &known.command,
        );
    }
    Ok(Reply::new(
        &json!({"runs": runs, "discussions": discussions}),
        text,
    ))
}

fn list_entry(target: &str, stage: &str, time: Timestamp, dir: &Path, command: &str) -> String {
    let when = time
        .to_zoned_datetime(jiff::tz::TimeZone::system())
        .strftime("%Y-%m-%d %H:%M")
        .to_string();
    let how = paint(DIM, format!("{when}  {}  {command}", dir.display()));
    format!("{}  {stage}\n  {how}\n", paint(BOLD, target))
}
