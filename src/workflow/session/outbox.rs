//! The queue of outside writes. An effect is on disk before it is sent, and is removed only once it
//! is known to have happened.

use std::collections::HashSet;

use anyhow::Result;

use super::effect::Effect;
use crate::engine::{Decider, Decision, Entry};
use crate::error::Failure;
use crate::ledger::Link;
use crate::store::{Journal, Queued};
use crate::text::{count, digest};
use crate::workflow::env::command::Intent;
use crate::workflow::explain;

pub struct Outbox {
    journal: Journal,
    intent: Intent,
    /// The effects that this invocation queued and has not tried, which need no looking up.
    untried: HashSet<String>,
    /// The effects that [`Self::queue_once`] has queued in this invocation.
    queued_once: HashSet<String>,
}

impl Outbox {
    pub fn new(journal: Journal, intent: Intent) -> Self {
        Self {
            journal,
            intent,
            untried: HashSet::new(),
            queued_once: HashSet::new(),
        }
    }

    /// Does nothing if an effect of this identity is waiting already.
    pub fn queue(&mut self, identity: String, effect: &Effect) -> Result<()> {
        // A dry run goes on as if it had written.
        if self.intent == Intent::Write && self.journal.enqueue(&identity, effect)? {
            self.untried.insert(identity);
        }
        Ok(())
    }

    /// Queues an effect unless this invocation has before, even if it has been sent since. Returns whether it is new.
    pub fn queue_once(&mut self, identity: String, effect: &Effect) -> Result<bool> {
        let is_new = self.is_first_time(identity.clone());
        if is_new {
            self.queue(identity, effect)?;
        }
        Ok(is_new)
    }

    /// Returns true once in an invocation for each identity.
    pub fn is_first_time(&mut self, identity: String) -> bool {
        self.queued_once.insert(identity)
    }

    pub fn queue_comment(&mut self, body: String) -> Result<()> {
        self.queue_once(digest(&[&body]), &Effect::Comment { body })?;
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether a fix is made, and not yet recorded.
    pub fn holds_fix(&self) -> Result<bool> {
        let waiting = self.waiting()?;
        Ok(waiting.iter().any(|queued| queued.effect.changes_code()))
    }

    pub fn len(&self) -> usize {
        self.journal.outbox_files().len()
    }

    /// The error as a failure whose hint says what the outbox keeps.
    pub fn explain(&self, error: &anyhow::Error) -> Failure {
        let mut failure = explain(error);
        if !self.is_empty() {
            let writes = count(self.len(), "write");
            failure.hint += &format!(" ({writes} kept, and will be sent by the next run)");
        }
        failure
    }

    /// What a dry run says of the waiting effects.
    pub fn dry_run_step(&self) -> Option<String> {
        if self.is_empty() {
            return None;
        }
        Some(format!(
            "finish {} that an earlier run left",
            count(self.len(), "write")
        ))
    }

    /// In the order in which they were queued.
    pub(super) fn waiting(&self) -> Result<Vec<Queued<Effect>>> {
        self.journal.outbox()
    }

    pub(super) fn waiting_records(&self) -> Result<Vec<Link>> {
        let mut links = Vec::new();
        for queued in self.waiting()? {
            if let Effect::Append { link, .. } = queued.effect {
                links.push(*link);
            }
        }
        Ok(links)
    }

    /// Notes that an effect is about to be sent, and returns whether this is its first try.
    pub(super) fn begin_try(&mut self, identity: &str) -> bool {
        self.untried.remove(identity)
    }
}

/// The rulings of people that wait in a run's outbox, since they could not be posted.
pub fn waiting_rulings(journal: &Journal) -> Result<Vec<(Decision, Queued<Effect>)>> {
    let mut rulings = Vec::new();
    for queued in journal.outbox::<Effect>()? {
        // The acknowledgement of a ruling by comment is no ruling: the comment counts as it stands.
        if let Effect::Append { link, .. } = &queued.effect
            && let Entry::Decision(decision) = &link.record.entry
            && matches!(decision.by, Decider::Person(_))
            && !link.is_acknowledgement()
        {
            rulings.push((decision.clone(), queued));
        }
    }
    Ok(rulings)
}
