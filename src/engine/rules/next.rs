//! Decides what happens next.

use super::landing;
use crate::engine::{
    Action, Cause, Check, CheckResult, Facts, HeadStatus, Item, ItemId, ItemKind, Mode, Policy,
    SeatName, State, Status, Stop, Task, bots,
};

/// This many rounds of new blockers, with no fall in the open count, end a run.
const DIVERGING_ROUNDS: usize = 3;

/// Every action now due. The list is never empty, and an action stays in it until its result is in.
pub fn next(state: &State, facts: &Facts, policy: &Policy) -> Vec<Action> {
    let head_status = HeadStatus::new(state, &facts.subject, policy);
    if let Some(stop) = early_stop(&head_status, facts) {
        return vec![Action::Stop(stop)];
    }
    if head_status.is_unwritten() {
        return vec![
            reason_not_to_ask(&head_status, facts).map_or(Action::Task(Task::Fix), Action::Stop),
        ];
    }
    if let Some(action) = landing::waiver_due(&head_status, facts)
        .or_else(|| landing::conflict_due(&head_status, facts))
    {
        return vec![action];
    }
    if facts
        .conflicts
        .as_ref()
        .is_some_and(|files| !files.is_empty())
    {
        return vec![match policy.mode {
            Mode::Review | Mode::Triage => Action::Stop(Stop::ReviewOnly),
            _ if facts.untrusted => Action::Stop(Stop::NeedsTrust),
            _ => reason_not_to_fix(&head_status, facts, &head_status.open_items())
                .map_or(Action::Task(Task::Fix), Action::Stop),
        }];
    }
    let mut due = if policy.mode == Mode::Fix {
        landing::results_due(&head_status, facts)
    } else {
        evidence_due(&head_status, facts)
    };
    due.retain(|action| !facts.tried.contains(action));
    // The host is asked last. Its answer comes in another invocation, which should find nothing
    // else left to do.
    let is_hosts = |action: &Action| matches!(action, Action::Task(Task::Review(seat)) if policy.hosts.contains(seat));
    if !due.iter().all(is_hosts) {
        due.retain(|action| !is_hosts(action));
    }
    if due.is_empty() {
        conclude(&head_status, facts)
    } else {
        due
    }
}

/// Reasons not to spend anything on this round.
fn early_stop(head_status: &HeadStatus<'_>, facts: &Facts) -> Option<Stop> {
    if !head_status.state.damage.is_empty() {
        return Some(Stop::Damaged);
    }
    if facts.merged {
        return Some(Stop::Merged);
    }
    if facts.handed_off || (head_status.policy.confirms && head_status.state.confirmation.is_some())
    {
        return Some(Stop::Done);
    }
    let undecided = head_status
        .round
        .filter(|round| round.decisions.is_empty() && !round.is_reviewed());
    let reversal = undecided.and_then(|round| round.fix.as_ref()?.reversal.clone());
    match head_status.policy.mode {
        Mode::Exchange if facts.rounds_run <= 1 => None,
        _ if facts.rounds_run > 0 && head_status.policy.mode != Mode::Loop => {
            Some(Stop::ReviewOnly)
        }
        Mode::Loop | Mode::Relay if reversal.is_some() => reversal.map(Stop::Reversal),
        // Pushes reset the limit, but cannot keep one invocation going for ever.
        Mode::Loop
            if head_status.round.is_none() && facts.rounds_run >= head_status.round_limit() =>
        {
            Some(Stop::RoundLimit(head_status.round_limit()))
        }
        _ => None,
    }
}

/// The reviews and checks that the round still lacks.
fn evidence_due(head_status: &HeadStatus<'_>, facts: &Facts) -> Vec<Action> {
    let guarded = head_status.round.is_some_and(|round| round.guarded)
        || facts.tried.contains(&Action::Task(Task::RecordGuardHits));
    if !facts.suspicions.is_empty() && !guarded {
        return vec![Action::Task(Task::RecordGuardHits)];
    }
    let mut due: Vec<Action> = reviewers_due(head_status)
        .into_iter()
        .map(Task::Review)
        .map(Action::Task)
        .collect();
    let has_all_reviews = due.is_empty();
    due.retain(|action| !matches!(action, Action::Task(Task::Review(seat)) if facts.bots.is_some() && seat.is_on_github()));
    due.extend(bots::due(head_status, facts));
    due.extend(landing::results_due(head_status, facts));
    if facts.untrusted {
        return due;
    }
    let reviewers_content = || {
        has_all_reviews
            && head_status
                .open_items()
                .iter()
                .all(|item| item.kind == ItemKind::Gate)
    };
    let wants_gate = head_status.policy.test_command.is_some()
        && (!head_status.policy.gate_last || reviewers_content());
    // A failure from an earlier invocation is run again: the cause may have been the machine.
    let gate_item_is_open = head_status
        .open_items()
        .iter()
        .any(|item| item.id == ItemId::gate());
    if wants_gate && (gate_item_is_open || !head_status.gate().is_some_and(CheckResult::passed)) {
        due.push(Action::Task(Task::Check(Check::Gate)));
    }
    if head_status.policy.verify_findings {
        let checks = head_status
            .repros()
            .into_iter()
            .map(|item| Check::Repro(item.id.clone()));
        due.extend(
            checks
                .filter(|check| {
                    head_status
                        .round
                        .is_none_or(|round| round.check(check).is_none())
                })
                .map(Task::Check)
                .map(Action::Task),
        );
    }
    due
}

