//! `agent-loop resume`.

use std::process::Stdio;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Global, output};
use crate::git::Repository;
use crate::store::Dirs;
use crate::text::printable;
use crate::workflow::pause::Paused;
use crate::workflow::timer;

const TOO_EARLY: u8 = 3;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    runs: Selection,

    /// Do not wait for a quota's reset time
    #[arg(long)]
    now: bool,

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
            root = Some(Repository::discover(&here).await?.map_or(here, |repository| repository.root().into()));
        }
        let mut paused = Paused::find(&Dirs::from_environment()?, root.as_deref());
        paused.retain(|it| self.run.as_ref().is_none_or(|run| it.name() == *run));
        Ok(paused)
    }
}

pub async fn run(args: Args, global: Global) -> Result<u8> {
    let (mut reports, mut codes) = (Vec::new(), Vec::new());
    for paused in args.runs.paused().await? {
        let mut report = json!({"run": paused.name(), "target": paused.pause.target, "resume_at": paused.pause.resume_at, "resumed": false});
        let early = paused.pause.resume_at.filter(|time| !args.now && *time > Timestamp::now());
        let (code, why) = match (early, paused.obstacle().await) {
            (Some(time), _) => (TOO_EARLY, Some(format!("out of quota until {time:.0}; --now tries anyway"))),
            (None, Some(obstacle)) => (6, Some(obstacle)),
            _ if args.dry_run => (0, Some(format!("would run agent-loop {}", shell_words::join(&paused.pause.args)))),
            _ => {
                let (code, result) = go_on(&paused, args.now, global).await?;
                (report["resumed"], report["result"]) = (true.into(), result);
                (code, None)
            }
        };
        if let Some(why) = why.as_ref().filter(|_| !global.json && !global.quiet) {
            output::text(&printable(&format!("{} ({}): {why}\n", paused.pause.target, paused.name())));
        }
        (report["exit_code"], report["message"]) = (code.into(), json!(why));
        reports.push(report);
        codes.push(code);
    }
    if args.from_timer && !codes.iter().any(|code| [TOO_EARLY, 6].contains(code)) {
        for timer in timer::list()?.iter().filter(|timer| Some(&timer.run) == args.runs.run.as_ref()) {
            timer.remove().await?;
        }
    }
    if global.json {
        output::json(&json!({"runs": reports, "dry_run": args.dry_run}));
    }
    // The code that most needs a person.
    Ok([1, 2, 5, 4, 6, 130, 143, TOO_EARLY].into_iter().find(|code| codes.contains(code) && !args.dry_run).unwrap_or(0))
}

async fn go_on(paused: &Paused, now: bool, global: Global) -> Result<(u8, Value)> {
    let Paused { journal, pause } = paused;
    let (mut command, mut mark) =
        (tokio::process::Command::new(std::env::current_exe()?), std::ffi::OsString::from("--resumes="));
    mark.push(journal.dir());
    let (name, rest) = pause.args.split_first().context("the pause has no command")?;
    let extra =
        [("--now", now), ("--json", global.json), ("--quiet", global.quiet && !rest.iter().any(|word| word == "-q"))];
    let extra = extra
        .into_iter()
        .filter(|(flag, is_wanted)| *is_wanted && !rest.iter().any(|word| word == flag))
        .map(|(flag, _)| flag);
    command.arg(mark).arg(name).args(extra).args(rest).current_dir(&pause.dir).stdin(Stdio::null()).kill_on_drop(true);
    for (name, value) in &pause.variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    let child = command.stdout(if global.json { Stdio::piped() } else { Stdio::inherit() }).spawn();
    let (code, result) = match child {
        Ok(child) => {
            let output = child.wait_with_output().await?;
            (
                output.status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(143),
                serde_json::from_slice(&output.stdout).unwrap_or_default(),
            )
        }
        Err(error) => {
            anstream::eprintln!("error: cannot resume {} in {}: {error}", pause.target, pause.dir.display());
            (1, Value::Null)
        }
    };
    // A run that can no longer start, as on a closed pull request, must not fail for ever.
    if matches!(code, 1 | 2) {
        paused.remove()?;
    }
    Ok((code, result))
}
