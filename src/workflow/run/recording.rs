//! Turns a task's result, a person's choice or a supplied plan into a record.

use anyhow::Result;

use super::{Run, policy};
use crate::engine::judge::duplicate;
use crate::engine::{Cause, Choice, Entry, Fix, Record, RecordId, RecordedPolicy, Sha, plan};
use crate::seat::host;
use crate::workflow::session::effect::{Effect, FirstTurn, PendingFix};
use crate::workflow::session::summary;
use crate::workflow::steer::decisions;
use crate::workflow::targets::coder_checkout::CoderCheckout;
use crate::workflow::turn::context::TaskResult;

impl Run {
    /// Puts a result in the outbox, and only then lets go of the replies that it was made from.
    pub async fn record(&mut self, result: TaskResult) -> Result<()> {
        let TaskResult {
            id,
            mut entry,
            turns,
            item_lines,
        } = result;
        if let Entry::FailedTurn(turn) = &entry {
            self.facts.failed.push(turn.clone());
            if turn.was_withheld() {
                return Ok(());
            }
        }
        // Findings are numbered only now, since another reviewer may have been recorded while this one read.
        duplicate::number_findings(&self.head_status(), &mut entry, &item_lines);
        // After any other failure of the coder, its checkout may hold work to go on from.
        let ends_coder_turn = match &entry {
            Entry::Fix(_) => true,
            Entry::FailedTurn(turn) => turn.fault.cause == Cause::NoProgress,
            _ => false,
        };
        match entry {
            Entry::Fix(fix) => self.queue_fix(id, fix).await?,
            entry => {
                let record = self.record_in_round(id, entry);
                self.session.append(record, &self.policy)?;
            }
        }
        let journal = &self.session.common().journal;
        for key in &turns {
            host::close(journal, key)?;
            journal.forget_turn(key)?;
        }
        if ends_coder_turn {
            CoderCheckout::end(journal)?;
        }
        summary::publish_view(&self.session, &self.outcome(None));
        Ok(())
    }

    /// Records a fix that somebody else has put on the branch, at `head`, and sends the record.
    pub async fn record_landed_fix(&mut self, id: RecordId, head: Sha, fix: Fix) -> Result<()> {
        self.session
            .append_fix(id, head, fix, self.recorded_policy(), &self.policy)
            .await?;
        self.session.flush(&self.policy).await?;
        Ok(())
    }

    /// Records a person's choice, so that the run can be driven on.
    pub async fn decide(&mut self, choice: Choice, reason: &str) -> Result<()> {
        decisions::record(&mut self.session, vec![choice], reason, &self.policy).await?;
        self.facts.note_decision();
        Ok(())
    }

    /// A dry run goes on as if the plan were recorded.
    pub async fn supply_plan(&mut self, text: &str) -> Result<()> {
        self.session
            .append_plan(text, self.recorded_policy(), &self.policy)
            .await
    }

    pub(super) fn recorded_policy(&self) -> RecordedPolicy {
        policy::to_record(self.session.state(), &self.policy, &self.roster)
    }

    /// A fix with a commit is recorded only once that commit is on its branch.
    async fn queue_fix(&mut self, id: RecordId, fix: Fix) -> Result<()> {
        let recorded_policy = self.recorded_policy();
        let Some(commits) = fix.commits.clone() else {
            let head = match &fix.plan {
                Some(text) => plan::subject_of(text),
                None => self.session.head().clone(),
            };
            return self
                .session
                .append_fix(id, head, fix, recorded_policy, &self.policy)
                .await;
        };
        if self.session.target().issue().is_some() {
            return self.session.queue_proposal(Some(FirstTurn {
                id,
                fix,
                recorded_policy,
            }));
        }
        let identity = format!("deliver{id}");
        let pending = PendingFix {
            id,
            commits,
            fix,
            recorded_policy,
        };
        self.session
            .outbox_mut()
            .queue(identity, &Effect::Deliver(Box::new(pending)))
    }

    pub(super) fn record_in_round(&self, id: RecordId, entry: Entry) -> Record {
        let head_status = self.head_status();
        let mut record = Record::new(
            id,
            head_status.round_number(),
            head_status.recorded_subject().clone(),
            entry,
        );
        record.recorded_policy = Some(self.recorded_policy());
        if matches!(record.entry, Entry::Review(_)) {
            record.carried = head_status.carried();
        }
        record
    }
}
