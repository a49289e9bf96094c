//! Follows a transcript as it grows.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::io::{Read, Seek, SeekFrom};

use serde_json::Value;

use super::{Conversation, Engine, words};
use crate::engine::{Fault, Usage};
use crate::process::Lines;
use crate::seat::fault::classify;
use crate::seat::vendor::{claude_usage, codex_usage, tool_in_short};
use crate::text::pattern;

const LINE_LIMIT: usize = 16 << 20;

/// What one record says.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Heard {
    /// A turn begins or goes on. The text is a person's or ours, if there is any.
    Prompt(String),
    Said(String),
    Tool(String),
    Model(String),
    /// Records repeat a figure under one id.
    Spent(String, Usage),
    Ended,
    Failed(String),
}

pub(super) fn read_record(engine: Engine, record: &Value) -> Vec<Heard> {
    match engine {
        Engine::Claude => of_claude(record),
        Engine::Codex => of_codex(record.get("payload").unwrap_or(record)),
    }
}

fn text_of(content: &Value) -> String {
    let parts = || {
        content
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|part| part["text"].as_str())
    };
    content
        .as_str()
        .map_or_else(|| parts().collect::<Vec<_>>().join("\n"), Into::into)
}

fn of_claude(record: &Value) -> Vec<Heard> {
    let (message, text) = (&record["message"], text_of(&record["message"]["content"]));
    match record["type"].as_str().unwrap_or_default() {
        _ if record["isSidechain"] == true => Vec::new(),
        "user" => vec![Heard::Prompt(text)],
        "assistant" if record["isApiErrorMessage"] == true || record["apiError"].is_string() => {
            vec![Heard::Failed(text)]
        }
        "assistant" => {
            let tools = message["content"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|part| part["type"] == "tool_use");
            let is_last = matches!(
                message["stop_reason"].as_str(),
                Some("end_turn" | "stop_sequence")
            );
            (Some(text)
                .filter(|text| !text.trim().is_empty())
                .map(Heard::Said)
                .into_iter())
            .chain(tools.map(|it| {
                Heard::Tool(tool_in_short(
                    it["name"].as_str().unwrap_or_default(),
                    &it["input"],
                ))
            }))
            .chain(
                message["model"]
                    .as_str()
                    .map(|model| Heard::Model(model.into())),
            )
            .chain(
                claude_usage(&message["usage"])
                    .map(|usage| Heard::Spent(message["id"].to_string(), usage)),
            )
            .chain(is_last.then_some(Heard::Ended))
            .collect()
        }
        _ => Vec::new(),
    }
}

fn of_codex(payload: &Value) -> Vec<Heard> {
    let heard = match (
        payload["type"].as_str().unwrap_or_default(),
        payload["role"].as_str(),
    ) {
        ("agent_message", _) => Some(Heard::Said(text_of(&payload["message"]))),
        ("message", Some("assistant")) => Some(Heard::Said(text_of(&payload["content"]))),
        ("message", Some("user")) => Some(Heard::Prompt(text_of(&payload["content"]))),
        ("task_started" | "turn_started" | "user_message", _) => {
            Some(Heard::Prompt(text_of(&payload["message"])))
        }
        ("task_complete" | "turn_complete" | "turn_aborted", _) => Some(
            payload["error"]["message"]
                .as_str()
                .map_or(Heard::Ended, |error| Heard::Failed(error.into())),
        ),
        ("function_call" | "custom_tool_call", _) => {
            let input = payload["arguments"]
                .as_str()
                .and_then(|json| serde_json::from_str(json).ok());
            Some(Heard::Tool(tool_in_short(
                payload["name"].as_str().unwrap_or_default(),
                &input.unwrap_or_default(),
            )))
        }
        ("token_count", _) => codex_usage(&payload["info"]["last_token_usage"])
            .map(|usage| Heard::Spent(payload["info"]["total_token_usage"].to_string(), usage)),
        _ => payload["model"]
            .as_str()
            .map(|model| Heard::Model(model.into())),
    };
    heard.into_iter().collect()
}

/// A conversation from some place on. Each byte is read once.
pub struct Listener {
    conversation: Conversation,
    /// The end of what has been read, and of the last whole line in it.
    read_to: u64,
    lines_to: u64,
    lines: Lines,
    pub so_far: SoFar,
}

#[derive(Debug, Default)]
pub struct SoFar {
    is_over: bool,
    /// The turn's last message, and where its record ends.
    last: Option<(u64, String)>,
    /// Why the last turn ended, if not with an answer.
    pub fault: Option<Fault>,
    pub model: Option<String>,
    /// The tags of our messages that have arrived.
    tags: HashSet<String>,
    /// Each with where its record ends: the messages that answer items, and what was spent.
    answers: Vec<(u64, String)>,
    spent: Vec<(u64, String, Usage)>,
}

