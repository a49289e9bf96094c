//! Brings the threads in line with the ledger: replies to post, and stale threads to resolve.

use std::collections::HashMap;

use super::{BotStatus, BotThread, Mark, ReplyKind, ThreadState};
use crate::engine::{HeadStatus, Item, Report, SeatName, Sha, Stance, Status};

#[derive(Debug, Clone)]
pub enum ThreadUpdate<'a> {
    Fixed {
        bot_thread: &'a BotThread,
        commit: &'a Sha,
        note: &'a str,
    },
    Declined {
        bot_thread: &'a BotThread,
        by: String,
        reason: &'a str,
    },
    Resolve(&'a BotThread),
    /// The later of two copies of our reply.
    Delete(u64),
}

/// Which stale threads are resolved.
#[derive(Debug, Clone, Copy)]
pub struct ResolveRules {
    pub outdated: bool,
    pub addressed_by_reply: bool,
}

pub fn thread_updates<'a>(
    head_status: &HeadStatus<'a>,
    bot_status: &'a BotStatus,
    resolve_rules: ResolveRules,
) -> Vec<ThreadUpdate<'a>> {
    let of_item = |item: &'a Item| {
        item.postings()
            .map(move |posting| (posting.url.as_str(), item))
    };
    let items: HashMap<&str, &Item> = head_status.state.items.iter().flat_map(of_item).collect();
    let mut thread_updates = Vec::new();
    for bot_thread in &bot_status.bot_threads {
        let item = items.get(bot_thread.url()).copied();
        if let Some(item) = item {
            thread_updates.extend(reply(head_status, item, bot_thread));
        }
        thread_updates.extend(deletions_of_copies(bot_thread));
        // If our own fix made the thread outdated, that proves nothing until the bot has reviewed
        // again.
        let is_unconfirmed = item.is_some_and(|item| {
            head_status.opening_fix().is_some()
                && !head_status.has_reviewed(&bot_thread.seat)
                && head_status.status(item) == Status::Open
        });
        let is_stale = match bot_thread.state {
            ThreadState::Outdated => resolve_rules.outdated && !is_unconfirmed,
            ThreadState::AddressedByReply => resolve_rules.addressed_by_reply,
            ThreadState::Unresolved | ThreadState::Resolved => false,
        };
        if is_stale && bot_status.is_current && bot_thread.seat != SeatName::people() {
            thread_updates.push(ThreadUpdate::Resolve(bot_thread));
        }
    }
    thread_updates
}

/// The replies that are due in the threads of people's requests for changes. Those threads are never resolved.
pub fn replies_to_requests<'a>(
    head_status: &HeadStatus<'a>,
    peoples_threads: &'a [BotThread],
) -> Vec<ThreadUpdate<'a>> {
    let mut updates = Vec::new();
    for item in head_status
        .state
        .items
        .iter()
        .filter(|item| item.request.is_some())
    {
        let is_its_thread =
            |it: &&BotThread| item.postings().any(|posting| posting.url == it.url());
        for thread in peoples_threads.iter().filter(is_its_thread) {
            updates.extend(reply(head_status, item, thread));
            updates.extend(deletions_of_copies(thread));
        }
    }
    updates
}

fn deletions_of_copies(bot_thread: &BotThread) -> Vec<ThreadUpdate<'static>> {
    let replies = &bot_thread.thread.replies;
    let mut deletions = Vec::new();
    for (place, post) in replies.iter().enumerate() {
        let is_ours = matches!(post.mark, Some(Mark::Reply(_)));
        let is_copy = replies[..place]
            .iter()
            .any(|earlier| earlier.author == post.author && earlier.body == post.body);
        if is_ours && is_copy {
            deletions.push(ThreadUpdate::Delete(post.id));
        }
    }
    deletions
}

/// The reply that is due. A thread gets one reply, and a second only if a declined finding is fixed
/// after all.
fn reply<'a>(
    head_status: &HeadStatus<'a>,
    item: &'a Item,
    bot_thread: &'a BotThread,
) -> Option<ThreadUpdate<'a>> {
    let has_said = |kind| {
        bot_thread
            .thread
            .replies
            .iter()
            .any(|reply| reply.mark == Some(Mark::Reply(kind)))
    };
    if has_said(ReplyKind::Fixed) || bot_thread.deferral.is_some() {
        return None;
    }
    let declined = |by: String, reason| {
        (bot_thread.state == ThreadState::Unresolved && !has_said(ReplyKind::Declined)).then_some(
            ThreadUpdate::Declined {
                bot_thread,
                by,
                reason,
            },
        )
    };
    if let Some((_, decision)) = item.decision.as_ref()
        && item.is_dismissed()
    {
        return declined(decision.by.to_string(), &decision.reason);
    }
    let is_from_this_thread = |report: &&Report| {
        let posting = report.finding.posting.as_ref();
        posting.is_some_and(|posting| posting.url == bot_thread.url())
    };
    let posted_in = item.reports().iter().find(is_from_this_thread)?.round;
    let (round, fix) = head_status
        .state
        .rounds
        .iter()
        .enumerate()
        .skip(posted_in + 1)
        .rev()
        .find_map(|(place, round)| {
            let fix = round.fix.as_ref()?;
            let answers = &fix.response.answers;
            (answers.is_empty() || item.answers.iter().any(|(round, _)| *round == place))
                .then_some((place, fix))
        })?;
    let fixed = |note| {
        Some(ThreadUpdate::Fixed {
            bot_thread,
            commit: &fix.commits.as_ref()?.to,
            note,
        })
    };
    match item
        .answers
        .iter()
        .rfind(|(answered, _)| *answered == round)
        .map(|(_, answer)| answer)
    {
        Some(answer) if answer.stance == Stance::Addressed && fix.commits.is_some() => {
            fixed(&answer.note)
        }
        Some(answer) if !answer.note.is_empty() => {
            declined(fix.response.call.seat.to_string(), &answer.note)
        }
        Some(_) => None,
        // The host may push without answering any item, and then only the review tells what was
        // fixed.
        None if head_status.status(item) == Status::Resolved => fixed(""),
        None => None,
    }
}
