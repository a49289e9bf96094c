//! `agent-loop schedule`.

use anyhow::Result;
use serde_json::json;

use super::resume::Selection;
use crate::cli::Global;
use crate::cli::terminal::output;
use crate::error::failure;
use crate::text::printable;
use crate::workflow::unattended::timer;
use crate::workflow::unattended::timer::{Scheduled, Timer};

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
    runs: Selection,

    /// Say what would be done
    #[arg(long)]
    dry_run: bool,
}

pub fn describe(scheduled: &Scheduled, dry_run: bool) -> String {
    let logins =
        "It will have your stored logins, and no token or key from this shell's variables.";
    match scheduled {
        Scheduled::Timer(Timer { unit, at, .. }) if dry_run => {
            format!("Would install {unit} for {at}.")
        }
        Scheduled::Timer(Timer { unit, at, .. }) => {
            format!(
                "Installed {unit} for {at}.\n{logins}\nTo have it run while you are logged out: loginctl enable-linger"
            )
        }
        Scheduled::CronLine(line) => {
            format!(
                "There is no systemd for this user. Add this line with `crontab -e`:\n{line}\n{logins}"
            )
        }
    }
}

pub async fn run(args: Args, global: Global) -> Result<u8> {
    let (result, mut lines): (_, Vec<String>) =
        match args.command.unwrap_or(Command::Install(args.install)) {
            Command::Install(Change { runs, dry_run }) => {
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
                (
                    json!({"scheduled": scheduled, "dry_run": dry_run}),
                    scheduled.iter().map(|it| describe(it, dry_run)).collect(),
                )
            }
            Command::List => {
                let timers = timer::list()?;
                (
                    json!({"timers": timers}),
                    timers
                        .iter()
                        .map(|timer| format!("{}  {}", timer.at, timer.run))
                        .collect(),
                )
            }
            Command::Remove(Change { runs, dry_run }) => {
                let (mut timers, paused) = (timer::list()?, runs.paused().await?);
                timers.retain(|timer| {
                    runs.all
                        || runs.run.as_ref() == Some(&timer.run)
                        || paused.iter().any(|it| it.name() == timer.run)
                });
                for timer in timers.iter().filter(|_| !dry_run) {
                    timer.remove().await?;
                }
                let verb = if dry_run { "Would remove" } else { "Removed" };
                (
                    json!({"removed": timers, "dry_run": dry_run}),
                    timers
                        .iter()
                        .map(|timer| format!("{verb} {}.", timer.unit))
                        .collect(),
                )
            }
        };
    lines.dedup();
    match global.json {
        true => output::json(&result),
        false if lines.is_empty() => output::text("There is no timer.\n"),
        false => output::text(&printable(&(lines.join("\n") + "\n"))),
    }
    Ok(0)
}
