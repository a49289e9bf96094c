//! What is due where a bot is seated: asking it, waiting for it, and when to give up.

use std::cmp::Reverse;

use super::decisions::{dismissal, judges_reading, reopening};
use super::transcript::Source;
use super::{Assessment, BotRules, BotStatus, Halt, Opinions, Request, ThreadState};
use crate::engine::{
    Action, BotAction, Entry, Facts, HeadStatus, Item, ItemKind, Mode, SeatName, Stance, Stop, Task,
};
use crate::text::pattern;

enum Step {
    Record(Box<Entry>),
    Ask(Request),
    Wait,
    Capped,
    /// The bot's earlier findings are fixed before the bot is asked again.
    FixFirst,
    Nothing,
}

impl Step {
    fn record(entry: Entry) -> Self {
        Self::Record(Box::new(entry))
    }
}

fn seated<'a>(
    head_status: &HeadStatus<'a>,
    facts: &'a Facts,
) -> Option<(&'a BotStatus, &'a BotRules)> {
    facts.bots.as_ref().zip(head_status.policy.bots.as_ref())
}

fn steps<'a>(head_status: &'a HeadStatus<'a>, facts: &'a Facts) -> Vec<(&'a SeatName, Step)> {
    let Some((bot_status, rules)) = seated(head_status, facts) else {
        return Vec::new();
    };
    let mut steps = Vec::new();
    for (seat, answer) in &bot_status.answers {
        let source = Source {
            head_status,
            bot_status,
            rules,
            seat,
            answer,
        };
        steps.push((seat, step(&source, facts)));
    }
    steps
}

fn step(source: &Source<'_>, facts: &Facts) -> Step {
    let Source {
        head_status,
        bot_status,
        rules,
        seat,
        answer,
    } = *source;
    let is_late = bot_status.waited >= rules.timeout;
    let wait = || {
        if is_late {
            Step::record(Entry::FailedTurn(source.timeout()))
        } else {
            Step::Wait
        }
    };
    let findings = if bot_status.is_current {
        source.new_findings()
    } else {
        Vec::new()
    };
    if head_status.has_reviewed(seat) {
        return if findings.is_empty() {
            Step::Nothing
        } else {
            Step::record(source.review(findings))
        };
    }
    if facts.failed.iter().any(|turn| turn.call.seat == *seat) {
        return Step::Nothing;
    }
    if !bot_status.is_current {
        return wait();
    }
    if answer.has_answered {
        let has_settled = is_late
            || bot_status
                .still_for
                .is_none_or(|still| still >= rules.quiet_period);
        return if has_settled {
            Step::record(source.review(findings))
        } else {
            Step::Wait
        };
    }
    let has_asked = facts.tried.iter().any(|action| match action {
        Action::Bots(BotAction::RequestReview(request)) => request.bot == *seat,
        _ => false,
    });
    let follows_a_fix = head_status.opening_fix().is_some();
    let is_unasked = answer.requests == 0 && !has_asked && !follows_a_fix;
    // The findings of a partial review count, although that review is no answer.
    if answer.refusal.is_some() && !findings.is_empty() {
        return Step::record(source.review(findings));
    }
    if (is_unasked || answer.refusal.is_some()) && head_status.policy.mode.fixes() {
        let objects = |item: &&Item| {
            item.objectors(head_status.position)
                .any(|objector| objector == seat)
        };
        if !findings.is_empty() {
            return Step::record(source.review(findings));
        } else if head_status.open_items().iter().any(objects) {
            return Step::FixFirst;
        }
    }
    // A refusal ends this invocation. The next invocation asks the bot again.
    let refusal = answer.refusal.as_ref().map(|notice| source.refusal(notice));
    if let Some(refusal) = refusal
        .as_ref()
        .filter(|refusal| !head_status.failures().contains(refusal))
    {
        return Step::record(Entry::FailedTurn(refusal.clone()));
    }
    let is_new_here = !answer.has_reviewed_before && !answer.has_unbound_pass;
    let may_come_unasked =
        is_new_here && refusal.is_none() && bot_status.waited < bot_status.patience;
    if has_asked || may_come_unasked || (answer.requests > 0 && refusal.is_none()) {
        return wait();
    }
    let head = &head_status.subject.head;
    let is_free = !answer.has_reviewed_before
        || answer.requests > 0
        || bot_status.counted_heads.contains(head);
    let is_capped = bot_status.counted_heads.len() >= rules.cap;
    if is_capped && !is_free && !follows_a_fix && !answers_a_thread(head_status, bot_status) {
        return Step::Capped;
    }
    Step::Ask(Request {
        bot: seat.clone(),
        head: head.clone(),
        counts: !is_free && !is_capped,
        attempt: answer.requests + 1,
    })
}

