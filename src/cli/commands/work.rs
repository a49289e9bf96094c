//! `agent-loop work`: a plan, its confirmation, the code, and its confirmation, with no GitHub.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use crate::cli::flags::run::RunFlags;
use crate::cli::flags::target::PlaceFlags;
use crate::cli::invocation::context::Invocation;
use crate::cli::invocation::foreground::Foreground;
use crate::cli::terminal::input;
use crate::cli::terminal::reply::Reply;
use crate::cli::terminal::results::{Format, Output};
use crate::config::{SeatSpec, SettingsPatch};
use crate::workflow::drive::work;
use crate::workflow::targets::WorkFlags;

#[derive(clap::Args)]
pub struct Args {
    /// What is to be done; `-` is stdin [default: this branch's last task]
    task: Option<String>,

    /// A file that says what is to be done
    #[arg(long, value_name = "FILE", conflicts_with = "task")]
    task_file: Option<PathBuf>,

    /// Who plans, if not the coder
    #[arg(long, value_name = "AGENT")]
    planner: Option<SeatSpec>,

    /// Who reviews the plan, if not the code's reviewers; repeatable
    #[arg(long, value_name = "AGENT", value_delimiter = ',')]
    plan_reviewer: Vec<SeatSpec>,

    /// How to print the result
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    pub format: Format,

    #[command(flatten)]
    flags: RunFlags,

    #[command(flatten)]
    place: PlaceFlags,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    let words = args.task.as_deref();
    let file = args.task_file.as_deref();
    let mut task = None;
    if words.is_some() || file.is_some() {
        task = Some(input::read_task(words, file)?);
    }
    let output = Output::Loop(args.format);
    let github = args.place.as_github_flags();
    let mut foreground = Foreground::new(invocation, &args.flags, &github, output).await?;
    foreground.branch.clone_from(&args.place.branch);
    // Stdin cannot be read twice, and with no task the suggested command means the last one.
    if words == Some("-") || file == Some(Path::new("-")) {
        foreground.line = foreground
            .line
            .without_positionals()
            .without(&["task-file"]);
    }
    let plan_seats = SettingsPatch {
        coder: args.planner,
        reviewers: args.plan_reviewer,
        ..SettingsPatch::default()
    };
    let flags = WorkFlags {
        shared: foreground.settings.layer().tree(),
        plan: plan_seats.layer().tree(),
    };
    let (env, _) = foreground.set_up()?;
    let end = work::run(&foreground, &env, task, flags).await?;
    Ok(output.reply(end, json!({}), invocation.json))
}
