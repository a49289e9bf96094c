//! Gathers what the engine needs to carry an earlier review of the same change.

use anyhow::Result;

use super::Run;
use crate::engine::Carrying;
use crate::engine::carry::Precedents;
use crate::workflow::session::reviewed_changes;
use crate::workflow::session::scope::base_of;
use crate::workflow::turn::{briefing, terms};

impl Run {
    pub(super) async fn precedents(&self) -> Result<Precedents> {
        let session = &self.session;
        let head_status = self.head_status();
        let missing = head_status.missing_reviewers();
        let is_answer = head_status.has_answer_to_read();
        let may_carry =
            self.policy.carrying != Carrying::Off && session.target().takes_carried_reviews();
        if !may_carry || is_answer || missing.is_empty() {
            return Ok(Precedents::default());
        }
        let common = session.common();
        let subject = session.subject();
        let change = common
            .mirror
            .change_hash(base_of(subject), &subject.head)
            .await?;
        let conversation = session.target().conversation();
        let mut precedents = Precedents {
            ledgers: reviewed_changes::ledgers_with(session, &change).await,
            may_decide: conversation.is_none_or(|it| it.thread.viewer_can_write != Some(false)),
            ..Precedents::default()
        };
        if head_status.position == 0 {
            precedents.before_renaming = reviewed_changes::before_renaming(session).await?;
        }
        if precedents.ledgers.is_empty() {
            return Ok(precedents);
        }
        let context = briefing::without_memory(session).await?;
        for seat in &self.roster.reviewers {
            let terms =
                terms::of(session.scope(), subject, &common.base_tip, &context, seat).await?;
            precedents.terms.insert(seat.name.clone(), terms);
        }
        Ok(precedents)
    }
}
