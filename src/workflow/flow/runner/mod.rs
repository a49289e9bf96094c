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
        }
    }

    /// Returns when the flow is over.
    async fn run(&mut self) -> Result<()> {
        loop {
            let facts = self.observe()?;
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
            decisions: if awaits_ruling { self.decisions()? } else { 0 },
        })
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
        tokio::select! {
            _ = self.watch.changes() => {}
            () = self.stored.changed() => {}
            () = tokio::time::sleep(timeout.unwrap_or_default()), if timeout.is_some() => {}
        }
    }
}
