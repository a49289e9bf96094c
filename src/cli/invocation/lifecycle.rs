//! What belongs to a command as a whole, whichever stages it goes through: its pause, and telling of its end.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::command_line::CommandLine;
use super::detach;
use crate::cli::commands::schedule;
use crate::cli::terminal::{actions, output};
use crate::config::{Layer, OnQuota, Settings};
use crate::process::{Environment, Launch, Supervision};
use crate::store;
use crate::store::{Journal, Lock};
use crate::text::{digest, one_line};
use crate::workflow::session::Session;
use crate::workflow::unattended::pause::{Ended, Hold, Paused, Pauses};
use crate::workflow::unattended::timer;

const NOTIFY_PATIENCE: Duration = Duration::from_secs(60);
/// `notified.json`: what the last notification said.
const NOTIFIED: &str = "notified";

#[derive(Default)]
struct Invocation {
    /// The pause that `resume` started it from.
    resumed: Option<Paused>,
    /// Of its first stage.
    run: Option<(Paused, Lock, Rc<Settings>)>,
    has_begun: bool,
    /// The target is closed, so its run is over.
    is_closed: bool,
    /// `watch` comes back to its targets itself, as long as they have their label.
    is_watched: bool,
    result: Value,
    ended: Ended,
}

thread_local!(static INVOCATION: RefCell<Invocation> = RefCell::default());

pub fn resumes(journal: &Path) {
    let paused = Paused::at(Journal::at(journal.into()));
    paused
        .iter()
        .flat_map(|paused| &paused.pause.job)
        .for_each(|job| detach::adopt(job));
    INVOCATION.with_borrow_mut(|it| it.resumed = paused);
}

pub fn mark_watched() {
    INVOCATION.with_borrow_mut(|it| it.is_watched = true);
}

/// The user's settings as a resumed run was started with them.
pub fn resumed_settings() -> Option<Layer> {
    INVOCATION.with_borrow(|it| {
        it.resumed
            .as_ref()
            .map(|paused| Layer::from_flags(paused.pause.settings.clone()))
    })
}

/// `command` goes on from wherever this one stops.
pub async fn attach(session: &Session, command: &str) -> Result<()> {
    if INVOCATION.with_borrow(|it| it.run.is_none()) {
        let words = shell_words::split(command)?;
        let line = CommandLine::from_words(&words[1..]).without(&["detach", "interactive"]);
        let args = line.words().cloned().collect();
        let run = crate::workflow::unattended::pause::pausable(session, args)
            .await?
            .map(|(mut paused, lock)| {
                paused.pause.job = detach::job();
                (paused, lock, Rc::new(session.settings().clone()))
            });
        INVOCATION.with_borrow_mut(|it| {
            it.run = run;
            it.is_closed = session.target().require_reviewable().is_err();
        });
    }
    Ok(())
}

/// From its first task on, a run can be resumed, and a detached one needs its caller no longer.
pub fn task_started() {
    INVOCATION.with_borrow_mut(|it| {
        if !std::mem::replace(&mut it.has_begun, true) {
            if let Some((paused, ..)) = it.run.as_ref().filter(|_| !it.is_watched) {
                // The same write is tried again, and told of, at the end.
                let _ = paused.drop_earlier_tasks().and_then(|()| paused.save());
            }
            detach::let_go();
        }
    });
}

pub fn conclude(result: &Value, ended: Ended) {
    actions::set_outputs(result);
    INVOCATION.with_borrow_mut(|it| (it.result, it.ended) = (result.clone(), ended));
}

/// The result is printed by now, so a failure here is only told of.
pub async fn wind_up(code: u8) {
    let Invocation {
        resumed,
        run,
        has_begun,
        is_closed,
        is_watched,
        result,
        ended,
    } = INVOCATION.take();
    detach::keep_result(&result);
    let (own, held) = run
        .map(|(paused, lock, settings)| (paused, (lock, settings)))
        .unzip();
    let (journal, settings) = (
        own.as_ref().map(|it| it.journal.clone()),
        held.as_ref().map(|(_, settings)| settings),
    );
    // A command that did nothing leaves another's pause alone.
    let is_bystander = !has_begun
        && resumed.is_none()
        && own
            .as_ref()
            .is_some_and(|own| finds_anothers_pause(own, ended));
    if !is_watched && !is_bystander {
        let schedules = settings.is_some_and(|settings| settings.on_quota == OnQuota::Schedule);
        tell_of(
            pause(
                Pauses {
                    resumed,
                    own,
                    has_started: has_begun || is_closed,
                },
                ended,
                code,
                schedules,
            )
            .await,
        );
    }
    let command = settings.and_then(|settings| settings.notify_command.as_ref());
    if let Some((command, journal)) = command.zip(journal).filter(|_| ended != Ended::Interrupted) {
        tell_of(notify(command, &result, &journal).await);
    }
}

fn tell_of(result: Result<()>) {
    if let Err(error) = result {
        anstream::eprintln!("note: {}", one_line(&format!("{error:#}")));
    }
}

fn finds_anothers_pause(own: &Paused, ended: Ended) -> bool {
    Paused::at(own.journal.clone()).is_some_and(|found| {
        !matches!(ended, Ended::OutOfQuota(_)) || found.pause.command() != own.pause.command()
    })
}

async fn pause(pauses: Pauses, ended: Ended, code: u8, schedules: bool) -> Result<()> {
    let Some(paused) = pauses.settle(ended)? else {
        return Ok(());
    };
    match paused.pause.hold {
        Some(Hold::Interruption) if code == output::CTRL_C => anstream::eprintln!(
            "note: `resume` goes on with this run, unless you run `agent-loop resume --forget {}`",
            paused.name()
        ),
        Some(Hold::Quota) if schedules => {
            anstream::eprintln!(
                "{}",
                schedule::describe(&timer::install(&paused, false).await?, false)
            );
        }
        _ => {}
    }
    Ok(())
}

/// A rerun that ends just as the last one did says nothing.
async fn notify(command: &str, result: &Value, journal: &Journal) -> Result<()> {
    let gist = digest(&[&[
        "state",
        "stop_reason",
        "head_sha",
        "round_number",
        "message",
        "error",
    ]
    .map(|key| result[key].to_string())
    .concat()]);
    if journal.read::<String>(NOTIFIED)?.as_ref() == Some(&gist) {
        return Ok(());
    }
    let input = tempfile::NamedTempFile::new()?;
    store::write(input.path(), format!("{result}\n"))?;
    let launch = Launch {
        stdin: Some(input.path().into()),
        environment: Environment::for_git(),
        ..Launch::new("sh", ["-c", command])
    };
    match launch
        .output(Supervision::Shim, NOTIFY_PATIENCE, 1 << 20)
        .await
    {
        Ok(output) if output.exit.success() => journal.write(NOTIFIED, &gist),
        Ok(output) => anyhow::bail!("the notify command failed: {}", output.stderr),
        Err(error) => Err(error.context("the notify command failed")),
    }
}
