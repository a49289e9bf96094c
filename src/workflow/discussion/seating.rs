//! Decides who debates: those named, else those in the ledger, else two vendors' installed agents.

use anyhow::Result;

use crate::config::{SeatSpec, Settings};
use crate::engine::discussion::{Remark, Transcript};
use crate::engine::{SeatName, State};
use crate::seat::{Roster, Seat, Wanted};

#[derive(Default)]
pub(super) struct Seating {
    pub debaters: Vec<Seat>,
    pub analyzer: Option<Seat>,
    pub repairer: Option<Seat>,
}

impl Seating {
    pub async fn choose(
        settings: &Settings,
        recorded: Vec<SeatSpec>,
        analyzer: Option<&SeatSpec>,
    ) -> Result<Self> {
        // The seats of the plan review, and its arbiter, have no say in this.
        let mut settings = Settings {
            arbiter: None,
            ..settings.clone()
        };
        let ledger = State::default();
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
        let Roster {
            reviewers,
            repairer,
            ..
        } = Roster::choose(&settings, &ledger, Wanted::Reviewers).await?;
        let analyzer = analyzer
            .map(|spec| Seat::new(spec, &settings))
            .transpose()?;
        Ok(Self {
            debaters: reviewers,
            analyzer,
            repairer,
        })
    }

    pub fn debaters_named(&self, names: &[SeatName]) -> Vec<Seat> {
        self.debaters
            .iter()
            .filter(|seat| names.contains(&seat.name))
            .cloned()
            .collect()
    }

    /// Whether the debate is narrower than one would expect.
    pub fn caveat(&self) -> Option<String> {
        match &self.debaters[..] {
            [only] => Some(format!(
                "{} is the only debater, so its view is the outcome; name more with --reviewer",
                only.name
            )),
            [first, others @ ..] if others.iter().all(|seat| seat.company == first.company) => Some(
                "same-vendor discussion: every debater is of one vendor, each in a fresh context"
                    .into(),
            ),
            _ => None,
        }
    }
}

/// The seats of the last discussion. coding-review-agent-loop records none, but a round that
/// it closed names them all.
pub(super) fn recorded(remarks: &[Remark], transcript: &Transcript) -> Vec<SeatSpec> {
    let names: Vec<&str> = match (
        remarks.iter().rfind(|remark| !remark.seats.is_empty()),
        transcript.earlier.last(),
    ) {
        (Some(remark), _) => remark.seats.iter().map(String::as_str).collect(),
        (None, Some(round)) => round
            .speakers()
            .chain(round.absent().iter().map(|it| &it.seat))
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
