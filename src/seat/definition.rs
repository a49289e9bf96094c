//! A seat: who answers a request, and with which settings.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::ZonedDateTime;
use url::Url;

use super::acp;
use super::company::Company;
use super::fault::{Banner, Problem};
use super::names::{HOST, bot_name, display_name};
use super::vendor;
use super::vendor::{CliCall, EndedCall, Invocation, Transcript, VENDORS, Vendor};
use crate::config::{AgentSettings, BotSettings, ModelChoice, OPENAI, SeatSpec, Settings};
use crate::engine::{Fault, SeatName};
use crate::error::{failure, usage};
use crate::process::environment::{is_named_by, variable};
use crate::process::{Environment, Exit};
use crate::text::{closest, list, printable};
use crate::transport::is_loopback;

const OPENAI_URL: &str = "https://api.openai.com/v1";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SeatKind {
    Cli(&'static Vendor),
    /// A program that speaks the Agent Client Protocol.
    Acp(&'static acp::Agent),
    /// A command from the settings, which prints its reply.
    Custom,
    /// Whoever is calling us, a person or an agent. The host is asked through a folder.
    Host,
    /// A review bot, which is asked and answers on a pull request.
    Bot,
    /// An OpenAI-compatible API.
    Endpoint,
}

#[derive(Debug, Clone)]
pub struct Seat {
    pub name: SeatName,
    pub spec: SeatSpec,
    pub kind: SeatKind,
    pub company: Company,
    /// `settings.command` is never empty.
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
        let mut kind = kind_of(&spec.agent, &own, settings)?;
        if own.command.is_empty() {
            own.command = match kind {
                SeatKind::Cli(vendor) => vec![vendor.program.into()],
                SeatKind::Acp(agent) if own.acp.is_empty() => agent.command(),
                SeatKind::Acp(_) => own.acp.clone(),
                SeatKind::Host => vec![HOST.into()],
                SeatKind::Custom | SeatKind::Bot | SeatKind::Endpoint => vec![String::new()],
            };
        }
        let company = match (&own.vendor, kind) {
            (Some(named), _) => Company::named(named),
            (None, SeatKind::Cli(vendor)) => Company::named(vendor.company),
            (None, SeatKind::Acp(_)) => Company::of_models(named_models(spec, &own)),
            (None, _) => Company::named(&spec.agent),
        };
        // An agent that is calling us keeps its name and its company, and answers as the host.
        if settings
            .host
            .as_ref()
            .is_some_and(|host| host.agent == spec.agent)
        {
            kind = SeatKind::Host;
        }
        let wants_effort = spec.choice.effort.is_some() || own.effort.is_some();
        if let SeatKind::Cli(Vendor {
            name,
            has_effort: false,
            ..
        }) = kind
            && wants_effort
        {
            return Err(usage(
                format!("{name} has no effort setting"),
                format!("name the agent as {name} or {name}:MODEL"),
            ));
        }
        Ok(Self {
            name: SeatName::new(display_name(&spec.agent)),
            spec: spec.clone(),
            kind,
            company,
            settings: own,
        })
    }

    fn of_bot(wanted: &str, settings: &Settings) -> Result<Self> {
        let (name, bot) = if wanted == SeatSpec::PEOPLE {
            (wanted.into(), BotSettings::default())
        } else {
            settings.bot(wanted)?
        };
        let spec = SeatSpec::of_bot(&name);
        Ok(Self {
            name: bot_name(&name),
            kind: SeatKind::Bot,
            company: Company::named(&bot.vendor.unwrap_or(name)),
            settings: AgentSettings {
                command: vec![spec.to_string()],
                ..AgentSettings::default()
            },
            spec,
        })
    }

    /// Set if we start a built-in CLI for this seat.
    pub fn vendor(&self) -> Option<&'static Vendor> {
        match self.kind {
            SeatKind::Cli(vendor) => Some(vendor),
            _ => None,
        }
    }

    pub(super) fn acp_agent(&self) -> Option<&'static acp::Agent> {
        match self.kind {
            SeatKind::Acp(agent) => Some(agent),
            _ => None,
        }
    }

    pub fn is_acp(&self) -> bool {
        self.acp_agent().is_some()
    }

    /// Whether its company is known to be that of none of the others.
    pub fn is_independent_of(&self, others: &[Self]) -> bool {
        others
            .iter()
            .all(|other| !other.company.may_be(&self.company))
    }

    /// Whether its company is that of the model that the agent itself chooses.
    pub(super) fn has_company_of_own_model(&self) -> bool {
        self.is_acp()
            && self.settings.vendor.is_none()
            && named_models(&self.spec, &self.settings).is_empty()
    }

    /// Says that the seat's company is not known, and how to name it.
    pub fn unknown_company(&self) -> Option<String> {
        let agent = &self.spec.agent;
        (self.company == Company::Unknown).then(|| {
            format!("the vendor of {agent}'s model is not known: name the model, or set `vendor` under [agents.{agent}]")
        })
    }

    /// Whether the seat is known to need a login and a network.
    pub fn calls_a_service(&self) -> bool {
        matches!(
            self.kind,
            SeatKind::Cli(_) | SeatKind::Acp(_) | SeatKind::Endpoint
        )
    }

    pub fn is_bot(&self) -> bool {
        self.kind == SeatKind::Bot
    }

    pub fn is_endpoint(&self) -> bool {
        self.kind == SeatKind::Endpoint
    }

    pub fn is_host(&self) -> bool {
        self.kind == SeatKind::Host
    }

    pub fn program(&self) -> Option<PathBuf> {
        if self.is_host() {
            return None;
        }
        which::which(&self.settings.command[0]).ok()
    }

    /// The program is looked up from our own folder, so that a relative PATH entry cannot pick one from a checkout.
    pub(super) fn executable(&self) -> OsString {
        match self.program() {
            Some(path) => path.into(),
            None => self.settings.command[0].clone().into(),
        }
    }

    pub fn require_installed(&self) -> Result<()> {
        let hint = match self.kind {
            SeatKind::Host => return Ok(()),
            SeatKind::Endpoint => return self.endpoint_address().map(drop),
            SeatKind::Bot => {
                return Err(usage(
                    format!(
                        "{} can review a pull request, and do nothing else",
                        self.name
                    ),
                    "name an agent for this; `agent-loop threads N` is the loop with a bot",
                ));
            }
            SeatKind::Cli(_) | SeatKind::Acp(_) | SeatKind::Custom if self.program().is_some() => {
                return Ok(());
            }
            SeatKind::Cli(Vendor { install, .. }) => {
                format!(
                    "install it with {install}, or name another agent with --coder or --reviewer"
                )
            }
            SeatKind::Acp(agent) if self.settings.acp.is_empty() => {
                format!(
                    "install it with `npm install -g {}`, or name another agent",
                    agent.package
                )
            }
            SeatKind::Acp(_) => format!("correct `acp` under [agents.{}]", self.spec.agent),
            SeatKind::Custom => {
                format!(
                    "correct `command` under [agents.{}], or make the file executable",
                    self.spec.agent
                )
            }
        };
        let program = &self.settings.command[0];
        Err(failure(
            format!(
                "{} needs `{program}`, which is not an executable on PATH",
                self.name
            ),
            hint,
        ))
    }

    /// Where an endpoint's requests go. Fails unless a key may safely be sent there.
    pub(super) fn endpoint_address(&self) -> Result<Url> {
        let base = self
            .settings
            .base_url
            .clone()
            .or_else(|| variable("OPENAI_BASE_URL"));
        let base = base.as_deref().unwrap_or(OPENAI_URL).trim_end_matches('/');
        match Url::parse(&format!("{base}/chat/completions")) {
            Ok(url) if url.scheme() == "https" || (url.scheme() == "http" && is_loopback(&url)) => {
                Ok(url)
            }
            _ => Err(usage(
                format!("the address of {} is not an https URL", self.name),
                "correct base_url or OPENAI_BASE_URL; plain http is accepted for loopback only",
            )),
        }
    }

    /// Tracked files that this seat would obey and has no switch to ignore, as gitignore patterns.
    pub fn hidden_files(&self) -> Vec<&str> {
        let mut patterns = match self.kind {
            SeatKind::Cli(vendor) => vendor.hidden_files.to_vec(),
            SeatKind::Acp(_) => acp::HIDDEN_FILES.to_vec(),
            _ => Vec::new(),
        };
        patterns.extend(self.settings.hidden_files.iter().map(String::as_str));
        patterns
    }

    pub(super) fn key_variables(&self) -> &'static [&'static str] {
        self.vendor().map_or(&[], |vendor| vendor.key_variables)
    }

    /// The patterns of the variables that the seat needs to reach its model.
    pub(super) fn needed_variables(&self) -> Vec<String> {
        match self.kind {
            SeatKind::Cli(vendor) => vendor.needed_variables(),
            SeatKind::Acp(agent) => {
                let patterns = [acp::PROVIDER_VARIABLES, agent.setting_variables].concat();
                patterns.into_iter().map(Into::into).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Our environment, without the variables that belong to us, to an agent that is calling us, or to another seat.
    pub(super) fn environment(&self, settings: &Settings, empty_folder: &Path) -> Environment {
        let mut foreign_keys = settings.endpoint_key_variables();
        let is_own_key = |name: &str| {
            self.key_variables().contains(&name)
                || (self.is_acp() && is_named_by(acp::PROVIDER_VARIABLES, name))
        };
        foreign_keys.retain(|name| !is_own_key(name));
        let mut environment = Environment::for_guest(empty_folder);
        environment.remove(&foreign_keys);
        environment.remove(&vendor::nesting_variables());
        if let Some(name) = self.acp_agent().and_then(|agent| agent.token_variable)
            && let Some(token) = variable(name)
        {
            environment.set(name, token);
        }
        environment
    }

    /// The models to try in order for one turn: the named model, a draw from the pool, or a chain. Never empty.
    pub(super) fn models(&self) -> Vec<ModelChoice> {
        let own = &self.settings;
        let choice_of = |model: &str| ModelChoice {
            model: Some(model.into()),
            effort: None,
        };
        let default_models = self
            .vendor()
            .map(|vendor| vendor.default_models)
            .unwrap_or_default();
        let mut choices =
            if let Some(model) = self.spec.choice.model.as_ref().or(own.model.as_ref()) {
                vec![choice_of(model)]
            } else if let Some(drawn) = fastrand::choice(&own.model_pool) {
                vec![drawn.clone()]
            } else if !own.model_chain.is_empty() {
                own.model_chain
                    .iter()
                    .map(|model| choice_of(model))
                    .collect()
            } else if !default_models.is_empty() {
                default_models.iter().copied().map(choice_of).collect()
            } else {
                vec![ModelChoice::default()]
            };
        for choice in &mut choices {
            let named_effort = self.spec.choice.effort.clone();
            choice.effort = named_effort.or(choice.effort.take()).or(own.effort.clone());
        }
        choices
    }

    pub(super) fn invocation(&self, call: &CliCall<'_>) -> Result<Invocation> {
        match self.kind {
            SeatKind::Cli(vendor) => (vendor.invocation)(call),
            SeatKind::Acp(agent) => {
                Ok(agent.invocation(&acp::Assignment::of(call), &self.settings.args))
            }
            _ => Ok(Invocation::plain(call)),
        }
    }

    /// Whether the seat prints JSON events, rather than just its reply.
    pub(super) fn streams_events(&self) -> bool {
        match self.vendor() {
            Some(vendor) => vendor.streams_events(&self.settings),
            None => self.kind != SeatKind::Custom,
        }
    }

    /// Unknown events, and lines that are not JSON objects, are skipped.
    pub(super) fn read_event(&self, transcript: &mut Transcript, line: &[u8]) {
        if let Some(vendor) = self.vendor()
            && line.trim_ascii_start().starts_with(b"{")
            && let Ok(event) = serde_json::from_slice(line)
        {
            (vendor.read_event)(transcript, &event);
        }
    }

    /// A seat that is no vendor's own CLI may pass on any vendor's error.
    fn banners(&self) -> Vec<&'static [Banner]> {
        match self.vendor() {
            Some(vendor) => vec![vendor.banners],
            None => vendor::all_banners(),
        }
    }

    pub(super) fn classify(&self, problem: &Problem) -> Fault {
        problem.classify(&self.banners(), &ZonedDateTime::now())
    }

    /// The reply of a call that has ended, or why there is none.
    pub(super) fn conclude(
        &self,
        transcript: &Transcript,
        exit: &Exit,
        stderr: &str,
        now: &ZonedDateTime,
    ) -> Result<String, Fault> {
        let ended = EndedCall {
            transcript,
            settings: &self.settings,
            has_events: self.streams_events(),
            banners: &self.banners(),
            exit,
            stderr: &printable(stderr),
            now,
        };
        let Some(vendor) = self.vendor() else {
            return ended.outcome(None);
        };
        if let Some(own_fault) = vendor.own_fault
            && let Some(fault) = own_fault(&ended)
        {
            return Err(fault);
        }
        let exit_status = vendor
            .status_of_exit_code
            .and_then(|status_of| status_of(exit.code()?));
        ended.outcome(exit_status)
    }
}

/// A `command` or an address under the name of an ACP agent defines a seat of the user's own.
fn kind_of(agent: &str, own: &AgentSettings, settings: &Settings) -> Result<SeatKind> {
    if !own.acp.is_empty() {
        if !own.command.is_empty() || own.base_url.is_some() {
            return Err(usage(
                format!("[agents.{agent}] has `acp`, and also `command` or `base_url`"),
                "keep one of them",
            ));
        }
        return Ok(SeatKind::Acp(acp::started_by(&own.acp)));
    }
    Ok(match (vendor::named(agent), acp::named(agent)) {
        (Some(vendor), _) => SeatKind::Cli(vendor),
        _ if agent == HOST => SeatKind::Host,
        _ if !own.command.is_empty() => SeatKind::Custom,
        _ if own.base_url.is_some() || agent == OPENAI => SeatKind::Endpoint,
        (_, Some(built_in)) => SeatKind::Acp(built_in),
        (None, None) => return Err(unknown_agent(agent, settings)),
    })
}

/// Every model that the seat's name or its settings may give it.
fn named_models<'a>(spec: &'a SeatSpec, own: &'a AgentSettings) -> Vec<&'a str> {
    if let Some(model) = spec.choice.model.as_ref().or(own.model.as_ref()) {
        return vec![model];
    }
    let of_pool = own
        .model_pool
        .iter()
        .filter_map(|choice| choice.model.as_ref());
    of_pool
        .chain(&own.model_chain)
        .map(String::as_str)
        .collect()
}

fn unknown_agent(name: &str, settings: &Settings) -> anyhow::Error {
    let vendors = VENDORS.iter().map(|vendor| vendor.name);
    let built_in = vendors.chain(acp::AGENTS.iter().map(|agent| agent.name));
    let mut known: Vec<&str> = built_in.clone().collect();
    known.extend(settings.agents.keys().map(String::as_str));
    known.retain(|other| *other != name);
    let hint = match closest(name, known) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!(
            "choose from {}, or give [agents.{name}] a `command` or `acp` in the settings",
            list(built_in)
        ),
    };
    usage(format!("there is no agent called `{name}`"), hint)
}
