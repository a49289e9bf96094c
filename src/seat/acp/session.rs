//! Opens a session, and gives it the seat's model, its effort, and a mode in which the agent asks before it acts.

use std::path::PathBuf;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    Implementation, InitializeRequest, NewSessionRequest, SessionConfigKind, SessionConfigOption,
    SessionConfigOptionCategory as Category, SessionConfigSelectOption, SessionConfigSelectOptions,
    SessionId, SessionModeState, SetSessionConfigOptionRequest, SetSessionModeRequest,
};
use agent_client_protocol::{Agent as Peer, Error, ErrorCode, is_incoming_transport_closed};

use super::agent::{Agent, Assignment};
use crate::config::ModelChoice;
use crate::engine::Cause;
use crate::process::environment::variable;
use crate::seat::fault::Problem;
use crate::text::{clip, list, pattern};

/// The ids that agents give a mode which asks before every edit and command, the strictest first.
const ASKING_MODES: [&str; 3] = ["read-only", "default", "approve"];

/// What a session is to be like.
pub(super) struct Wishes {
    folder: PathBuf,
    /// Without what the agent was given on its command line.
    choice: ModelChoice,
    usual_effort: Option<&'static str>,
    model_variable: Option<&'static str>,
    only_reads: bool,
}

pub(super) struct Session {
    pub id: SessionId,
    pub model: Option<String>,
    pub connection: ConnectionTo<Peer>,
    options: Vec<SessionConfigOption>,
}

/// Why a request has no result.
pub(super) enum Halt {
    /// The agent has exited. Its exit status and its stderr tell why.
    Closed,
    Failed(Problem),
}

/// A session's option with a list of values.
struct Menu<'a> {
    option: &'a SessionConfigOption,
    current: String,
    entries: Vec<&'a SessionConfigSelectOption>,
}

impl Wishes {
    pub fn new(agent: &Agent, assignment: &Assignment<'_>) -> Self {
        let mut choice = assignment.model.clone();
        if agent.model_flag.is_some() {
            choice.model = None;
        }
        if agent.effort_flag.is_some() {
            choice.effort = None;
        }
        Self {
            folder: assignment.workdir.into(),
            choice,
            usual_effort: agent.usual_effort,
            model_variable: agent
                .model_variable
                .filter(|_| assignment.model.model.is_none()),
            only_reads: !assignment.access.writes(),
        }
    }
}

impl Session {
    /// We offer the agent no files and no terminal, so it uses its own tools.
    pub async fn open(connection: ConnectionTo<Peer>, wishes: &Wishes) -> Result<Self, Halt> {
        let client = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        let greeting = InitializeRequest::new(ProtocolVersion::V1).client_info(client);
        connection.send_request(greeting).block_task().await?;
        let opening = connection.send_request(NewSessionRequest::new(&wishes.folder));
        let opened = opening.block_task().await?;
        let mut session = Self {
            id: opened.session_id,
            model: None,
            connection,
            options: opened.config_options.unwrap_or_default(),
        };
        if wishes.only_reads {
            session.choose_asking_mode(opened.modes).await?;
        }
        // The efforts on offer depend on the model.
        if let Some(model) = &wishes.choice.model {
            session.require(Category::Model, "model", model).await?;
        }
        match (&wishes.choice.effort, wishes.usual_effort) {
            (Some(effort), _) => {
                session
                    .require(Category::ThoughtLevel, "effort", effort)
                    .await?
            }
            (None, Some(effort)) => drop(session.choose(Category::ThoughtLevel, effort).await?),
            (None, None) => {}
        }
        session.model = session
            .menu(Category::Model)
            .map(|menu| menu.current_model())
            .or_else(|| variable(wishes.model_variable?));
        Ok(session)
    }

    async fn choose_asking_mode(&mut self, modes: Option<SessionModeState>) -> Result<(), Halt> {
        let offered = modes.map(|modes| modes.available_modes).unwrap_or_default();
        for wanted in ASKING_MODES {
            if self.choose(Category::Mode, wanted).await? {
                break;
            }
            if let Some(mode) = offered.iter().find(|mode| mode.id.to_string() == wanted) {
                let request = SetSessionModeRequest::new(self.id.clone(), mode.id.clone());
                self.connection.send_request(request).block_task().await?;
                break;
            }
        }
        Ok(())
    }

