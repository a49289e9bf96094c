//! What belongs to a command as a whole, whichever stages it goes through: its pause, and telling of its end.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::{actions, detach, schedule};
use crate::config::{Layer, OnQuota, Settings};
use crate::process::{Environment, Launch, Supervision};
use crate::store::{self, Journal, Lock};
use crate::text::{digest, one_line};
use crate::workflow::pause::Paused;
use crate::workflow::{Session, timer};

const NOTIFY_PATIENCE: Duration = Duration::from_secs(60);
/// `notified.json`: what the last notification said.
const NOTIFIED: &str = "notified";

#[derive(Default)]
struct Invocation {
    /// For a resumed run: the user's settings as it was started with them.
    resumed_settings: Option<Layer>,
    /// Of its first stage.
    run: Option<(Paused, Lock, Rc<Settings>)>,
    has_begun: bool,
    /// `watch` comes back to its targets itself, as long as they have their label.
    is_watched: bool,
    result: Value,
}

thread_local!(static INVOCATION: RefCell<Invocation> = RefCell::default());

pub fn resumes(journal: &Path) {
    let settings = Paused::at(Journal::at(journal.into())).map(|paused| Layer::from_flags(paused.pause.settings));
    INVOCATION.with_borrow_mut(|it| it.resumed_settings = settings);
}

pub fn mark_watched() {
    INVOCATION.with_borrow_mut(|it| it.is_watched = true);
}

pub fn resumed_settings() -> Option<Layer> {
    INVOCATION.with_borrow(|it| it.resumed_settings.clone())
}

/// `command` goes on from wherever this one stops.
pub async fn attach(session: &Session, command: &str) -> Result<()> {
    if INVOCATION.with_borrow(|it| it.run.is_none()) {
        let run =
            session.pausable(command).await?.map(|(paused, lock)| (paused, lock, Rc::new(session.settings().clone())));
        INVOCATION.with_borrow_mut(|it| it.run = run);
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

pub fn conclude(result: &Value) {
    actions::set_outputs(result);
    INVOCATION.with_borrow_mut(|it| it.result = result.clone());
}

/// The result is printed by now, so a failure here is only told of.
pub async fn wind_up(code: u8) {
    let invocation = INVOCATION.take();
    let owns_pause = invocation.has_begun || invocation.resumed_settings.is_some();
    let Invocation { run: Some((mut paused, _lock, settings)), result, is_watched, .. } = invocation else { return };
    let is_interrupted = matches!(code, 130 | 143);
    let resume_at = result["resume_at"].as_str().and_then(|time| time.parse().ok());
    // A step exits 0 when it is out of quota, and gives no reason.
    let is_out_of_quota = code == 3 || (resume_at.is_some() && result["stop_reason"].is_null());
    paused.pause.resume_at = resume_at.filter(|_| is_out_of_quota);
    let pause = async {
        // A command that did nothing leaves another's pause alone.
        let is_anothers = |it: Paused| !is_out_of_quota || it.pause.command() != paused.pause.command();
        if is_watched || (!owns_pause && Paused::at(paused.journal.clone()).is_some_and(is_anothers)) {
            return Ok(());
        } else if !is_out_of_quota && !is_interrupted {
            return paused.remove();
        }
        paused.save()?;
        if code == 130 {
            anstream::eprintln!(
                "note: `resume` goes on with this run, unless you run `agent-loop resume --forget {}`",
                paused.name()
            );
        } else if is_out_of_quota && settings.on_quota == OnQuota::Schedule {
            anstream::eprintln!("{}", schedule::describe(&timer::install(&paused, false).await?, false));
        }
        Ok(())
    };
    let paused_well = pause.await;
    let notified = match settings.notify_command.as_ref().filter(|_| !is_interrupted) {
        Some(command) => notify(command, &result, &paused.journal).await,
        None => Ok(()),
    };
    for error in [paused_well, notified].into_iter().filter_map(Result::err) {
        anstream::eprintln!("note: {}", one_line(&format!("{error:#}")));
    }
}

/// A rerun that ends just as the last one did says nothing.
async fn notify(command: &str, result: &Value, journal: &Journal) -> Result<()> {
    let gist = digest(&[&["state", "stop_reason", "head_sha", "round_number", "message", "error"]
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
    match launch.output(Supervision::Shim, NOTIFY_PATIENCE, 1 << 20).await {
        Ok(output) if output.exit.success() => journal.write(NOTIFIED, &gist),
        Ok(output) => anyhow::bail!("the notify command failed: {}", output.stderr),
        Err(error) => Err(error.context("the notify command failed")),
    }
}
