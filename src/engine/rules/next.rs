//! Decides what happens next.

use super::{carry, landing, undone};
use crate::engine::{
    Action, Cause, Check, CheckResult, Entry, Facts, FailedTurn, HeadStatus, Item, ItemId,
    ItemKind, Mode, Policy, Round, SeatName, State, Status, Stop, Task, bots,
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
        return vec![fix_unless(reason_not_to_ask(&head_status, facts))];
    }
    if let Some(waiver) = landing::waiver_due(&head_status, facts) {
        return vec![waiver];
    }
    if let Some(merge_check) = landing::conflict_due(&head_status, facts) {
        return vec![merge_check];
    }
    if facts.has_conflicts() {
        return vec![resolve_conflict(&head_status, facts)];
    }

    if let Some(record) = request_due(facts) {
        return vec![record];
    }

    let mut due = if policy.mode == Mode::Fix {
        landing::results_due(&head_status, facts)
    } else {
        evidence_due(&head_status, facts)
    };
    due.retain(|action| !facts.tried.contains(action));
    // The host is asked last. Its answer comes in another invocation, which should find nothing
    // else left to do.
    let asks_host = |action: &Action| match action {
        Action::Task(Task::Review(seat)) => policy.hosts.contains(seat),
        _ => false,
    };
    if !due.iter().all(asks_host) {
        due.retain(|action| !asks_host(action));
    }
    if due.is_empty() {
        conclude(&head_status, facts)
    } else {
        due
    }
}

/// The record that gives the coder a person's request for changes.
fn request_due(facts: &Facts) -> Option<Action> {
    let entries = facts.new_requests.iter().cloned().map(Entry::Guard);
    entries
        .map(|entry| Action::Task(Task::Transcribe(Box::new(entry))))
        .find(|action| !facts.tried.contains(action))
}

fn fix_unless(stop: Option<Stop>) -> Action {
    match stop {
        Some(stop) => Action::Stop(stop),
        None => Action::Task(Task::Fix),
    }
}

/// A conflict with the base comes before any review.
fn resolve_conflict(head_status: &HeadStatus<'_>, facts: &Facts) -> Action {
    if matches!(head_status.policy.mode, Mode::Review | Mode::Triage) {
        return Action::Stop(Stop::ReviewOnly);
    }
    if facts.untrusted {
        return Action::Stop(Stop::NeedsTrust);
    }
    let open = head_status.open_items();
    fix_unless(reason_not_to_fix(head_status, facts, &open))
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
    if is_guard_due(head_status, facts) {
        return vec![Action::Task(Task::RecordGuardHits)];
    }

    if !facts.has_tried(Task::RecordLeftOpen)
        && carry::left_open(head_status, &facts.precedents).is_some()
    {
        return vec![Action::Task(Task::RecordLeftOpen)];
    }

    let reviewers = reviewers_due(head_status);
    let is_carried = |seat: &&SeatName| {
        !facts.has_tried(Task::Carry((*seat).clone()))
            && carry::review(head_status, &facts.precedents, seat).is_some()
    };
    // These come first, since one of them can settle an item that another reviewer would be asked about.
    let carried: Vec<Action> = reviewers
        .iter()
        .filter(is_carried)
        .map(|seat| Action::Task(Task::Carry(seat.clone())))
        .collect();
    if !carried.is_empty() {
        return carried;
    }

    let has_all_reviews = reviewers.is_empty();
    let mut due = Vec::new();
    for seat in reviewers {
        // A bot is asked on the pull request, which `bots::due` sees to.
        let is_bot = facts.bots.is_some() && seat.is_on_github();
        if !is_bot {
            due.push(Action::Task(Task::Review(seat)));
        }
    }
    due.extend(bots::due(head_status, facts));
    due.extend(landing::results_due(head_status, facts));
    if facts.untrusted {
        return due;
    }

    if is_gate_due(head_status, has_all_reviews) {
        due.push(Action::Task(Task::Check(Check::Gate)));
    }
    if head_status.policy.verify_findings {
        for item in head_status.repros() {
            let check = Check::Repro(item.id.clone());
            let has_run = head_status
                .round
                .is_some_and(|round| round.check(&check).is_some());
            if !has_run {
                due.push(Action::Task(Task::Check(check)));
            }
        }
    }
    due
}

