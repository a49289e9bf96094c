//! What we post beside the records, for review bots and for people, and the markers by which we recognise those posts.

use serde::{Deserialize, Serialize};

use super::{Trust, marker, notice};
use crate::engine::bots::{Mark, Post, ReplyKind, Request, Trigger};
use crate::engine::{Item, PersonsReview, Round, Sha};
use crate::github::Comment;
use crate::text::{clip, inert_line, pattern, sorted_json};

const REPLY: &str = "AGENT_LOOP_REPLY";
const RECEIPT: &str = "AGENT_LOOP_RECEIPT";
const VERSION: u32 = 1;
const MOST_ANSWERS: usize = 40;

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

/// What the coder made of a person's request for changes in one turn. `None` if the thread has that already.
pub fn answer_to_review(
    review: &PersonsReview,
    round: &Round,
    items: &[&Item],
    comments: &[Comment],
    trust: &Trust,
) -> Option<String> {
    let fix = round.fix.as_ref()?;
    let review_id = review.url.rsplit('#').next().unwrap_or_default();
    let payload = format!("{} round={}", inert_line(review_id), round.number);
    if notice::exists(comments, trust, marker::ANSWER, &payload) {
        return None;
    }
    let outcome = match &fix.commits {
        Some(commits) => format!("in {}", commits.to),
        None => "and changed nothing".into(),
    };
    let mut text = format!(
        "@{}, {} has answered [your review]({}) {outcome}. The request stands until you approve, or the review is dismissed.\n",
        review.author,
        inert_line(fix.response.call.seat.as_str()),
        review.url
    );
    for item in items.iter().take(MOST_ANSWERS) {
        text += &format!("\n- **{}**", inert_line(&clip(&item.finding().title, 160)));
        if let Some((_, answer)) = item.answers.last() {
            let said = format!("{}. {}", answer.stance, clip(&answer.note, 600));
            text += &format!(": {}", inert_line(&said));
        }
    }
    Some(notice::comment(
        &text,
        &[marker::write(marker::ANSWER, &payload)],
    ))
}

pub fn receipt(text: &str, kind: ReceiptKind) -> String {
    notice::comment(text, &[write(RECEIPT, Kind { kind })])
}

/// Whether this is the status comment, as we or gh-review-loop have written it under an account that we trust.
pub fn is_sticky_receipt(comment: &Comment, trust: &Trust) -> bool {
    let is_marked = read(&comment.body, RECEIPT)
        .is_some_and(|receipt: Kind<ReceiptKind>| receipt.kind == ReceiptKind::Sticky)
        || pattern!(r"(?m)^<!-- gh-(gemini-)?review-loop:sticky-receipt -->")
            .is_match(&comment.body);
    is_marked && trust.trusts(comment.author.as_deref())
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
