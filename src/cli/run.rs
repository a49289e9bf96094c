//! What the loops and the steps share: opening a run, and driving it under signals and a display.

use std::rc::Rc;

use anyhow::Result;
use serde_json::{Value, json};

use super::flags::{RunFlags, joined};
use super::output::{self, Format, Signals};
use super::target::GithubFlags;
use super::{Global, ask};
use crate::engine::Stop;
use crate::report::{self, Commands, Ending, Outcome, Progress};
use crate::workflow::{Intent, Purpose, Run, Session, TargetName};

pub struct Watched {
    pub run: Run,
    progress: Rc<Progress>,
    may_ask: bool,
}

pub struct Finished {
    pub outcome: Outcome,
    pub ending: Ending,
    /// By the table of exit codes.
    pub code: u8,
}

impl Watched {
    pub fn new(run: Run, progress: Rc<Progress>, may_ask: bool) -> Self {
        Self { run, progress, may_ask }
    }

    /// `more` are settings from the command's own flags.
    pub async fn open(
        name: &TargetName,
        mut purpose: Purpose,
        flags: &RunFlags,
        github: &GithubFlags,
        more: Value,
        global: Global,
    ) -> Result<Self> {
        let progress = Rc::new(Progress::new(global.quiet, flags.progress_log.as_deref())?);
        let mut setup =
            github.setup(joined(flags.settings().await?, more), flags.agents.clone.as_deref(), &progress)?;
        setup.progress_log.clone_from(&flags.progress_log);
        if let Some(clone) = &flags.agents.clone {
            setup.note(format!(
                "{} is a clone of yours, so it is only read; agents work in checkouts of their own",
                clone.display()
            ));
        }
        let session = Session::open(setup, name, if flags.dry_run { Intent::Read } else { Intent::Write }).await?;
        // The trust was given for this head, and a command that we suggest must not pass it to another.
        let Commands { again, fix, whole, .. } = &mut purpose.commands;
        for command in [again, fix, whole] {
            let pinned =
                |word: String| if word == "--trust-fork" { format!("{word}={}", session.head()) } else { word };
            *command = shell_words::join(shell_words::split(command)?.into_iter().map(pinned));
        }
        let may_ask = !flags.no_input && !purpose.is_step && !global.json && ask::has_terminal();
        Ok(Self::new(Run::new(session, purpose).await?, progress, may_ask))
    }

    pub async fn drive(&mut self) -> Result<Finished> {
        let (mut signals, progress) = (Signals::listen()?, self.progress.clone());
        let heartbeat = self.run.session().settings().heartbeat_seconds.as_limit();
        let (ending, signal_code) = tokio::select! {
            ending = self.drive_asking() => (ending?, None),
            code = signals.next() => (Ending::Interrupted, Some(code)),
            never = progress.animate(heartbeat) => match never {},
        };
        let outcome = self.run.finish(&ending);
        progress.finish(&outcome);
        Ok(Finished { code: signal_code.unwrap_or(outcome.exit_code()), outcome, ending })
    }

    async fn drive_asking(&mut self) -> Result<Ending> {
        loop {
            let ending = self.run.drive().await?;
            let item = match &ending {
                Ending::Stop(Stop::Dispute(items)) => items.first(),
                Ending::Stop(Stop::Reversal(reversal)) => reversal.later_items.first(),
                _ => None,
            };
            let Some(item) = item.filter(|_| self.may_ask) else { return Ok(ending) };
            let Some((choice, reason)) = ask::ruling(&self.run.outcome(Some(&ending)), item).await else {
                return Ok(ending);
            };
            self.run.decide(choice, &reason).await?;
        }
    }

    /// `--dry-run`.
    pub async fn rehearse(mut self, global: Global) -> Result<u8> {
        let (ending, deeds) = self.run.rehearse().await?;
        let outcome = self.run.outcome(ending.as_ref());
        if global.json {
            output::json(&joined(json!(outcome), json!({"dry_run": true, "would": deeds})));
        } else {
            let lines: String = deeds
                .iter()
                .map(|deed| format!("  would {deed}\n"))
                .chain(ending.map(|_| format!("  would stop: {}\n", outcome.message)))
                .collect();
            output::text(&crate::text::printable(&format!("Dry run on {}:\n{lines}", outcome.target)));
        }
        Ok(0)
    }

    /// Runs a loop to its end, and prints the result.
    pub async fn complete(mut self, format: Format, dry_run: bool, global: Global) -> Result<u8> {
        if dry_run {
            return self.rehearse(global).await;
        }
        let finished = self.drive().await?;
        format.print(&finished.outcome, global, report::summary);
        Ok(finished.code)
    }
}
