//! The agents that `init` offers, and those that a run would then use.

use anyhow::Result;
use serde::Serialize;

use crate::config::{NamedAgents, SeatSpec, Settings};
use crate::engine::State;
use crate::error::usage;
use crate::seat::{Roster, Seat, Wanted};
use crate::text::list;
use crate::workflow::explain;

/// There is a choice to make: the settings name no agent, and several are installed.
pub struct AgentOffer<'a> {
    settings: &'a Settings,
    /// In order of preference.
    pub installed: Vec<String>,
}

/// Who would code and review if a run began now.
#[derive(Debug, Default, Serialize)]
pub struct AgentsInUse {
    pub coder: Option<String>,
    pub reviewers: Vec<String>,
    /// What stands in a run's way or weakens its review, with a hint.
    pub warnings: Vec<String>,
}

impl<'a> AgentOffer<'a> {
    pub async fn find(settings: &'a Settings) -> Option<Self> {
        if settings.coder.is_some() || !settings.reviewers.is_empty() {
            return None;
        }
        let installed = Roster::usable_agents(settings).await.ok()?;
        (installed.len() > 1).then_some(Self {
            settings,
            installed,
        })
    }

    pub fn default_coder(&self) -> &str {
        &self.installed[0]
    }

    pub async fn default_reviewer(&self, named: &NamedAgents) -> String {
        list(AgentsInUse::of(self.settings, named).await.reviewers)
    }

    /// An agent as it was typed.
    pub fn read(&self, text: &str) -> Result<SeatSpec> {
        let spec = text
            .parse()
            .map_err(|problem: String| usage(problem, "name an installed agent"))?;
        Seat::new(&spec, self.settings)?;
        Ok(spec)
    }
}

/// Refuses a name that no run could use.
pub fn require_known(settings: &Settings, named: &NamedAgents) -> Result<()> {
    for spec in named.coder.iter().chain(&named.reviewers) {
        Seat::new(spec, settings)?;
    }
    Ok(())
}

impl AgentsInUse {
    /// The agents under `settings`, once those in `named` have been written down.
    pub async fn of(settings: &Settings, named: &NamedAgents) -> Self {
        let mut settings = settings.clone();
        if named.coder.is_some() {
            settings.coder.clone_from(&named.coder);
        }
        if !named.reviewers.is_empty() {
            settings.reviewers.clone_from(&named.reviewers);
        }
        match Roster::choose(&settings, &State::default(), Wanted::CoderToo).await {
            Ok(roster) => Self::of_roster(&roster),
            Err(error) => Self {
                warnings: vec![with_hint(&error)],
                ..Self::default()
            },
        }
    }

    fn of_roster(roster: &Roster) -> Self {
        let mut warnings = Vec::new();
        for seat in roster.coder.iter().chain(&roster.reviewers) {
            // A bot needs no program, and a script is looked for on the base.
            if seat.vendor().is_some() || seat.is_acp() {
                warnings.extend(seat.require_installed().err().as_ref().map(with_hint));
            }
        }
        if let Some(why) = roster.why_same_vendor() {
            warnings.push(format!("the coder's vendor also reviews, since {why}"));
        }
        let typed = |seat: &Seat| seat.spec.to_string();
        Self {
            coder: roster.coder.as_ref().map(typed),
            reviewers: roster.reviewers.iter().map(typed).collect(),
            warnings,
        }
    }
}

pub fn with_hint(error: &anyhow::Error) -> String {
    let failure = explain(error);
    format!("{}; {}", failure.message, failure.hint)
}
