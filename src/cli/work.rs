//! `agent-loop work`: a plan, its confirmation, the code, and its confirmation, with no GitHub.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::flags::RunFlags;
use super::line::CommandLine;
use super::output::Format;
use super::run::{Order, Output, Watched};
use super::target::GithubFlags;
use super::{Global, input};
use crate::config::SeatSpec;
use crate::engine::{Medium, Mode};
use crate::report::Commands;
use crate::workflow::{TargetName, WorkRef};

#[derive(clap::Args)]
pub struct Args {
    /// What is to be done; `-` is stdin [default: this branch's last task]
    task: Option<String>,

    /// A file that says it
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
    let task = is_given.then(|| input::read_task(args.task.as_deref(), args.task_file.as_deref())).transpose()?;
    // Stdin cannot be read twice, and with no task the command means the last one.
    let from_stdin =
        args.task.as_deref() == Some("-") || args.task_file.as_ref().is_some_and(|file| file.as_os_str() == "-");
    let line = if from_stdin {
        CommandLine::typed().without_positionals().without(&["task-file"])
    } else {
        CommandLine::typed()
    };
    let (output, github) = (Output::Loop(args.format), GithubFlags::default());
    let open = async |half: Medium, settings: Value| {
        let target = TargetName::Work(WorkRef { task: task.clone(), half: Some(half) });
        let order =
            Order { target, mode: Mode::Loop, merges: false, output, flags: &args.flags, github: &github, settings };
        Watched::open(order, |_| Commands::all(&line.to_string()), global).await
    };
    let mut seats = Map::new();
    seats.extend(args.planner.iter().map(|planner| ("coder".into(), json!(planner))));
    seats.extend((!args.plan_reviewer.is_empty()).then(|| ("reviewers".into(), json!(args.plan_reviewer))));
    let later =
        ["wait for you to confirm the plan", "have it coded and reviewed", "wait for you to confirm the result"];
    let ended = open(Medium::Plan, seats.into()).await?.pass(&later, output, global).await?;
    match ended {
        Some(code) => Ok(code),
        None => open(Medium::Code, json!({})).await?.complete(output, global).await,
    }
}
