//! Goes on with paused runs, each in a process of its own.

use std::ffi::OsString;
use std::process::Stdio;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use tokio::process::Command;

use super::exit::Exit;
use super::pause::{Hold, Paused};
use super::timer;
use crate::error::failure;
use crate::git::Repository;
use crate::store::Dirs;
use crate::text::{list, shell_join};

/// Which paused runs a command means.
pub enum Selection {
    /// The runs that were started in this repository.
    Here,
    All,
    Named(String),
}

impl Selection {
    pub async fn paused(&self) -> Result<Vec<Paused>> {
        let mut root = None;
        if matches!(self, Self::Here) {
            let here = std::env::current_dir()?;
            let repository = Repository::discover(&here).await?;
            root = Some(repository.map_or(here, |repository| repository.root().into()));
        }
        let mut found = Paused::find(&Dirs::from_environment()?, root.as_deref());
        if let Self::Named(name) = self {
            found.retain(|paused| paused.name() == *name);
        }
        Ok(found)
    }
}

pub struct ResumeRequest {
    pub selection: Selection,
    pub now: bool,
    pub forget: bool,
    pub dry_run: bool,
    /// The run's timer started this command, and is removed once the run has ended.
    pub from_timer: bool,
    /// Collect each run's result as JSON, rather than let the run print it.
    pub json: bool,
    pub quiet: bool,
}

/// What became of one paused run.
#[derive(Serialize)]
pub struct Resumption {
    pub run: String,
    pub target: String,
    resume_at: Option<Timestamp>,
    resumed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Value>,
    #[serde(rename = "exit_code")]
    exit: Exit,
    pub message: Option<String>,
    /// Why the run's process could not be started.
    #[serde(skip)]
    pub start_error: Option<String>,
}

/// Of the runs' exits, the one that most needs a person.
pub fn most_urgent(resumptions: &[Resumption]) -> Exit {
    const BY_URGENCY: [Exit; 8] = [
        Exit::Error,
        Exit::Usage,
        Exit::Waiting,
        Exit::NotApproved,
        Exit::Unfinished,
        Exit::Interrupted,
        Exit::Terminated,
        Exit::Quota,
    ];
    let occurs = |exit: &Exit| resumptions.iter().any(|run| run.exit == *exit);
    BY_URGENCY.into_iter().find(occurs).unwrap_or(Exit::Done)
}

impl ResumeRequest {
    /// Calls `tell` as each run is dealt with.
    pub async fn run(&self, tell: impl Fn(&Resumption)) -> Result<Vec<Resumption>> {
        let found = self.selection.paused().await?;
        if let Selection::Named(name) = &self.selection
            && found.is_empty()
            && !self.from_timer
        {
            return Err(failure(
                format!("no paused run is named {name}"),
                "`agent-loop resume --all --dry-run` lists those that are",
            ));
        }
        let mut resumptions = Vec::new();
        for listed in found {
            // While the earlier runs went on, another process may have taken this run, or finished it.
            let Some((_claim, paused)) = listed.claim()?.zip(Paused::idle(listed.journal)) else {
                continue;
            };
            let resumption = self.deal_with(&paused).await?;
            tell(&resumption);
            resumptions.push(resumption);
        }
        let may_go_on = |run: &Resumption| matches!(run.exit, Exit::Quota | Exit::Unfinished);
        if let Selection::Named(name) = &self.selection
            && self.from_timer
            && !resumptions.iter().any(may_go_on)
            && self.selection.paused().await?.is_empty()
        {
            remove_timer(name).await?;
        }
        Ok(resumptions)
    }

    async fn deal_with(&self, paused: &Paused) -> Result<Resumption> {
        let mut resumption = Resumption {
            run: paused.name(),
            target: paused.pause.target.clone(),
            resume_at: paused.pause.resume_at,
            resumed: false,
            result: None,
            exit: Exit::Done,
            message: None,
            start_error: None,
        };
        if self.forget && self.dry_run {
            resumption.message = Some("would be forgotten".into());
        } else if self.forget {
            paused.remove()?;
            remove_timer(&paused.name()).await?;
            resumption.message = Some("forgotten".into());
        } else if !self.now
            && let Some(time) = paused.pause.waits_until()
        {
            resumption.exit = Exit::Quota;
            resumption.message = Some(format!("out of quota until {time:.0}; --now tries anyway"));
        } else if let Some(obstacle) = paused.obstacle().await {
            resumption.exit = Exit::Unfinished;
            resumption.message = Some(obstacle);
        } else if self.dry_run {
            let command = shell_join(&paused.pause.args);
            resumption.message = Some(format!("would run agent-loop {command}"));
        } else {
            self.go_on(paused, &mut resumption).await?;
        }
        Ok(resumption)
    }

    /// Only the run's own process settles its pause, so a run that cannot start stays paused.
    async fn go_on(&self, paused: &Paused, resumption: &mut Resumption) -> Result<()> {
        let pause = &paused.pause;
        resumption.resumed = true;
        match self.command(paused)?.spawn() {
            Ok(child) => {
                let output = child.wait_with_output().await?;
                resumption.exit = Exit::of_child(output.status.code()).unwrap_or(Exit::Terminated);
                resumption.result =
                    Some(serde_json::from_slice(&output.stdout).unwrap_or_default());
            }
            Err(error) => {
                let dir = pause.dir.display();
                resumption.exit = Exit::Error;
                resumption.result = Some(Value::Null);
                resumption.start_error =
                    Some(format!("cannot resume {} in {dir}: {error}", pause.target));
            }
        }
        let missing = pause.missing_secrets();
        match Paused::idle(paused.journal.clone()).and_then(|left| left.pause.hold) {
            Some(Hold::Secrets) if !missing.is_empty() => {
                resumption.exit = Exit::Unfinished;
                resumption.message = Some(format!(
                    "it stays paused: it was started with {}, not set here",
                    list(missing)
                ));
            }
            // A step exits 0 even when it is out of quota.
            Some(Hold::Quota) if resumption.exit == Exit::Done => resumption.exit = Exit::Quota,
            _ => {}
        }
        Ok(())
    }

    /// The stored words are passed on unread. The global flags go before the command's name, where they cannot
    /// clash with any spelling after it, and no pause holds `--now`.
    fn command(&self, paused: &Paused) -> Result<Command> {
        let pause = &paused.pause;
        let mut command = Command::new(std::env::current_exe()?);
        let mut resumes = OsString::from("--resumes=");
        resumes.push(paused.journal.dir());
        command.arg(resumes);
        if self.json {
            command.arg("--json").stdout(Stdio::piped());
        }
        if self.quiet {
            command.arg("--quiet");
        }
        if let Some((name, rest)) = pause.args.split_first() {
            command.arg(name);
            if self.now {
                command.arg("--now");
            }
            command.args(rest);
        }
        pause.restore_in(&mut command);
        command.stdin(Stdio::null()).kill_on_drop(true);
        Ok(command)
    }
}

pub(super) async fn remove_timer(run: &str) -> Result<()> {
    for timer in timer::list()? {
        if timer.run == run {
            timer.remove().await?;
        }
    }
    Ok(())
}