/// The guard comes before the reviews. A round that we have reviewed was guarded by the rules of the release that
/// began it, and its verdict stands.
fn is_guard_due(head_status: &HeadStatus<'_>, facts: &Facts) -> bool {
    let is_guarded =
        |round: &Round| round.guarded || round.reviews.iter().any(|review| review.read.is_some());
    let has_work =
        !facts.suspicions.is_empty() || facts.earlier_tests_to_run(head_status.policy).is_some();
    has_work
        && !head_status.round.is_some_and(is_guarded)
        && !facts.has_tried(Task::RecordGuardHits)
}

fn is_gate_due(head_status: &HeadStatus<'_>, has_all_reviews: bool) -> bool {
    if head_status.policy.test_command.is_none() {
        return false;
    }
    let open = head_status.open_items();
    let reviewers_are_content =
        has_all_reviews && open.iter().all(|item| item.kind == ItemKind::Gate);
    if head_status.policy.gate_last && !reviewers_are_content {
        return false;
    }
    // A failure from an earlier invocation is run again: the cause may have been the machine.
    let gate_item_is_open = open.iter().any(|item| item.id == ItemId::gate());
    gate_item_is_open || !head_status.gate().is_some_and(CheckResult::passed)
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
        if head_status.policy.confirms {
            return stop(Stop::Unconfirmed(approval));
        }
        return vec![landing::land(head_status, facts, Some(approval))];
    }
    let mut absent = reviewers_due(head_status);
    absent.retain(|seat| !bots::is_excused(head_status, facts, seat));
    if !absent.is_empty() || head_status.policy.reviewers.is_empty() {
        return stop(unavailable(absent, facts));
    }
    let open = head_status.open_items();
    if open.is_empty() {
        if facts.untrusted {
            return stop(Stop::NeedsTrust);
        }
        return stop(setup_problem(head_status).unwrap_or(Stop::GateFailed));
    }
    let awaits_check = |item: &&Item| {
        item.awaits_ci(head_status.position) || landing::is_running_again(head_status, facts, item)
    };
    if open.iter().all(awaits_check) {
        return vec![landing::land(head_status, facts, None)];
    }
    let triaged = head_status
        .round
        .is_some_and(|round| round.triage.is_some())
        || facts.has_tried(Task::Triage);
    let has_read = facts.rounds_run > 0
        || facts
            .tried
            .iter()
            .any(|action| matches!(action, Action::Task(Task::Review(_) | Task::Carry(_))));
    let awaiting_host = seats_awaiting_host(facts);
    match head_status.policy.mode {
        Mode::Triage if !triaged => vec![Action::Task(Task::Triage)],
        Mode::Triage if !awaiting_host.is_empty() => stop(Stop::Host(awaiting_host)),
        Mode::Exchange if has_read => stop(Stop::ReviewOnly),
        Mode::Review | Mode::Triage => stop(Stop::ReviewOnly),
        _ if facts.untrusted => stop(Stop::NeedsTrust),
        Mode::Loop | Mode::Fix | Mode::Exchange | Mode::Relay => {
            answer_open_items(head_status, facts, &open)
        }
    }
}

/// Disputes are settled first. Then it is the coder's turn, unless a stop rule ends the run.
fn answer_open_items(head_status: &HeadStatus<'_>, facts: &Facts, open: &[&Item]) -> Vec<Action> {
    let contested = undone::contested(head_status, &facts.undone);
    if !contested.is_empty() {
        return vec![Action::Stop(Stop::Undone(contested))];
    }
    if open.iter().all(|item| head_status.policy.leaves(&item.id)) {
        return vec![Action::Stop(Stop::Left)];
    }
    let for_disputes = settle_disputes(head_status, facts, open);
    if !for_disputes.is_empty() {
        return for_disputes;
    }
    if let Some(action) = bots::reason_not_to_fix(head_status, facts) {
        return vec![action];
    }
    if let Some(stop) = reason_not_to_fix(head_status, facts, open) {
        return vec![Action::Stop(stop)];
    }
    if is_rerun_due(head_status, facts) {
        return vec![Action::Task(Task::RerunGate)];
    }
    let unpicked = unpicked_items(head_status);
    if !unpicked.is_empty() {
        return vec![Action::Stop(Stop::Unpicked(unpicked))];
    }
    if head_status.policy.mode == Mode::Relay {
        let coder = head_status.policy.coder.iter().cloned().collect();
        return vec![Action::Stop(Stop::Host(coder))];
    }
    vec![Action::Task(Task::Fix)]
}

