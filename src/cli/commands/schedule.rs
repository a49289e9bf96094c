//! `agent-loop schedule`.

use anyhow::Result;
use serde_json::{Value, json};

use super::resume::SelectionFlags;
use crate::cli::terminal::reply::Reply;
use crate::cli::terminal::timers::describe;
use crate::error::failure;
use crate::text::printable;
use crate::workflow::unattended::resume::Selection;
use crate::workflow::unattended::timer;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,

    #[command(flatten)]
    install: Change,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Install a timer for each paused run; this is the default
    Install(Change),
    /// List the timers
    List,
    /// Remove timers; their runs stay paused
    Remove(Change),
}

#[derive(clap::Args)]
struct Change {
    #[command(flatten)]
    runs: SelectionFlags,

    /// Say what would be done
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(args: Args) -> Result<Reply> {
    match args.command.unwrap_or(Command::Install(args.install)) {
        Command::Install(change) => install(&change.runs.selection(), change.dry_run).await,
        Command::List => list(),
        Command::Remove(change) => remove(&change.runs.selection(), change.dry_run).await,
    }
}

async fn install(runs: &Selection, dry_run: bool) -> Result<Reply> {
    let mut scheduled = Vec::new();
    for paused in runs.paused().await? {
        scheduled.push(timer::install(&paused, dry_run).await?);
    }
    if scheduled.is_empty() {
        return Err(failure(
            "no such run is paused",
            "`agent-loop resume --all --dry-run` lists those that are",
        ));
    }
    let lines = scheduled.iter().map(|timer| describe(timer, dry_run));
    Ok(reply(
        &json!({"scheduled": scheduled, "dry_run": dry_run}),
        lines,
    ))
}

fn list() -> Result<Reply> {
    let timers = timer::list()?;
    let lines = timers
        .iter()
        .map(|timer| format!("{}  {}", timer.at, timer.run));
    Ok(reply(&json!({"timers": timers}), lines))
}

async fn remove(runs: &Selection, dry_run: bool) -> Result<Reply> {
    let mut timers = timer::list()?;
    let paused = runs.paused().await?;
    timers.retain(|timer| match runs {
        Selection::All => true,
        Selection::Named(name) => *name == timer.run,
        Selection::Here => paused.iter().any(|run| run.name() == timer.run),
    });
    if !dry_run {
        for timer in &timers {
            timer.remove().await?;
        }
    }
    let verb = if dry_run { "Would remove" } else { "Removed" };
    let lines = timers.iter().map(|timer| format!("{verb} {}.", timer.unit));
    Ok(reply(
        &json!({"removed": timers, "dry_run": dry_run}),
        lines,
    ))
}

fn reply(result: &Value, lines: impl Iterator<Item = String>) -> Reply {
    let mut lines: Vec<String> = lines.collect();
    // Every run has the same cron line.
    lines.dedup();
    if lines.is_empty() {
        lines.push("There is no timer.".into());
    }
    Reply::new(result, printable(&(lines.join("\n") + "\n")))
}
