//! `agent-loop status`.

use std::rc::Rc;

use anyhow::Result;
use serde_json::json;

use super::Global;
use super::flags::VerdictFlags;
use super::output::{self, Format};
use super::target::TargetFlags;
use crate::github::Reference;
use crate::report::{self, BOLD, DIM, Progress, paint};
use crate::store::Dirs;
use crate::text::{count, list, printable};
use crate::workflow::steer::{self, IssueStatus};
use crate::workflow::{Intent, Session};

#[derive(clap::Args)]
pub struct Args {
    /// An issue's plan review and discussion
    #[arg(long, value_name = "ISSUE", conflicts_with_all = ["pr", "uncommitted", "branch"])]
    issue: Option<Reference>,

    /// List the runs known on this machine
    #[arg(long, conflicts_with_all = ["pr", "issue", "uncommitted", "branch", "exit_code", "repo", "reviewer", "reviewers", "format"])]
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
    let setup =
        args.target.github.setup(args.verdict.settings(), None, &Rc::new(Progress::new(global.quiet, None)?))?;
    let outcome = match &args.issue {
        Some(issue) => {
            let status = steer::issue_status(&setup, &args.target.github.locate(issue)?).await?;
            print_issue(&status, args.format, global);
            status.plan
        }
        None => {
            let outcome = Session::open(setup, &args.target.name()?, Intent::Read).await?.status();
            args.format.print(&outcome, global, report::timeline);
            outcome
        }
    };
    Ok(if args.exit_code { outcome.exit_code() } else { 0 })
}

fn print_issue(status: &IssueStatus, format: Format, global: Global) {
    if global.json {
        return output::json(status);
    }
    format.print(&status.plan, global, report::timeline);
    if let Some(discussion) = status.discussion.as_ref().filter(|_| format == Format::Text) {
        let stage = match (discussion.done, discussion.in_progress.as_slice()) {
            (true, _) => "finished".to_owned(),
            (false, []) => "not finished".to_owned(),
            (false, spoken) => format!("round {} has heard {}", discussion.next_round_number, list(spoken)),
        };
        output::text(&printable(&format!(
            "\nDiscussion: {} complete; {stage}.\n",
            count(discussion.completed_rounds as usize, "round")
        )));
    }
}

fn list_runs(global: Global) -> Result<u8> {
    let runs = steer::known_runs(&Dirs::from_environment()?);
    if global.json {
        output::json(&json!({"runs": runs}));
    } else if runs.is_empty() {
        output::text("No run is known on this machine. Start one with `agent-loop review`.\n");
    }
    for run in runs.iter().filter(|_| !global.json) {
        let summary = &run.summary;
        let stage = match (run.running, summary.stop_reason) {
            (Some(process), _) => format!("running as process {process}"),
            (None, Some(reason)) if reason.word() == summary.state.as_str() => reason.word(),
            (None, Some(reason)) => format!("{}, {}", summary.state.as_str(), reason.word()),
            (None, None) => format!("{}, can go on", summary.state.as_str()),
        };
        let when =
            summary.updated_at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string();
        let how = paint(DIM, format!("{when}  {}  {}", summary.dir.display(), summary.commands.again));
        output::text(&format!("{}  round {}, {stage}\n  {how}\n", paint(BOLD, &summary.target), summary.round_number));
    }
    Ok(0)
}
