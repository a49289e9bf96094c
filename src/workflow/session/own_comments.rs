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

pub fn sticky_receipts(conversation: &Conversation) -> Vec<&Comment> {
    let Conversation { thread, trust, .. } = conversation;
    thread
        .comments
        .iter()
        .filter(|comment| threads::is_sticky_receipt(comment, trust))
        .collect()
}

/// Leaves exactly one sticky receipt, with this text. `conversation` must just have been read.
pub(super) async fn set_sticky_receipt(conversation: &mut Conversation, body: &str) -> Result<()> {
    let Conversation { client, thread, .. } = &*conversation;
    let receipts = sticky_receipts(conversation);
    match receipts.first() {
        Some(first) if first.body == body => {}
        Some(first) => client.edit_comment(thread, first.id, body).await?,
        None => client.post_comment(thread, body).await?,
    }
    for copy in receipts.iter().skip(1) {
        client.delete_comment(thread, copy.id).await?;
    }
    // The next receipt is compared with this one.
    conversation.reread().await
}
