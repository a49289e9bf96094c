//! One turn with an agent: sends the prompt, answers its requests, and notes what it says in a transcript.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::pin::Pin;

use agent_client_protocol::v1::schema::{
    CancelNotification, ContentBlock, ContentChunk, MessageId, PermissionOptionKind,
    PromptResponse, RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionNotification, SessionUpdate, StopReason, ToolCallId,
    ToolCallStatus, ToolCallUpdate, Usage as Tokens,
};
use anyhow::{Context, Result};
use nix::sys::stat::Mode;
use tokio::net::unix::pipe;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::agent::{Agent, Assignment};
use super::connection::{self, Channels, Message};
use super::permissions::{Access, ToolUse};
use super::session::{Halt, Session, Wishes};
use crate::engine::{Cause, Usage, micros};
use crate::seat::fault::Problem;
use crate::seat::vendor::{StreamEnd, Transcript, all_banners};
use crate::store;
use crate::text::pattern;

/// Some agents end their turn at a refusal, before their model has heard of it.
const AFTER_REFUSAL: &str =
    "That is not allowed in this role. Go on without it, and give the reply that was asked for.";
const MOST_REMINDERS: u32 = 3;

pub struct Dialogue {
    agent: &'static Agent,
    access: Access,
    checkout: PathBuf,
    /// Until it is sent. Without one, the dialogue ends when the session is open.
    prompt: Option<String>,

    /// `None` once it has ended. Dropping it closes the agent's stdin.
    connection: Option<Pin<Box<dyn Future<Output = ()>>>>,
    /// `None` once the agent's stdout has closed.
    agents_lines: Option<UnboundedSender<String>>,
    prompts: UnboundedSender<String>,
    messages: UnboundedReceiver<Message>,

    session: Option<Session>,
    tools: HashMap<ToolCallId, ToolUse>,
    last_message: Option<MessageId>,
    /// An error that the agent sent as text, until more text follows.
    error_text: Option<String>,
    was_refused: bool,
    reminders: u32,
    is_cancelled: bool,
}

impl Dialogue {
    /// Makes a pipe at `stdin`, which the agent is to be started with.
    pub fn new(
        agent: &'static Agent,
        assignment: &Assignment<'_>,
        prompt: Option<String>,
        stdin: &Path,
    ) -> Result<Self> {
        store::remove_file(stdin)?;
        nix::unistd::mkfifo(stdin, Mode::S_IRUSR | Mode::S_IWUSR).context("cannot make a pipe")?;
        // Opening a pipe only for writing would wait for its reader.
        let pipe = File::options().read(true).write(true).open(stdin)?;
        let (lines_sender, lines_receiver) = unbounded_channel();
        let (prompt_sender, prompt_receiver) = unbounded_channel();
        let (message_sender, message_receiver) = unbounded_channel();
        let channels = Channels {
            agents_stdin: pipe::Sender::from_file(pipe)?,
            agents_lines: lines_receiver,
            prompts: prompt_receiver,
            messages: message_sender,
        };
        let connection = connection::run(channels, Wishes::new(agent, assignment));
        Ok(Self {
            agent,
            access: assignment.access,
            checkout: assignment.workdir.into(),
            prompt,
            connection: Some(Box::pin(connection)),
            agents_lines: Some(lines_sender),
            prompts: prompt_sender,
            messages: message_receiver,
            session: None,
            tools: HashMap::new(),
            last_message: None,
            error_text: None,
            was_refused: false,
            reminders: 0,
            is_cancelled: false,
        })
    }

    /// Takes in a line of stdout. Some agents print banners there too.
    pub fn read_line(&self, line: &[u8]) {
        if let Some(lines) = &self.agents_lines
            && line.trim_ascii_start().starts_with(b"{")
        {
            let _ = lines.send(String::from_utf8_lossy(line).into_owned());
        }
    }

    /// Takes in a line of stderr. A refusal that no retry cures ends the turn.
    pub fn read_log_line(&self, transcript: &mut Transcript, line: &str) {
        let Some(error) = self.agent.error_in_log.and_then(|find| find(line)) else {
            return;
        };
        let problem = Problem::saying(error);
        let fault = problem.classify(&all_banners(), &jiff::ZonedDateTime::now());
        transcript.doing = Some(format!("retrying after: {}", fault.message));
        if matches!(fault.cause, Cause::Quota | Cause::Billing) && transcript.ending.is_none() {
            transcript.error = Some(problem);
            transcript.ending = Some(StreamEnd::Rejected);
        }
    }

