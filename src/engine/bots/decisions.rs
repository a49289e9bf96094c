//! Turns what a maintainer did in a thread, or the judge's reading of a text, into a decision.

use super::transcript::UNCLEAR_BYTES;
use super::{Advice, Assessment, BotStatus, ThreadState};
use crate::engine::{Call, Choice, Decider, Decision, Entry, HeadStatus, Item};
use crate::text::clip;

const RESOLVED: &str = "Resolved its thread.";

/// With less confidence, the judge's opinion of an unclear text is only advice.
const SURE_ENOUGH: f64 = 0.8;

/// The judge's reading of an unclear text: that it asks for nothing, or that it is a finding.
pub(super) fn judges_reading(bot_status: &BotStatus, item: &Item) -> Option<Entry> {
    if !item.awaits_reading() {
        return None;
    }
    let opinion = bot_status.opinions.get(&item.id)?;
    let saw_it_all = item.finding().detail.len() < UNCLEAR_BYTES;
    let asks_for_nothing = matches!(opinion.recommended_action, Advice::Ignore | Advice::Reply);
    let choice = match opinion.verdict {
        Assessment::ExplanationOnly
            if saw_it_all && asks_for_nothing && opinion.confidence >= SURE_ENOUGH =>
        {
            Choice::Dismiss(item.id.clone())
        }
        Assessment::ValidActionable => Choice::Uphold(item.id.clone()),
        _ => return None,
    };
    let by = Decider::Arbiter(Call {
        seat: bot_status.judge.clone(),
        ..Call::default()
    });
    Some(Entry::Decision(Decision {
        by,
        choice,
        reason: opinion.reason.clone(),
    }))
}

/// Resolving a thread dismissed its item, so opening the thread again upholds the item.
pub(super) fn reopening(bot_status: &BotStatus, item: &Item) -> Option<Entry> {
    let (_, decision) = item.decision.as_ref()?;
    let is_open = bot_status.is_unresolved(item)
        && bot_status
            .threads_of(item)
            .all(|bot_thread| bot_thread.state == ThreadState::Unresolved);
    if decision.reason != RESOLVED || !is_open {
        return None;
    }
    Some(Entry::Decision(Decision {
        // GitHub does not say who opened the thread again.
        by: Decider::Person("Somebody".into()),
        choice: Choice::Uphold(item.id.clone()),
        reason: "Opened its thread again.".into(),
    }))
}

/// A maintainer who defers or resolves an item's thread thereby dismisses the item.
pub(super) fn dismissal(
    head_status: &HeadStatus<'_>,
    bot_status: &BotStatus,
    item: &Item,
) -> Option<Entry> {
    if item.decision.is_some() || bot_status.is_unresolved(item) {
        return None;
    }
    let (by, reason) = bot_status.threads_of(item).find_map(|bot_thread| {
        match (&bot_thread.deferral, &bot_thread.withdrawn_by) {
            (Some(reply), _) => Some((reply.author.clone()?, clip(reply.body.trim(), 2_000))),
            // After a push, the thread may have been resolved because the finding is fixed.
            (None, Some(login)) if item.is_pressed(head_status.position) => {
                Some((login.clone(), RESOLVED.into()))
            }
            (None, _) => None,
        }
    })?;
    Some(Entry::Decision(Decision {
        by: Decider::Person(by),
        choice: Choice::Dismiss(item.id.clone()),
        reason,
    }))
}
