//! The installed agents that an unnamed seat is chosen from.

use anyhow::Result;
use futures_util::future::join_all;

use crate::config::{SeatSpec, Settings};
use crate::error::{failure, usage};
use crate::seat::company::Company;
use crate::seat::definition::{Seat, SeatKind};
use crate::seat::probe::Login;
use crate::seat::vendor::VENDORS;
use crate::seat::{acp, probe};
use crate::text::list;

/// An installed agent that cannot take a seat.
#[derive(Debug, Clone)]
pub struct PassedOver {
    pub agent: String,
    /// Completes a sentence that begins with the agent.
    pub why: String,
}

pub(super) struct Candidates {
    /// In order of preference.
    pub usable: Vec<Seat>,
    pub passed_over: Vec<PassedOver>,
}

impl Candidates {
    /// The agents of the pool, without those that are known to be logged out or have `failed`.
    pub async fn find(settings: &Settings, failed: &[PassedOver]) -> Result<Self> {
        let mut candidates = Self {
            usable: Vec::new(),
            passed_over: failed.into(),
        };
        let mut pool = settings.provider_pool.clone();
        if pool.is_empty() {
            pool.extend(VENDORS.iter().map(|vendor| SeatSpec::agent(vendor.name)));
        }
        candidates.add(installed(&pool, settings)?).await;
        // Asking an ACP agent for its model takes seconds, so they are tried only if they are needed.
        if settings.provider_pool.is_empty() && !candidates.has_two_companies() {
            let specs = Vec::from_iter(acp::AGENTS.iter().map(|agent| SeatSpec::agent(agent.name)));
            let mut agents = installed(&specs, settings)?;
            agents.retain(Seat::is_acp);
            candidates.add(agents).await;
        }
        candidates.pass_over_unknown_companies();
        if !candidates.usable.is_empty() {
            return Ok(candidates);
        }
        if candidates.passed_over.is_empty() {
            let hint = "install codex, claude, gemini or agy (`agent-loop doctor` says how), or try `agent-loop demo`, which needs none";
            let message = format!("none of these agents is on PATH: {}", list(&pool));
            return Err(failure(message, hint));
        }
        let agents = list(candidates.passed_over.iter().map(|passed| &passed.agent));
        Err(failure(
            format!("every installed agent is logged out: {agents}"),
            "`agent-loop doctor` says how to log each one in",
        ))
    }

    async fn add(&mut self, mut seats: Vec<Seat>) {
        seats.retain(|seat| {
            self.passed_over
                .iter()
                .all(|passed| passed.agent != seat.spec.agent)
        });
        let logins = join_all(seats.iter_mut().map(probe::login_and_company)).await;
        for (seat, login) in seats.into_iter().zip(logins) {
            if login == Login::LoggedOut {
                self.passed_over.push(PassedOver {
                    agent: seat.spec.agent,
                    why: "is not logged in".into(),
                });
            } else {
                self.usable.push(seat);
            }
        }
    }

    /// Such an agent could be paired with no other, so it is seated only if it is alone.
    fn pass_over_unknown_companies(&mut self) {
        let is_unknown = |seat: &Seat| seat.company == Company::Unknown;
        if self.usable.iter().all(is_unknown) {
            return;
        }
        for seat in self.usable.extract_if(.., |seat| is_unknown(seat)) {
            self.passed_over.push(PassedOver {
                agent: seat.spec.agent,
                why: "has a model whose vendor is not known".into(),
            });
        }
    }

    fn has_two_companies(&self) -> bool {
        let mut others = self.usable.iter().skip(1);
        others.any(|seat| seat.is_independent_of(&self.usable[..1]))
    }

    /// The first candidate of another vendor than `others`. A vendor is paired with itself only if it is the only one.
    pub async fn pick(&self, others: &[Seat], role: &str, settings: &Settings) -> Result<Seat> {
        if let Some(seat) = self
            .usable
            .iter()
            .find(|seat| seat.is_independent_of(others))
        {
            return Ok(seat.clone());
        }
        if let Some(first) = self.usable.first()
            && !self.has_two_companies()
            && !self.pool_leaves_a_company_out(settings).await
        {
            return Ok(first.clone());
        }
        let mut hint = format!("name one with --{role} if that is what you want");
        if let Some(unknown) = others.iter().find_map(Seat::unknown_company) {
            hint = format!("{unknown}; or {hint}");
        }
        Err(usage(
            format!("any {role} that could be chosen would have a vendor review its own work"),
            hint,
        ))
    }

    async fn pool_leaves_a_company_out(&self, settings: &Settings) -> bool {
        if settings.provider_pool.is_empty() {
            return false;
        }
        let without_pool = Settings {
            provider_pool: Vec::new(),
            ..settings.clone()
        };
        let Ok(all) = Self::find(&without_pool, &self.passed_over).await else {
            return false;
        };
        all.usable
            .iter()
            .any(|seat| seat.is_independent_of(&self.usable))
    }

    /// Why these candidates are all of one vendor.
    pub fn why_one_vendor(&self) -> String {
        if self.passed_over.is_empty() {
            return "no other vendor's agent is installed".into();
        }
        let reasons = self.passed_over.iter();
        list(reasons.map(|passed| format!("{} {}", passed.agent, passed.why)))
    }
}

fn installed(pool: &[SeatSpec], settings: &Settings) -> Result<Vec<Seat>> {
    let seats = pool.iter().map(|spec| Seat::new(spec, settings));
    let mut seats: Vec<Seat> = seats.collect::<Result<_>>()?;
    seats.retain(|seat| {
        matches!(
            seat.kind,
            SeatKind::Custom | SeatKind::Host | SeatKind::Endpoint
        ) || seat.program().is_some()
    });
    Ok(seats)
}
