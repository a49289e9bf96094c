//! Chooses the seats: the named agents, else the agents in the ledger, else the installed agents.

use std::collections::BTreeMap;

use anyhow::Result;
use futures_util::future::join_all;

use super::definition::{Seat, SeatKind};
use super::names::seat_names;
use super::probe;
use super::probe::Login;
use super::vendor::VENDORS;
use crate::config::{SeatSpec, Settings};
use crate::engine::{SeatName, State};
use crate::error::{failure, usage};
use crate::text::list;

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

        let (recorded_coder, recorded_reviewers) = recorded(settings, ledger);
        // A pairing from the ledger stands as a whole; half of one must not make a vendor its own reviewer.
        let was_coder = |seat: &Seat| {
            recorded_coder
                .as_ref()
                .is_some_and(|recorded| recorded.company == seat.company)
        };
        if reviewers.is_empty()
            && coder
                .as_ref()
                .is_none_or(|coder| was_coder(coder) || !shares_vendor(coder, &recorded_reviewers))
        {
            reviewers = recorded_reviewers;
        }
        if coder.is_none() {
            coder = recorded_coder.filter(|recorded| {
                settings.reviewers.is_empty() || !shares_vendor(recorded, &reviewers)
            });
        }

        if reviewers.is_empty() || (coder.is_none() && wanted == Wanted::CoderToo) {
            let candidates = candidates(settings).await?;
            let authors = authors(settings, ledger);
            if coder.is_none() {
                coder = Some(pick(&candidates, &reviewers, "coder", settings).await?);
            }
            if reviewers.is_empty() {
                let writers = [coder.as_slice(), &authors].concat();
                reviewers.push(pick(&candidates, &writers, "reviewer", settings).await?);
            }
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
            arbiter: settings.arbiter.as_ref().map(seat).transpose()?,
            repairer,
            stand_ins: BTreeMap::new(),
        };
        if let Some(arbiter) = &roster.arbiter
            && (shares_vendor(arbiter, roster.coder.as_slice())
                || shares_vendor(arbiter, &roster.reviewers))
        {
            let message = format!(
                "the arbiter {} is of the same vendor as the coder or a reviewer",
                arbiter.name
            );
            return Err(usage(
                message,
                "name an agent of a third vendor, or leave --arbiter out and decide disputes yourself",
            ));
        }
        Ok(roster)
    }

    pub fn is_same_vendor(&self) -> bool {
        self.coder
            .as_ref()
            .is_some_and(|coder| shares_vendor(coder, &self.reviewers))
    }

    /// The roster with the configured stand-in in the place of `absent`, or why it cannot sit there.
    pub fn with_stand_in(
        &self,
        absent: &SeatName,
        as_coder: bool,
        settings: &Settings,
        ledger: &State,
    ) -> Result<Self, String> {
        let mut roster = self.clone();
        let others = if as_coder {
            self.reviewers.clone()
        } else {
            [self.coder.as_slice(), &authors(settings, ledger)].concat()
        };
        let place = if as_coder {
            roster.coder.as_mut()
        } else {
            roster
                .reviewers
                .iter_mut()
                .find(|seat| seat.name == *absent)
        };
        let place = place.ok_or("it has no seat")?;
        let spec = place
            .settings
            .stand_in
            .as_ref()
            .ok_or_else(|| format!("[agents.{}] names no stand_in", place.spec.agent))?;
        let seat = Seat::new(spec, settings).map_err(|error| error.to_string())?;
        seat.require_installed()
            .map_err(|error| error.to_string())?;
        if shares_vendor(&seat, &others) {
            return Err(format!(
                "with {}, a vendor would review its own work",
                seat.name
            ));
        }
        let is_seated = self.reviewers.iter().any(|other| other.name == seat.name);
        let was_replaced = self.stand_ins.values().any(|name| *name == seat.name);
        if is_seated || was_replaced {
            return Err(format!(
                "{} is seated already, or is out of quota too",
                seat.name
            ));
        }
        roster.stand_ins.insert(seat.name.clone(), absent.clone());
        *place = seat;
        Ok(roster)
    }

    /// The roster with the coder and the only reviewer exchanged, or why they may not be.
    pub fn swapped(&self, settings: &Settings) -> Result<Self, &'static str> {
        match (&self.coder, &self.reviewers[..]) {
            _ if settings.coder.is_some() => Err("the coder is pinned"),
            (Some(coder), [reviewer]) if !self.is_same_vendor() => Ok(Self {
                coder: Some(reviewer.clone()),
                reviewers: vec![coder.clone()],
                ..self.clone()
            }),
            _ => Err("no other vendor is seated"),
        }
    }
}

fn shares_vendor(seat: &Seat, others: &[Seat]) -> bool {
    others.iter().any(|other| other.company == seat.company)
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
        .filter_map(|fix| Seat::new(&fix.response.call.seat.as_str().parse().ok()?, settings).ok())
        .collect()
}

/// The installed agents of the pool, without those known to be logged out.
async fn candidates(settings: &Settings) -> Result<Vec<Seat>> {
    let pool = if settings.provider_pool.is_empty() {
        VENDORS
            .iter()
            .map(|vendor| SeatSpec::agent(vendor.name))
            .collect()
    } else {
        settings.provider_pool.clone()
    };
    let mut installed: Vec<Seat> = pool
        .iter()
        .map(|spec| Seat::new(spec, settings))
        .collect::<Result<_>>()?;
    installed.retain(|seat| {
        matches!(
            seat.kind,
            SeatKind::Custom | SeatKind::Host | SeatKind::Endpoint
        ) || seat.program().is_some()
    });
    if installed.is_empty() {
        let hint = "install codex, claude, gemini or agy (`agent-loop doctor` says how), or try `agent-loop demo`, which needs none";
        return Err(failure(
            format!("none of these agents is on PATH: {}", list(&pool)),
            hint,
        ));
    }
    let logins = join_all(installed.iter().map(probe::login)).await;
    let usable: Vec<Seat> = installed
        .iter()
        .zip(logins)
        .filter(|(_, login)| *login != Login::LoggedOut)
        .map(|(seat, _)| seat.clone())
        .collect();
    if usable.is_empty() {
        return Err(failure(
            format!(
                "every installed agent is logged out: {}",
                list(installed.iter().map(|seat| &seat.spec))
            ),
            "`agent-loop doctor` says how to log each one in",
        ));
    }
    Ok(usable)
}

/// The first candidate of another vendor. A vendor is paired with itself only if it is the only one.
async fn pick(
    candidates: &[Seat],
    others: &[Seat],
    role: &str,
    settings: &Settings,
) -> Result<Seat> {
    if let Some(seat) = candidates.iter().find(|seat| !shares_vendor(seat, others)) {
        return Ok(seat.clone());
    }
    let everywhere = Settings {
        provider_pool: Vec::new(),
        ..settings.clone()
    };
    let installed = if settings.provider_pool.is_empty() {
        Vec::new()
    } else {
        self::candidates(&everywhere).await.unwrap_or_default()
    };
    match candidates.first() {
        Some(first)
            if candidates
                .iter()
                .chain(&installed)
                .all(|seat| seat.company == first.company) =>
        {
            Ok(first.clone())
        }
        _ => Err(usage(
            format!("any {role} that could be chosen would have a vendor review its own work"),
            format!("name one with --{role} if that is what you want"),
        )),
    }
}
