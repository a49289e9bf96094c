//! Keeps one flow moving: observes it, lets the engine take its step, and does what is then due.

mod relay;
mod round;

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::flow_env::FlowEnv;
use super::stored::StoredFlow;
use crate::config::SeatSpec;
use crate::engine::flow::{Blocker, Due, FlowFacts, Phase, Reason};
use crate::engine::{Cause, Entry, Event, SeatName};
use crate::seat::pane::locate::PaneLocation;
use crate::seat::pane::post::{self, Obstacle};
use crate::seat::pane::{Conversation, Engine, Listener};
use crate::seat::seat_names;
use crate::store::Watch;
use crate::workflow::explain;
use crate::workflow::session::live_log::LiveLog;
use crate::workflow::targets::ledger_of;
use crate::{ledger, process};

/// The pause after a failure of our own, such as a full disk.
const BETWEEN_TRIES: Duration = Duration::from_secs(5);
/// A timer stops while the machine sleeps, but a quota's reset time does not, so a long wait is taken in pieces.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// How often the screen is read during the implementer's turn.
const SCREEN_INTERVAL: Duration = Duration::from_secs(2);

struct Runner {
    env: Rc<FlowEnv>,
    stored: Rc<StoredFlow>,
    conversation: Conversation,
    listener: Listener,
    /// What the ledger calls the implementer.
    name: SeatName,
    /// Set once the kickoff has found the implementer busy, and waits for that turn to end.
    has_seen_work: bool,
    watch: Watch,
    has_seen_transcript: bool,
    /// Where the implementer runs. It is looked up once in each turn.
    location: Option<PaneLocation>,
}

pub(super) async fn run(env: Rc<FlowEnv>, stored: Rc<StoredFlow>) {
    loop {
        let flow = stored.get();
        if flow.due() == Due::Nothing {
            stored.changed().await;
            continue;
        }
        let result = match env.homes.conversation(&flow.implementer_path) {
            Some(conversation) => {
                let mut runner = Runner::new(env.clone(), stored.clone(), conversation);
                runner.run().await
            }
            None => wait_without_transcript(&stored).await,
        };
        if let Err(error) = result {
            let message = explain(&error).message;
            (env.emit)(Event::Note(format!("flow {}: {message}", flow.id)));
            tokio::time::sleep(BETWEEN_TRIES).await;
        }
    }
}

/// Holds up a flow whose transcript this server cannot read, and waits for the flow to change.
async fn wait_without_transcript(stored: &StoredFlow) -> Result<()> {
    let detail = format!(
        "{} is not under this server's folders of {}.",
        stored.get().implementer_path.display(),
        Engine::choices()
    );
    stored.update(|flow| flow.hold_up(Blocker::new(Reason::NoTranscript, detail)))?;
    stored.changed().await;
    Ok(())
}

impl Runner {
    fn new(env: Rc<FlowEnv>, stored: Rc<StoredFlow>, conversation: Conversation) -> Self {
        let bookmarks = stored.get().bookmarks;
        let watch = Watch::of(&[
            conversation.path.parent().unwrap_or(&conversation.path),
            stored.journal().dir(),
        ]);
        let mut listener = Listener::new(
            conversation.clone(),
            bookmarks.answers_from.min(bookmarks.markers_from),
        );
        // What was said before a restart is in the live log already.
        let has_seen_transcript = listener.catch_up(|_| {}).is_ok() || bookmarks.markers_from > 0;
        let spec = SeatSpec::agent(conversation.engine.name());
        let name = seat_names(&[spec]).swap_remove(0);
        Self {
            env,
            stored,
            conversation,
            listener,
            name,
            has_seen_work: false,
            watch,
            has_seen_transcript,
            location: None,
        }
    }

    /// Returns when the flow is over.
    async fn run(&mut self) -> Result<()> {
        loop {
            let mut facts = self.observe()?;
            facts.prompt = self.prompt().await;
            self.stored.update(|flow| flow.react_to(&facts))?;
            match self.stored.get().due() {
                Due::Kickoff => self.kick_off().await?,
                Due::Review => self.review().await?,
                Due::Relay => self.relay(facts.quota).await?,
                Due::Wait => self.wait().await,
                Due::Nothing => return Ok(()),
            }
        }
    }