/// The reviewers who have not read the subject. If items are open only because reviewers did not
/// rule on them, those reviewers are due again, since the coder would have nothing to fix.
fn reviewers_due(head_status: &HeadStatus<'_>) -> Vec<SeatName> {
    let missing = head_status.missing_reviewers();
    let open = head_status.open_items();
    let only_silence = missing.is_empty()
        && !open
            .iter()
            .any(|item| item.is_pressed(head_status.position));
    let is_silent = |reviewer: &SeatName| {
        only_silence
            && open
                .iter()
                .any(|item| head_status.awaited(item).contains(&reviewer))
    };
    head_status
        .policy
        .reviewers
        .iter()
        .filter(|reviewer| missing.contains(reviewer) || is_silent(reviewer))
        .cloned()
        .collect()
}

/// What follows once there is nothing more to learn about the subject.
fn conclude(head_status: &HeadStatus<'_>, facts: &Facts) -> Vec<Action> {
    let stop = |stop| vec![Action::Stop(stop)];
    if let Some(action) = bots::holds_up(head_status, facts) {
        return vec![action];
    }
    if let Some(approval) = head_status.approval() {
        return match head_status.policy.confirms {
            true => stop(Stop::Unconfirmed(approval)),
            false => vec![landing::land(head_status, facts, Some(approval))],
        };
    }
    let mut absent = reviewers_due(head_status);
    absent.retain(|seat| !bots::is_excused(head_status, facts, seat));
    if !absent.is_empty() || head_status.policy.reviewers.is_empty() {
        return stop(unavailable(absent, facts));
    }
    let open = head_status.open_items();
    if open.is_empty() {
        return stop(if facts.untrusted {
            Stop::NeedsTrust
        } else {
            Stop::GateFailed
        });
    }
    if open.iter().all(|item| {
        item.awaits_ci(head_status.position) || landing::is_running_again(head_status, facts, item)
    }) {
        return vec![landing::land(head_status, facts, None)];
    }
    let triaged = head_status
        .round
        .is_some_and(|round| round.triage.is_some())
        || facts.tried.contains(&Action::Task(Task::Triage));
    let has_read = facts.rounds_run > 0
        || facts
            .tried
            .iter()
            .any(|action| matches!(action, Action::Task(Task::Review(_))));
    match head_status.policy.mode {
        Mode::Triage if !triaged => vec![Action::Task(Task::Triage)],
        Mode::Triage if !seats_awaiting_host(facts).is_empty() => {
            stop(Stop::Host(seats_awaiting_host(facts)))
        }
        Mode::Exchange if has_read => stop(Stop::ReviewOnly),
        Mode::Review | Mode::Triage => stop(Stop::ReviewOnly),
        _ if facts.untrusted => stop(Stop::NeedsTrust),
        Mode::Loop | Mode::Fix | Mode::Exchange | Mode::Relay => {
            match settle_disputes(head_status, facts, &open) {
                actions if actions.is_empty() => {
                    let turn = match head_status.policy.mode {
                        Mode::Relay => Action::Stop(Stop::Host(
                            head_status.policy.coder.iter().cloned().collect(),
                        )),
                        _ => Action::Task(Task::Fix),
                    };
                    let fix =
                        || reason_not_to_fix(head_status, facts, &open).map_or(turn, Action::Stop);
                    vec![bots::reason_not_to_fix(head_status, facts).unwrap_or_else(fix)]
                }
                actions => actions,
            }
        }
    }
}

fn settle_disputes(head_status: &HeadStatus<'_>, facts: &Facts, open: &[&Item]) -> Vec<Action> {
    let disputed: Vec<ItemId> = open
        .iter()
        .filter(|item| item.is_deadlocked(head_status.position))
        .map(|item| item.id.clone())
        .collect();
    if disputed.is_empty() {
        return Vec::new();
    }
    let mut arbitrations: Vec<Action> = disputed
        .iter()
        .cloned()
        .map(Task::Arbitrate)
        .map(Action::Task)
        .collect();
    arbitrations.retain(|arbitration| {
        head_status.policy.arbiter.is_some() && !facts.tried.contains(arbitration)
    });
    match seats_awaiting_host(facts) {
        _ if !arbitrations.is_empty() => arbitrations,
        _ if facts
            .failed
            .iter()
            .any(|turn| turn.fault.cause == Cause::Budget) =>
        {
            vec![Action::Stop(unavailable(Vec::new(), facts))]
        }
        seats if !seats.is_empty() => vec![Action::Stop(Stop::Host(seats))],
        _ if bots::can_wait(head_status, facts) => Vec::new(),
        _ => vec![Action::Stop(Stop::Dispute(disputed))],
    }
}

