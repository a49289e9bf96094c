//! `stop`: ends a run's process, and drops its pause and its timer.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde::Serialize;

use super::pause::{self, Paused};
use super::resume::remove_timer;
use crate::error::{failure, unavailable, usage};
use crate::git::Repository;
use crate::store::{Dirs, Journal, Lock};
use crate::text::list;
use crate::workflow::session::summary::RunSummary;

/// How long a process has to end after each signal.
const PATIENCE: Duration = Duration::from_secs(20);

/// A run that is going on, or that `resume` would go on with.
#[derive(Serialize)]
pub struct ActiveRun {
    pub run: String,
    pub target: String,
    /// The process that is working on the run.
    pub process: Option<u32>,
    #[serde(skip)]
    journal: Journal,
    #[serde(skip)]
    paused: Option<Paused>,
}

impl ActiveRun {
    pub fn at(journal: Journal) -> Result<Option<Self>> {
        let paused = Paused::at(journal.clone());
        let process = process_of(&journal)?;
        if paused.is_none() && process.is_none() {
            return Ok(None);
        }
        let target = match &paused {
            Some(paused) => Some(paused.pause.target.clone()),
            None => RunSummary::read(&journal).map(|summary| summary.target),
        };
        Ok(Some(Self {
            run: journal.name(),
            target: target.unwrap_or_else(|| journal.name()),
            process,
            journal,
            paused,
        }))
    }

    fn all(dirs: &Dirs) -> Result<Vec<Self>> {
        let mut runs = Vec::new();
        for journal in Journal::all(dirs) {
            runs.extend(Self::at(journal)?);
        }
        Ok(runs)
    }

    pub fn named(dirs: &Dirs, name: &str) -> Result<Vec<Self>> {
        let Some(journal) = Journal::all(dirs)
            .into_iter()
            .find(|journal| journal.name() == name)
        else {
            return Err(failure(
                format!("no run is named {name}"),
                "`agent-loop resume --all --dry-run` names the paused runs; or pass --pr N, --issue N or --job ID",
            ));
        };
        Ok(Vec::from_iter(Self::at(journal)?))
    }

    pub fn of_job(dirs: &Dirs, job: &str) -> Result<Vec<Self>> {
        let dir = dirs.jobs().join(job);
        if job.is_empty() || job.contains('/') || !dir.is_dir() {
            return Err(failure(
                format!("there is no job {job}"),
                "`agent-loop status --all` lists the runs on this machine",
            ));
        }
        let mut runs = Self::all(dirs)?;
        runs.retain(|run| {
            run.paused
                .as_ref()
                .is_some_and(|paused| paused.pause.job.as_ref() == Some(&dir))
        });
        Ok(runs)
    }

    /// The local runs of the branch that is checked out. If it has none, the only run that was started in this repository.
    pub async fn here(dirs: &Dirs, dir: &Path) -> Result<Vec<Self>> {
        let (root, branch) = match Repository::discover(dir).await? {
            Some(repository) => (repository.root().to_owned(), repository.branch().await?),
            None => (dir.to_owned(), None),
        };
        let checkout = Some((root.clone(), branch));
        let mut of_branch = Vec::new();
        let mut others = Vec::new();
        for run in Self::all(dirs)? {
            match run.paused.as_ref().map(|paused| &paused.pause) {
                Some(pause) if pause.checkout == checkout => of_branch.push(run),
                Some(pause) if pause.dir.starts_with(&root) => others.push(run),
                _ => {}
            }
        }
        if !of_branch.is_empty() {
            return Ok(of_branch);
        }
        if others.len() > 1 {
            let names = others
                .iter()
                .map(|run| format!("{} for {}", run.run, run.target));
            return Err(usage(
                "several runs were started here",
                format!("name one, as in `agent-loop stop RUN`: {}", list(names)),
            ));
        }
        Ok(others)
    }

    /// The run's ledger and work stay, so its command still goes on from there.
    pub async fn stop(&self, dirs: &Dirs) -> Result<()> {
        let mut journals = vec![self.journal.clone()];
        if let Some(process) = self.process {
            // A command of several stages keeps its pause with the first.
            journals = Self::all(dirs)?
                .into_iter()
                .filter(|run| run.process == Some(process))
                .map(|run| run.journal)
                .chain(journals)
                .collect();
        }
        // No `resume` may start the run between the end of its process and the removal of its pause.
        let _claim = self.paused.as_ref().map(Paused::claim).transpose()?;
        if let Some(process) = self.process {
            self.end(process, &journals).await?;
        }
        for journal in journals {
            remove_timer(&journal.name()).await?;
            if let Some(paused) = Paused::at(journal) {
                paused.remove()?;
            }
        }
        Ok(())
    }

    async fn end(&self, process: u32, journals: &[Journal]) -> Result<()> {
        if self.journal.is_held_by_server() {
            return Err(failure(
                format!("{} is run by `agent-loop serve`", self.target),
                "end it with `agent-loop flow close ID`, or on the page",
            ));
        }
        let pid = Pid::from_raw(process.try_into()?);
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            // The process may have ended by itself just now.
            let _ = kill(pid, signal);
            if let Ok(released) = tokio::time::timeout(PATIENCE, until_released(journals)).await {
                return released;
            }
        }
        Err(unavailable(
            format!("process {process} still holds {}", self.target),
            "it may run as another user or in another container; end it there",
        ))
    }
}

async fn until_released(journals: &[Journal]) -> Result<()> {
    for journal in journals {
        Lock::take(&journal.lock_file()).await?;
        Lock::take(&pause::lock_file(journal)).await?;
    }
    Ok(())
}

/// The id in a lock's file counts only while the lock is held: after a kill, another process may have that id.
fn process_of(journal: &Journal) -> Result<Option<u32>> {
    if let Some(holder) = journal.holder()
        && journal.try_lock()?.is_none()
    {
        return Ok(Some(holder));
    }
    let file = pause::lock_file(journal);
    let signer = std::fs::read_to_string(&file)
        .ok()
        .and_then(|text| text.parse().ok());
    if signer.is_some() && Paused::at(journal.clone()).is_some() && Lock::try_take(&file)?.is_none()
    {
        return Ok(signer);
    }
    Ok(None)
}