/// Whether somebody's push changed code that has an open thread. Such a push gets one more review,
/// even past the cap.
fn answers_a_thread(head_status: &HeadStatus<'_>, bot_status: &BotStatus) -> bool {
    let Some(last) = head_status.state.earlier_rounds(head_status.subject).last() else {
        return false;
    };
    let is_prose = |file: &str| pattern!(r"(?i-u:(^|/)docs?/|\.(md|mdx|rst|adoc)$)").is_match(file);
    let open = head_status.open_items();
    let mut files = open
        .iter()
        .filter(|item| item.is_posted())
        .filter_map(|item| item.finding().file.as_ref());
    files.any(|file| !is_prose(file) && bot_status.has_changed(file, &last.subject.head))
}

/// The records and requests that are due. Decisions come first, since they change what is to be
/// ruled on.
pub fn due(head_status: &HeadStatus<'_>, facts: &Facts) -> Vec<Action> {
    let Some((bot_status, _)) = seated(head_status, facts) else {
        return Vec::new();
    };
    let open = head_status.open_items();
    let all = &head_status.state.items;
    let dismissals = open
        .iter()
        .filter_map(|item| dismissal(head_status, bot_status, item));
    let reopenings = all.iter().filter_map(|item| reopening(bot_status, item));
    let readings = open
        .iter()
        .filter_map(|item| judges_reading(bot_status, item));
    let decisions: Vec<Action> = dismissals
        .chain(reopenings)
        .chain(readings)
        .map(|entry| Action::Task(Task::Transcribe(Box::new(entry))))
        .filter(|action| !facts.tried.contains(action))
        .collect();
    if bot_status.is_current && !decisions.is_empty() {
        return decisions;
    }
    let action = |(_, step)| match step {
        Step::Record(entry) => Some(Action::Task(Task::Transcribe(entry))),
        Step::Ask(request) => Some(Action::Bots(BotAction::RequestReview(request))),
        Step::Wait | Step::Capped | Step::FixFirst | Step::Nothing => None,
    };
    steps(head_status, facts)
        .into_iter()
        .filter_map(action)
        .collect()
}

/// What the bots have objected to since their recorded reviews, for a command that records nothing.
pub fn unrecorded_objections(
    head_status: &HeadStatus<'_>,
    bot_status: &BotStatus,
    rules: &BotRules,
) -> Vec<Entry> {
    let mut entries: Vec<Entry> = head_status
        .state
        .items
        .iter()
        .filter_map(|item| reopening(bot_status, item))
        .collect();
    for (seat, answer) in bot_status
        .answers
        .iter()
        .filter(|(seat, _)| head_status.has_reviewed(seat))
    {
        let source = Source {
            head_status,
            bot_status,
            rules,
            seat,
            answer,
        };
        let findings = source.new_findings();
        if !findings.is_empty() {
            entries.push(source.review(findings));
        }
    }
    entries
}

/// What remains once nothing else is due: to wait for a bot's answer, or to stop because the cap
/// forbids asking for one.
pub fn holds_up(head_status: &HeadStatus<'_>, facts: &Facts) -> Option<Action> {
    if head_status.policy.mode == Mode::Fix {
        return None;
    }
    let (bot_status, _) = seated(head_status, facts)?;
    let steps = steps(head_status, facts);
    if steps.iter().any(|(_, step)| matches!(step, Step::Wait)) {
        return Some(Action::Bots(BotAction::Await));
    }
    let is_capped = steps.iter().any(|(_, step)| matches!(step, Step::Capped));
    is_capped.then_some(Action::Stop(Stop::Bots(Halt::Capped(
        bot_status.counted_heads.len(),
    ))))
}

/// Whether the coder may go on without more from this seat.
pub fn is_excused(head_status: &HeadStatus<'_>, facts: &Facts, seat: &SeatName) -> bool {
    steps(head_status, facts).iter().any(|(other, step)| {
        *other == seat && (head_status.has_reviewed(seat) || matches!(step, Step::FixFirst))
    })
}

/// Whether a dispute can wait, because the coder has other items to fix first.
pub fn can_wait(head_status: &HeadStatus<'_>, facts: &Facts) -> bool {
    seated(head_status, facts).is_some_and(|(bot_status, _)| {
        let items = items_to_fix(head_status, &bot_status.opinions);
        !items.is_empty()
            && !items
                .iter()
                .any(|item| item.is_deadlocked(head_status.position))
    })
}

