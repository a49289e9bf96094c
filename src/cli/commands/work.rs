//! `agent-loop work`: a plan, its confirmation, the code, and its confirmation, with no GitHub.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::cli::Global;
use crate::cli::flags::run::RunFlags;
use crate::cli::flags::target::GithubFlags;
use crate::cli::invocation::command_line::CommandLine;
use crate::cli::invocation::foreground::{ForegroundRun, Output, RunArgs, set_up};
use crate::cli::terminal::input;
use crate::cli::terminal::output::Format;
use crate::config::SeatSpec;
use crate::engine::{Mode, SubjectKind};
use crate::report::Commands;
use crate::workflow::targets::{TargetName, WorkFlags, WorkRef};

#[derive(clap::Args)]
pub struct Args {
    /// What is to be done; `-` is stdin [default: this branch's last task]
    task: Option<String>,

    /// A file that says what is to be done
    #[arg(long, value_name = "FILE", conflicts_with = "task")]
    task_file: Option<PathBuf>,

    /// Who plans, if not the coder
    #[arg(long, value_name = "SEAT")]
    planner: Option<SeatSpec>,

    /// Who reviews the plan, if not the code's reviewers; repeatable
    #[arg(long, value_name = "SEAT", value_delimiter = ',')]
    plan_reviewer: Vec<SeatSpec>,

    /// How to print the result
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    pub format: Format,

    #[command(flatten)]
    flags: RunFlags,
}

pub async fn run(args: Args, global: Global) -> Result<u8> {
    let is_given = args.task.is_some() || args.task_file.is_some();
    let task = is_given
        .then(|| input::read_task(args.task.as_deref(), args.task_file.as_deref()))
        .transpose()?;
    // Stdin cannot be read twice, and with no task the command means the last one.
    let from_stdin = args.task.as_deref() == Some("-")
        || args
            .task_file
            .as_ref()
            .is_some_and(|file| file.as_os_str() == "-");
    let line = if from_stdin {
        CommandLine::typed()
            .without_positionals()
            .without(&["task-file"])
    } else {
        CommandLine::typed()
    };
    let (output, github) = (Output::Loop(args.format), GithubFlags::default());
    let plan = json!({"coder": args.planner, "reviewers": args.plan_reviewer});
    let (env, _) = set_up(&args.flags, &github, json!({}), global).await?;
    let flags = WorkFlags {
        shared: args.flags.settings().await?,
        plan,
    }
    .over_earlier(&env, task.as_deref())
    .await?;
    let open = async |half: SubjectKind| {
        let (target, settings) = (
            TargetName::Work(WorkRef {
                task: task.clone(),
                half: Some(half),
            }),
            flags.settings(half),
        );
        let order = RunArgs {
            target,
            mode: Mode::Loop,
            merges: false,
            output,
            flags: &args.flags,
            github: &github,
            settings,
        };
        ForegroundRun::open(order, |_| Commands::all(&line.to_string()), global).await
    };
    let mut planning = open(SubjectKind::Plan).await?;
    if !args.flags.dry_run {
        if let Some(work) = planning.run.session().target().work() {
            work.keep_flags(flags.clone())?;
        }
    }
    let later = [
        "wait for you to confirm the plan",
        "have it coded and reviewed",
        "wait for you to confirm the result",
    ];
    let ended = planning.pass(&later, output, global).await?;
    drop(planning);
    match ended {
        Some(code) => Ok(code),
        None => {
            open(SubjectKind::Code)
                .await?
                .complete(output, global)
                .await
        }
    }
}
