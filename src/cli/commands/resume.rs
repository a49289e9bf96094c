//! `agent-loop resume`.

use std::process::Stdio;

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::Global;
use crate::cli::invocation::command_line::CommandLine;
use crate::cli::terminal::output;
use crate::error::failure;
use crate::git::Repository;
use crate::store::Dirs;
use crate::text::{list, printable};
use crate::workflow::unattended::pause::{Hold, Paused};
use crate::workflow::unattended::timer;

const TOO_EARLY: u8 = 3;
const UNAVAILABLE: u8 = 6;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    runs: Selection,

    /// Do not wait for a quota's reset time
    #[arg(long)]
    now: bool,

    /// Drop the pause, and its timer, instead; the run's ledger and work stay
    #[arg(long, conflicts_with = "now")]
    forget: bool,

    /// Say what would be resumed
    #[arg(long)]
    dry_run: bool,

    /// The run's timer is removed once it has ended.
    #[arg(long, hide = true, requires = "run")]
    from_timer: bool,
}

#[derive(clap::Args)]
pub struct Selection {
    /// One run, by the name that `resume --dry-run` shows [default: those started in this repository]
    pub run: Option<String>,

    /// Every run on this machine
    #[arg(long, conflicts_with = "run")]
    pub all: bool,
}

impl Selection {
    pub async fn paused(&self) -> Result<Vec<Paused>> {
        let mut root = None;
        if !self.all && self.run.is_none() {
            let here = std::env::current_dir()?;
            root = Some(
                Repository::discover(&here)
                    .await?
                    .map_or(here, |repository| repository.root().into()),
            );
        }
        let mut paused = Paused::find(&Dirs::from_environment()?, root.as_deref());
        paused.retain(|it| self.run.as_ref().is_none_or(|run| it.name() == *run));
        Ok(paused)
    }
}

pub async fn run(args: Args, global: Global) -> Result<u8> {
    let (mut reports, mut codes) = (Vec::new(), Vec::new());
    let found = args.runs.paused().await?;
    if let Some(run) = args
        .runs
        .run
        .as_ref()
        .filter(|_| found.is_empty() && !args.from_timer)
    {
        return Err(failure(
            format!("no paused run is named {run}"),
            "`agent-loop resume --all --dry-run` lists those that are",
        ));
    }
    for listed in found {
        // While the runs before it went on, another process may have taken this one, or finished it.
        let Some((_claim, paused)) = listed.claim()?.zip(Paused::idle(listed.journal)) else {
            continue;
        };
        let mut report = json!({"run": paused.name(), "target": paused.pause.target, "resume_at": paused.pause.resume_at, "resumed": false});
        let early = paused.pause.waits_until().filter(|_| !args.now);
        let (code, why) = match (early, paused.obstacle().await) {
            _ if args.forget && args.dry_run => (0, Some("would be forgotten".into())),
            _ if args.forget => {
                paused.remove()?;
                remove_timer(&paused.name()).await?;
                (0, Some("forgotten".into()))
            }
            (Some(time), _) => (
                TOO_EARLY,
                Some(format!("out of quota until {time:.0}; --now tries anyway")),
            ),
            (None, Some(obstacle)) => (UNAVAILABLE, Some(obstacle)),
            _ if args.dry_run => (
                0,
                Some(format!(
                    "would run agent-loop {}",
                    shell_words::join(&paused.pause.args)
                )),
            ),
            _ => {
                let (code, result) = go_on(&paused, args.now, global).await?;
                (report["resumed"], report["result"]) = (true.into(), result);
                afterwards(&paused, code)
            }
        };
        if let Some(why) = why.as_ref().filter(|_| !global.json && !global.quiet) {
            output::text(&printable(&format!(
                "{} ({}): {why}\n",
                paused.pause.target,
                paused.name()
            )));
        }
        (report["exit_code"], report["message"]) = (code.into(), json!(why));
        reports.push(report);
        codes.push(code);
    }
    if let Some(run) = args.runs.run.as_ref().filter(|_| args.from_timer)
        && !codes
            .iter()
            .any(|code| [TOO_EARLY, UNAVAILABLE].contains(code))
        && args.runs.paused().await?.is_empty()
    {
        remove_timer(run).await?;
    }
    if global.json {
        output::json(&json!({"runs": reports, "dry_run": args.dry_run}));
    }
    // The code that most needs a person.
    Ok([1, 2, 5, 4, 6, 130, 143, TOO_EARLY]
        .into_iter()
        .find(|code| codes.contains(code) && !args.dry_run)
        .unwrap_or(0))
}

async fn remove_timer(run: &str) -> Result<()> {
    for timer in timer::list()?.iter().filter(|timer| timer.run == run) {
        timer.remove().await?;
    }
    Ok(())
}

/// The run has settled its pause itself. Returns the code that follows from that, and a remark.
fn afterwards(paused: &Paused, code: u8) -> (u8, Option<String>) {
    match Paused::idle(paused.journal.clone()).and_then(|left| left.pause.hold) {
        Some(Hold::Secrets) if !paused.pause.missing_secrets().is_empty() => {
            let missing = list(paused.pause.missing_secrets());
            (
                UNAVAILABLE,
                Some(format!(
                    "it stays paused: it was started with {missing}, not set here"
                )),
            )
        }
        // A step exits 0 even so.
        Some(Hold::Quota) if code == 0 => (TOO_EARLY, None),
        _ => (code, None),
    }
}

async fn go_on(paused: &Paused, now: bool, global: Global) -> Result<(u8, Value)> {
    let Paused { journal, pause } = paused;
    let (mut command, mut mark) = (
        tokio::process::Command::new(std::env::current_exe()?),
        std::ffi::OsString::from("--resumes="),
    );
    mark.push(journal.dir());
    let stored = CommandLine::from_words(&pause.args);
    let (name, rest) = pause.args.split_at(pause.args.len().min(1));
    let extra = [("now", now), ("json", global.json), ("quiet", global.quiet)]
        .into_iter()
        .filter(|(flag, is_wanted)| *is_wanted && stored.value_of(flag).is_none())
        .map(|(flag, _)| format!("--{flag}"));
    command
        .arg(mark)
        .args(name)
        .args(extra)
        .args(rest)
        .current_dir(&pause.dir)
        .stdin(Stdio::null())
        .kill_on_drop(true);
    for (name, value) in &pause.variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    let child = command
        .stdout(if global.json {
            Stdio::piped()
        } else {
            Stdio::inherit()
        })
        .spawn();
    let (code, result) = match child {
        Ok(child) => {
            let output = child.wait_with_output().await?;
            (
                output
                    .status
                    .code()
                    .and_then(|code| u8::try_from(code).ok())
                    .unwrap_or(143),
                serde_json::from_slice(&output.stdout).unwrap_or_default(),
            )
        }
        Err(error) => {
            anstream::eprintln!(
                "error: cannot resume {} in {}: {error}",
                pause.target,
                pause.dir.display()
            );
            (1, Value::Null)
        }
    };
    Ok((code, result))
}
