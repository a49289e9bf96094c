//! `--inline-comments`: mirrors the open findings as review threads, and resolves those that closed.

use anyhow::Result;

use crate::engine::diff::LineKind;
use crate::engine::{Anchor, Item, ItemId, ItemKind, Policy, Status};
use crate::github::{InlineComment, ReviewThread};
use crate::ledger;
use crate::ledger::marker;
use crate::text::{count, digest};
use crate::workflow::session::Session;
use crate::workflow::session::effects::Effect;
use crate::workflow::targets::{Conversation, Target};

/// The threads that we, or an author whom we trust, opened for an item.
pub async fn own_threads(conversation: &Conversation) -> Result<Vec<(ItemId, ReviewThread)>> {
    let with_item = |thread: ReviewThread| {
        let item = marker::markers(&thread.body)
            .iter()
            .find(|found| found.is(marker::ITEM) && !found.quoted)
            .map(|found| ItemId::new(found.payload))?;
        conversation
            .trust
            .trusts(thread.author.as_deref())
            .then_some((item, thread))
    };
    Ok(conversation
        .client
        .review_threads(&conversation.thread)
        .await?
        .into_iter()
        .filter_map(with_item)
        .collect())
}

impl Session {
    /// Queues what it takes to bring the threads in line with the ledger.
    pub async fn queue_inline_comments(&mut self, policy: &Policy) -> Result<()> {
        let Target::Pull(pull) = &self.target else {
            return Ok(());
        };
        if !self.settings().inline_comments || self.state.items.is_empty() {
            return Ok(());
        }
        let (threads, change, head_status) = (
            own_threads(&pull.conversation).await?,
            self.scope.change(&self.subject).await?,
            self.head_status(policy),
        );
        // GitHub refuses the whole review for one comment that is off the diff.
        let comment = |item: &Item| {
            let finding = item.finding();
            let (path, line) = finding.file.clone().zip(finding.line)?;
            let is_on_diff = change
                .file(&path)?
                .lines()
                .any(|shown| shown.kind != LineKind::Removed && shown.number == line);
            (is_on_diff && finding.anchor != Anchor::Unfounded).then(|| InlineComment {
                path,
                line,
                body: ledger::inline_comment(item),
            })
        };
        let is_new = |item: &&Item| {
            item.kind == ItemKind::Finding
                && !item.is_posted()
                && item.raised_in() == head_status.position
                && threads.iter().all(|(id, _)| *id != item.id)
        };
        let comments: Vec<InlineComment> = head_status
            .open_items()
            .into_iter()
            .filter(is_new)
            .filter_map(comment)
            .collect();
        let is_closed = |id: &ItemId| {
            self.state
                .item(id)
                .is_some_and(|item| head_status.status(item) != Status::Open)
        };
        let closed = threads
            .iter()
            .filter(|(item, thread)| !thread.resolved && is_closed(item));
        let mut effects: Vec<Effect> = closed
            .map(|(_, thread)| Effect::ResolveThread {
                id: thread.id.clone(),
            })
            .collect();
        let is_copy = |(place, (_, thread)): &(usize, &(ItemId, ReviewThread))| {
            thread.author.as_ref() == Some(&pull.conversation.thread.viewer)
                && threads[..*place]
                    .iter()
                    .any(|(_, earlier)| earlier.body == thread.body)
        };
        let copies = threads
            .iter()
            .enumerate()
            .filter(is_copy)
            .filter_map(|(_, (_, thread))| thread.comment);
        effects.extend(copies.map(|comment| Effect::DeleteInline { comment }));
        if !comments.is_empty() {
            let body = format!(
                "Round {}: {} beside the code.",
                head_status.round_number(),
                count(comments.len(), "finding")
            );
            effects.push(Effect::InlineReview {
                head: self.subject.head.clone(),
                body,
                comments,
            });
        }
        effects
            .iter()
            .try_for_each(|effect| self.enqueue(digest(&[&serde_json::to_string(effect)?]), effect))
    }
}
