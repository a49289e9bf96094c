//! What we post for a review bot, and the markers by which we recognise those posts.

use serde::{Deserialize, Serialize};

use super::{Trust, marker, notice};
use crate::engine::Sha;
use crate::engine::bots::{Mark, Post, ReplyKind, Request, Trigger};
use crate::github::Comment;
use crate::text::{clip, inert_line, pattern, sorted_json};

const REPLY: &str = "AGENT_LOOP_REPLY";
const RECEIPT: &str = "AGENT_LOOP_RECEIPT";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Payload<T> {
    version: u32,
    #[serde(flatten)]
    fields: T,
}

#[derive(Serialize, Deserialize)]
struct Kind<T> {
    kind: T,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReceiptKind {
    Single,
    /// A pull request has one such receipt, which is edited in place.
    Sticky,
}

fn write(name: &str, fields: impl Serialize) -> String {
    let payload = sorted_json(&Payload {
        version: VERSION,
        fields,
    });
    marker::write(name, &payload.to_string())
}

fn read<T: for<'de> Deserialize<'de>>(body: &str, name: &str) -> Option<T> {
    marker::payloads(body, name)
        .find_map(|payload| serde_json::from_str::<Payload<T>>(payload).ok())
        .map(|payload| payload.fields)
}

/// Nothing visible follows the trigger, since some bots read the rest as instructions.
pub fn request(request: &Request, trigger: &Trigger) -> String {
    let bot = inert_line(request.bot.as_str());
    let head = request.head.short();
    let text = match trigger {
        Trigger::Comment(text) => text.clone(),
        Trigger::Reviewer(_) => format!("Requested a review of {head} from {bot}."),
        Trigger::Push => format!("Waiting for {bot} to review {head}."),
    };
    format!("{text}\n\n{}", write(marker::BOT_REQUEST, request))
}

pub fn fixed(commit: &Sha, note: &str) -> String {
    reply(ReplyKind::Fixed, &format!("Fixed in {commit}."), note)
}

pub fn declined(by: &str, reason: &str) -> String {
    reply(
        ReplyKind::Declined,
        &format!("Left as it is by {}.", inert_line(by)),
        reason,
    )
}

fn reply(kind: ReplyKind, headline: &str, note: &str) -> String {
    let text = format!("{headline} {}", inert_line(&clip(note, 600)));
    notice::comment(text.trim_end(), &[write(REPLY, Kind { kind })])
}

pub fn receipt(text: &str, kind: ReceiptKind) -> String {
    notice::comment(text, &[write(RECEIPT, Kind { kind })])
}

/// Whether this is the logged-in account's sticky receipt, written by us or by gh-review-loop.
pub fn is_sticky_receipt(comment: &Comment, trust: &Trust) -> bool {
    let is_marked = read(&comment.body, RECEIPT)
        .is_some_and(|receipt: Kind<ReceiptKind>| receipt.kind == ReceiptKind::Sticky)
        || pattern!(r"(?m)^<!-- gh-(gemini-)?review-loop:sticky-receipt -->")
            .is_match(&comment.body);
    is_marked && comment.author.as_ref() == Some(&trust.viewer)
}

/// Anybody can copy a marker. In an untrusted post, a marker only keeps the text from counting as a
/// person's.
pub fn mark_of(post: &Post, trust: &Trust) -> Option<Mark> {
    if !marker::is_marked(&post.body) {
        return None;
    }
    if !trust.trusts(post.author.as_deref()) {
        return Some(Mark::Other);
    }
    let request = read(&post.body, marker::BOT_REQUEST).map(Mark::Request);
    let reply = || read(&post.body, REPLY).map(|reply: Kind<ReplyKind>| Mark::Reply(reply.kind));
    Some(request.or_else(reply).unwrap_or(Mark::Other))
}
