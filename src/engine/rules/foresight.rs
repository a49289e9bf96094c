//! What a run would come to, without running it.

use crate::engine::{Action, Facts, Policy, State, next};

/// Whether `action` would be asked for once all that comes before it had been tried.
pub fn is_coming(state: &State, facts: &Facts, policy: &Policy, action: &Action) -> bool {
    let mut facts = facts.clone();
    loop {
        let mut due = next(state, &facts, policy);
        if due.contains(action) {
            return true;
        }
        // A stop, or an action that only its result can end, comes back however often it is tried.
        due.retain(|other| !facts.tried.contains(other));
        if due.is_empty() {
            return false;
        }
        facts.tried.extend(due);
    }
}
