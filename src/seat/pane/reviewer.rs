//! A reviewer's turn in its own terminal interface, with the permissions of a headless one. The pane stays.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use super::post::{Message, Obstacle};
use super::{Conversation, Engine, Heard, Homes, Listener, Opening, Session, locate, post};
use crate::engine::{Cause, Event, Fault, Seating, Usage};
use crate::process::tmux;
use crate::process::tmux::Pane;
use crate::seat::attempt::Attempt;
use crate::seat::fault::classify;
use crate::seat::vendor::CliCall;
use crate::seat::{Request, TurnRunner, vendor};
use crate::store;

/// A pane gives no sign when it dies or asks something.
const BETWEEN_LOOKS: Duration = Duration::from_millis(500);
const GRACE: Duration = Duration::from_secs(2);

/// `panes/KEY.json`: a turn that is under way. Unlike a child, a pane goes on when we are killed.
#[derive(Serialize, Deserialize)]
struct Underway {
    pane_id: String,
    pid: u32,
    transcript: Option<PathBuf>,
}

/// Kills the reviewer unless its turn has ended.
struct KillOnDrop(Option<u32>);

impl KillOnDrop {
    fn pull(&self, signal: Signal) {
        let _ = self
            .0
            .and_then(|pid| pid.try_into().ok())
            .map(|pid| killpg(Pid::from_raw(pid), signal));
    }
}

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        self.pull(Signal::SIGKILL);
    }
}

fn note_of(request: &Request) -> String {
    format!("panes/{}", request.key)
}

pub async fn attempt(turn_runner: &TurnRunner, job: &CliCall<'_>) -> Result<Attempt> {
    let (engine, homes, started) = (
        Engine::of(job.seat)?,
        Homes::from_environment(),
        Instant::now(),
    );
    if let Some(attempt) = left_behind(turn_runner, job, &homes).await? {
        return Ok(attempt);
    }
    store::write(&job.scratch.join("prompt.md"), &job.request.prompt)?;
    let reading = vendor::in_a_pane(job)?;
    let dir = reading.dir.as_deref().unwrap_or(job.workdir);
    let opening = Opening {
        seat: job.seat,
        settings: &turn_runner.settings,
        engine,
        dir,
        empty_folder: &job.scratch.join("no-gh-login"),
        options: "review",
        variables: &reading.variables,
        args: reading.args,
    };
    let since = Timestamp::now();
    let opened = opening.open(Session::New, &homes).await?;
    let mut leash = KillOnDrop(Some(opened.pane.pid));
    let mut sitting = PaneReview {
        turn_runner,
        job,
        homes,
        dir,
        since,
        pane: opened.pane,
        listener: None,
    };
    sitting.note(opened.transcript.map(|path| Conversation { engine, path }))?;

    let cut_short = tokio::select! {
        outcome = sitting.run() => Ok(outcome?),
        () = sleep(job.timeout) => Err(job.timed_out()),
        fault = turn_runner.cancel_token.given() => Err(fault),
    };
    if cut_short.is_err() {
        leash.pull(Signal::SIGTERM);
        let deadline = Instant::now() + GRACE;
        while Instant::now() < deadline
            && sitting
                .pane
                .look()
                .await?
                .is_some_and(|(pane, _)| !pane.is_dead)
        {
            sleep(Duration::from_millis(50)).await;
        }
    } else {
        leash.0 = None;
    }
    turn_runner.journal.remove(&note_of(job.request))?;
    let so_far = sitting
        .listener
        .map(|listener| listener.so_far)
        .unwrap_or_default();
    let usage = Usage {
        seconds: started.elapsed().as_secs(),
        ..so_far.spent(0)
    };
    Ok(Attempt {
        outcome: cut_short.and_then(|outcome| outcome),
        model: so_far.model,
        usage,
    })
}

