//! When a seat that cannot answer may be replaced.

use crate::engine::{Cause, Facts, FailedTurn, Policy, SeatName, State};

/// What the driver knows about the seats, and the ledger does not record.
#[derive(Debug, Clone, Copy)]
pub struct Seating {
    pub reviewers_were_named: bool,
    /// The coder's checkout may hold work.
    pub coder_has_begun: bool,
}

/// The failure of a reviewer that may trade places with the coder. Named seats are never swapped, and once the
/// coder has written anything, a swap would have it review its own work.
pub fn reviewer_to_swap<'a>(
    state: &State,
    facts: &'a Facts,
    policy: &Policy,
    seating: Seating,
) -> Option<&'a FailedTurn> {
    let has_begun = state
        .rounds
        .iter()
        .any(|round| round.fix.is_some() || round.is_reviewed());
    if seating.reviewers_were_named || seating.coder_has_begun || has_begun {
        return None;
    }
    facts
        .failed
        .iter()
        .find(|turn| policy.reviewers.contains(&turn.call.seat))
}

/// The seats for which a stand-in may be sought.
pub fn out_of_quota(facts: &Facts) -> Vec<SeatName> {
    let turns = facts
        .failed
        .iter()
        .filter(|turn| turn.fault.cause == Cause::Quota);
    turns.map(|turn| turn.call.seat.clone()).collect()
}
