//! A reviewer's turn in its own terminal interface, with the permissions of a headless reviewer. The pane
//! stays open afterwards.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::engine::Engine;
use super::homes::{Conversation, Homes};
use super::opening::{Opening, Session};
use super::post::{Message, Obstacle};
use super::transcript::{Listener, SoFar};
use super::{locate, post};
use crate::engine::{Cause, Event, Fault, Seating, Usage};
use crate::process::clock::{Instant, sleep};
use crate::process::tmux;
use crate::process::tmux::Pane;
use crate::seat::attempt::{Attempt, AttemptContext};
use crate::seat::fault::Problem;
use crate::seat::request::Request;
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
    fn signal(&self, signal: Signal) {
        if let Some(pid) = self.0
            && let Ok(pid) = pid.try_into()
        {
            let _ = killpg(Pid::from_raw(pid), signal);
        }
    }
}

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
    }
}

fn journal_name(request: &Request) -> String {
    format!("panes/{}", request.key)
}

pub async fn attempt(context: &AttemptContext<'_>) -> Result<Attempt> {
    let call = &context.call;
    let engine = Engine::of(context.seat)?;
    let homes = Homes::from_environment();
    let started = Instant::now();
    if let Some(attempt) = left_behind(context, &homes).await? {
        return Ok(attempt);
    }
    store::write(&call.scratch.join("prompt.md"), &call.request.prompt)?;
    let reading = (engine.support.reviewer)(call)?;
    let dir = reading.dir.as_deref().unwrap_or(call.workdir);
    let opening = Opening {
        seat: context.seat,
        settings: context.settings,
        engine,
        dir,
        empty_folder: &call.scratch.join("no-gh-login"),
        purpose: "review",
        variables: &reading.variables,
        args: reading.args,
    };
    let since = Timestamp::now();
    let opened = opening.open(Session::New, &homes).await?;
    let mut process = KillOnDrop(Some(opened.pane.pid));
    let mut review = PaneReview {
        context,
        homes,
        dir,
        since,
        pane: opened.pane,
        listener: None,
    };
    review.save_location(opened.transcript.map(|path| Conversation { engine, path }))?;

    let cut_short = tokio::select! {
        outcome = review.run() => Ok(outcome?),
        () = sleep(call.timeout) => Err(call.timed_out()),
        fault = context.cancel_token.given() => Err(fault),
    };
    if cut_short.is_err() {
        process.signal(Signal::SIGTERM);
        let deadline = Instant::now() + GRACE;
        while Instant::now() < deadline
            && review
                .pane
                .look()
                .await?
                .is_some_and(|(pane, _)| !pane.is_dead)
        {
            sleep(Duration::from_millis(50)).await;
        }
    } else {
        process.0 = None;
    }
    context.journal.remove(&journal_name(call.request))?;
    let so_far = review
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

/// The reply of a reviewer that finished after agent-loop was killed. A reviewer that has not finished is stopped.
async fn left_behind(context: &AttemptContext<'_>, homes: &Homes) -> Result<Option<Attempt>> {
    let Some(Underway {
        pane_id,
        pid,
        transcript,
    }) = context.journal.read(&journal_name(context.call.request))?
    else {
        return Ok(None);
    };
    let mut so_far = SoFar::default();
    if let Some(conversation) = transcript.and_then(|path| homes.conversation(&path)) {
        let mut listener = Listener::new(conversation, 0);
        let _ = listener.catch_up(|_| {});
        so_far = listener.so_far;
    }
    let reply = so_far.last_word(0).map(str::to_owned);
    let is_running = |pane: &Pane| pane.name.pane_id == pane_id && pane.pid == pid && !pane.is_dead;
    if reply.is_none() && tmux::panes().await.iter().any(is_running) {
        drop(KillOnDrop(Some(pid)));
    }
    context
        .journal
        .remove(&journal_name(context.call.request))?;
    Ok(reply.map(|text| Attempt {
        outcome: Ok(text),
        usage: so_far.spent(0),
        model: so_far.model,
    }))
}

struct PaneReview<'a> {
    context: &'a AttemptContext<'a>,
    homes: Homes,
    dir: &'a Path,
    since: Timestamp,
    pane: Pane,
    listener: Option<Listener>,
}

impl PaneReview<'_> {
    /// Saves the pane's id and the transcript's path, for the page and for a restart.
    fn save_location(&mut self, conversation: Option<Conversation>) -> Result<()> {
        let pid = self.pane.pid;
        let transcript = conversation
            .as_ref()
            .map(|conversation| conversation.path.clone());
        let underway = Underway {
            pane_id: self.pane.name.pane_id.clone(),
            pid,
            transcript: transcript.clone(),
        };
        self.context
            .journal
            .write(&journal_name(self.context.call.request), &underway)?;
        let session = conversation.as_ref().map(Conversation::id);
        let seating = Seating {
            pid: Some(pid),
            session,
            transcript,
            pane: Some(self.pane.name.clone()),
        };
        (self.context.emit)(Event::Seated(self.context.call.request.role, seating));
        self.listener = conversation.map(|conversation| Listener::new(conversation, 0));
        Ok(())
    }

    async fn run(&mut self) -> Result<Result<String, Fault>> {
        let label = &self.context.call.request.label;
        let mut is_sent = false;
        let message = Message {
            tag: &self.context.call.request.key,
            text: &self.context.call.request.prompt,
        };
        loop {
            let obstacle = if is_sent {
                post::obstacle(&self.pane, Duration::ZERO).await?
            } else {
                post::send(&self.pane, &message, Duration::ZERO)
                    .await?
                    .err()
            };
            is_sent |= obstacle.is_none();
            if is_sent && self.listener.is_none() {
                let found =
                    locate::new_transcript(&self.homes, self.pane.pid, self.dir, self.since, &[])
                        .await;
                if found.is_some() {
                    self.save_location(found)?;
                }
            }
            if let Some(listener) = &mut self.listener {
                // claude makes the file with its first prompt.
                let _ = listener
                    .catch_up(|heard| heard.tell(label, self.context.secrets, self.context.emit));
                let so_far = &listener.so_far;
                if let Some(fault) = &so_far.fault {
                    return Ok(Err(fault.clone()));
                }
                if let Some(reply) = so_far.last_word(0) {
                    return Ok(Ok(reply.into()));
                }
            }
            let window = &self.pane.name.window_name;
            let doing = match obstacle {
                Some(ended @ Obstacle::Ended(_)) => {
                    return Ok(Err(Fault::new(Cause::Other, format!("its pane {ended}"))));
                }
                Some(Obstacle::Limit(banner)) if !is_sent => {
                    return Ok(Err(self.context.seat.classify(&Problem::saying(banner))));
                }
                Some(dialog @ Obstacle::Dialog(_)) => {
                    Some(format!("The reviewer's tmux window {window} {dialog}."))
                }
                _ => None,
            };
            (self.context.emit)(Event::Asking(doing));
            sleep(BETWEEN_LOOKS).await;
        }
    }
}
