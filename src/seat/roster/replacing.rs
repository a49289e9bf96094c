//! Rosters in which another seat takes the place of one that cannot answer. An error says why none can.

use super::candidates::{Candidates, PassedOver};
use super::{Roster, authors};
use crate::config::Settings;
use crate::engine::failover::{GivingWay, Place};
use crate::engine::{Cause, Event, SeatName, State, Subject};
use crate::seat::definition::Seat;
use crate::seat::probe;

impl Roster {
    /// A head that a stand-in has reviewed is not paid for again when the quota is back.
    pub async fn with_recorded_stand_ins(
        mut self,
        subject: &Subject,
        settings: &Settings,
        ledger: &State,
    ) -> Self {
        let stand_ins = ledger.recorded_policy().stand_ins;
        let round = ledger.current_round(subject);
        for review in round.iter().flat_map(|round| &round.reviews) {
            let seat = &review.call.seat;
            if let Some(absent) = stand_ins.get(seat)
                && let Ok(reseated) = self
                    .with_stand_in(absent, Place::Reviewer, settings, ledger)
                    .await
                && reseated.stand_ins.contains_key(seat)
            {
                self = reseated;
            }
        }
        self
    }

    /// With the configured stand-in in the place of `absent`, which is out of quota.
    pub async fn with_stand_in(
        &self,
        absent: &SeatName,
        place: Place,
        settings: &Settings,
        ledger: &State,
    ) -> Result<Self, String> {
        let mut roster = self.clone();
        let taken = roster.seat_in(place, absent)?;
        let spec = taken
            .settings
            .stand_in
            .as_ref()
            .ok_or_else(|| format!("[agents.{}] names no stand_in", taken.spec.agent))?;
        let mut seat = Seat::new(spec, settings).map_err(|error| error.to_string())?;
        seat.require_installed()
            .map_err(|error| error.to_string())?;
        probe::find_company(&mut seat).await;
        if !seat.is_independent_of(&self.opposite(place, absent, settings, ledger)) {
            return Err(format!(
                "with {}, a vendor would review its own work",
                seat.name
            ));
        }
        let was_replaced = self.stand_ins.values().any(|name| *name == seat.name);
        if self.has_reviewer(&seat) || was_replaced {
            return Err(format!(
                "{} takes part already, or is out of quota too",
                seat.name
            ));
        }
        let name = seat.name.clone();
        *taken = seat;
        roster.stand_ins.insert(name, absent.clone());
        Ok(roster)
    }

    /// With the next installed agent in the place of one that cannot log in. Tells the user either way.
    pub async fn with_next_agent(
        &self,
        giving_way: &GivingWay,
        settings: &Settings,
        ledger: &State,
        emit: &dyn Fn(Event),
    ) -> Option<Self> {
        let GivingWay { seat, cause, .. } = giving_way;
        let reseated = self.seat_next_agent(giving_way, settings, ledger).await;
        let text = match &reseated {
            Ok((_, next)) => format!("{seat} could not be used ({cause}); {next} takes its place"),
            Err(why) => format!("{seat} could not be used ({cause}), and {why}"),
        };
        emit(Event::Fallback {
            seat: seat.clone(),
            possible: reseated.is_ok(),
            text,
        });
        reseated.ok().map(|(roster, _)| roster)
    }

    /// With installed agents in the places of reviewers that are out of quota. `None` unless each has one.
    pub async fn with_other_reviewers(
        &self,
        absent: &[&SeatName],
        settings: &Settings,
        ledger: &State,
    ) -> Option<Self> {
        let mut roster = self.clone();
        for seat in absent {
            let giving_way = GivingWay {
                seat: (*seat).clone(),
                place: Place::Reviewer,
                cause: Cause::Quota,
                may_share_vendor: true,
            };
            (roster, _) = roster
                .seat_next_agent(&giving_way, settings, ledger)
                .await
                .ok()?;
        }
        Some(roster).filter(|_| !absent.is_empty())
    }

    /// Also returns the name of the agent that is seated.
    async fn seat_next_agent(
        &self,
        giving_way: &GivingWay,
        settings: &Settings,
        ledger: &State,
    ) -> Result<(Self, SeatName), String> {
        let GivingWay {
            seat, place, cause, ..
        } = giving_way;
        let mut roster = self.clone();
        let agent = roster.seat_in(*place, seat)?.spec.agent.clone();
        roster.failed.push(PassedOver {
            agent,
            why: format!("could not be used ({cause})"),
        });
        let no_other = |_| "no other agent is installed and logged in".to_owned();
        let mut candidates = Candidates::find(settings, &roster.failed)
            .await
            .map_err(no_other)?;
        if *place != Place::Coder {
            candidates.usable.retain(|next| !self.has_reviewer(next));
        }
        let opposite = self.opposite(*place, seat, settings, ledger);
        let picked = candidates.pick(&opposite, "seat", settings).await.ok();
        let next = picked
            .filter(|next| giving_way.may_share_vendor || next.is_independent_of(&opposite))
            .ok_or("with any other agent, a vendor would review its own work")?;
        let name = next.name.clone();
        *roster.seat_in(*place, seat)? = next;
        roster.why_one_vendor = candidates.why_one_vendor();
        Ok((roster, name))
    }

    /// With the coder and the only reviewer exchanged.
    pub fn swapped(&self, settings: &Settings) -> Result<Self, &'static str> {
        match (&self.coder, &self.reviewers[..]) {
            _ if settings.coder.is_some() => Err("the coder is pinned"),
            (Some(coder), [reviewer]) if !self.is_same_vendor() => Ok(Self {
                coder: Some(reviewer.clone()),
                reviewers: vec![coder.clone()],
                ..self.clone()
            }),
            _ => Err("no other vendor takes part"),
        }
    }

    fn seat_in(&mut self, place: Place, name: &SeatName) -> Result<&mut Seat, &'static str> {
        let seat = match place {
            Place::Coder => self.coder.as_mut(),
            Place::Reviewer | Place::Debater => {
                self.reviewers.iter_mut().find(|seat| seat.name == *name)
            }
        };
        seat.ok_or("it has no part in this run")
    }

    /// The seats whose vendor may not also sit in this place.
    fn opposite(
        &self,
        place: Place,
        absent: &SeatName,
        settings: &Settings,
        ledger: &State,
    ) -> Vec<Seat> {
        let mut seats = match place {
            Place::Coder => self.reviewers.clone(),
            Place::Reviewer => [self.coder.as_slice(), &authors(settings, ledger)].concat(),
            Place::Debater => {
                let others = self.reviewers.iter().filter(|seat| seat.name != *absent);
                others.cloned().collect()
            }
        };
        seats.extend(self.arbiter.clone());
        seats
    }

    fn has_reviewer(&self, seat: &Seat) -> bool {
        self.reviewers.iter().any(|other| other.name == seat.name)
    }
}