    /// Deals with the agent's next message. Returns false once there can be no more. Safe to cancel.
    pub async fn advance(&mut self, transcript: &mut Transcript) -> bool {
        while let Some(connection) = &mut self.connection {
            tokio::select! {
                biased;
                Some(message) = self.messages.recv() => {
                    self.take(message, transcript);
                    return true;
                }
                () = connection => self.connection = None,
            }
        }
        let Ok(message) = self.messages.try_recv() else {
            return false;
        };
        self.take(message, transcript);
        true
    }

    /// Deals with what the agent printed before it exited.
    pub async fn finish(&mut self, transcript: &mut Transcript) {
        self.agents_lines = None;
        while transcript.ending.is_none() && self.advance(transcript).await {}
    }

    /// Asks the agent to end its turn. Returns whether it has one.
    pub fn cancel(&mut self) -> bool {
        self.is_cancelled = true;
        self.session.as_ref().is_some_and(|session| {
            let notification = CancelNotification::new(session.id.clone());
            session.connection.send_notification(notification).is_ok()
        })
    }

    fn take(&mut self, message: Message, transcript: &mut Transcript) {
        if transcript.ending.is_some() {
            return;
        }
        match message {
            Message::Opened(session) => self.begin(session, transcript),
            Message::Update(notification) => self.read_update(*notification, transcript),
            Message::Permission(request, responder) => {
                let outcome = self.decide(&request, transcript);
                let _ = responder.respond(RequestPermissionResponse::new(outcome));
            }
            Message::TurnEnded(response) => self.end_turn(&response, transcript),
            Message::Halted(Halt::Closed) => self.connection = None,
            Message::Halted(Halt::Failed(problem)) => fail(transcript, problem),
        }
        if transcript.ending.is_some() {
            self.connection = None;
        }
    }

    fn begin(&mut self, session: Session, transcript: &mut Transcript) {
        transcript.model.clone_from(&session.model);
        transcript.session = Some(session.id.to_string());
        self.session = Some(session);
        match self.prompt.take() {
            Some(prompt) => drop(self.prompts.send(prompt)),
            None => transcript.ending = Some(StreamEnd::Answered),
        }
    }

    fn read_update(&mut self, notification: SessionNotification, transcript: &mut Transcript) {
        let is_ours = |session: &Session| session.id == notification.session_id;
        if !self.session.as_ref().is_some_and(is_ours) {
            return;
        }
        match notification.update {
            SessionUpdate::AgentMessageChunk(chunk) => self.read_chunk(chunk, transcript),
            SessionUpdate::AgentThoughtChunk(_) => transcript.doing = Some("thinking".into()),
            SessionUpdate::ToolCall(call) => {
                // What came before was narration.
                let narration = std::mem::take(&mut transcript.text);
                self.error_text = None;
                if !narration.is_empty() {
                    transcript.said.push(narration);
                }
                let mut update = ToolCallUpdate::from(call);
                update.fields.status.get_or_insert_default();
                self.read_tool(&update, transcript);
            }
            SessionUpdate::ToolCallUpdate(update) => self.read_tool(&update, transcript),
            SessionUpdate::UsageUpdate(usage) => {
                if let Some(cost) = usage.cost.filter(|cost| cost.currency == "USD") {
                    transcript.cost_micros = Some(micros(cost.amount));
                }
            }
            _ => {}
        }
    }

    fn read_chunk(&mut self, chunk: ContentChunk, transcript: &mut Transcript) {
        // qwen reports each request's tokens here, and none for the turn.
        let reported = chunk.meta.as_ref().and_then(|meta| meta.get("usage"));
        if let Some(tokens) = reported.and_then(|usage| serde_json::from_value(usage.clone()).ok())
        {
            *transcript.usage.get_or_insert_default() += usage_of(&tokens);
        }
        let ContentBlock::Text(content) = chunk.content else {
            return;
        };
        let text = content.text;
        // codex-acp sends this warning of its own as the model's text.
        let warning = pattern!(r"^Model metadata for \S+ not found\. Defaulting to [a-z ;]+\.\s*$");
        if text.is_empty() || warning.is_match(&text) {
            return;
        }
        if self.agent.sends_notices_as_text {
            if text.starts_with("Info: ") {
                transcript.doing = Some(text);
                return;
            }
            self.error_text = text.strip_prefix("Error: ").map(Into::into);
        }
        if chunk.message_id != self.last_message && !transcript.text.is_empty() {
            transcript.text.push('\n');
        }
        self.last_message = chunk.message_id;
        transcript.text += &text;
        transcript.doing = Some("writing".into());
    }

