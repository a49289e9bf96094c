//! Finds other seats for those that cannot answer. The engine says when that is allowed.

use std::rc::Rc;

use super::{Run, policy};
use crate::config::OnQuota;
use crate::engine::{Event, failover};
use crate::seat::Roster;
use crate::text::list;
use crate::workflow::targets::coder_checkout::CoderCheckout;

impl Run {
    fn seating(&self) -> failover::Seating {
        let settings = self.session.settings();
        let checkout = CoderCheckout::read(&self.session.common().journal);
        failover::Seating {
            reviewers_were_named: !settings.reviewers.is_empty(),
            coder_was_named: settings.coder.is_some(),
            coder_has_begun: matches!(checkout, Ok(Some(_))),
        }
    }

    /// Gives the seat of an agent that cannot log in to the next one. Returns whether a seat changed.
    pub(super) async fn seat_next_agent(&mut self) -> bool {
        let state = self.session.state();
        let Some(giving_way) =
            failover::seat_giving_way(state, &self.facts, &self.policy, self.seating())
        else {
            return false;
        };
        let emit = &*self.session.env().emit;
        let reseating =
            self.roster
                .with_next_agent(&giving_way, &self.scripts.settings, state, emit);
        let Some(roster) = reseating.await else {
            return false;
        };
        self.facts.note_replaced(&giving_way.seat);
        self.reseat(roster);
        // The checks that come before a paid call are due for the new seat too.
        self.resources = None;
        true
    }

    /// Has the coder and a failing reviewer trade places. Returns whether they did.
    pub(super) fn swap_roles(&mut self) -> bool {
        let settings = self.session.settings();
        let seating = self.seating();
        let Some(failed) =
            failover::reviewer_to_swap(self.session.state(), &self.facts, &self.policy, seating)
        else {
            return false;
        };
        let seat = failed.call.seat.clone();
        let swapped = self.roster.swapped(settings);
        let text = match &swapped {
            Ok(roster) => format!(
                "{seat} could not review ({}); {} reviews instead",
                failed.fault.cause, roster.reviewers[0].name
            ),
            Err(why) => format!("{seat} could not review, and the roles cannot be swapped: {why}"),
        };
        (self.session.env().emit)(Event::Fallback {
            seat,
            possible: swapped.is_ok(),
            text,
        });
        let Ok(roster) = swapped else { return false };
        self.reseat(roster);
        true
    }

    /// `--on-quota swap`. Returns whether any seat changed.
    pub(super) async fn seat_stand_ins(&mut self) -> bool {
        if self.session.settings().on_quota != OnQuota::Swap {
            return false;
        }
        let place = failover::place_of_failure(&self.facts);
        let mut has_changed = false;
        for absent in failover::out_of_quota(&self.facts) {
            let reseated = self
                .roster
                .with_stand_in(&absent, place, &self.scripts.settings, self.session.state())
                .await;
            let text = match &reseated {
                Ok(roster) => {
                    let pairs = roster
                        .stand_ins
                        .iter()
                        .filter(|(_, replaced)| **replaced == absent);
                    format!(
                        "{absent} is out of quota; {} stands in",
                        list(pairs.map(|(stand_in, _)| stand_in))
                    )
                }
                Err(why) => format!("{absent} is out of quota, and nobody can stand in: {why}"),
            };
            (self.session.env().emit)(Event::Fallback {
                seat: absent.clone(),
                possible: reseated.is_ok(),
                text,
            });
            if let Ok(roster) = reseated {
                self.facts.note_replaced(&absent);
                self.reseat(roster);
                has_changed = true;
            }
        }
        has_changed
    }

    fn reseat(&mut self, roster: Roster) {
        self.policy = Rc::new(policy::for_run(&self.session, &self.options, &roster));
        self.roster = roster;
    }
}
