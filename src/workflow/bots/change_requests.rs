//! A person's review that requests changes: what the coder is given of it, and our answer.

use anyhow::Result;

use super::{reading, threads};
use crate::engine::bots::change_requests::{items, unrecorded};
use crate::engine::{ChangeRequest, Item, Policy, Raised, bots};
use crate::ledger;
use crate::workflow::session::Session;
use crate::workflow::targets::Conversation;

/// The items of each request that the coder has yet to be given.
pub async fn for_coder(
    session: &Session,
    policy: &Policy,
    requests: &[ChangeRequest],
) -> Result<Vec<Raised>> {
    if !policy.mode.fixes() || session.is_untrusted() {
        return Ok(Vec::new());
    }
    new_items(session, requests).await
}

/// The items of each request that no record holds yet.
pub async fn new_items(session: &Session, requests: &[ChangeRequest]) -> Result<Vec<Raised>> {
    let new = unrecorded(requests, session.state());
    if new.is_empty() {
        return Ok(Vec::new());
    }
    let activity = reading::read_activity(session).await?;
    let raised = new.into_iter();
    Ok(raised
        .filter_map(|request| items(request, &activity, session.state()))
        .collect())
}

/// Posts what the coder said: in each thread, and then in one comment for each review. That comment comes last, so a
/// review that has it needs nothing more.
pub async fn answer(session: &mut Session, policy: &Policy) -> Result<()> {
    let comments = comments_due(session);
    if comments.is_empty() {
        return Ok(());
    }
    let activity = reading::read_activity(session).await?;
    let peoples_threads = bots::bot_threads(&activity, &[], true);
    let replies = bots::replies_to_requests(&session.head_status(policy), &peoples_threads);
    let replies = replies.into_iter().map(threads::effect_of).collect();
    threads::send(session, policy, replies, &mut Vec::new()).await?;
    for body in comments {
        session.post(body).await?;
    }
    Ok(())
}

fn comments_due(session: &Session) -> Vec<String> {
    let Some(Conversation { thread, trust, .. }) = session.target().conversation() else {
        return Vec::new();
    };
    let state = session.state();
    let mut groups: Vec<(_, Vec<&Item>)> = Vec::new();
    for item in &state.items {
        let Some(request) = item.request.as_ref().filter(|request| !request.is_lifted) else {
            continue;
        };
        let Some(position) = request.answered_in else {
            continue;
        };
        let key = (&request.review, position);
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, items)) => items.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    let mut bodies = Vec::new();
    for ((review, position), items) in groups {
        let round = &state.rounds[position];
        bodies.extend(ledger::threads::answer_to_review(
            review,
            round,
            &items,
            &thread.comments,
            trust,
        ));
    }
    bodies
}
