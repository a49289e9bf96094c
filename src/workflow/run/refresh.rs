//! What the driver does whenever nothing is running: empty the outbox, look at the target again, renew the facts.

use anyhow::Result;

use super::{Run, require_reviewable};
use crate::engine::Facts;
use crate::report::Ending;
use crate::workflow::bots::{change_requests, reading};
use crate::workflow::pull::{follow_ups, inline};
use crate::workflow::session::artifacts;
use crate::workflow::steer::status_comment;
use crate::workflow::turn::{guard, undone};

impl Run {
    /// Returns an ending if a fix could not be put on the branch.
    pub(super) async fn refresh(&mut self, is_stale: bool) -> Result<Option<Ending>> {
        if is_stale {
            self.session.look_ahead();
        }
        if let Some(ending) = self.session.flush(&self.policy).await? {
            return Ok(Some(ending));
        }
        if is_stale {
            self.session.observe().await?;
            require_reviewable(&self.session, &self.options)?;
        }
        self.session.delete_copies().await;
        if !self.session.history().commands.is_empty() {
            if self.session.answer_commands(&self.policy)? {
                self.facts.note_decision();
            }
            self.session.flush(&self.policy).await?;
        }
        if self.policy.mode.fixes() {
            self.record_outside_work().await?;
        }
        if self.head_status().missing_reviewers().is_empty() {
            inline::queue_updates(&mut self.session, &self.policy).await?;
            self.session.flush(&self.policy).await?;
        }
        self.follow_ups = follow_ups::publish(&mut self.session, &self.policy).await?;
        artifacts::write(&self.session, &self.policy).await?;
        change_requests::answer(&mut self.session, &self.policy).await?;
        self.renew_facts().await?;
        self.update_bot_threads().await?;
        status_comment::hide_superseded(&mut self.session).await;
        self.post_receipts(None).await?;
        Ok(None)
    }

    pub(super) async fn renew_facts(&mut self) -> Result<()> {
        let head_status = self.session.head_status(&self.policy);
        if head_status.round_number() != self.round || *head_status.subject != self.facts.subject {
            let has_worked = self.round > 0 && !self.facts.tried.is_empty();
            let scope = self.session.scope();
            let undone = undone::fixes(scope, &head_status).await?;
            let tests = guard::inspecting::since_last_review(scope, &head_status, &undone).await?;
            self.round = head_status.round_number();
            self.facts = Facts {
                subject: head_status.subject.clone(),
                untrusted: self.session.is_untrusted(),
                suspicions: tests.suspicions,
                earlier_tests: tests.earlier_tests,
                undone,
                precedents: self.precedents().await?,
                rounds_run: self.facts.rounds_run + u32::from(has_worked),
                ..Facts::default()
            };
        }
        self.facts.handed_off = self
            .session
            .target()
            .issue()
            .is_some_and(|issue| issue.pull.is_some());
        self.facts.change_requests = reading::change_requests(&self.session, &self.policy);
        self.facts.new_requests =
            change_requests::for_coder(&self.session, &self.policy, &self.facts.change_requests)
                .await?;
        self.observe_bots().await?;
        self.ci_watcher
            .observe(&mut self.session, &self.policy, &mut self.facts)
            .await
    }

    /// Records what the host, the user or an interrupted run has done in the coder's place.
    async fn record_outside_work(&mut self) -> Result<()> {
        if let Some(plan) = artifacts::edited_plan(&self.session)?
            && self.session.state().confirmation.is_none()
        {
            self.supply_plan(&plan).await?;
        }
        if !self.record_hosts_commits().await? {
            self.session.adopt_pushed_work()?;
        }
        self.session.flush(&self.policy).await?;
        Ok(())
    }
}