    fn observe(&mut self) -> Result<FlowFacts> {
        let log = LiveLog::of(self.stored.journal());
        let secrets = process::environment::secrets();
        let is_there = self
            .listener
            .catch_up(|heard| heard.tell(self.name.as_str(), &secrets, &|event| log.note(&event)))
            .is_ok();
        self.has_seen_transcript |= is_there;
        // A transcript that was rewritten may be shorter than it was.
        let end = self.listener.position();
        self.stored.update(|flow| {
            flow.bookmarks.markers_from = flow.bookmarks.markers_from.min(end);
            flow.bookmarks.answers_from = flow.bookmarks.answers_from.min(end);
            flow.implementer_model = self
                .listener
                .so_far
                .model
                .clone()
                .or(flow.implementer_model.take());
        })?;
        let flow = self.stored.get();
        let so_far = &self.listener.so_far;
        let quota = so_far
            .fault
            .as_ref()
            .filter(|fault| fault.cause == Cause::Quota)
            .map(|fault| Blocker {
                resume_at: fault.resume_at,
                ..Blocker::new(
                    Reason::Quota,
                    format!(
                        "{}, the implementer, is out of quota: {}",
                        self.name,
                        secrets.scrub(&fault.message)
                    ),
                )
            });
        let awaits_ruling = matches!(
            flow.state,
            Phase::NeedsDecision | Phase::RelayPending | Phase::Fixing
        );
        Ok(FlowFacts {
            now: Timestamp::now(),
            has_lost_transcript: self.has_seen_transcript && !is_there,
            marker: so_far
                .marker(flow.bookmarks.markers_from)
                .map(|note| secrets.scrub(&note)),
            quota,
            prompt: None,
            decisions: if awaits_ruling { self.decisions()? } else { 0 },
        })
    }

    /// Whether the flow waits for a turn that has begun. Only then can the implementer be asking something.
    fn is_in_turn(&self) -> bool {
        let state = self.stored.get().state;
        matches!(state, Phase::WaitingReady | Phase::Fixing) && self.listener.so_far.is_in_turn()
    }

    /// A transcript does not show a request for permission, so the screen is read.
    async fn prompt(&mut self) -> Option<Blocker> {
        if !self.is_in_turn() {
            self.location = None;
            return None;
        }
        if self.location.is_none() {
            self.location = Some(self.env.locate(&self.conversation).await);
        }
        let Some(PaneLocation::In(pane)) = &self.location else {
            return None;
        };
        let Obstacle::Dialog(line) = post::obstacle(pane, Duration::ZERO).await.ok()?? else {
            return None;
        };
        let detail = format!(
            "{}, the implementer, asks you something (\"{}\"). Answer it with `{}`.",
            self.name,
            process::environment::secrets().scrub(&line),
            pane.name.attach_command()
        );
        Some(Blocker::new(Reason::ImplementerAsks, detail))
    }

    /// How many decisions the flow's ledger holds.
    fn decisions(&self) -> Result<usize> {
        let history = ledger::file::read(&ledger_of(self.stored.journal()))?;
        Ok(history
            .records
            .iter()
            .filter(|record| matches!(record.entry, Entry::Decision(_)))
            .count())
    }

    /// Waits until the transcript, the ledger or the flow changes, or a quota resets.
    async fn wait(&mut self) {
        let until_reset = self
            .stored
            .get()
            .resume_at
            .and_then(|time| time.duration_since(Timestamp::now()).try_into().ok());
        let timeout = until_reset.map(|left: Duration| left.min(LONGEST_WAIT));
        let watches_screen = matches!(self.location, Some(PaneLocation::In(_)));
        tokio::select! {
            () = tokio::time::sleep(SCREEN_INTERVAL), if watches_screen => {}
            _ = self.watch.changes() => {}
            () = self.stored.changed() => {}
            () = tokio::time::sleep(timeout.unwrap_or_default()), if timeout.is_some() => {}
        }
    }
}
