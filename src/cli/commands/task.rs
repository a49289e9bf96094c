//! `agent-loop task` and `task-round`: `issue` and `plan-round`, on an issue that is made from a task.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::stages::{IssueFlags, QuestionFlags, Stages, Then};
use super::{issue, plan_round};
use crate::cli::Global;
use crate::cli::flags::run::joined;
use crate::cli::invocation::foreground::{Output, print_dry_run, set_up};
use crate::cli::terminal::input;
use crate::config::SeatSpec;
use crate::engine::Mode;
use crate::github::Reference;
use crate::workflow::env::command::Intent;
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

pub async fn run_loop(LoopArgs { text, source, rest }: LoopArgs, global: Global) -> Result<u8> {
    rest.check()?;
    let text = input::read_task(text.or(source.task).as_deref(), source.task_file.as_deref())?;
    match stages(
        &text,
        FollowingRun {
            command: "issue",
            mode: Mode::Loop,
            implementer: rest.implementation_coder.as_ref(),
        },
        &rest.issue,
        &rest.questions,
        Output::Loop(rest.format),
        global,
    )
    .await?
    {
        Then::Continue(stages) => rest.run(stages).await,
        Then::Break(code) => Ok(code),
    }
}

pub async fn run_round(RoundArgs { source, rest }: RoundArgs, global: Global) -> Result<u8> {
    let (text, plan) = (
        input::read_task(source.task.as_deref(), source.task_file.as_deref())?,
        rest.plan()?,
    );
    match stages(
        &text,
        FollowingRun {
            command: "plan-round",
            mode: plan_round::mode(plan.as_deref()),
            implementer: None,
        },
        &rest.issue,
        &rest.questions,
        rest.output(),
        global,
    )
    .await?
    {
        Then::Continue(stages) => rest.run(stages, plan).await,
        Then::Break(code) => Ok(code),
    }
}

/// The run that follows once the issue is filed.
struct FollowingRun<'a> {
    command: &'a str,
    mode: Mode,
    implementer: Option<&'a SeatSpec>,
}

/// From here on it goes by the issue's number, as `command`, so that no rerun needs the text.
async fn stages<'a>(
    text: &str,
    FollowingRun {
        command,
        mode,
        implementer,
    }: FollowingRun<'_>,
    flags: &'a IssueFlags,
    questions: &'a QuestionFlags,
    output: Output,
    global: Global,
) -> Result<Then<Stages<'a>>> {
    let ((env, _), dry_run) = (
        set_up(&flags.run, &flags.github, json!({}), global).await?,
        flags.run.dry_run,
    );
    let intent = if dry_run { Intent::Read } else { Intent::Write };
    let order = task::TaskRequest {
        text,
        repo: flags.github.repo.as_ref(),
        base: flags.base.as_deref(),
        mode,
        implementer,
    };
    let task::Task { key, issue } = task::find_or_file(&env, order, intent).await?;
    let mut keys = json!({"task_key": key});
    if dry_run {
        keys = joined(
            keys,
            json!({"would_create_issue": issue.is_none(), "would_reuse_issue": issue}),
        );
    }
    let Some(number) = issue else {
        let steps = [
            "file an issue for the task".into(),
            format!("then go on as `agent-loop {command}` does"),
        ];
        return Ok(Then::Break(print_dry_run(
            "the task", &steps, None, keys, global,
        )));
    };
    env.note(format!("the task is issue #{number}"));
    let stages = Stages::new(
        flags,
        questions,
        Reference { repo: None, number },
        output,
        global,
    );
    Ok(Then::Continue(Stages {
        line: stages.line.as_command(command, &stages.issue),
        keys: joined(keys, stages.keys.clone()),
        ..stages
    }))
}
