//! Puts a fix on the branch, and then records it.

use anyhow::Result;

use super::Session;
use super::effect::PendingFix;
use crate::engine::{Fix, Policy, Sha};
use crate::report::Ending;
use crate::workflow::targets::Delivery;

impl Session {
    pub(super) fn note_lost(&mut self, commit: &Sha) {
        self.note(format!(
            "the fix {} was removed with the cache before it reached its branch, so it is made again",
            commit.short()
        ));
    }

    /// Returns an ending if the user must take the fix by hand. The fix then stays in the outbox, so that the
    /// coder's answers are recorded once the user has taken it.
    pub(super) async fn deliver(
        &mut self,
        pending: &PendingFix,
        is_first_try: bool,
        policy: &Policy,
    ) -> Result<Option<Ending>> {
        let commit = &pending.commits.to;
        let is_local = self.target.conversation().is_none();
        let head_status = self.head_status(policy);
        let is_wanted = head_status.is_unwritten() || !head_status.open_items().is_empty();
        let why = match self.target.deliver(&pending.commits, is_wanted).await? {
            Delivery::Landed(head) => {
                let fix = Fix {
                    merged: head != *commit,
                    ..pending.fix.clone()
                };
                return self.record_delivery(pending, head, fix, policy).await;
            }
            Delivery::Replayed(head, commits) => {
                self.note("the fix was replayed on what you committed meanwhile".into());
                let fix = Fix {
                    merged: true,
                    commits: Some(commits),
                    ..pending.fix.clone()
                };
                return self.record_delivery(pending, head, fix, policy).await;
            }
            Delivery::Edited(head) => {
                let fix = Fix {
                    merged: !self.common().mirror.have_same_tree(&head, commit).await?,
                    is_uncommitted: true,
                    ..pending.fix.clone()
                };
                return self.record_delivery(pending, head, fix, policy).await;
            }
            Delivery::Lost => {
                self.note_lost(commit);
                return Ok(None);
            }
            Delivery::Blocked(why) => why,
            Delivery::Overtaken(why) if is_local && is_first_try => why,
            Delivery::Overtaken(why) => {
                let how = if self.target.is_working_tree() {
                    self.target.command_to_take(&pending.commits).await?
                } else {
                    self.common().mirror.how_to_take(commit)
                };
                self.note(format!(
                    "the fix {} is kept aside, since {why}. To take it: {how}",
                    commit.short()
                ));
                return Ok(None);
            }
        };
        Ok(Some(Ending::Undelivered {
            commit: (!self.target.is_working_tree()).then(|| commit.clone()),
            why,
            command: self.target.command_to_take(&pending.commits).await?,
        }))
    }

    async fn record_delivery(
        &mut self,
        pending: &PendingFix,
        head: Sha,
        fix: Fix,
        policy: &Policy,
    ) -> Result<Option<Ending>> {
        let recorded_policy = pending.recorded_policy.clone();
        self.append_fix(pending.id.clone(), head, fix, recorded_policy, policy)
            .await?;
        self.common().mirror.release(&pending.commits.to).await?;
        Ok(None)
    }
}