impl Listener {
    pub fn new(conversation: Conversation, from: u64) -> Self {
        Self {
            conversation,
            read_to: from,
            lines_to: from,
            lines: Lines::new(LINE_LIMIT),
            so_far: SoFar::default(),
        }
    }

    pub fn position(&self) -> u64 {
        self.lines_to
    }

    /// Reads what has been appended. A file that has shrunk is followed from its new end, so that nothing old is news.
    pub fn catch_up(&mut self, mut tell: impl FnMut(&Heard)) -> io::Result<()> {
        let length = self.conversation.path.metadata()?.len();
        if length < self.read_to {
            *self = Self::new(self.conversation.clone(), length);
        }
        if length == self.read_to {
            return Ok(());
        }
        let mut file = File::open(&self.conversation.path)?;
        file.seek(SeekFrom::Start(self.read_to))?;
        let mut buffer = vec![0; 64 << 10];
        while let read @ 1.. = file.read(&mut buffer)? {
            for piece in buffer[..read].split_inclusive(|byte| *byte == b'\n') {
                self.read_to += piece.len() as u64;
                self.lines_to = if piece.ends_with(b"\n") {
                    self.read_to
                } else {
                    self.lines_to
                };
                self.lines.push(piece, |line| {
                    self.so_far
                        .take(self.conversation.engine, line, self.read_to, &mut tell)
                });
            }
        }
        Ok(())
    }
}

impl SoFar {
    pub(super) fn take(
        &mut self,
        engine: Engine,
        line: &[u8],
        end: u64,
        tell: &mut impl FnMut(&Heard),
    ) {
        let line = String::from_utf8_lossy(line);
        // In any record, since a message to a busy agent is first noted in a queue.
        self.tags.extend(
            pattern!(r"\[agent-loop ([!-Z_a-z]{1,40})\]")
                .captures_iter(&line)
                .map(|tag| tag[1].to_owned()),
        );
        let Ok(record) = serde_json::from_str::<Value>(&line) else {
            return;
        };
        for heard in read_record(engine, &record) {
            match &heard {
                // codex writes each message in two records.
                Heard::Said(text)
                    if !self.is_over
                        && self.last.as_ref().is_some_and(|(_, last)| last == text) =>
                {
                    continue;
                }
                Heard::Said(text) => {
                    self.answers
                        .extend(words::may_answer(text).then(|| (end, text.clone())));
                    (self.is_over, self.last, self.fault) =
                        (false, Some((end, text.clone())), None);
                }
                Heard::Prompt(_) | Heard::Tool(_) => {
                    (self.is_over, self.last, self.fault) = (false, None, None)
                }
                Heard::Model(model) => self.model = Some(model.clone()),
                Heard::Spent(id, usage) => {
                    self.spent.pop_if(|(_, last, _)| last == id);
                    self.spent.push((end, id.clone(), *usage));
                }
                Heard::Ended => self.is_over = true,
                Heard::Failed(message) => {
                    // A banner's time of day is read as of when it was shown, or a restart would move it to tomorrow.
                    let shown = record["timestamp"]
                        .as_str()
                        .and_then(|time| time.parse().ok());
                    let then = shown
                        .unwrap_or_else(jiff::Timestamp::now)
                        .to_zoned_datetime(jiff::tz::TimeZone::system());
                    (self.is_over, self.last, self.fault) =
                        (true, None, Some(classify(None, message, &then)));
                }
            }
            tell(&heard);
        }
    }

    /// The message that ended the turn, if it was written after `place`.
    pub fn last_word(&self, place: u64) -> Option<&str> {
        self.last
            .as_ref()
            .filter(|(end, _)| self.is_over && *end > place)
            .map(|(_, text)| text.as_str())
    }

    /// The rest of that message's `REVIEW_READY:` line.
    pub fn marker(&self, place: u64) -> Option<String> {
        words::marker(self.last_word(place)?)
    }

    pub fn has_heard(&self, tag: &str) -> bool {
        self.tags.contains(tag)
    }

    /// The messages after `place` that may answer items, oldest first.
    pub fn answers(&self, place: u64) -> impl Iterator<Item = &str> {
        self.answers
            .iter()
            .filter(move |(end, _)| *end > place)
            .map(|(_, text)| text.as_str())
    }

    /// As one call.
    pub fn spent(&self, place: u64) -> Usage {
        let mut total = Usage {
            calls: 1,
            ..Usage::default()
        };
        self.spent
            .iter()
            .filter(|(end, ..)| *end > place)
            .for_each(|(.., usage)| total += *usage);
        total
    }
}
