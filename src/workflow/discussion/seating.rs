//! Decides who debates: the named seats, else the seats in the ledger, else two vendors' installed agents.

use anyhow::Result;

use crate::config::{SeatSpec, Settings};
use crate::engine::discussion::{Remark, Transcript};
use crate::engine::failover::GivingWay;
use crate::engine::{Event, SeatName, State};
use crate::seat::{Roster, Seat, Wanted};

#[derive(Default)]
pub(super) struct Seating {
    pub debaters: Vec<Seat>,
    pub analyzer: Option<Seat>,
    pub repairer: Option<Seat>,
    /// The debaters as its reviewers. `None` if they were named, and so are never replaced.
    unnamed: Option<Roster>,
}

impl Seating {
    pub async fn choose(
        settings: &Settings,
        recorded: Vec<SeatSpec>,
        analyzer: Option<&SeatSpec>,
    ) -> Result<Self> {
        // The reviewers and the arbiter of the plan must not affect the choice, so it is made with an empty
        // ledger.
        let mut settings = Settings {
            arbiter: None,
            ..settings.clone()
        };
        let ledger = State::default();
        let were_named = !settings.reviewers.is_empty();
        if settings.reviewers.is_empty() {
            settings.reviewers = recorded;
        }
        if settings.reviewers.is_empty() {
            let pair = Roster::choose(&settings, &ledger, Wanted::CoderToo).await?;
            settings.reviewers = pair
                .coder
                .iter()
                .chain(&pair.reviewers)
                .map(|seat| seat.spec.clone())
                .collect();
        }
        let roster = Roster::choose(&settings, &ledger, Wanted::Reviewers).await?;
        let analyzer = analyzer
            .map(|spec| Seat::new(spec, &settings))
            .transpose()?;
        Ok(Self {
            debaters: roster.reviewers.clone(),
            analyzer,
            repairer: roster.repairer.clone(),
            unnamed: (!were_named).then_some(roster),
        })
    }

    /// Gives the seat of an unnamed debater to the next installed agent. Returns whether it did.
    pub async fn seat_next_agent(
        &mut self,
        giving_way: &GivingWay,
        settings: &Settings,
        emit: &dyn Fn(Event),
    ) -> bool {
        let Some(roster) = &self.unnamed else {
            return false;
        };
        let ledger = State::default();
        let Some(roster) = roster
            .with_next_agent(giving_way, settings, &ledger, emit)
            .await
        else {
            return false;
        };
        self.debaters.clone_from(&roster.reviewers);
        self.unnamed = Some(roster);
        true
    }

    pub fn debater_names(&self) -> Vec<SeatName> {
        self.debaters.iter().map(|seat| seat.name.clone()).collect()
    }

    pub fn debaters_named(&self, names: &[SeatName]) -> Vec<Seat> {
        self.debaters
            .iter()
            .filter(|seat| names.contains(&seat.name))
            .cloned()
            .collect()
    }

    /// A note for the user, if the debate has fewer points of view than one would expect.
    pub fn caveat(&self) -> Option<String> {
        match &self.debaters[..] {
            [only] => Some(format!(
                "{} is the only debater, so its view is the outcome; name more with --reviewer",
                only.name
            )),
            [first, others @ ..] if others.iter().all(|seat| seat.company.may_be(&first.company)) => Some(
                "same-vendor discussion: every debater is of one vendor, each in a fresh context"
                    .into(),
            ),
            _ => None,
        }
    }
}

/// The seats of the last discussion. coding-review-agent-loop records no seats, but a round that it closed
/// names them all.
pub(super) fn recorded(remarks: &[Remark], transcript: &Transcript) -> Vec<SeatSpec> {
    let with_seats = remarks.iter().rfind(|remark| !remark.seats.is_empty());
    let names: Vec<&str> = match (with_seats, transcript.earlier.last()) {
        (Some(remark), _) => remark.seats.iter().map(String::as_str).collect(),
        (None, Some(round)) => round
            .speakers()
            .chain(round.absent().iter().map(|absence| &absence.seat))
            .map(SeatName::as_str)
            .collect(),
        (None, None) => Vec::new(),
    };
    names
        .into_iter()
        .map(|name| name.parse().ok())
        .collect::<Option<_>>()
        .unwrap_or_default()
}
