//! `agent-loop implement` and `decompose`: the two things that can be done with a plan.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::issue_command::IssueCommand;
use crate::cli::flags::defaults::with_default;
use crate::cli::flags::issue::{IssueFlags, QuestionFlags};
use crate::cli::invocation::context::Invocation;
use crate::cli::terminal::input;
use crate::cli::terminal::reply::Reply;
use crate::cli::terminal::results::Output;
use crate::github::Reference;
use crate::workflow::issue::implement::{self, ImplementRequest};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Divide the plan, and implement the first phase that is due
    #[arg(long)]
    by_phase: bool,

    /// Implement this one of the issues into which the issue was split
    #[arg(long, value_name = "ISSUE", conflicts_with = "by_phase")]
    split_stage: Option<u32>,

    #[command(flatten)]
    questions: QuestionFlags,

    #[command(flatten)]
    step: PlanArgs,
}

#[derive(clap::Args)]
pub struct PlanArgs {
    /// A number, a URL or OWNER/REPO#N
    #[arg(long)]
    issue: Reference,

    /// The plan, in Markdown [default: the one that was approved on the issue]
    #[arg(long, value_name = "FILE")]
    plan_file: Option<PathBuf>,

    #[arg(
        long,
        value_name = "N",
        help = with_default("The most phases that may be filed", |settings| settings.flat_child_limit)
    )]
    flat_child_limit: Option<usize>,

    /// Exit as a loop would, rather than with 0 on any verdict
    #[arg(long)]
    exit_code: bool,

    #[command(flatten)]
    flags: IssueFlags,
}

impl PlanArgs {
    async fn command<'a>(
        &'a self,
        questions: &QuestionFlags,
        invocation: &'a Invocation,
    ) -> Result<IssueCommand<'a>> {
        let output = Output::Step {
            exit_code: self.exit_code,
        };
        let issue = self.issue.clone();
        let mut command =
            IssueCommand::new(invocation, &self.flags, questions, issue, output).await?;
        command.foreground.settings.flat_child_limit = self.flat_child_limit;
        Ok(command)
    }
}

pub async fn decompose(args: PlanArgs, invocation: &Invocation) -> Result<Reply> {
    let supplied = input::read_plan(args.plan_file.as_ref())?;
    let command = args.command(&QuestionFlags::default(), invocation).await?;
    let end = command.stages()?.decompose(supplied.as_deref()).await?;
    Ok(command.reply(end, json!({})))
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    let supplied = input::read_plan(args.step.plan_file.as_ref())?;
    let command = args.step.command(&args.questions, invocation).await?;
    let request = ImplementRequest {
        supplied_plan: supplied.as_deref(),
        by_phase: args.by_phase,
        split_stage: args.split_stage,
        review_command: &|number| command.review_command(number),
    };
    let mut stages = command.stages()?;
    let implemented = implement::run(&mut stages, request).await?;
    let mut keys = json!(stages.milestones);
    if args.by_phase && implemented.is_handed_off {
        keys["state"] = if stages.milestones.reused == Some(true) {
            json!("handoff-exists")
        } else if stages.dry_run {
            json!("would-implement")
        } else {
            json!("implemented")
        };
    }
    Ok(command.reply(implemented.end, keys))
}
