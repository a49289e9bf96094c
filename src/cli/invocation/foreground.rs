//! What the loops and the steps share: opening a run, and driving it under signals and a display.

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::command_line::CommandLine;
use super::lifecycle;
use crate::cli::Global;
use crate::cli::flags::run::{RunFlags, joined};
use crate::cli::flags::target::GithubFlags;
use crate::cli::terminal::output::{Format, Signals};
use crate::cli::terminal::{actions, output, questions};
use crate::config::{Layer, OnQuota};
use crate::engine::{Mode, Stop};
use crate::report;
use crate::report::{Commands, Ending, Outcome, Progress};
use crate::workflow::env::command::{CommandEnv, Intent};
use crate::workflow::run::Run;
use crate::workflow::run::options::RunOptions;
use crate::workflow::session::Session;
use crate::workflow::targets::TargetName;
use crate::workflow::unattended::pause::Ended;

pub struct ForegroundRun {
    pub run: Run,
    progress: Rc<Progress>,
    asking: Asking,
    dry_run: bool,
    /// Added to the result.
    pub keys: Value,
}

/// What the person is asked in place.
#[derive(Debug, Clone, Copy, Default)]
pub struct Asking {
    pub rulings: bool,
    pub questions: bool,
}

pub struct Finished {
    pub outcome: Outcome,
    pub ending: Ending,
    /// By the table of exit codes.
    pub code: u8,
}

/// What a command wants of a run.
pub struct RunArgs<'a> {
    pub target: TargetName,
    pub mode: Mode,
    pub merges: bool,
    pub output: Output,
    pub flags: &'a RunFlags,
    pub github: &'a GithubFlags,
    /// From the command's own flags.
    pub settings: Value,
}

#[derive(Debug, Clone, Copy)]
pub enum Output {
    Loop(Format),
    Step { exit_code: bool },
}

fn is_attended(flags: &RunFlags, global: Global) -> bool {
    !flags.no_input && !global.json && questions::has_terminal()
}

pub async fn set_up(
    flags: &RunFlags,
    github: &GithubFlags,
    more: Value,
    global: Global,
) -> Result<(CommandEnv, Rc<Progress>)> {
    let progress = Rc::new(Progress::new(global.quiet, flags.progress_log.as_deref())?);
    let mut env = github.env(
        joined(flags.settings().await?, more),
        flags.agents.clone.as_deref(),
        &progress,
    )?;
    env.progress_log.clone_from(&flags.progress_log);
    env.ignores_cool_downs = flags.unattended.now;
    env.users_own = lifecycle::resumed_settings().or(env.users_own);
    env.defaults =
        is_attended(flags, global).then(|| Layer::from_flags(json!({"on_quota": OnQuota::Wait})));
    if let Some(clone) = &flags.agents.clone {
        env.note(format!(
            "{} is a clone of yours, so it is only read; agents work in checkouts of their own",
            clone.display()
        ));
    }
    Ok((env, progress))
}

/// Does the work under the display. A signal ends it, with the exit code that it calls for.
pub async fn watch<T>(
    progress: &Progress,
    heartbeat: Duration,
    work: impl Future<Output = T>,
) -> Result<Result<T, u8>> {
    let mut signals = Signals::listen()?;
    Ok(tokio::select! {
        result = work => Ok(result),
        code = signals.answer() => Err(code),
        never = progress.animate(heartbeat) => match never {},
    })
}

