//! Asks an agent, and reads its reply.

mod attempt;
mod call_limits;
pub mod endpoint;
mod fault;
pub mod host;
pub mod pane;
pub mod probe;
pub mod reply;
mod reset;
mod roster;
mod turn_runner;
mod vendor;

use std::path::{Path, PathBuf};

use anyhow::Result;
pub use call_limits::CallLimits;
pub use roster::{Roster, Wanted, named_models, seat_names};
pub use turn_runner::{CancelToken, Request, SavedRequest, Turn, TurnRunner};

use crate::config::{AgentSettings, ModelChoice, SeatSpec, Settings};
use crate::engine::SeatName;
use crate::error::{failure, usage};
use crate::process::Environment;
use crate::text::{closest, list};

/// The time to come that a usage-limit banner names.
pub fn reset_of(banner: &str) -> Option<jiff::Timestamp> {
    reset::reset_time(banner, &jiff::ZonedDateTime::now())
        .filter(|time| *time > jiff::Timestamp::now())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    Antigravity,
    /// A command from the settings, which prints its reply.
    Custom,
    /// Whoever is calling us, a person or an agent. It is asked through a folder.
    Host,
    /// A review bot, which is asked and answers on a pull request.
    Bot,
    /// An OpenAI-compatible API.
    Endpoint,
}

impl Agent {
    /// In the order in which they are chosen for unnamed seats.
    pub const BUILT_IN: [&str; 4] = ["claude", "codex", "gemini", "antigravity"];

    fn named(name: &str) -> Self {
        match name {
            "claude" => Self::Claude,
            "codex" => Self::Codex,
            "gemini" => Self::Gemini,
            "antigravity" => Self::Antigravity,
            "host" => Self::Host,
            _ => Self::Custom,
        }
    }

