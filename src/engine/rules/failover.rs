//! When a seat that cannot answer may be replaced.

use crate::engine::discussion::{Attempts, Transcript};
use crate::engine::{Cause, Facts, FailedTurn, Policy, SeatName, State};

/// What the driver knows about the seats, and the ledger does not record.
#[derive(Debug, Clone, Copy)]
pub struct Seating {
    pub reviewers_were_named: bool,
    pub coder_was_named: bool,
    /// The coder's checkout may hold work.
    pub coder_has_begun: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Coder,
    Reviewer,
    Debater,
}

/// A seat that the next installed agent is to take.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GivingWay {
    pub seat: SeatName,
    pub place: Place,
    pub cause: Cause,
    /// Nothing has been reviewed or written, so the choice is as free as the first was.
    pub may_share_vendor: bool,
}

/// The place of the seat whose turn has just failed.
pub fn place_of_failure(facts: &Facts) -> Place {
    if facts.has_asked_coder() {
        Place::Coder
    } else {
        Place::Reviewer
    }
}

/// An unnamed seat whose account cannot be used. One that has answered in this ledger stays, since an earlier run may
/// have named it, and its findings are its own to close.
pub fn seat_giving_way(
    state: &State,
    facts: &Facts,
    policy: &Policy,
    seating: Seating,
) -> Option<GivingWay> {
    let place = place_of_failure(facts);
    let holds_unnamed_place = |seat: &SeatName| match place {
        Place::Coder => !seating.coder_was_named && policy.coder.as_ref() == Some(seat),
        Place::Reviewer | Place::Debater => {
            !seating.reviewers_were_named && policy.reviewers.contains(seat)
        }
    };
    let failed = facts.failed.iter().find(|turn| {
        let seat = &turn.call.seat;
        is_unusable_account(turn.fault.cause)
            && holds_unnamed_place(seat)
            && !has_answered(state, seat)
    })?;
    Some(GivingWay {
        seat: failed.call.seat.clone(),
        place,
        cause: failed.fault.cause,
        may_share_vendor: !has_begun(state),
    })
}

/// The same for a discussion whose debaters were not named.
pub fn debater_giving_way(transcript: &Transcript, attempts: &Attempts) -> Option<GivingWay> {
    let (seat, fault) = attempts.failures.iter().find(|(seat, fault)| {
        is_unusable_account(fault.cause) && !transcript.rounds().any(|round| round.heard(seat))
    })?;
    Some(GivingWay {
        seat: seat.clone(),
        place: Place::Debater,
        cause: fault.cause,
        may_share_vendor: false,
    })
}

/// The failure of a reviewer that may trade places with the coder. Named seats are never swapped, and once the
/// coder has written anything, a swap would have it review its own work.
pub fn reviewer_to_swap<'a>(
    state: &State,
    facts: &'a Facts,
    policy: &Policy,
    seating: Seating,
) -> Option<&'a FailedTurn> {
    if seating.reviewers_were_named || seating.coder_has_begun || has_begun(state) {
        return None;
    }
    facts.failed.iter().find(|turn| {
        policy.reviewers.contains(&turn.call.seat) && !is_unusable_account(turn.fault.cause)
    })
}

/// Such a seat would fail in any role.
fn is_unusable_account(cause: Cause) -> bool {
    matches!(cause, Cause::Auth | Cause::Billing)
}

fn has_begun(state: &State) -> bool {
    state
        .rounds
        .iter()
        .any(|round| round.fix.is_some() || round.is_reviewed())
}

fn has_answered(state: &State, seat: &SeatName) -> bool {
    state.rounds.iter().any(|round| {
        let reviewers = round.reviews.iter().map(|review| &review.call);
        let mut calls = reviewers.chain(round.fix.iter().map(|fix| &fix.response.call));
        calls.any(|call| call.seat == *seat)
    })
}

/// The seats for which a stand-in may be sought.
pub fn out_of_quota(facts: &Facts) -> Vec<SeatName> {
    let turns = facts
        .failed
        .iter()
        .filter(|turn| turn.fault.cause == Cause::Quota);
    turns.map(|turn| turn.call.seat.clone()).collect()
}