impl Output {
    /// Returns the exit code. A step that reached a verdict has no reason to give for stopping.
    pub fn print(
        self,
        mut finished: Finished,
        keys: Value,
        has_failed: bool,
        global: Global,
    ) -> u8 {
        let is_verdict = matches!(finished.ending, Ending::Stop(_)) && !has_failed;
        let code = match self {
            Self::Step { exit_code: false }
                if matches!(finished.ending, Ending::Stop(Stop::Clarification)) =>
            {
                2
            }
            Self::Step { exit_code: false } if is_verdict => 0,
            _ => finished.code,
        };
        let reason = finished.outcome.stop_reason;
        let is_quiet = finished
            .outcome
            .stop_reason
            .take_if(|_| is_verdict && matches!(self, Self::Step { .. }))
            .is_some();
        let ended = match finished.outcome.resume_at {
            // Whatever the others said, the step's round lacks the reviewer that ran out.
            Some(until) if is_quiet => Ended::OutOfQuota(Some(until)),
            resume_at => Ended::of(reason, resume_at),
        };
        let result = joined(json!(finished.outcome), keys);
        lifecycle::conclude(&result, ended);
        actions::show(
            &finished.outcome,
            matches!(self, Self::Loop(Format::Github)) && !global.json,
        );
        match self {
            Self::Loop(format) if !global.json => {
                let by_round = finished.outcome.plan_file.is_some();
                format.print(
                    &finished.outcome,
                    global,
                    if by_round {
                        report::timeline
                    } else {
                        report::summary
                    },
                );
            }
            _ => output::json(&result),
        }
        code
    }
}

impl ForegroundRun {
    pub fn new(run: Run, progress: Rc<Progress>) -> Self {
        Self {
            run,
            progress,
            asking: Asking::default(),
            dry_run: false,
            keys: json!({}),
        }
    }

    pub async fn open(
        order: RunArgs<'_>,
        commands: impl FnOnce(&Session) -> Commands,
        global: Global,
    ) -> Result<Self> {
        let RunArgs {
            target,
            mode,
            merges,
            output,
            flags,
            github,
            settings,
        } = order;
        let (env, progress) = set_up(flags, github, settings, global).await?;
        let session = Session::open(
            env,
            &target,
            if flags.dry_run {
                Intent::Read
            } else {
                Intent::Write
            },
        )
        .await?;
        let options = RunOptions {
            mode,
            merges,
            default_rounds: target.default_rounds(),
            is_step: matches!(output, Output::Step { .. }),
            refresh: flags.refresh(),
            commands: commands(&session),
        };
        if !flags.dry_run {
            let Commands { again, fix, .. } = &options.commands;
            // A file, stdin and "the last task" can all come to mean another task.
            let pinned = session.target().work().map(|work| {
                let line = CommandLine::typed()
                    .without_positionals()
                    .without(&["task-file"]);
                format!("{line} -- {}", shell_words::quote(&work.task))
            });
            lifecycle::attach(
                &session,
                pinned
                    .as_ref()
                    .unwrap_or(if mode == Mode::Fix { fix } else { again }),
            )
            .await?;
        }
        let rulings = is_attended(flags, global);
        let asking = Asking {
            rulings,
            questions: rulings && matches!(target, TargetName::Work(_)),
        };
        Ok(Self {
            asking,
            dry_run: flags.dry_run,
            ..Self::new(Run::new(session, options).await?, progress)
        })
    }

    /// Questions are then answered on stdin, be it a terminal or not.
    pub fn interactive(mut self, is_wanted: bool) -> Self {
        self.asking.questions |= is_wanted;
        self
    }

    /// Does something else with the run, under the display.
    pub async fn attend<T>(&mut self, work: impl AsyncFnOnce(&mut Run) -> Result<T>) -> Result<T> {
        let heartbeat = self.run.session().settings().heartbeat_seconds.as_limit();
        let result = tokio::select! {
            result = work(&mut self.run) => result,
            never = self.progress.animate(heartbeat) => match never {},
        };
        self.run.release_lease().await;
        result
    }

    pub async fn drive(&mut self) -> Result<Finished> {
        self.drive_stage()
            .await
            .inspect(|finished| self.progress.finish(&finished.outcome))
    }

