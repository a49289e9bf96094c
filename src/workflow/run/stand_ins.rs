//! Seats the stand-ins that have reviewed the head already.

use crate::config::Settings;
use crate::engine::failover::Place;
use crate::seat::Roster;
use crate::workflow::session::Session;

/// A head that a stand-in has reviewed is not paid for again when the quota is back.
pub async fn seat_recorded(mut roster: Roster, session: &Session, settings: &Settings) -> Roster {
    let state = session.state();
    let stand_ins = state.recorded_policy().stand_ins;
    let Some(round) = state.current_round(session.subject()) else {
        return roster;
    };
    for review in &round.reviews {
        let seat = &review.call.seat;
        if let Some(absent) = stand_ins.get(seat)
            && let Ok(reseated) = roster
                .with_stand_in(absent, Place::Reviewer, settings, state)
                .await
            && reseated.stand_ins.contains_key(seat)
        {
            roster = reseated;
        }
    }
    roster
}