    /// A seat that cannot have what it was named with must not answer with something else.
    async fn require(&mut self, category: Category, noun: &str, wanted: &str) -> Result<(), Halt> {
        if self.choose(category.clone(), wanted).await? {
            return Ok(());
        }
        let message = match self.menu(category) {
            Some(menu) => {
                let offered = list(menu.entries.iter().map(|entry| &entry.value));
                format!(
                    "it has no {noun} `{wanted}`; it offers {}",
                    clip(&offered, 400)
                )
            }
            None => format!(
                "it offers no choice of {noun}; name the agent without one, set it in the agent or in `acp`, and give `vendor` beside `acp`"
            ),
        };
        Err(Halt::Failed(Problem::of(Cause::BadModel, message)))
    }

    /// Returns whether the value is on offer.
    async fn choose(&mut self, category: Category, wanted: &str) -> Result<bool, Halt> {
        let Some(menu) = self.menu(category) else {
            return Ok(false);
        };
        let Some(entry) = menu.find(wanted) else {
            return Ok(false);
        };
        if entry.value.to_string() != menu.current {
            let request = SetSessionConfigOptionRequest::new(
                self.id.clone(),
                menu.option.id.clone(),
                entry.value.clone(),
            );
            let response = self.connection.send_request(request).block_task().await?;
            self.options = response.config_options;
        }
        Ok(true)
    }

    fn menu(&self, category: Category) -> Option<Menu<'_>> {
        let option = self
            .options
            .iter()
            .find(|option| option.category.as_ref() == Some(&category))?;
        let SessionConfigKind::Select(select) = &option.kind else {
            return None;
        };
        let entries = match &select.options {
            SessionConfigSelectOptions::Ungrouped(entries) => entries.iter().collect(),
            SessionConfigSelectOptions::Grouped(groups) => {
                groups.iter().flat_map(|group| &group.options).collect()
            }
            _ => Vec::new(),
        };
        Some(Menu {
            option,
            current: select.current_value.to_string(),
            entries,
        })
    }
}

impl Menu<'_> {
    /// By its value, or else the only entry with that name or with that value after a provider's `/`.
    fn find(&self, wanted: &str) -> Option<&SessionConfigSelectOption> {
        let entries = || self.entries.iter().copied();
        if let Some(exact) = entries().find(|entry| entry.value.to_string() == wanted) {
            return Some(exact);
        }
        let mut similar = entries().filter(|entry| {
            entry.name.eq_ignore_ascii_case(wanted)
                || entry.value.to_string().ends_with(&format!("/{wanted}"))
        });
        similar.next().filter(|_| similar.next().is_none())
    }

    /// The value, unless it is an id with the agent's own marks in it.
    fn current_model(&self) -> String {
        match self.find(&self.current) {
            Some(entry) if self.current.contains(['|', '(']) => entry.name.clone(),
            _ => self.current.clone(),
        }
    }
}

impl From<Error> for Halt {
    /// The protocol has a type only for a missing login. Agents put the model's own error in the message or in `data`.
    fn from(error: Error) -> Self {
        if is_incoming_transport_closed(&error) {
            return Self::Closed;
        }
        let data = error.data.unwrap_or_default();
        let detail = data["details"].as_str().or(data["message"].as_str());
        let mut message = error.message;
        if let Some(detail) = detail.or(data.as_str()) {
            message += &format!(": {detail}");
        }
        let message = message.trim_start_matches("Internal error: ");
        let leading_status = pattern!(r"^([45][0-9]{2}) ").captures(message);
        let status = leading_status.and_then(|found| found[1].parse().ok());
        let needs_login = error.code == ErrorCode::AUTH_REQUIRED;
        Self::Failed(Problem {
            cause: needs_login.then_some(Cause::Auth),
            status: status.or(data["status"].as_u64()),
            ..Problem::saying(message)
        })
    }
}
