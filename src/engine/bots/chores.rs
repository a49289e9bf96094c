//! What it takes to bring the threads in line with the ledger: replies, and resolving the stale.

use std::collections::HashMap;

use super::{Board, Mark, ReplyKind, ThreadState, Topic};
use crate::engine::{Choice, Item, SeatName, Sha, Stance, Standing, Status};

#[derive(Debug, Clone)]
pub enum Chore<'a> {
    Fixed {
        topic: &'a Topic,
        commit: &'a Sha,
        note: &'a str,
    },
    Declined {
        topic: &'a Topic,
        by: String,
        reason: &'a str,
    },
    Resolve(&'a Topic),
    /// The later of two copies of our reply.
    Delete(u64),
}

/// Which stale threads are resolved.
#[derive(Debug, Clone, Copy)]
pub struct Tidiness {
    pub outdated: bool,
    pub addressed_by_reply: bool,
}

pub fn chores<'a>(standing: &Standing<'a>, board: &'a Board, tidiness: Tidiness) -> Vec<Chore<'a>> {
    let of_item = |item: &'a Item| item.postings().map(move |posting| (posting.url.as_str(), item));
    let items: HashMap<&str, &Item> = standing.state.items.iter().flat_map(of_item).collect();
    let mut chores = Vec::new();
    for topic in &board.topics {
        let item = items.get(topic.url()).copied();
        chores.extend(item.and_then(|item| reply(standing, item, topic)));
        let replies = &topic.thread.replies;
        for (place, copy) in replies.iter().enumerate().filter(|(_, it)| matches!(it.mark, Some(Mark::Reply(_)))) {
            let is_copy = replies[..place].iter().any(|it| (&it.author, &it.body) == (&copy.author, &copy.body));
            chores.extend(is_copy.then_some(Chore::Delete(copy.id)));
        }
        // Our own fix made it outdated, which says nothing until the bot has looked again.
        let is_unconfirmed = item.is_some_and(|item| {
            standing.round.is_some_and(|round| round.fix.is_some())
                && !standing.has_reviewed(&topic.seat)
                && standing.status(item) == Status::Open
        });
        let is_stale = match topic.state {
            ThreadState::Outdated => tidiness.outdated && !is_unconfirmed,
            ThreadState::AddressedByReply => tidiness.addressed_by_reply,
            ThreadState::Unresolved | ThreadState::Resolved => false,
        };
        chores.extend(
            (is_stale && board.is_current && topic.seat != SeatName::people()).then_some(Chore::Resolve(topic)),
        );
    }
    chores
}

/// One for each thread, unless what was declined is fixed after all.
fn reply<'a>(standing: &Standing<'a>, item: &'a Item, topic: &'a Topic) -> Option<Chore<'a>> {
    let has_said = |kind| topic.thread.replies.iter().any(|reply| reply.mark == Some(Mark::Reply(kind)));
    if has_said(ReplyKind::Fixed) || topic.deferral.is_some() {
        return None;
    }
    let declined = |by: String, reason| {
        (topic.state == ThreadState::Unresolved && !has_said(ReplyKind::Declined)).then_some(Chore::Declined {
            topic,
            by,
            reason,
        })
    };
    if let Some((_, decision)) = item.decision.as_ref().filter(|(_, it)| matches!(it.choice, Choice::Dismiss(_))) {
        return declined(decision.by.to_string(), &decision.reason);
    }
    let is_here = |url: Option<&String>| url.is_some_and(|url| url == topic.url());
    let posted_in = item.reports().iter().find(|it| is_here(it.finding.posting.as_ref().map(|it| &it.url)))?.round;
    let (round, fix) =
        standing.state.rounds.iter().enumerate().skip(posted_in + 1).rev().find_map(|(place, round)| {
            let fix = round.fix.as_ref()?;
            let answers = &fix.response.answers;
            (answers.is_empty() || item.answers.iter().any(|(round, _)| *round == place)).then_some((place, fix))
        })?;
    let fixed = |note| Some(Chore::Fixed { topic, commit: &fix.commits.as_ref()?.to, note });
    match item.answers.iter().rfind(|(answered, _)| *answered == round).map(|(_, answer)| answer) {
        Some(answer) if answer.stance == Stance::Addressed => fixed(&answer.note),
        Some(answer) if !answer.note.is_empty() => declined(fix.response.call.seat.to_string(), &answer.note),
        Some(_) => None,
        // The host may push without a word, and then only the review tells what was fixed.
        None => fixed("").filter(|_| standing.status(item) == Status::Resolved),
    }
}
