//! `agent-loop stop`.

use anyhow::Result;
use serde_json::json;

use crate::cli::flags::target::TargetFlags;
use crate::cli::invocation::context::Invocation;
use crate::cli::terminal::reply::Reply;
use crate::config::SettingsPatch;
use crate::report::fit_stdout;
use crate::text::printable;
use crate::workflow::env::command::Intent;
use crate::workflow::session::Session;
use crate::workflow::unattended::stop::ActiveRun;

const TARGET_FLAGS: [&str; 7] = [
    "pr",
    "issue",
    "flow",
    "uncommitted",
    "branch",
    "base",
    "repo",
];

#[derive(clap::Args)]
pub struct Args {
    /// One run, by the name that `resume --dry-run` shows [default: this branch's, or the only one started here]
    #[arg(conflicts_with_all = TARGET_FLAGS)]
    run: Option<String>,

    /// A run that was started with --detach
    #[arg(long, value_name = "ID", conflicts_with = "run", conflicts_with_all = TARGET_FLAGS)]
    job: Option<String>,

    /// Say what would be stopped
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    target: TargetFlags,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    let env = args.target.env(&SettingsPatch::default(), invocation)?;
    let dirs = env.dirs.clone();
    let runs = if let Some(name) = &args.run {
        ActiveRun::named(&dirs, name)?
    } else if let Some(job) = &args.job {
        ActiveRun::of_job(&dirs, job)?
    } else if args.target.names_a_run() {
        let name = args.target.name(&env).await?;
        let session = Session::open(env, &name, Intent::Read).await?;
        Vec::from_iter(ActiveRun::at(session.common().journal.clone())?)
    } else {
        ActiveRun::here(&dirs, &env.dir).await?
    };

    let verb = if args.dry_run {
        "Would stop"
    } else {
        "Stopped"
    };
    let mut text = String::new();
    for run in &runs {
        if !args.dry_run {
            run.stop(&dirs).await?;
        }
        let stage = if run.process.is_some() {
            "running"
        } else {
            "paused"
        };
        text += &format!("{verb} the {stage} run on {}.\n", run.target);
    }
    if runs.is_empty() {
        text += "No such run is running or paused. `agent-loop status --all` lists the runs on this machine.\n";
    } else if !args.dry_run {
        text +=
            "`resume` leaves it alone. Its work is kept, and its own command goes on from there.\n";
    }
    let result = json!({"stopped": runs, "dry_run": args.dry_run});
    Ok(Reply::new(&result, fit_stdout(&printable(&text), 2)))
}
