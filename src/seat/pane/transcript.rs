//! Follows a transcript as it grows.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::io::{Read, Seek, SeekFrom};

use serde_json::Value;

use super::engine::Engine;
use super::homes::Conversation;
use super::words;
use crate::engine::{Fault, Usage};
use crate::process::Lines;
use crate::seat::fault::Problem;
use crate::seat::vendor::Heard;
use crate::seat::vendor::all_banners;
use crate::text::pattern;

const LINE_LIMIT: usize = 16 << 20;

/// Reads a conversation from a given offset on. Each byte is read once.
pub struct Listener {
    conversation: Conversation,
    /// The end of what has been read, and of the last whole line in it.
    read_to: u64,
    lines_to: u64,
    lines: Lines,
    pub so_far: SoFar,
}

/// What the records read so far say.
#[derive(Debug, Default)]
pub struct SoFar {
    has_begun: bool,
    is_over: bool,
    /// The turn's last message, and where its record ends.
    last: Option<(u64, String)>,
    /// Why the last turn ended, if not with an answer.
    pub fault: Option<Fault>,
    pub model: Option<String>,
    /// The tags of our messages that have arrived.
    tags: HashSet<String>,
    /// The messages that may answer items, each with the offset at which its record ends.
    answers: Vec<(u64, String)>,
    /// Each figure of usage, with the offset at which its record ends, and its id.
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

    /// Reads what has been appended. A file that has shrunk is followed from its new end, so that
    /// no old record is taken for a new one.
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
                if piece.ends_with(b"\n") {
                    self.lines_to = self.read_to;
                }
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
        // A tag counts in any record, since a message to a busy agent is first noted in a queue.
        self.tags.extend(
            pattern!(r"\[agent-loop ([!-Z_a-z]{1,40})\]")
                .captures_iter(&line)
                .map(|tag| tag[1].to_owned()),
        );
        let Ok(record) = serde_json::from_str::<Value>(&line) else {
            return;
        };
        for heard in (engine.support.read_record)(&record) {
            match &heard {
                // codex writes each message in two records.
                Heard::Said(text)
                    if !self.is_over
                        && self.last.as_ref().is_some_and(|(_, last)| last == text) =>
                {
                    continue;
                }
                Heard::Said(text) => {
                    if words::may_answer(text) {
                        self.answers.push((end, text.clone()));
                    }
                    self.continue_turn();
                    self.last = Some((end, text.clone()));
                }
                Heard::Prompt(_) | Heard::Tool(_) => self.continue_turn(),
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
                    self.is_over = true;
                    self.last = None;
                    self.fault = Some(Problem::saying(message).classify(&all_banners(), &then));
                }
            }
            tell(&heard);
        }
    }

    pub fn is_in_turn(&self) -> bool {
        self.has_begun && !self.is_over
    }

    fn continue_turn(&mut self) {
        self.has_begun = true;
        self.is_over = false;
        self.last = None;
        self.fault = None;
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

    /// The usage after `place`, counted as one call.
    pub fn spent(&self, place: u64) -> Usage {
        let mut total = Usage {
            calls: 1,
            ..Usage::default()
        };
        for (end, _, usage) in &self.spent {
            if *end > place {
                total += *usage;
            }
        }
        total
    }
}
