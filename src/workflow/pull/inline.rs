//! `--inline-comments`: mirrors the open findings as review threads, and resolves those that closed.

use anyhow::Result;

use crate::engine::diff::{Diff, LineKind};
use crate::engine::{Anchor, HeadStatus, Item, ItemId, ItemKind, Policy, Status};
use crate::github::{InlineComment, ReviewThread};
use crate::ledger;
use crate::text::count;
use crate::workflow::session::effect::Effect;
use crate::workflow::session::{Session, own_comments};

/// Queues the writes that bring the threads in line with the ledger.
pub async fn queue_updates(session: &mut Session, policy: &Policy) -> Result<()> {
    let Some(pull) = session.target().pull() else {
        return Ok(());
    };
    if !session.settings().inline_comments || session.state().items.is_empty() {
        return Ok(());
    }
    let threads = own_comments::item_threads(&pull.conversation).await?;
    let change = session.scope().change(session.subject()).await?;
    let head_status = session.head_status(policy);
    let mut effects = resolutions(&head_status, &threads);
    effects.extend(deletions_of_copies(
        &threads,
        &pull.conversation.thread.viewer,
    ));
    effects.extend(new_review(&head_status, &threads, &change));
    for effect in effects {
        session.outbox_mut().queue(effect.digest()?, &effect)?;
    }
    Ok(())
}

fn resolutions(head_status: &HeadStatus<'_>, threads: &[(ItemId, ReviewThread)]) -> Vec<Effect> {
    let mut effects = Vec::new();
    for (id, thread) in threads {
        let is_closed = head_status
            .state
            .item(id)
            .is_some_and(|item| head_status.status(item) != Status::Open);
        if is_closed && !thread.resolved {
            effects.push(Effect::ResolveThread {
                id: thread.id.clone(),
            });
        }
    }
    effects
}

fn deletions_of_copies(threads: &[(ItemId, ReviewThread)], own_login: &str) -> Vec<Effect> {
    let mut effects = Vec::new();
    for (place, (_, thread)) in threads.iter().enumerate() {
        let is_ours = thread.author.as_deref() == Some(own_login);
        let is_copy = threads[..place]
            .iter()
            .any(|(_, earlier)| earlier.body == thread.body);
        if is_ours
            && is_copy
            && let Some(comment) = thread.comment
        {
            effects.push(Effect::DeleteInline { comment });
        }
    }
    effects
}

/// One review with a comment for each of this round's open findings that has no thread yet.
fn new_review(
    head_status: &HeadStatus<'_>,
    threads: &[(ItemId, ReviewThread)],
    change: &Diff,
) -> Option<Effect> {
    let is_new = |item: &&Item| {
        item.kind == ItemKind::Finding
            && !item.is_posted()
            && item.raised_in() == head_status.position
            && threads.iter().all(|(id, _)| *id != item.id)
    };
    let new_items = head_status.open_items().into_iter().filter(is_new);
    let comments: Vec<InlineComment> = new_items
        .filter_map(|item| comment_on_diff(item, change))
        .collect();
    if comments.is_empty() {
        return None;
    }
    let body = format!(
        "Round {}: {} beside the code.",
        head_status.round_number(),
        count(comments.len(), "finding")
    );
    Some(Effect::InlineReview {
        head: head_status.subject.head.clone(),
        body,
        comments,
    })
}

/// GitHub refuses a whole review if one of its comments is off the diff.
fn comment_on_diff(item: &Item, change: &Diff) -> Option<InlineComment> {
    let finding = item.finding();
    let path = finding.file.clone()?;
    let line = finding.line?;
    let is_on_diff = change
        .file(&path)?
        .lines()
        .any(|shown| shown.kind != LineKind::Removed && shown.number == line);
    if !is_on_diff || finding.anchor == Anchor::Unfounded {
        return None;
    }
    Some(InlineComment {
        path,
        line,
        body: ledger::inline_comment(item),
    })
}
