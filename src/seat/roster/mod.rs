//! Chooses the seats: the named agents, else the agents in the ledger, else the installed agents.

mod candidates;
mod replacing;

use std::collections::BTreeMap;

use anyhow::Result;
use futures_util::future::join_all;

use self::candidates::{Candidates, PassedOver};
use super::company::Company;
use super::definition::Seat;
use super::names::seat_names;
use super::probe;
use crate::config::{SeatSpec, Settings};
use crate::engine::{Call, SeatName, State};
use crate::error::usage;

#[derive(Debug, Clone)]
pub struct Roster {
    /// `None` only where no coder is needed.
    pub coder: Option<Seat>,
    pub reviewers: Vec<Seat>,
    pub arbiter: Option<Seat>,
    /// Reshapes malformed replies. Without one, each seat repairs its own.
    pub repairer: Option<Seat>,
    /// Maps each stand-in to the seat that it replaces, which is out of quota.
    pub stand_ins: BTreeMap<SeatName, SeatName>,
    /// The agents that have given up their seats in this run.
    failed: Vec<PassedOver>,
    /// How the seats came to be of one vendor, if they are.
    why_one_vendor: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Reviewers,
    CoderToo,
}

impl Roster {
    pub async fn choose(settings: &Settings, ledger: &State, wanted: Wanted) -> Result<Self> {
        let seat = |spec: &SeatSpec| Seat::new(spec, settings);
        let mut coder = settings.coder.as_ref().map(seat).transpose()?;
        let mut reviewers: Vec<Seat> =
            settings.reviewers.iter().map(seat).collect::<Result<_>>()?;

        let mut arbiter = settings.arbiter.as_ref().map(seat).transpose()?;

        let (mut recorded_coder, mut recorded_reviewers) = recorded(settings, ledger);
        let is_one_side_only = wanted == Wanted::Reviewers
            && !reviewers.is_empty()
            && [&coder, &recorded_coder, &arbiter]
                .iter()
                .all(|seat| seat.is_none());
        if !is_one_side_only {
            let named = coder.iter_mut().chain(&mut reviewers).chain(&mut arbiter);
            let mut seats: Vec<&mut Seat> = named.collect();
            if settings.coder.is_none() || settings.reviewers.is_empty() {
                seats.extend(recorded_coder.iter_mut().chain(&mut recorded_reviewers));
            }
            join_all(seats.into_iter().map(probe::find_company)).await;
        }
        let mut why_one_vendor = "the coder and the reviewers were both named".to_owned();
        if coder.is_none() || reviewers.is_empty() {
            why_one_vendor = "the last run had these agents".into();
        }
        // A pairing from the ledger stands as a whole; half of one must not make a vendor its own reviewer.
        let was_coder = |seat: &Seat| {
            recorded_coder
                .as_ref()
                .is_some_and(|recorded| recorded.company == seat.company)
        };
        if reviewers.is_empty()
            && coder.as_ref().is_none_or(|coder| {
                was_coder(coder) || coder.is_independent_of(&recorded_reviewers)
            })
        {
            reviewers = recorded_reviewers;
        }
        if coder.is_none() {
            coder = recorded_coder.filter(|recorded| {
                settings.reviewers.is_empty() || recorded.is_independent_of(&reviewers)
            });
        }

        if reviewers.is_empty() || (coder.is_none() && wanted == Wanted::CoderToo) {
            let candidates = Candidates::find(settings, &[]).await?;
            if coder.is_none() {
                coder = Some(candidates.pick(&reviewers, "coder", settings).await?);
            }
            if reviewers.is_empty() {
                let writers = [coder.as_slice(), &authors(settings, ledger)].concat();
                reviewers.push(candidates.pick(&writers, "reviewer", settings).await?);
            }
            why_one_vendor = candidates.why_one_vendor();
        }
        if wanted == Wanted::CoderToo
            && let Some(coder) = &coder
            && coder.is_endpoint()
        {
            return Err(usage(
                format!("{} is an API, and cannot edit files", coder.name),
                "name an agent with --coder",
            ));
        }
        let specs: Vec<SeatSpec> = reviewers.iter().map(|seat| seat.spec.clone()).collect();
        for (seat, name) in reviewers.iter_mut().zip(seat_names(&specs)) {
            seat.name = name;
        }

        let repairer = settings
            .repair_backend
            .as_ref()
            .map(seat)
            .transpose()?
            .filter(|seat| !seat.is_host());
        let roster = Self {
            coder,
            reviewers,
            arbiter,
            repairer,
            stand_ins: BTreeMap::new(),
            failed: Vec::new(),
            why_one_vendor,
        };
        if let Some(arbiter) = &roster.arbiter
            && !arbiter.is_independent_of(&[roster.coder.as_slice(), &roster.reviewers].concat())
        {
            let message = format!(
                "the arbiter {} is of the same vendor as the coder or a reviewer",
                arbiter.name
            );
            let hint = "name an agent of a third vendor, or leave --arbiter out and decide disputes yourself";
            let unknown = arbiter.unknown_company().or(roster.unknown_company());
            return Err(usage(message, unknown.unwrap_or(hint.into())));
        }
        Ok(roster)
    }

