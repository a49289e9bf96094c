//! Takes in a running CLI's output: logs it, parses it and shows it, in bounded memory.

use std::time::Duration;

use anyhow::Result;

use super::acp::Dialogue;
use super::attempt::AttemptContext;
use super::reply::{REPLY_LIMIT, ends_with_reply};
use super::vendor::{StreamEnd, Transcript};
use crate::engine::{Event, Role, Seating};
use crate::process::{CappedLog, Lines, Stream, Tail, clock};
use crate::text::printable;

/// An event holds the reply, escaped and sometimes twice.
const EVENT_LIMIT: usize = 4 * REPLY_LIMIT;
const LONGEST_SHOWN: usize = 16 << 10;
/// A dialogue may be stuck writing to an agent that has gone.
const DIALOGUE_PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Output<'a> {
    context: &'a AttemptContext<'a>,
    pub transcript: Transcript,
    events: Lines,
    /// Reads the events of a seat that speaks ACP.
    dialogue: Option<Dialogue>,
    /// All of stdout, for a seat that prints only its reply.
    plain: Vec<u8>,
    stderr: Tail,
    logs: [CappedLog; 2],
    bytes: u64,
    seating: Seating,
    /// Splits stdout and stderr into lines for the display.
    shown: [Lines; 2],
}

impl<'a> Output<'a> {
    /// Also announces that the seat's process has started.
    pub fn start(
        context: &'a AttemptContext<'a>,
        pid: Option<u32>,
        dialogue: Option<Dialogue>,
    ) -> Result<Self> {
        let scratch = context.call.scratch;
        let log = |name: &str| CappedLog::create(&scratch.join(name), context.settings.log_limit);
        let output = Self {
            context,
            transcript: Transcript::default(),
            events: Lines::new(EVENT_LIMIT),
            dialogue,
            plain: Vec::new(),
            stderr: Tail::default(),
            logs: [log("stdout.log")?, log("stderr.log")?],
            bytes: 0,
            seating: Seating {
                pid,
                transcript: Some(scratch.join("stdout.log")),
                ..Seating::default()
            },
            shown: [Lines::new(LONGEST_SHOWN), Lines::new(LONGEST_SHOWN)],
        };
        output.tell_seating();
        Ok(output)
    }

    fn tell_seating(&self) {
        (self.context.emit)(Event::Seated(
            self.context.call.request.role,
            self.seating.clone(),
        ));
    }

    /// Shows only whole lines, so that no secret escapes by being cut in two.
    fn push_shown(&mut self, stream: Stream, bytes: &[u8]) {
        self.shown[stream as usize].push(bytes, |line| {
            let line = String::from_utf8_lossy(line);
            if let Some(dialogue) = &self.dialogue {
                dialogue.read_log_line(&mut self.transcript, &line);
            }
            self.transcript.said.push(line.into_owned());
        });
    }

    fn show(&mut self) {
        let said = std::mem::take(&mut self.transcript.said);
        if !said.is_empty() {
            let text = self.context.secrets.scrub(&said.join("\n"));
            (self.context.emit)(Event::TaskOutput {
                label: self.context.call.request.label.clone(),
                text,
            });
        }
        if let Some(session) = self.transcript.session.take() {
            self.seating.session = Some(printable(&session));
            self.tell_seating();
        }
        let in_short = |doing: String| {
            self.context
                .secrets
                .scrub(&doing.replace(&format!("{}/", self.context.call.workdir.display()), ""))
        };
        (self.context.emit)(Event::TaskProgress {
            label: self.context.call.request.label.clone(),
            model: self.transcript.model.clone(),
            doing: self.transcript.doing.take().map(in_short),
            tokens: self.transcript.usage.map(|usage| usage.total_tokens()),
            bytes: self.bytes,
        });
    }

    pub fn push(&mut self, stream: Stream, bytes: &[u8]) {
        self.logs[stream as usize].write(bytes);
        self.bytes += bytes.len() as u64;
        match stream {
            Stream::Stderr => {
                self.stderr.push(bytes);
                self.push_shown(stream, bytes);
            }
            Stream::Stdout if self.context.seat.streams_events() => self.push_events(bytes),
            Stream::Stdout => {
                self.push_plain(bytes);
                self.push_shown(stream, bytes);
            }
        }
        self.show();
    }

    fn push_events(&mut self, bytes: &[u8]) {
        self.events.push(bytes, |line| match &self.dialogue {
            Some(dialogue) => dialogue.read_line(line),
            None => self.context.seat.read_event(&mut self.transcript, line),
        });
    }

    /// Waits until the dialogue has dealt with a message. Without one, it waits for ever. Safe to cancel.
    pub async fn advance_dialogue(&mut self) {
        if let Some(dialogue) = &mut self.dialogue
            && dialogue.advance(&mut self.transcript).await
        {
            return self.show();
        }
        std::future::pending().await
    }

    /// Asks an agent that speaks ACP to end its turn. Returns whether it was asked.
    pub fn cancel_dialogue(&mut self) -> bool {
        self.dialogue.as_mut().is_some_and(Dialogue::cancel)
    }

    fn push_plain(&mut self, bytes: &[u8]) {
        let request = self.context.call.request;
        self.plain.extend_from_slice(bytes);
        // A coder may print its answer and go on working. The size limits bound the cost of parsing again.
        let may_be_whole = request.role != Role::Coder
            && bytes.len() < 32 << 10
            && (self.transcript.ending.is_some() || memchr::memchr(b'}', bytes).is_some())
            && self.plain.len() < 256 << 10;
        let is_whole =
            may_be_whole && ends_with_reply(&String::from_utf8_lossy(&self.plain), request.kind);
        self.transcript.ending = is_whole.then_some(StreamEnd::Answered);
        if self.plain.len() > REPLY_LIMIT {
            self.transcript.text = String::from_utf8_lossy(&self.plain).into_owned();
        }
    }

    /// Returns the transcript, the end of stderr, and how many events were too long to read.
    pub async fn finish(mut self) -> (Transcript, String, usize) {
        // The last event may lack its newline.
        self.push_events(b"\n");
        if let Some(dialogue) = &mut self.dialogue {
            let _ = clock::timeout(DIALOGUE_PATIENCE, dialogue.finish(&mut self.transcript)).await;
        }
        if !self.context.seat.streams_events() && self.plain.len() <= REPLY_LIMIT {
            self.transcript.text = printable(&String::from_utf8_lossy(&self.plain));
        }
        (self.transcript, self.stderr.text(), self.events.dropped)
    }
}