    fn read_tool(&mut self, update: &ToolCallUpdate, transcript: &mut Transcript) {
        let id = update.tool_call_id.to_string().into();
        let tool = self.tools.entry(update.tool_call_id.clone()).or_default();
        let has_new_title = update
            .fields
            .title
            .as_ref()
            .is_some_and(|title| *title != tool.title);
        tool.update(&update.fields);
        match update.fields.status {
            // Its verdict would be on other code than the change.
            Some(ToolCallStatus::Completed)
                if tool.edits() && !tool.was_refused && !self.access.writes() =>
            {
                let message = format!(
                    "it edited files without asking ({}), in a role that may only read; set the agent to ask first",
                    tool.title
                );
                fail(transcript, Problem::of(Cause::Other, message));
            }
            Some(ToolCallStatus::Completed | ToolCallStatus::Failed) => transcript.tool_ended(&id),
            Some(_) if has_new_title => {
                transcript.tool_started(&id, &tool.title, &serde_json::Value::Null)
            }
            _ => {}
        }
    }

    /// Only this one use is ever allowed, since an agent would write "always" into the user's settings.
    fn decide(
        &mut self,
        request: &RequestPermissionRequest,
        transcript: &mut Transcript,
    ) -> RequestPermissionOutcome {
        if self.is_cancelled {
            return RequestPermissionOutcome::Cancelled;
        }
        let id = &request.tool_call.tool_call_id;
        let tool = self.tools.entry(id.clone()).or_default();
        tool.update(&request.tool_call.fields);
        let option = |kind| request.options.iter().find(|option| option.kind == kind);
        let mut chosen = None;
        if self.access.allows(tool, &self.checkout) {
            chosen = option(PermissionOptionKind::AllowOnce);
        }
        if chosen.is_none() {
            self.was_refused = true;
            tool.was_refused = true;
            transcript.said.push(format!("not allowed: {}", tool.title));
            transcript.tool_ended(&id.to_string().into());
            chosen = option(PermissionOptionKind::RejectOnce);
        }
        match chosen {
            Some(option) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
                option.option_id.clone(),
            )),
            None => RequestPermissionOutcome::Cancelled,
        }
    }

    fn end_turn(&mut self, response: &PromptResponse, transcript: &mut Transcript) {
        self.count_tokens(response, transcript);
        let ended_at_refusal =
            std::mem::take(&mut self.was_refused) && transcript.text.trim().is_empty();
        if ended_at_refusal && !self.is_cancelled && self.reminders < MOST_REMINDERS {
            self.reminders += 1;
            let _ = self.prompts.send(AFTER_REFUSAL.into());
            return;
        }
        if let Some(error) = self.error_text.take() {
            return fail(transcript, Problem::saying(error));
        }
        let (cause, message) = match response.stop_reason {
            StopReason::EndTurn => {
                transcript.said.push(transcript.text.clone());
                transcript.ending = Some(StreamEnd::Answered);
                return;
            }
            StopReason::MaxTokens => (
                Cause::Malformed,
                "its answer was cut off at the model's limit of tokens",
            ),
            StopReason::MaxTurnRequests => (
                Cause::Other,
                "it reached its own limit of requests for one turn",
            ),
            StopReason::Refusal => (Cause::Other, "its model refused the request"),
            _ => (Cause::Other, "it gave up its turn"),
        };
        fail(transcript, Problem::of(cause, message));
    }

    fn count_tokens(&self, response: &PromptResponse, transcript: &mut Transcript) {
        if let Some(tokens) = &response.usage {
            // The protocol counts from the start of the session.
            transcript.usage = Some(Usage {
                estimated: self.agent.counts_last_request_only && !self.tools.is_empty(),
                ..usage_of(tokens)
            });
        }
    }
}

fn fail(transcript: &mut Transcript, problem: Problem) {
    transcript.error = Some(problem);
    transcript.ending = Some(StreamEnd::Failed);
}

/// Agents differ on whether their input includes the cached tokens, but not on the total.
fn usage_of(tokens: &Tokens) -> Usage {
    Usage {
        input_tokens: tokens
            .total_tokens
            .saturating_sub(tokens.output_tokens)
            .max(tokens.input_tokens),
        cached_input_tokens: tokens.cached_read_tokens.unwrap_or(0),
        output_tokens: tokens.output_tokens,
        ..Usage::default()
    }
}
