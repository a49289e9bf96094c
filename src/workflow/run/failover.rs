//! Other seats for those that cannot answer.

use std::rc::Rc;

use super::Run;
use crate::config::{OnQuota, Settings};
use crate::engine::{Action, Cause, Event};
use crate::seat::Roster;
use crate::workflow::session::Session;
use crate::workflow::session::policy::for_run;
use crate::workflow::turn::coder::CoderCheckout;

/// A head that a stand-in has reviewed is not paid for again when the quota is back.
pub fn with_recorded_stand_ins(roster: Roster, session: &Session, settings: &Settings) -> Roster {
    let (state, stand_ins) = (&session.state, session.state.recorded_policy().stand_ins);
    let reviews = state
        .current_round(&session.subject)
        .into_iter()
        .flat_map(|round| &round.reviews);
    reviews.fold(roster, |roster, review| {
        let seat = &review.call.seat;
        let seated = stand_ins
            .get(seat)
            .and_then(|absent| roster.with_stand_in(absent, false, settings, state).ok());
        seated
            .filter(|it| it.stand_ins.contains_key(seat))
            .unwrap_or(roster)
    })
}

impl Run {
    /// Trades places when a reviewer that we chose keeps failing. Once the coder has written
    /// anything, that would have it review its own work.
    pub fn swap_roles(&mut self) -> bool {
        let (state, settings) = (&self.session.state, self.session.settings());
        let Some(failed) = self
            .facts
            .failed
            .iter()
            .find(|turn| self.policy.reviewers.contains(&turn.call.seat))
        else {
            return false;
        };
        let has_code = state.rounds.iter().any(|round| round.fix.is_some())
            || matches!(
                CoderCheckout::read(&self.session.common().journal),
                Ok(Some(_))
            );
        if !settings.reviewers.is_empty()
            || has_code
            || state.rounds.iter().any(|round| round.is_reviewed())
        {
            return false;
        }
        let (seat, swapped) = (failed.call.seat.clone(), self.roster.swapped(settings));
        let text = match &swapped {
            Ok(roster) => format!(
                "{seat} could not review ({}); {} reviews instead",
                failed.fault.cause, roster.reviewers[0].name
            ),
            Err(why) => format!("{seat} could not review, and the roles cannot be swapped: {why}"),
        };
        (self.session.env.emit)(Event::Fallback {
            seat,
            possible: swapped.is_ok(),
            text,
        });
        let Ok(roster) = swapped else { return false };
        self.policy = Rc::new(for_run(&self.session, &self.options, &roster));
        self.roster = roster;
        true
    }

    /// `--on-quota swap`. Says whether any seat changed.
    pub fn seat_stand_ins(&mut self) -> bool {
        if self.session.settings().on_quota != OnQuota::Swap {
            return false;
        }
        let (as_coder, mut has_changed) = (self.asked_coder(), false);
        for absent in self
            .facts
            .failed
            .clone()
            .into_iter()
            .filter(|turn| turn.fault.cause == Cause::Quota)
            .map(|turn| turn.call.seat)
        {
            let roster = self.roster.with_stand_in(
                &absent,
                as_coder,
                &self.scripts.settings,
                &self.session.state,
            );
            let text = match &roster {
                Ok(roster) => {
                    let stand_in = roster
                        .stand_ins
                        .iter()
                        .filter(|(_, it)| **it == absent)
                        .map(|(stand_in, _)| stand_in);
                    format!(
                        "{absent} is out of quota; {} stands in",
                        crate::text::list(stand_in)
                    )
                }
                Err(why) => format!("{absent} is out of quota, and nobody can stand in: {why}"),
            };
            (self.session.env.emit)(Event::Fallback {
                seat: absent.clone(),
                possible: roster.is_ok(),
                text,
            });
            if let Ok(roster) = roster {
                self.facts.failed.retain(|turn| turn.call.seat != absent);
                self.facts.tried.retain(|action| *action != Action::Fix);
                (self.roster, has_changed) = (roster, true);
            }
        }
        self.policy = Rc::new(for_run(&self.session, &self.options, &self.roster));
        has_changed
    }
}
