//! Finds our own comments that are not records: inline comments and receipts.

use anyhow::Result;

use crate::engine::ItemId;
use crate::github::{Comment, ReviewThread};
use crate::ledger::{marker, threads};
use crate::workflow::targets::Conversation;

pub fn has_comment(conversation: &Conversation, body: &str) -> bool {
    let Conversation { thread, trust, .. } = conversation;
    thread
        .comments
        .iter()
        .any(|comment| comment.body == body && trust.believes(comment))
}

/// The review threads that we, or an author whom we trust, opened for an item.
pub async fn item_threads(conversation: &Conversation) -> Result<Vec<(ItemId, ReviewThread)>> {
    let mut own = Vec::new();
    for thread in conversation
        .client
        .review_threads(&conversation.thread)
        .await?
    {
        let markers = marker::markers(&thread.body);
        let Some(found) = markers
            .iter()
            .find(|found| found.is(marker::ITEM) && !found.quoted)
        else {
            continue;
        };
        let item = ItemId::new(found.payload);
        if conversation.trust.trusts(thread.author.as_deref()) {
            own.push((item, thread));
        }
    }
    Ok(own)
}

/// Oldest first. There is more than one only after a race.
pub fn status_comments(conversation: &Conversation) -> Vec<&Comment> {
    let Conversation { thread, trust, .. } = conversation;
    thread
        .comments
        .iter()
        .filter(|comment| threads::is_sticky_receipt(comment, trust))
        .collect()
}

/// Whether the thread has a status comment with this text, and no other of ours.
pub fn has_status(conversation: &Conversation, body: &str) -> bool {
    let comments = status_comments(conversation);
    let is_own = |comment: &&Comment| comment.author.as_ref() == Some(&conversation.thread.viewer);
    match comments.iter().position(|comment| comment.body == body) {
        Some(0) => !comments[1..].iter().any(is_own),
        Some(_) => comments.iter().filter(|comment| is_own(comment)).count() == 1,
        None => false,
    }
}

/// Gives the status comment this text, whichever trusted account began it, and deletes our later copies.
pub(super) async fn set_status_comment(conversation: &mut Conversation, body: &str) -> Result<()> {
    let found: Vec<Comment> = status_comments(conversation).into_iter().cloned().collect();
    let Conversation { client, thread, .. } = conversation;
    let mut kept = None;
    for comment in &found {
        let is_own = comment.author.as_ref() == Some(&thread.viewer);
        if kept.is_some() {
            if is_own {
                client.delete_comment(thread, comment.id).await?;
                thread.comments.retain(|other| other.id != comment.id);
            }
            continue;
        }
        match client.edit_comment(thread, comment.id, body).await {
            Ok(()) => kept = Some(comment.id),
            // The comment has been deleted, or is another account's and we have no write access.
            Err(error) if error.is_not_found() || (error.is_forbidden() && !is_own) => {}
            Err(error) => return Err(error.into()),
        }
    }
    // The next status is compared with this one.
    match thread.comments.iter_mut().find(|it| Some(it.id) == kept) {
        Some(comment) => body.clone_into(&mut comment.body),
        None => {
            let id = client.create_comment(thread, body).await?;
            thread.comments.push(Comment {
                id,
                author: Some(thread.viewer.clone()),
                body: body.to_owned(),
                ..Comment::default()
            });
        }
    }
    Ok(())
}