    async fn drive_stage(&mut self) -> Result<Finished> {
        let (progress, heartbeat) = (
            self.progress.clone(),
            self.run.session().settings().heartbeat_seconds.as_limit(),
        );
        let (ending, signal_code) =
            match watch(&progress, heartbeat, Box::pin(self.drive_asking())).await? {
                Ok(Ok(ending)) => (ending, None),
                Ok(Err(error)) => {
                    self.run.release_lease().await;
                    return Err(error);
                }
                Err(code) => (Ending::Interrupted, Some(code)),
            };
        let outcome = self.run.finish(&ending).await;
        Ok(Finished {
            code: signal_code.unwrap_or(outcome.exit_code()),
            outcome,
            ending,
        })
    }

    async fn drive_asking(&mut self) -> Result<Ending> {
        loop {
            let ending = self.run.drive().await?;
            let Ending::Stop(stop) = &ending else {
                return Ok(ending);
            };
            let outcome = || self.run.outcome(Some(&ending));
            let item = match stop {
                Stop::Dispute(items) => items.first(),
                Stop::Reversal(reversal) => reversal.later_items.first(),
                _ => None,
            };
            let word = match (stop, item) {
                (Stop::Clarification, _) if self.asking.questions => {
                    questions::answer(&outcome()).await
                }
                _ if !self.asking.rulings => None,
                (_, Some(item)) => questions::ruling(&outcome(), item).await,
                _ if stop.ends_the_loop() && self.run.confirms() => {
                    questions::confirmation(&outcome(), self.run.session_mut()).await?
                }
                _ => None,
            };
            let Some((choice, reason)) = word else {
                return Ok(ending);
            };
            self.run.decide(choice, &reason).await?;
        }
    }

    /// Takes a run to its end and prints that, or with `--dry-run` what it would do. With `later`
    /// stages it prints nothing, and returns no exit code, if they can begin.
    pub async fn pass(
        &mut self,
        later: &[&str],
        output: Output,
        global: Global,
    ) -> Result<Option<u8>> {
        let goes_on = |ending: &Ending| {
            !later.is_empty() && matches!(ending, Ending::Stop(Stop::Approved(_) | Stop::Done))
        };
        if self.dry_run {
            let (ending, mut steps) = self.run.dry_run().await?;
            if ending.as_ref().is_some_and(goes_on) {
                return Ok(None);
            }
            steps.extend(
                later
                    .iter()
                    .filter(|_| ending.is_none())
                    .map(|stage| format!("then {stage}")),
            );
            let outcome = self.run.outcome(ending.as_ref());
            let stop = ending.map(|_| format!("stop: {}", outcome.message));
            return Ok(Some(print_dry_run(
                &outcome.target,
                &steps,
                stop,
                joined(json!(outcome), self.keys.clone()),
                global,
            )));
        }
        let finished = self.drive_stage().await?;
        if goes_on(&finished.ending) {
            return Ok(None);
        }
        self.progress.finish(&finished.outcome);
        // A coder that was asked and gave nothing is no verdict.
        let has_failed = self.run.asked_coder()
            && matches!(
                finished.ending,
                Ending::Stop(Stop::Unavailable(_) | Stop::Quota(_) | Stop::NoProgress(_))
            );
        Ok(Some(output.print(
            finished,
            self.keys.clone(),
            has_failed,
            global,
        )))
    }

    /// The last stage, or the only one.
    pub async fn complete(mut self, output: Output, global: Global) -> Result<u8> {
        Ok(self.pass(&[], output, global).await?.unwrap_or_default())
    }
}

pub fn print_dry_run(
    target: &str,
    steps: &[String],
    stop: Option<String>,
    keys: Value,
    global: Global,
) -> u8 {
    if global.json {
        output::json(&joined(keys, json!({"dry_run": true, "would": steps})));
    } else {
        let lines: String = steps
            .iter()
            .chain(&stop)
            .map(|step| format!("  would {step}\n"))
            .collect();
        output::text(&crate::text::printable(&format!(
            "Dry run on {target}:\n{lines}"
        )));
    }
    0
}
