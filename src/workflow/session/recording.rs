//! Turns a task's result into a record.

use anyhow::Result;

use super::Session;
use super::effects::Effect;
use super::proposal::FirstTurn;
use crate::engine::judge::duplicate;
use crate::engine::{
    Cause, Entry, Fix, HeadStatus, ItemKind, Policy, Raised, Record, RecordId, RecordedPolicy, Sha,
    plan,
};
use crate::seat::host;
use crate::workflow::turn::coder::CoderCheckout;
use crate::workflow::turn::context::TaskResult;

impl Session {
    /// Puts a result in the outbox, and only then lets go of the replies that it was made from.
    pub async fn record(
        &mut self,
        done: TaskResult,
        recorded_policy: RecordedPolicy,
        policy: &Policy,
    ) -> Result<()> {
        let TaskResult {
            id,
            mut entry,
            turns,
            item_lines,
        } = done;
        let head_status = self.head_status(policy);
        // Only now, since another reviewer may have been recorded while this one read.
        let number = |kind, raised: &mut Raised| {
            *raised = duplicate::raise(
                &head_status,
                kind,
                std::mem::take(&mut raised.findings),
                &item_lines,
            );
        };
        match &mut entry {
            Entry::Review(review) => number(ItemKind::Finding, &mut review.raised),
            Entry::Guard(raised) => number(ItemKind::Guard, raised),
            _ => {}
        }
        // After any other failure of the coder, its checkout may hold work to go on from.
        let is_stall =
            matches!(&entry, Entry::FailedTurn(turn) if turn.fault.cause == Cause::NoProgress);
        let ends_coder_turn = is_stall || matches!(entry, Entry::Fix(_));
        match entry {
            Entry::Fix(fix) => match fix.commits.clone() {
                Some(_) if self.target.issue().is_some() => {
                    self.queue_proposal(Some(FirstTurn {
                        id,
                        fix,
                        recorded_policy,
                    }))?
                }
                Some(commits) => {
                    let identity = format!("deliver{id}");
                    self.enqueue(
                        identity,
                        &Effect::Deliver {
                            id,
                            commits,
                            fix: Box::new(fix),
                            recorded_policy,
                        },
                    )?;
                }
                None => {
                    let head = fix
                        .plan
                        .as_deref()
                        .map_or_else(|| self.subject.head.clone(), plan::subject_of);
                    self.append_fix(id, head, fix, recorded_policy, policy)
                        .await?;
                }
            },
            entry => {
                let carried = if matches!(entry, Entry::Review(_)) {
                    head_status.carried()
                } else {
                    Vec::new()
                };
                let record = Record::new(
                    id,
                    head_status.round_number(),
                    head_status.recorded_subject().clone(),
                    entry,
                );
                self.append(
                    Record {
                        recorded_policy: Some(recorded_policy),
                        carried,
                        ..record
                    },
                    policy,
                )?;
            }
        }
        let journal = &self.common().journal;
        turns.iter().try_for_each(|key| {
            host::close(journal, key).and_then(|()| journal.forget_turn(key))
        })?;
        if ends_coder_turn {
            CoderCheckout::end(journal)
        } else {
            Ok(())
        }
    }

    /// Records the coder's work, which opens the next round on `head`.
    pub async fn append_fix(
        &mut self,
        id: RecordId,
        head: Sha,
        fix: Fix,
        recorded_policy: RecordedPolicy,
        policy: &Policy,
    ) -> Result<()> {
        let answered = self
            .state
            .rounds
            .last()
            .map_or(&self.subject, |round| &round.subject);
        let carried = HeadStatus::new(&self.state, answered, policy).carried_onward();
        let common = self.common();
        let subject = if fix.plan.is_some() {
            self.plan_subject(head)
        } else {
            let base = common
                .mirror
                .merge_base(&common.base_tip, &head)
                .await?
                .unwrap_or_else(|| common.base_tip.clone());
            self.code_subject(head, base).await?
        };
        let round = self.state.next_round_number();
        self.subject = subject.clone();
        self.append(
            Record {
                recorded_policy: Some(recorded_policy),
                carried,
                ..Record::new(id, round, subject, Entry::Fix(fix))
            },
            policy,
        )
    }
}
