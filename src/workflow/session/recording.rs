//! Turns a task's result into a record.

use anyhow::Result;

use super::Session;
use super::effects::Effect;
use super::proposal::FirstTurn;
use crate::engine::judge::duplicate;
use crate::engine::{Cause, Entry, Fix, ItemKind, Policy, Raised, Record, RecordId, Sha, Standing, Terms, plan};
use crate::seat::host;
use crate::workflow::turn::coder::Underway;
use crate::workflow::turn::context::Done;

impl Session {
    /// Puts a result in the outbox, and only then lets go of the replies that it was made from.
    pub async fn record(&mut self, done: Done, terms: Terms, policy: &Policy) -> Result<()> {
        let Done { id, mut entry, turns, whereabouts } = done;
        let standing = self.standing(policy);
        // Only now, since another reviewer may have been recorded while this one read.
        let number = |kind, raised: &mut Raised| {
            *raised = duplicate::raise(&standing, kind, std::mem::take(&mut raised.findings), &whereabouts);
        };
        match &mut entry {
            Entry::Review(review) => number(ItemKind::Finding, &mut review.raised),
            Entry::Guard(raised) => number(ItemKind::Guard, raised),
            _ => {}
        }
        // After any other failure of the coder, its checkout may hold work to go on from.
        let is_stall = matches!(&entry, Entry::FailedTurn(turn) if turn.fault.cause == Cause::NoProgress);
        let ends_coder_turn = is_stall || matches!(entry, Entry::Fix(_));
        match entry {
            Entry::Fix(fix) => match fix.commits.clone() {
                Some(_) if self.target.issue().is_some() => self.queue_proposal(Some(FirstTurn { id, fix, terms }))?,
                Some(commits) => {
                    let identity = format!("deliver{id}");
                    self.enqueue(identity, &Effect::Deliver { id, commits, fix: Box::new(fix), terms })?;
                }
                None => {
                    let head = fix.plan.as_deref().map_or_else(|| self.subject.head.clone(), plan::subject_of);
                    self.append_fix(id, head, fix, terms, policy).await?;
                }
            },
            entry => {
                let carried = if matches!(entry, Entry::Review(_)) { standing.carried() } else { Vec::new() };
                let record = Record::new(id, standing.round_number(), standing.recorded_subject().clone(), entry);
                self.append(Record { terms: Some(terms), carried, ..record }, policy)?;
            }
        }
        let journal = &self.site().journal;
        turns.iter().try_for_each(|key| host::close(journal, key).and_then(|()| journal.forget_turn(key)))?;
        if ends_coder_turn { Underway::end(journal) } else { Ok(()) }
    }

    /// Records the coder's work, which opens the next round on `head`.
    pub async fn append_fix(&mut self, id: RecordId, head: Sha, fix: Fix, terms: Terms, policy: &Policy) -> Result<()> {
        let answered = self.state.rounds.last().map_or(&self.subject, |round| &round.subject);
        let carried = Standing::new(&self.state, answered, policy).carried_onward();
        let site = self.site();
        let subject = if fix.plan.is_some() {
            self.plan_subject(head)
        } else {
            let base = site.mirror.merge_base(&site.base_tip, &head).await?.unwrap_or_else(|| site.base_tip.clone());
            self.code_subject(head, base).await?
        };
        let round = self.state.next_round_number();
        self.subject = subject.clone();
        self.append(Record { terms: Some(terms), carried, ..Record::new(id, round, subject, Entry::Fix(fix)) }, policy)
    }
}