    /// The names of the agents from which an unnamed seat would be chosen, in order of preference.
    pub async fn usable_agents(settings: &Settings) -> Result<Vec<String>> {
        let usable = Candidates::find(settings, &[]).await?.usable;
        Ok(usable.iter().map(|seat| seat.spec.to_string()).collect())
    }

    /// Adds the seat that stands for the threads of people with write access.
    pub fn seat_people(&mut self, settings: &Settings) -> Result<()> {
        let spec = SeatSpec::of_bot(SeatSpec::PEOPLE);
        if self.reviewers.iter().all(|seat| seat.spec != spec) {
            let mut seat = Seat::new(&spec, settings)?;
            seat.name = SeatName::people();
            self.reviewers.push(seat);
        }
        Ok(())
    }

    pub fn is_same_vendor(&self) -> bool {
        self.coder
            .as_ref()
            .is_some_and(|coder| !coder.is_independent_of(&self.reviewers))
    }

    /// Why the coder's vendor also reviews, or may do so. `None` if it does not.
    pub fn why_same_vendor(&self) -> Option<String> {
        self.is_same_vendor().then(|| {
            self.unknown_company()
                .unwrap_or(self.why_one_vendor.clone())
        })
    }

    fn unknown_company(&self) -> Option<String> {
        let mut seats = self.coder.iter().chain(&self.reviewers);
        seats.find_map(Seat::unknown_company)
    }
}

/// The ledger's coder and reviewers, as far as the settings still allow them.
fn recorded(settings: &Settings, ledger: &State) -> (Option<Seat>, Vec<Seat>) {
    let in_pool = |spec: &SeatSpec| {
        settings.provider_pool.is_empty()
            || settings
                .provider_pool
                .iter()
                .any(|member| member.agent == spec.agent)
    };
    let seat = |spec: &String| {
        let mut seat = Seat::new(&spec.parse().ok().filter(in_pool)?, settings).ok()?;
        // What the settings say now beats what the last run was told.
        let own = &seat.settings;
        if own.model.is_some() || !own.model_pool.is_empty() || !own.model_chain.is_empty() {
            seat.spec.choice.model = None;
        }
        Some(seat)
    };
    let mut recorded_policy = ledger.recorded_policy();
    // `threads` records only bots as reviewers. A later run must still choose a reviewer of its own.
    if recorded_policy.reviewers.iter().all(SeatName::is_on_github) {
        recorded_policy.reviewer_seats.clear();
    }
    let coder = recorded_policy.coder_seat.as_ref().and_then(seat);
    let reviewers: Option<Vec<Seat>> = recorded_policy.reviewer_seats.iter().map(seat).collect();
    (coder, reviewers.unwrap_or_default())
}

/// The seats that wrote a fix that the change now holds.
fn authors(settings: &Settings, ledger: &State) -> Vec<Seat> {
    let fixes = ledger.rounds.iter().filter_map(|round| round.fix.as_ref());
    fixes
        .filter_map(|fix| seat_that_made(&fix.response.call, settings))
        .collect()
}

fn seat_that_made(call: &Call, settings: &Settings) -> Option<Seat> {
    let mut seat = Seat::new(&call.seat.as_str().parse().ok()?, settings).ok()?;
    if seat.is_acp() && seat.settings.vendor.is_none() {
        seat.company = Company::of_models(call.model.as_deref());
    }
    Some(seat)
}
