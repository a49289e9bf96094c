//! `--post-receipt` and `--sticky-receipt`: a comment that says where a run stands.

use anyhow::Result;

use crate::engine::{Action, next};
use crate::github::Comment;
use crate::ledger::threads;
use crate::ledger::threads::ReceiptKind;
use crate::report::{Ending, receipt};
use crate::text::digest;
use crate::workflow::run::Run;
use crate::workflow::session::Session;
use crate::workflow::session::effects::Effect;
use crate::workflow::targets::Conversation;

fn sticky_receipts(
    Conversation { thread, trust, .. }: &Conversation,
) -> impl Iterator<Item = &Comment> {
    thread
        .comments
        .iter()
        .filter(|comment| threads::is_sticky_receipt(comment, trust))
}

impl Run {
    /// The receipts that the settings ask for. With no `ending`, the run is under way.
    fn receipts(&self, ending: Option<&Ending>) -> Vec<(ReceiptKind, String)> {
        let settings = self.session.settings();
        let kinds = [
            (ReceiptKind::Sticky, settings.sticky_receipt),
            (
                ReceiptKind::Single,
                settings.post_receipt && ending.is_some(),
            ),
        ];
        let wanted = kinds
            .into_iter()
            .filter(|(_, is_wanted)| *is_wanted && self.session.target.conversation().is_some());
        wanted
            .map(|(kind, _)| {
                (
                    kind,
                    threads::receipt(&receipt(&self.outcome(ending), ending), kind),
                )
            })
            .collect()
    }

    pub async fn keep_receipts(&mut self, ending: Option<&Ending>) -> Result<()> {
        let receipts = self.receipts(ending);
        let is_ending = || {
            matches!(
                next(&self.session.state, &self.facts, &self.policy)[..],
                [Action::Stop(_)]
            )
        };
        if receipts.is_empty() || (ending.is_none() && is_ending()) {
            return Ok(());
        }
        for (kind, body) in receipts {
            let Conversation { thread, trust, .. } = self.session.conversation()?;
            let is_there = thread
                .comments
                .iter()
                .any(|comment| comment.body == body && trust.believes(comment));
            match kind {
                ReceiptKind::Single if is_there => {}
                ReceiptKind::Single => self.session.post(body)?,
                ReceiptKind::Sticky
                    if is_there && sticky_receipts(self.session.conversation()?).count() == 1 => {}
                ReceiptKind::Sticky => self
                    .session
                    .enqueue(digest(&[&body]), &Effect::Receipt { body })?,
            }
        }
        self.session.send_waiting().await
    }

    /// For a dry run.
    pub fn receipt_steps(&self, ending: Option<&Ending>) -> Option<String> {
        let settings = self.session.settings();
        let verb = if settings.sticky_receipt {
            "keep this receipt up to date"
        } else {
            "post this receipt"
        };
        ((settings.sticky_receipt || settings.post_receipt)
            && self.session.target.conversation().is_some())
        .then(|| {
            format!(
                "{verb}:\n{}",
                textwrap::indent(&receipt(&self.outcome(ending), ending), "    ")
            )
        })
    }
}

impl Session {
    /// It looks first, so it is safe to repeat.
    pub async fn stick_receipt(&mut self, body: &str) -> Result<()> {
        let (conversation, _) = self.target.reread().await?;
        let (Conversation { client, thread, .. }, mut receipts) =
            (&*conversation, sticky_receipts(conversation));
        match receipts.next() {
            Some(first) if first.body == body => {}
            Some(first) => client.edit_comment(thread, first.id, body).await?,
            None => client.post_comment(thread, body).await?,
        }
        for copy in receipts {
            client.delete_comment(thread, copy.id).await?;
        }
        // So that the next receipt is compared with this one.
        conversation.reread().await
    }
}