/// What keeps the coder from any turn, its first or a fix.
fn reason_not_to_ask(head_status: &HeadStatus<'_>, facts: &Facts) -> Option<Stop> {
    if head_status.state.open_question().is_some() {
        return Some(Stop::Clarification);
    }
    if facts
        .failed
        .iter()
        .any(|turn| turn.fault.cause == Cause::Rejected)
    {
        return Some(Stop::Bots(bots::Halt::Rejected));
    }
    let stall = facts
        .failed
        .iter()
        .find(|turn| turn.fault.cause == Cause::NoProgress);
    facts
        .tried
        .contains(&Action::Task(Task::Fix))
        .then(|| match stall {
            Some(stall) => Stop::NoProgress(stall.clone()),
            None => unavailable(head_status.policy.coder.iter().cloned().collect(), facts),
        })
}

fn reason_not_to_fix(head_status: &HeadStatus<'_>, facts: &Facts, open: &[&Item]) -> Option<Stop> {
    let coder = head_status.policy.coder.as_ref();
    let only_the_gate = open.iter().all(|item| item.id == ItemId::gate());
    let limit = head_status.round_limit();
    if let Some(stall) = head_status
        .round?
        .stalls
        .iter()
        .find(|stall| coder.is_none_or(|coder| stall.call.seat == *coder))
    {
        Some(Stop::NoProgress(stall.clone()))
    } else if let Some(stop) = reason_not_to_ask(head_status, facts) {
        Some(stop)
    } else if only_the_gate
        && head_status.policy.test_command.is_none()
        && head_status.policy.mode.loops()
    {
        // Without a test command, no fix could close the gate's item.
        Some(Stop::GateFailed)
    } else if head_status.counted_rounds().len() >= limit as usize || facts.rounds_run + 1 >= limit
    {
        Some(if only_the_gate {
            Stop::GateFailed
        } else {
            Stop::RoundLimit(limit)
        })
    } else {
        // Bots find a little more in each review, so their cap ends the run instead.
        (is_diverging(head_status) && !head_status.policy.has_only_bots())
            .then_some(Stop::NotConverging)
    }
}

fn is_diverging(head_status: &HeadStatus<'_>) -> bool {
    let counted = head_status.counted_rounds();
    let Some(recent) = counted.last_chunk::<DIVERGING_ROUNDS>() else {
        return false;
    };
    // The person who extended the run has seen the rounds so far, and wants it to go on.
    if (recent[0]..=head_status.position).any(|position| head_status.extension_in(position) > 0) {
        return false;
    }
    let open_after = recent.map(|position| {
        let was_open = |item: &&Item| {
            item.raised_in() <= position
                && head_status.status_before(item, position + 1) == Status::Open
        };
        let open: Vec<&Item> = head_status.state.items.iter().filter(was_open).collect();
        (
            open.len(),
            open.iter().any(|item| item.raised_in() == position),
        )
    });
    let (latest, _) = open_after[DIVERGING_ROUNDS - 1];
    open_after
        .iter()
        .all(|&(open, has_new)| has_new && open <= latest)
}

fn seats_awaiting_host(facts: &Facts) -> Vec<SeatName> {
    facts
        .failed
        .iter()
        .filter(|turn| turn.fault.cause == Cause::Pending)
        .map(|turn| turn.call.seat.clone())
        .collect()
}

/// The stop for seats that gave no answer. It is a quota stop only if every one of them is out of
/// quota, since only then does waiting help.
fn unavailable(seats: Vec<SeatName>, facts: &Facts) -> Stop {
    if !seats_awaiting_host(facts).is_empty() {
        return Stop::Host(seats_awaiting_host(facts));
    }
    if let Some(turn) = facts
        .failed
        .iter()
        .find(|turn| turn.fault.cause == Cause::Budget)
    {
        return Stop::Budget(turn.fault.message.clone());
    }
    let quota_of = |seat: &SeatName| {
        facts
            .failed
            .iter()
            .find(|turn| turn.call.seat == *seat && turn.fault.cause == Cause::Quota)
    };
    match seats.iter().map(quota_of).collect::<Option<Vec<_>>>() {
        Some(turns) if !turns.is_empty() => {
            Stop::Quota(turns.iter().filter_map(|turn| turn.fault.resume_at).max())
        }
        _ => Stop::Unavailable(seats),
    }
}
