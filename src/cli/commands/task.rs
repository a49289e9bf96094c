//! `agent-loop task` and `task-round`: `issue` and `plan-round`, on an issue that is made from a task.

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::issue_command::IssueCommand;
use super::{issue, plan_round};
use crate::cli::flags::issue::{IssueFlags, QuestionFlags};
use crate::cli::invocation::context::Invocation;
use crate::cli::invocation::foreground::Foreground;
use crate::cli::terminal::input;
use crate::cli::terminal::reply::{Reply, joined};
use crate::cli::terminal::results::{self, Output};
use crate::config::SeatSpec;
use crate::engine::Mode;
use crate::github::Reference;
use crate::workflow::issue::pipeline::Execution;
use crate::workflow::issue::stages::plan_round_mode;
use crate::workflow::issue::task;

#[derive(clap::Args)]
pub struct LoopArgs {
    /// What is to be done [default: stdin]
    #[arg(group = "words")]
    text: Option<String>,

    #[command(flatten)]
    source: Source,

    #[command(flatten)]
    pub rest: issue::Flags,
}

#[derive(clap::Args)]
pub struct RoundArgs {
    #[command(flatten)]
    source: Source,

    #[command(flatten)]
    rest: plan_round::Flags,
}

#[derive(clap::Args)]
struct Source {
    /// What is to be done
    #[arg(long, value_name = "TEXT", group = "words")]
    task: Option<String>,

    /// A file that says what is to be done; `-` is stdin
    #[arg(long, value_name = "FILE", group = "words")]
    task_file: Option<PathBuf>,
}

pub async fn run_loop(
    LoopArgs { text, source, rest }: LoopArgs,
    invocation: &Invocation,
) -> Result<Reply> {
    rest.check()?;
    let text = input::read_task(text.or(source.task).as_deref(), source.task_file.as_deref())?;
    let following = FollowingRun {
        command: "issue",
        mode: Mode::Loop,
        implementer: rest.implementation_coder.as_ref(),
        execution: rest.execution(),
        flags: &rest.issue,
        questions: &rest.questions,
        output: Output::Loop(rest.format),
    };
    match following.file_task(&text, invocation).await? {
        ControlFlow::Continue(command) => rest.run(command).await,
        ControlFlow::Break(reply) => Ok(reply),
    }
}

pub async fn run_round(
    RoundArgs { source, rest }: RoundArgs,
    invocation: &Invocation,
) -> Result<Reply> {
    let text = input::read_task(source.task.as_deref(), source.task_file.as_deref())?;
    let plan = rest.plan()?;
    let following = FollowingRun {
        command: "plan-round",
        mode: plan_round_mode(plan.as_deref()),
        implementer: None,
        execution: Execution::PlanOnly,
        flags: &rest.issue,
        questions: &rest.questions,
        output: rest.output(),
    };
    match following.file_task(&text, invocation).await? {
        ControlFlow::Continue(command) => rest.run(command, plan.as_deref()).await,
        ControlFlow::Break(reply) => Ok(reply),
    }
}

/// The run that follows once the issue is filed.
struct FollowingRun<'a> {
    command: &'a str,
    mode: Mode,
    implementer: Option<&'a SeatSpec>,
    execution: Execution,
    flags: &'a IssueFlags,
    questions: &'a QuestionFlags,
    output: Output,
}

impl<'a> FollowingRun<'a> {
    /// Once the task is an issue, the suggested commands name the issue's number, so that no rerun needs the text.
    async fn file_task(
        self,
        text: &str,
        invocation: &'a Invocation,
    ) -> Result<ControlFlow<Reply, IssueCommand<'a>>> {
        let flags = self.flags;
        let foreground =
            Foreground::new(invocation, &flags.run, &flags.github, self.output).await?;
        let (env, _) = foreground.set_up()?;
        let request = task::TaskRequest {
            text,
            repo: flags.github.repo.as_ref(),
            base: flags.base.as_deref(),
            mode: self.mode,
            implementer: self.implementer,
            execution: self.execution,
        };
        let task::Task { key, issue } =
            task::find_or_file(&env, request, foreground.intent()).await?;
        let mut keys = json!({"task_key": key});
        if flags.run.dry_run {
            keys["would_create_issue"] = json!(issue.is_none());
            keys["would_reuse_issue"] = json!(issue);
        }
        let Some(number) = issue else {
            let steps = [
                "file an issue for the task".into(),
                format!("then go on as `agent-loop {}` does", self.command),
            ];
            return Ok(ControlFlow::Break(results::dry_run(
                "the task", &steps, None, keys,
            )));
        };
        env.note(format!("the task is issue #{number}"));
        let issue = Reference { repo: None, number };
        let mut command =
            IssueCommand::new(invocation, flags, self.questions, issue, self.output).await?;
        command.go_on_as(self.command);
        command.keys = joined(keys, command.keys);
        Ok(ControlFlow::Continue(command))
    }
}
