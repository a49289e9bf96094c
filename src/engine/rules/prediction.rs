//! What a run would come to, without running it.

use crate::engine::{
    Action, ChangeRequest, Check, Facts, HeadStatus, Policy, State, Stop, Task, next,
};

/// Whether `action` would be asked for once all that comes before it had been tried.
pub fn is_coming(state: &State, facts: &Facts, policy: &Policy, action: &Action) -> bool {
    let mut facts = facts.clone();
    loop {
        let mut due = next(state, &facts, policy);
        if due.contains(action) {
            return true;
        }
        // A stop, or an action that only its result can end, stays due however often it is tried.
        due.retain(|other| !facts.tried.contains(other));
        if due.is_empty() {
            return false;
        }
        facts.tried.extend(due);
    }
}

/// The stop at which a run would end at once, if there is one. This assumes that a failed gate is
/// not run again.
pub fn immediate_stop(
    head_status: &HeadStatus<'_>,
    change_requests: Vec<ChangeRequest>,
) -> Option<Stop> {
    let mut facts = Facts {
        subject: head_status.subject.clone(),
        change_requests,
        ..Facts::default()
    };
    if head_status.gate().is_some_and(|gate| !gate.passed()) {
        facts.tried.push(Action::Task(Task::Check(Check::Gate)));
        facts.tried.push(Action::Task(Task::RerunGate));
    }
    match next(head_status.state, &facts, head_status.policy).pop() {
        Some(Action::Stop(stop)) if !matches!(stop, Stop::Unavailable(_)) => Some(stop),
        _ => None,
    }
}
