//! `agent-loop run-tests`.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use tokio::io::{AsyncWrite, AsyncWriteExt};

use super::working_tree;
use crate::cli::flags::containment::ContainmentFlags;
use crate::cli::invocation::context::Invocation;
use crate::cli::terminal::reply::{Printed, Reply, joined};
use crate::config::Seconds;
use crate::engine::CheckStatus;
use crate::error::{Failure, FailureKind};
use crate::process::Stream;
use crate::store::lost_output;
use crate::text::printable;
use crate::workflow::admin::run_tests::{ALREADY_RUNNING, Plan, Ran};
use crate::workflow::unattended::exit::Exit;

const EXIT_CODES: &str = "\
The exit code is the command's own, or:
  1    the timeout is above the ceiling
  124  it timed out
  125  the same command is already running in this folder
  126  it could not start; 127 if it was not found
  137  it hit the memory or task limit";

#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub struct Args {
    /// The time limit, up to the ceiling [default: the ceiling, which is the run's or test_timeout]
    #[arg(long, alias = "timeout", value_name = "DURATION")]
    timeout_seconds: Option<Seconds>,

    /// Where run times are kept [default: in the cache, for this repository]
    #[arg(long, value_name = "DIR")]
    memory_dir: Option<PathBuf>,

    /// Show what would be run
    #[arg(long)]
    dry_run: bool,

    /// The program and its arguments; no shell reads them
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,

    #[command(flatten)]
    containment: ContainmentFlags,
}

pub async fn run(mut args: Args, invocation: &Invocation) -> Result<Reply> {
    let tree = working_tree::open(Some(&args.containment), invocation).await?;
    let plan = Plan::new(
        &tree,
        args.command.remove(0),
        args.command,
        args.timeout_seconds,
        args.memory_dir,
    )
    .await?;
    if args.dry_run {
        let text = format!(
            "Would run {}, for at most {} s.\n",
            plan.command, plan.timeout_seconds
        );
        return Ok(Reply::new(
            &joined(json!(plan), json!({"dry_run": true})),
            printable(&text),
        ));
    }
    let mut stdout = tokio::io::stdout();
    let mut stderr = tokio::io::stderr();
    // A reader that has gone away is no reason to lose the verdict.
    let relay = async |stream, bytes: &[u8]| match stream {
        Stream::Stdout if !invocation.json => {
            lost_output::check("stdout", pass_on(&mut stdout, bytes).await)
        }
        _ => drop(pass_on(&mut stderr, bytes).await),
    };
    let Some(ran) = plan.run(&tree, relay).await? else {
        let message = format!("`{}` is already running in this folder", plan.command);
        let failure = Failure::of(FailureKind::Error, message, "wait for that run's result");
        return Ok(Reply::failure(&failure).with_exit(Exit::from_code(ALREADY_RUNNING)));
    };
    let mut reply = match &ran.message {
        Some(message) => {
            Reply::failure(&Failure::of(FailureKind::Error, message, hint(&ran, &plan)))
        }
        None => Reply::default(),
    };
    reply.for_scripts = Some(Printed::json(&joined(json!(plan), json!(ran))));
    Ok(reply.with_exit(Exit::from_code(ran.code)))
}

async fn pass_on(to: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> std::io::Result<()> {
    to.write_all(bytes).await?;
    to.flush().await
}

fn hint(ran: &Ran, plan: &Plan) -> String {
    let longer = ran
        .advised_timeout_seconds
        .filter(|seconds| *seconds as f64 > plan.timeout_seconds);
    match (ran.status, longer) {
        (CheckStatus::TimedOut, Some(seconds)) => {
            format!("if it is slow and not hung, try --timeout-seconds {seconds}")
        }
        (CheckStatus::TimedOut, None) => "look for a hang, or run fewer tests at a time".into(),
        (CheckStatus::ResourceExhausted, _) => {
            "look for a leak, or run fewer tests at once; `agent-loop containment-preflight` shows the limits".into()
        }
        (CheckStatus::NotStarted, _) => "check the program; for shell syntax, use: run-tests -- sh -c '…'".into(),
        _ => "its output, above, may say why".into(),
    }
}