/// The items that the coder is given. With bots, the most severe come first, and items that wait
/// for a person are left out.
pub fn items_to_fix<'a>(head_status: &HeadStatus<'a>, opinions: &Opinions) -> Vec<&'a Item> {
    let mut items = head_status.items_to_fix();
    if head_status.policy.bots.is_some() {
        items.retain(|item| !is_for_people(head_status, opinions, item));
        items.sort_by_key(|item| Reverse(item.severity()));
    }
    items
}

pub(super) fn is_for_people(
    head_status: &HeadStatus<'_>,
    opinions: &Opinions,
    item: &Item,
) -> bool {
    if item.kind == ItemKind::Request {
        return false;
    }
    let reviewers = &head_status.policy.reviewers;
    let nobody_can_rule = item.kind != ItemKind::Gate
        && head_status.policy.has_only_bots()
        && !item
            .raisers()
            .iter()
            .all(|raiser| reviewers.contains(raiser));
    let is_escalated = opinions
        .get(&item.id)
        .is_some_and(|opinion| opinion.verdict == Assessment::NeedsHuman);
    let is_undecided = item.is_posted() && item.decision.is_none();
    nobody_can_rule
        || item.awaits_reading()
        || (is_undecided
            && (item.is_deadlocked(head_status.position)
                || is_escalated
                || awaits_its_author(item)))
}

/// Whether the item is a person's thread that the coder has answered with a fix.
pub(super) fn awaits_its_author(item: &Item) -> bool {
    item.raisers() == [&SeatName::people()] && is_claimed_fixed(item)
}

pub(super) fn is_claimed_fixed(item: &Item) -> bool {
    item.answers
        .last()
        .is_some_and(|(_, answer)| answer.stance == Stance::Addressed)
}

/// The open findings that the judge has not seen.
pub fn unjudged<'a>(head_status: &HeadStatus<'a>, bot_status: &BotStatus) -> Vec<&'a Item> {
    let is_live = |item: &Item| {
        bot_status.threads_of(item).next().is_none()
            || bot_status
                .threads_of(item)
                .any(|bot_thread| bot_thread.state == ThreadState::Unresolved)
    };
    let mut items = head_status.open_items();
    items.retain(|item| {
        item.is_posted() && is_live(item) && !bot_status.opinions.contains_key(&item.id)
    });
    items
}

/// The action that takes the place of a fix: asking the judge, or a stop.
pub fn reason_not_to_fix(head_status: &HeadStatus<'_>, facts: &Facts) -> Option<Action> {
    let (bot_status, rules) = seated(head_status, facts)?;
    let halt = |halt| Some(Action::Stop(Stop::Bots(halt)));
    let items = items_to_fix(head_status, &bot_status.opinions);
    let unjudged = unjudged(head_status, bot_status);
    let needs_a_reader = items.is_empty() && unjudged.iter().any(|item| item.awaits_reading());
    let consults = (rules.consults && !unjudged.is_empty()) || (rules.has_judge && needs_a_reader);
    let ask_judge = Action::Bots(BotAction::AskJudge);
    if consults && !facts.tried.contains(&ask_judge) {
        return Some(ask_judge);
    }
    if items.is_empty() {
        let open = head_status.items_to_fix();
        let ids = open.iter().map(|item| item.id.clone()).collect();
        return halt(Halt::ForPeople(ids));
    }
    let spent = bot_status.counted_heads.len();
    let has_a_bot = bot_status
        .answers
        .keys()
        .any(|seat| *seat != SeatName::people());
    if spent >= rules.cap && has_a_bot {
        return halt(Halt::Capped(spent));
    }
    if is_stuck(head_status, &items) {
        return halt(Halt::Stuck);
    }
    None
}

/// Whether the last fix closed nothing, and its review brought nothing new.
fn is_stuck(head_status: &HeadStatus<'_>, items: &[&Item]) -> bool {
    let undecided = head_status.round.filter(|round| round.decisions.is_empty());
    let Some(fix) = undecided
        .and_then(|round| round.fix.as_ref())
        .filter(|fix| fix.commits.is_some())
    else {
        return false;
    };
    let answers = &fix.response.answers;
    let open = head_status.open_items();
    let was_given =
        |item: &Item| answers.is_empty() || answers.iter().any(|answer| answer.item == item.id);
    items
        .iter()
        .all(|item| item.is_posted() && item.raised_in() < head_status.position && was_given(item))
        && head_status
            .carried()
            .iter()
            .all(|carried| open.iter().any(|item| item.id == carried.id))
}