    /// Its display name, vendor, program, and how to install that.
    fn facts(self) -> Option<[&'static str; 4]> {
        match self {
            Self::Claude => Some([
                "Claude",
                "anthropic",
                "claude",
                "`npm install -g @anthropic-ai/claude-code`",
            ]),
            Self::Codex => Some(["Codex", "openai", "codex", "`npm install -g @openai/codex`"]),
            Self::Gemini => Some([
                "Gemini",
                "google",
                "gemini",
                "`npm install -g @google/gemini-cli`",
            ]),
            Self::Antigravity => Some([
                "Antigravity",
                "google",
                "agy",
                "the Antigravity CLI's installer",
            ]),
            Self::Host => Some(["Host", "host", "host", ""]),
            Self::Custom | Self::Bot | Self::Endpoint => None,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Seat {
    pub name: SeatName,
    pub spec: SeatSpec,
    pub agent: Agent,
    pub vendor: String,
    /// Its `command` is never empty.
    pub settings: AgentSettings,
}

impl Seat {
    pub fn new(spec: &SeatSpec, settings: &Settings) -> Result<Self> {
        if let Some(name) = spec.bot() {
            return Self::of_bot(name, settings);
        }
        let mut own = settings
            .agents
            .get(&spec.agent)
            .cloned()
            .unwrap_or_default();
        let is_endpoint = own.command.is_empty()
            && (own.base_url.is_some() || spec.agent == crate::config::OPENAI);
        let agent = match Agent::named(&spec.agent) {
            Agent::Custom if is_endpoint => Agent::Endpoint,
            agent => agent,
        };
        let [name, vendor, program, _] =
            agent.facts().unwrap_or([&spec.agent, &spec.agent, "", ""]);
        if own.command.is_empty() && agent == Agent::Custom {
            let known: Vec<&str> = Agent::BUILT_IN
                .into_iter()
                .chain(settings.agents.keys().map(String::as_str))
                .filter(|name| *name != spec.agent)
                .collect();
            let hint = match closest(&spec.agent, known.iter().copied()) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!(
                    "choose from {}, or give [agents.{}] a `command` in the settings",
                    list(Agent::BUILT_IN),
                    spec.agent
                ),
            };
            return Err(usage(
                format!("there is no agent called `{}`", spec.agent),
                hint,
            ));
        }
        if own.command.is_empty() {
            own.command.push(program.into());
        }
        let vendor = own.vendor.as_deref().unwrap_or(vendor).to_lowercase();
        // An agent that is calling us keeps its name and its vendor, and answers as the host.
        let agent = if settings
            .host
            .as_ref()
            .is_some_and(|host| host.agent == spec.agent)
        {
            Agent::Host
        } else {
            agent
        };
        let seat = Self {
            name: SeatName::new(name),
            spec: spec.clone(),
            agent,
            vendor,
            settings: own,
        };
        if agent == Agent::Gemini
            && (spec.choice.effort.is_some() || seat.settings.effort.is_some())
        {
            return Err(usage(
                "gemini has no effort setting",
                "name the seat as gemini or gemini:MODEL",
            ));
        }
        Ok(seat)
    }

    fn of_bot(wanted: &str, settings: &Settings) -> Result<Self> {
        let (name, bot) = if wanted == SeatSpec::PEOPLE {
            (wanted.into(), Default::default())
        } else {
            settings.bot(wanted)?
        };
        let spec = SeatSpec::of_bot(&name);
        Ok(Self {
            name: roster::bot_name(&name),
            agent: Agent::Bot,
            vendor: bot.vendor.unwrap_or(name).to_lowercase(),
            settings: AgentSettings {
                command: vec![spec.to_string()],
                ..AgentSettings::default()
            },
            spec,
        })
    }

    pub fn is_bot(&self) -> bool {
        self.agent == Agent::Bot
    }

    pub fn is_endpoint(&self) -> bool {
        self.agent == Agent::Endpoint
    }

    pub fn is_host(&self) -> bool {
        self.agent == Agent::Host
    }

    pub fn program(&self) -> Option<PathBuf> {
        which::which(&self.settings.command[0])
            .ok()
            .filter(|_| !self.is_host())
    }

    pub fn require_installed(&self) -> Result<()> {
        if self.is_bot() {
            let message = format!(
                "{} can review a pull request, and do nothing else",
                self.name
            );
            return Err(usage(
                message,
                "name an agent for this; `agent-loop threads N` is the loop with a bot",
            ));
        }
        if self.is_endpoint() {
            return endpoint::address(self).map(drop);
        }
        if self.is_host() || self.program().is_some() {
            return Ok(());
        }
        let hint = match self.agent.facts() {
            Some([.., install]) => {
                format!(
                    "install it with {install}, or name another seat with --coder or --reviewer"
                )
            }
            None => format!(
                "correct `command` under [agents.{}], or make the file executable",
                self.spec.agent
            ),
        };
        Err(failure(
            format!(
                "{} needs `{}`, which is not an executable on PATH",
                self.name, self.settings.command[0]
            ),
            hint,
        ))
    }

    /// Tracked files that this CLI would obey and has no switch to ignore, as gitignore patterns.
    pub fn hidden_files(&self) -> &'static [&'static str] {
        match self.agent {
            Agent::Gemini => &[".gemini", ".agents", "GEMINI.md", "/.env"],
            Agent::Antigravity => &[
                ".gemini",
                ".agents",
                ".agent",
                "GEMINI.md",
                "AGENTS.md",
                "/.env",
            ],
            Agent::Claude
            | Agent::Codex
            | Agent::Custom
            | Agent::Host
            | Agent::Bot
            | Agent::Endpoint => &[],
        }
    }

    /// Ours, without what belongs to us, to an agent that is calling us, or to another seat.
    fn environment(&self, settings: &Settings, empty_folder: &Path) -> Environment {
        let mut foreign_keys = settings.endpoint_key_variables();
        foreign_keys.retain(|name| !self.agent.key_variables().contains(name));
        let mut environment = Environment::for_guest(empty_folder);
        environment
            .remove(&foreign_keys)
            .remove(vendor::NESTING_VARIABLES);
        environment
    }

    /// The models to try in order for one turn: the one named, a draw from the pool, or the chain.
    fn models(&self) -> Vec<ModelChoice> {
        let own = &self.settings;
        let named = self.spec.choice.model.as_ref().or(own.model.as_ref());
        let of = |model: &str| ModelChoice {
            model: Some(model.into()),
            effort: None,
        };
        let choices = match named {
            Some(model) => vec![of(model)],
            None if !own.model_pool.is_empty() => fastrand::choice(&own.model_pool)
                .cloned()
                .into_iter()
                .collect(),
            None if !own.model_chain.is_empty() => {
                own.model_chain.iter().map(|model| of(model)).collect()
            }
            None if self.agent == Agent::Antigravity => vendor::ANTIGRAVITY_CHAIN.map(of).to_vec(),
            None => vec![ModelChoice::default()],
        };
        let with_effort = |choice: ModelChoice| ModelChoice {
            effort: self
                .spec
                .choice
                .effort
                .clone()
                .or(choice.effort)
                .or(own.effort.clone()),
            ..choice
        };
        choices.into_iter().map(with_effort).collect()
    }
}