/// The items that the user wants to be asked about, the most severe first. To uphold an item is to pick it.
fn unpicked_items(head_status: &HeadStatus<'_>) -> Vec<ItemId> {
    let Some(picks) = &head_status.policy.picks else {
        return Vec::new();
    };
    let mut items = head_status.items_to_fix();
    items.retain(|item| !picks.contains_key(&item.id) && item.decision.is_none());
    items.sort_by_key(|item| std::cmp::Reverse(item.severity()));
    items.into_iter().map(|item| item.id.clone()).collect()
}

fn is_rerun_due(head_status: &HeadStatus<'_>, facts: &Facts) -> bool {
    let only_the_gate = head_status
        .items_to_fix()
        .iter()
        .all(|item| item.id == ItemId::gate());
    only_the_gate
        && head_status.policy.mode.loops()
        && head_status.gate().is_some_and(CheckResult::may_be_flaky)
        && !facts.has_tried(Task::RerunGate)
}

/// The stop for a gate that no fix could make pass.
fn setup_problem(head_status: &HeadStatus<'_>) -> Option<Stop> {
    head_status.policy.test_command.as_ref()?;
    let problem = head_status.gate()?.setup_problem()?;
    Some(Stop::NeedsSetup(problem.to_owned()))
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
    if head_status.policy.arbiter.is_some() {
        let arbitrations: Vec<Action> = disputed
            .iter()
            .map(|id| Action::Task(Task::Arbitrate(id.clone())))
            .filter(|action| !facts.tried.contains(action))
            .collect();
        if !arbitrations.is_empty() {
            return arbitrations;
        }
    }
    if facts.failure(Cause::Budget).is_some() {
        return vec![Action::Stop(unavailable(Vec::new(), facts))];
    }
    let awaiting_host = seats_awaiting_host(facts);
    if !awaiting_host.is_empty() {
        return vec![Action::Stop(Stop::Host(awaiting_host))];
    }
    if bots::can_wait(head_status, facts) {
        return Vec::new();
    }
    vec![Action::Stop(Stop::Dispute(disputed))]
}

/// What keeps the coder from any turn, its first or a fix.
fn reason_not_to_ask(head_status: &HeadStatus<'_>, facts: &Facts) -> Option<Stop> {
    if head_status.state.open_question().is_some() {
        return Some(Stop::Clarification);
    }
    if facts.failure(Cause::Rejected).is_some() {
        return Some(Stop::Bots(bots::Halt::Rejected));
    }
    if !facts.has_asked_coder() {
        return None;
    }
    if let Some(stall) = facts.failure(Cause::NoProgress) {
        return Some(Stop::NoProgress(stall.clone()));
    }
    let coder = head_status.policy.coder.iter().cloned().collect();
    Some(unavailable(coder, facts))
}

/// The stop rules that end a run while items are open, in the order in which they apply.
fn reason_not_to_fix(head_status: &HeadStatus<'_>, facts: &Facts, open: &[&Item]) -> Option<Stop> {
    let policy = head_status.policy;
    let round = head_status.round?;
    // A conflict is resolved before any gate runs, so a recorded problem could never be cleared.
    if let Some(stop) = setup_problem(head_status)
        && policy.mode.loops()
        && !facts.has_conflicts()
    {
        return Some(stop);
    }
    let is_by_coder = |stall: &&FailedTurn| {
        policy
            .coder
            .as_ref()
            .is_none_or(|coder| stall.call.seat == *coder)
    };
    if let Some(stall) = round.stalls.iter().find(is_by_coder) {
        return Some(Stop::NoProgress(stall.clone()));
    }
    if let Some(stop) = reason_not_to_ask(head_status, facts) {
        return Some(stop);
    }

    let only_the_gate = open.iter().all(|item| item.id == ItemId::gate());
    // Without a test command, no fix could close the gate's item.
    if only_the_gate && policy.test_command.is_none() && policy.mode.loops() {
        return Some(Stop::GateFailed);
    }

    let limit = head_status.round_limit();
    let is_at_limit =
        head_status.counted_rounds().len() >= limit as usize || facts.rounds_run + 1 >= limit;
    if is_at_limit && only_the_gate {
        return Some(Stop::GateFailed);
    }
    if is_at_limit {
        return Some(Stop::RoundLimit(limit));
    }

    // Bots find a little more in each review, so their cap ends the run instead.
    if is_diverging(head_status) && !policy.has_only_bots() {
        return Some(Stop::NotConverging);
    }
    None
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
    let awaiting_host = seats_awaiting_host(facts);
    if !awaiting_host.is_empty() {
        return Stop::Host(awaiting_host);
    }
    if let Some(turn) = facts.failure(Cause::Budget) {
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
