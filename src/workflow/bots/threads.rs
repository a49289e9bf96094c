//! Answers the bots' threads, and resolves the stale ones.

use anyhow::Result;

use crate::engine::bots::{BotThread, ResolveRules, ThreadUpdate};
use crate::engine::{Facts, Policy, bots};
use crate::github::CommentId;
use crate::ledger::threads;
use crate::text::count;
use crate::workflow::session::Session;
use crate::workflow::session::effect::Effect;

/// The writes that bring the threads in line with the ledger.
pub fn updates(session: &Session, policy: &Policy, facts: &Facts) -> Vec<Effect> {
    let Some(status) = &facts.bots else {
        return Vec::new();
    };
    if !policy.mode.fixes() {
        return Vec::new();
    }
    let settings = session.settings();
    let rules = ResolveRules {
        outdated: settings.resolve_outdated,
        addressed_by_reply: settings.resolve_addressed_by_reply,
    };
    bots::thread_updates(&session.head_status(policy), status, rules)
        .into_iter()
        .map(effect_of)
        .collect()
}

/// Sends each update at most once in an invocation, since GitHub may refuse it or not show it yet.
/// Adds the threads that it resolves to `resolved`, and returns whether it sent anything.
pub async fn send(
    session: &mut Session,
    policy: &Policy,
    updates: Vec<Effect>,
    resolved: &mut Vec<String>,
) -> Result<bool> {
    let mut has_sent = false;
    for effect in updates {
        if !session.outbox_mut().queue_once(effect.digest()?, &effect)? {
            continue;
        }
        session.flush(policy).await?;
        has_sent = true;
        if let Effect::ResolveThread { id } = effect {
            resolved.push(id);
        }
    }
    Ok(has_sent)
}

pub fn dry_run_steps(updates: &[Effect]) -> Vec<String> {
    let replies = updates
        .iter()
        .filter(|effect| matches!(effect, Effect::Reply { .. }))
        .count();
    let stale = updates
        .iter()
        .filter(|effect| matches!(effect, Effect::ResolveThread { .. }))
        .count();
    let mut steps = Vec::new();
    if replies > 0 {
        steps.push(format!("reply in {}", count(replies, "thread")));
    }
    if stale > 0 {
        steps.push(format!("resolve {}", count(stale, "stale thread")));
    }
    steps
}

pub fn effect_of(update: ThreadUpdate<'_>) -> Effect {
    match update {
        ThreadUpdate::Fixed {
            bot_thread,
            commit,
            note,
        } => reply(bot_thread, threads::fixed(commit, note)),
        ThreadUpdate::Declined {
            bot_thread,
            by,
            reason,
        } => reply(bot_thread, threads::declined(&by, reason)),
        ThreadUpdate::Resolve(bot_thread) => Effect::ResolveThread {
            id: bot_thread.thread.id.clone(),
        },
        ThreadUpdate::Delete(id) => Effect::DeleteInline {
            comment: CommentId(id),
        },
    }
}

fn reply(BotThread { thread, .. }: &BotThread, body: String) -> Effect {
    Effect::Reply {
        thread: thread.id.clone(),
        to: CommentId(thread.opening.id),
        body,
    }
}
