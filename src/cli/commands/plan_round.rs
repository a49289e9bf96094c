//! `agent-loop plan-round`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::issue_command::IssueCommand;
use crate::cli::flags::issue::{IssueFlags, QuestionFlags};
use crate::cli::flags::shared::FollowUpFlag;
use crate::cli::invocation::context::Invocation;
use crate::cli::invocation::idle_flags::Extent;
use crate::cli::terminal::input;
use crate::cli::terminal::reply::Reply;
use crate::cli::terminal::results::Output;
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

    #[command(flatten)]
    follow_ups: FollowUpFlag,

    /// Exit as a loop would, rather than with 0 on any verdict
    #[arg(long)]
    exit_code: bool,

    #[command(flatten)]
    pub questions: QuestionFlags,

    #[command(flatten)]
    pub issue: IssueFlags,
}

pub async fn run(Args { issue, rest }: Args, invocation: &Invocation) -> Result<Reply> {
    let plan = rest.plan()?;
    let command = IssueCommand::new(
        invocation,
        &rest.issue,
        &rest.questions,
        issue,
        rest.output(),
    )
    .await?;
    rest.run(command, plan.as_deref()).await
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

    pub async fn run(&self, mut command: IssueCommand<'_>, plan: Option<&str>) -> Result<Reply> {
        self.follow_ups.apply(&mut command.foreground.settings);
        command.foreground.extent = Extent::Plan;
        let end = command.stages()?.plan_round(plan).await?;
        Ok(command.reply(end, json!({})))
    }
}