/// The reply of a reviewer that finished while we were dead. One that has not finished is stopped.
async fn left_behind(
    turn_runner: &TurnRunner,
    job: &CliCall<'_>,
    homes: &Homes,
) -> Result<Option<Attempt>> {
    let Some(Underway {
        pane_id,
        pid,
        transcript,
    }) = turn_runner.journal.read(&note_of(job.request))?
    else {
        return Ok(None);
    };
    let conversation = transcript.and_then(|path| homes.conversation(&path));
    let mut listener = conversation.map(|conversation| Listener::new(conversation, 0));
    let _ = listener.as_mut().map(|listener| listener.catch_up(|_| {}));
    let so_far = listener.map(|listener| listener.so_far).unwrap_or_default();
    let reply = so_far.last_word(0).map(str::to_owned);
    let is_running = |pane: &Pane| pane.name.pane_id == pane_id && pane.pid == pid && !pane.is_dead;
    drop(KillOnDrop(
        (reply.is_none() && tmux::panes().await.iter().any(is_running)).then_some(pid),
    ));
    turn_runner.journal.remove(&note_of(job.request))?;
    Ok(reply.map(|text| Attempt {
        outcome: Ok(text),
        usage: so_far.spent(0),
        model: so_far.model,
    }))
}

struct PaneReview<'a> {
    turn_runner: &'a TurnRunner,
    job: &'a CliCall<'a>,
    homes: Homes,
    dir: &'a Path,
    since: Timestamp,
    pane: Pane,
    listener: Option<Listener>,
}

impl PaneReview<'_> {
    /// Says where the turn is, to whoever watches and to our next life.
    fn note(&mut self, conversation: Option<Conversation>) -> Result<()> {
        let (pid, transcript) = (
            self.pane.pid,
            conversation.as_ref().map(|it| it.path.clone()),
        );
        let underway = Underway {
            pane_id: self.pane.name.pane_id.clone(),
            pid,
            transcript: transcript.clone(),
        };
        self.turn_runner
            .journal
            .write(&note_of(self.job.request), &underway)?;
        let session = conversation.as_ref().map(Conversation::id);
        let seating = Seating {
            pid: Some(pid),
            session,
            transcript,
            pane: Some(self.pane.name.clone()),
        };
        (self.turn_runner.emit)(Event::Seated(self.job.request.role, seating));
        self.listener = conversation.map(|conversation| Listener::new(conversation, 0));
        Ok(())
    }

    async fn run(&mut self) -> Result<Result<String, Fault>> {
        let (label, mut is_sent) = (&self.job.request.label, false);
        let message = Message {
            tag: &self.job.request.key,
            text: &self.job.request.prompt,
        };
        loop {
            let obstacle = match is_sent {
                false => post::send(&self.pane, &message, Duration::ZERO)
                    .await?
                    .err(),
                true => post::obstacle(&self.pane, Duration::ZERO).await?,
            };
            is_sent |= obstacle.is_none();
            if is_sent && self.listener.is_none() {
                let found =
                    locate::codex_transcript(&self.homes, self.pane.pid, self.dir, self.since, &[])
                        .await;
                found.map_or(Ok(()), |conversation| self.note(Some(conversation)))?;
            }
            if let Some(listener) = &mut self.listener {
                // claude makes the file with its first prompt.
                let _ = listener.catch_up(|heard| {
                    heard.tell(label, &self.turn_runner.secrets, &*self.turn_runner.emit)
                });
                let so_far = &listener.so_far;
                if let Some(outcome) = so_far
                    .fault
                    .clone()
                    .map(Err)
                    .or(so_far.last_word(0).map(|text| Ok(text.into())))
                {
                    return Ok(outcome);
                }
            }
            let window = &self.pane.name.window_name;
            let doing = match obstacle {
                Some(ended @ Obstacle::Ended(_)) => {
                    return Ok(Err(Fault::new(Cause::Other, format!("its pane {ended}"))));
                }
                Some(Obstacle::Limit(banner)) if !is_sent => {
                    return Ok(Err(classify(None, &banner, &jiff::ZonedDateTime::now())));
                }
                Some(dialog @ Obstacle::Dialog(_)) => {
                    Some(format!("The reviewer's tmux window {window} {dialog}."))
                }
                _ => None,
            };
            (self.turn_runner.emit)(Event::Asking(doing));
            sleep(BETWEEN_LOOKS).await;
        }
    }
}

impl Heard {
    /// Shows what an agent says and does.
    pub fn tell(&self, label: &str, secrets: &crate::text::Secrets, emit: &dyn Fn(Event)) {
        if let Self::Said(text) | Self::Tool(text) | Self::Failed(text) = self {
            emit(Event::TaskOutput {
                label: label.into(),
                text: secrets.scrub(text),
            });
        }
    }
}
