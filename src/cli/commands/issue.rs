//! `agent-loop issue`: from an issue to an approved pull request, by way of a plan if one is wanted.

use anyhow::Result;
use serde_json::json;

use super::issue_command::IssueCommand;
use crate::cli::flags::bots::BotFlags;
use crate::cli::flags::ci::CiFlags;
use crate::cli::flags::defaults::with_default;
use crate::cli::flags::issue::{IssueFlags, QuestionFlags};
use crate::cli::flags::shared::{FollowUpFlag, InlineCommentsFlag};
use crate::cli::invocation::context::Invocation;
use crate::cli::invocation::idle_flags::Extent;
use crate::cli::terminal::reply::Reply;
use crate::cli::terminal::results::{Format, Output};
use crate::config::{SeatSpec, SettingsPatch};
use crate::error::usage;
use crate::github::Reference;
use crate::workflow::issue::pipeline::{Execution, Pipeline};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A number, a URL or OWNER/REPO#N
    issue: Reference,

    #[command(flatten)]
    pub rest: Flags,
}

#[derive(clap::Args)]
pub struct Flags {
    /// Have a plan written and approved first
    #[arg(long)]
    plan_first: bool,

    /// What follows the plan's approval [default: plan-only]
    #[arg(long, value_name = "MODE", requires = "plan_first")]
    plan_execution_mode: Option<Execution>,

    /// Short for --plan-execution-mode implement-one-shot
    #[arg(long, requires = "plan_first", conflicts_with = "plan_execution_mode")]
    implement_after_approval: bool,

    /// Who codes, if not the planner
    #[arg(long, value_name = "AGENT", requires = "plan_first")]
    pub implementation_coder: Option<SeatSpec>,

    /// The model that codes
    #[arg(long, value_name = "MODEL", requires = "plan_first")]
    implementation_coder_model: Option<String>,

    /// File an issue for each stage that the approved plan leaves to another pull request
    #[arg(long, requires = "plan_first")]
    materialize_split_issues: bool,

    /// Implement this one of the issues into which the issue was split
    #[arg(long, value_name = "ISSUE")]
    split_stage: Option<u32>,

    #[arg(
        long,
        value_name = "N",
        help = with_default("The most phases or stages that may be filed", |settings| settings.flat_child_limit)
    )]
    flat_child_limit: Option<usize>,

    #[command(flatten)]
    follow_ups: FollowUpFlag,

    #[command(flatten)]
    inline_comments: InlineCommentsFlag,

    /// How to print the result; `github` is workflow annotations
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    pub format: Format,

    #[command(flatten)]
    pub questions: QuestionFlags,

    #[command(flatten)]
    pub issue: IssueFlags,

    #[command(flatten)]
    ci: CiFlags,

    #[command(flatten)]
    bots: BotFlags,
}

pub async fn run(Args { issue, rest }: Args, invocation: &Invocation) -> Result<Reply> {
    rest.check()?;
    let output = Output::Loop(rest.format);
    let command =
        IssueCommand::new(invocation, &rest.issue, &rest.questions, issue, output).await?;
    rest.run(command).await
}

impl Flags {
    pub fn execution(&self) -> Execution {
        match self.plan_execution_mode {
            Some(execution) => execution,
            None if self.plan_first && !self.implement_after_approval => Execution::PlanOnly,
            None => Execution::ImplementOneShot,
        }
    }

    pub fn check(&self) -> Result<()> {
        let names_coder =
            self.implementation_coder.is_some() || self.implementation_coder_model.is_some();
        let (flag, modes) = match self.execution() {
            Execution::ImplementOneShot => return Ok(()),
            _ if self.split_stage.is_some() => ("--split-stage", "implement-one-shot"),
            Execution::PlanOnly | Execution::DecomposeOnly if names_coder => (
                "--implementation-coder",
                "implement-one-shot or implement-by-phase",
            ),
            Execution::PlanOnly | Execution::DecomposeOnly if self.ci.is_any_given() => (
                "a flag for CI or merging",
                "implement-one-shot or implement-by-phase",
            ),
            _ => return Ok(()),
        };
        Err(usage(
            format!("{flag} has no part in this execution mode"),
            format!("add --plan-execution-mode {modes}"),
        ))
    }

    pub async fn run(&self, mut command: IssueCommand<'_>) -> Result<Reply> {
        self.apply(&mut command.foreground.settings);
        command.foreground.merges = self.ci.auto_merge;
        if let Execution::PlanOnly | Execution::DecomposeOnly = self.execution() {
            command.foreground.extent = Extent::Plan;
        }
        let pipeline = Pipeline {
            plans_first: self.plan_first,
            execution: self.execution(),
            coder: self.implementation_coder.clone(),
            coder_model: self.implementation_coder_model.clone(),
            files_split_issues: self.materialize_split_issues,
            split_stage: self.split_stage,
        };
        let mut stages = command.stages()?;
        let end = pipeline.run(&mut stages).await?;
        Ok(command.reply(end, json!(stages.milestones)))
    }

    fn apply(&self, patch: &mut SettingsPatch) {
        patch.flat_child_limit = self.flat_child_limit;
        self.follow_ups.apply(patch);
        self.inline_comments.apply(patch);
        self.ci.apply(patch);
        self.bots.apply(patch);
    }
}
