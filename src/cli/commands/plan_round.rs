//! `agent-loop plan-round`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::stages::{IssueFlags, QuestionFlags, Stages};
use crate::cli::Global;
use crate::cli::invocation::foreground::Output;
use crate::cli::terminal::input;
use crate::config::FollowUpMode;
use crate::engine::Mode;
use crate::github::Reference;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A number, a URL or OWNER/REPO#N
    #[arg(long)]
    issue: Reference,

    #[command(flatten)]
    rest: Flags,
}

#[derive(clap::Args)]
pub struct Flags {
    /// The plan, in Markdown [default: the coder writes and revises it]
    #[arg(long, value_name = "FILE")]
    plan_file: Option<PathBuf>,

    /// On approval, list or file the findings that did not block [default: ignore]
    #[arg(long, value_name = "MODE")]
    approved_followups: Option<FollowUpMode>,

    /// Exit as a loop would, rather than with 0 on any verdict
    #[arg(long)]
    exit_code: bool,

    #[command(flatten)]
    pub questions: QuestionFlags,

    #[command(flatten)]
    pub issue: IssueFlags,
}

pub async fn run(Args { issue, rest }: Args, global: Global) -> Result<u8> {
    rest.run(
        Stages::new(&rest.issue, &rest.questions, issue, rest.output(), global),
        rest.plan()?,
    )
    .await
}

/// A plan that is supplied needs no planner.
pub fn mode(supplied: Option<&str>) -> Mode {
    if supplied.is_some() {
        Mode::Review
    } else {
        Mode::Exchange
    }
}

impl Flags {
    pub fn output(&self) -> Output {
        Output::Step {
            exit_code: self.exit_code,
        }
    }

    pub fn plan(&self) -> Result<Option<String>> {
        input::read_plan(self.plan_file.as_ref())
    }

    pub async fn run(&self, mut stages: Stages<'_>, plan: Option<String>) -> Result<u8> {
        stages.settings = json!({"approved_followups": self.approved_followups});
        let mut planning = stages.planning(mode(plan.as_deref())).await?;
        if let Some(text) = plan {
            planning.run.supply_plan(&text).await?;
        }
        planning.complete(stages.output, stages.global).await
    }
}
