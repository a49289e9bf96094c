//! Opens runs from a command's flags, to be driven under the terminal's display.

use std::rc::Rc;

use anyhow::Result;

use super::command_line::CommandLine;
use super::context::Invocation;
use super::idle_flags::{Extent, Situation};
use crate::cli::flags::run::RunFlags;
use crate::cli::flags::target::GithubFlags;
use crate::cli::terminal::attendant::Terminal;
use crate::cli::terminal::questions;
use crate::cli::terminal::results::Output;
use crate::config::{Layer, OnQuota, SettingsPatch};
use crate::engine::Mode;
use crate::github::Reference;
use crate::report::{Commands, Progress};
use crate::workflow::drive::attended::{Asking, AttendedRun, Launcher, RunRequest};
use crate::workflow::env::command::{CommandEnv, Intent};
use crate::workflow::run::Run;
use crate::workflow::run::options::RunOptions;
use crate::workflow::session::Session;
use crate::workflow::targets::TargetName;

/// What a command wants of all its runs.
pub struct Foreground<'a> {
    pub invocation: &'a Invocation,
    pub flags: &'a RunFlags,
    pub github: &'a GithubFlags,
    pub output: Output,
    /// Starts with the settings of `flags`. A command adds those of its other flags.
    pub settings: SettingsPatch,
    pub extent: Extent,
    pub merges: bool,
    pub is_fresh: bool,
    pub picks: bool,
    /// The branch of a local run, if it need not be the one that is checked out.
    pub branch: Option<String>,
    /// Questions are answered on stdin, be it a terminal or not.
    pub interactive: bool,
    /// The command from which the suggested ones are made.
    pub line: CommandLine,
    pub suggest: Suggest,
}

/// Which commands a result suggests.
pub enum Suggest {
    /// Always the typed command.
    Same,
    /// The typed command, and for a fix the same without `--review-only`.
    Loop,
    /// The typed command, and for a fix the same with `--fix`.
    Uncommitted,
    /// `pr-round`, `pr-fix` and `pr` on this pull request.
    PullSteps(Reference),
}

struct Suggestions {
    again: CommandLine,
    fix: CommandLine,
    whole: CommandLine,
}

impl<'a> Foreground<'a> {
    pub async fn new(
        invocation: &'a Invocation,
        flags: &'a RunFlags,
        github: &'a GithubFlags,
        output: Output,
    ) -> Result<Self> {
        Ok(Self {
            invocation,
            flags,
            github,
            output,
            settings: flags.settings().await?,
            extent: Extent::Code,
            merges: false,
            is_fresh: false,
            picks: false,
            branch: None,
            interactive: false,
            line: invocation.line.clone(),
            suggest: Suggest::Same,
        })
    }

    pub fn intent(&self) -> Intent {
        if self.flags.dry_run {
            Intent::Read
        } else {
            Intent::Write
        }
    }

    /// The environment and the display, for work that is no run.
    pub fn set_up(&self) -> Result<(CommandEnv, Terminal)> {
        self.set_up_with(self.settings.layer())
    }

    fn set_up_with(&self, settings: Layer) -> Result<(CommandEnv, Terminal)> {
        let Self {
            invocation, flags, ..
        } = self;
        let progress = Rc::new(Progress::new(
            invocation.quiet,
            flags.progress_log.as_deref(),
        )?);
        let users_clone = flags.agents.clone.as_deref();
        let mut env = self
            .github
            .env(settings, users_clone, invocation.event_sink(&progress))?;
        env.progress_log.clone_from(&flags.progress_log);
        env.branch.clone_from(&self.branch);
        env.ignores_cool_downs = flags.unattended.now;
        env.users_own = invocation.lifecycle.resumed_settings().or(env.users_own);
        env.keeps_base = invocation.lifecycle.is_resumed();
        if self.has_person() {
            let defaults = SettingsPatch {
                on_quota: Some(OnQuota::Wait),
                ..SettingsPatch::default()
            };
            env.defaults = Some(defaults.layer());
        }
        if let Some(clone) = users_clone {
            env.note(format!(
                "{} is a clone of yours, so it is only read; agents work in checkouts of their own",
                clone.display()
            ));
        }
        Ok((env, Terminal::new(progress)))
    }

    /// The pull request that was typed, else that of the current branch. The commands that are suggested or stored
    /// then name it, since another branch may be checked out by the time that they run.
    pub async fn pull(&mut self, typed: Option<&Reference>) -> Result<Reference> {
        if let Some(reference) = typed {
            return Ok(reference.clone());
        }
        let (env, _) = self.set_up()?;
        let reference = self.github.pull_or_current(None, &env).await?;
        self.line = self.line.on_target(&reference);
        Ok(reference)
    }

    pub fn has_person(&self) -> bool {
        !self.flags.no_input && !self.invocation.json && questions::has_terminal()
    }

    fn suggestions(&self, session: &Session) -> Suggestions {
        // A fork was trusted for this head, and a command that we suggest must not pass that trust to another.
        let line = self
            .line
            .clone()
            .pinning("trust-fork", session.head().as_str());
        match &self.suggest {
            Suggest::Same => Suggestions {
                again: line.clone(),
                fix: line.clone(),
                whole: line,
            },
            Suggest::Loop => {
                let fixing = line.clone().without(&["review-only", "triage"]);
                Suggestions {
                    again: line,
                    fix: fixing.clone(),
                    whole: fixing,
                }
            }
            Suggest::Uncommitted => {
                let fixing = line
                    .clone()
                    .without(&["review-only", "triage"])
                    .with_switch("fix");
                Suggestions {
                    again: line,
                    fix: fixing.clone(),
                    whole: fixing,
                }
            }
            Suggest::PullSteps(pull) => {
                let line = line.without(&["head-sha"]);
                Suggestions {
                    again: line.as_command("pr-round", pull),
                    fix: line.as_command("pr-fix", pull),
                    whole: line.as_command("pr", pull),
                }
            }
        }
    }
}

impl Launcher for Foreground<'_> {
    type Attendant = Terminal;

    async fn launch(&self, request: RunRequest) -> Result<AttendedRun<Terminal>> {
        let RunRequest {
            target,
            mode,
            settings,
            onward,
        } = request;
        let (env, terminal) = self.set_up_with(self.settings.layer().overridden_by(settings))?;
        let mut session = Box::pin(Session::open(env, &target, self.intent())).await?;
        let situation = Situation {
            line: &self.invocation.line,
            settings: session.settings(),
            mode,
            extent: self.extent,
        };
        for note in situation.notes() {
            session.note(note);
        }
        let Suggestions { again, fix, whole } = self.suggestions(&session);
        let place_flags = session.target().place_flags(&target);
        let for_anywhere = |line: &CommandLine| {
            let mut line = line.clone();
            for (flag, value) in &place_flags {
                line = line.with_value_if_taken(flag, value);
            }
            line.to_string()
        };
        let options = RunOptions {
            mode,
            is_fresh: self.is_fresh,
            picks: self.picks,
            merges: self.merges,
            default_rounds: target.default_rounds(),
            is_step: matches!(self.output, Output::Step { .. }),
            refresh: self.flags.refresh(),
            commands: Commands {
                again: for_anywhere(&again),
                fix: for_anywhere(&fix),
                whole: for_anywhere(&whole),
                onward,
                ..Commands::default()
            },
        };
        if !self.flags.dry_run {
            let resuming = match session.target().work() {
                // A file, stdin and "the last task" can all come to mean another task, so the pause holds its text.
                Some(work) => again.without(&["task-file"]).with_positional(&work.task),
                None if mode == Mode::Fix => fix.clone(),
                None => again,
            };
            self.invocation
                .lifecycle
                .attach(&session, resuming, fix)
                .await?;
        }
        let has_person = self.has_person();
        let is_work = matches!(target, TargetName::Work(_));
        Ok(AttendedRun {
            run: Box::pin(Run::new(session, options)).await?,
            attendant: terminal,
            asking: Asking {
                rulings: has_person,
                questions: self.interactive || (has_person && is_work),
            },
            dry_run: self.flags.dry_run,
        })
    }
}
