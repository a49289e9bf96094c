//! `live.jsonl`: what a run's agents and checks have lately said and done.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::rc::Rc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::engine::Event;
use crate::report::describe;
use crate::store::Journal;
use crate::text::{clip, printable};

/// The log is emptied once it exceeds this size. The whole output is in the run's logs.
const FILE_LIMIT: u64 = 2 << 20;
const FILE: &str = "live.jsonl";
const LINE_LIMIT: usize = 4_000;
/// A reader gets at most this much of the log's end at once.
const WINDOW: u64 = 128 << 10;

#[derive(Clone)]
pub struct LiveLog(Journal);

#[derive(Serialize, Deserialize)]
struct Line {
    at: Timestamp,
    who: String,
    kind: Kind,
    text: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Started,
    Output,
    Ended,
    Note,
}

#[derive(Serialize)]
pub struct Output {
    output: Vec<Line>,
    output_end: u64,
    /// Set if the output does not start at the position that was asked for.
    restarted: bool,
}

impl LiveLog {
    pub fn of(journal: &Journal) -> Self {
        Self(journal.clone())
    }

    /// Returns an event sink that logs each event, and passes it on to `other`.
    pub fn beside(self, other: Rc<dyn Fn(Event)>) -> Rc<dyn Fn(Event)> {
        Rc::new(move |event| {
            self.note(&event);
            other(event);
        })
    }

    pub fn note(&self, event: &Event) {
        let (who, kind, text) = match event {
            Event::TaskStarted { label, doing, .. } => {
                (label.as_str(), Kind::Started, doing.clone())
            }
            Event::TaskOutput { label, text } => (label.as_str(), Kind::Output, text.clone()),
            Event::TaskEnded { label } => (label.as_str(), Kind::Ended, "done".into()),
            Event::Note(text) | Event::Phase(text) => ("", Kind::Note, text.clone()),
            Event::RoundStarted { number, head } => (
                "",
                Kind::Note,
                format!("Round {number}, on {}", head.short()),
            ),
            Event::Retry { seat, fault, .. } => (
                seat.as_str(),
                Kind::Note,
                format!("{}; trying again", fault.message),
            ),
            Event::Fallback { seat, text, .. } | Event::Claimed { seat, claim: text } => {
                (seat.as_str(), Kind::Note, text.clone())
            }
            Event::Recorded(record) => ("", Kind::Note, crate::text::one_line(&describe(record))),
            Event::Opening(_)
            | Event::TaskProgress { .. }
            | Event::Seated(..)
            | Event::Asking(_) => return,
        };
        let line = Line {
            at: Timestamp::now(),
            who: who.into(),
            kind,
            text: clip(printable(&text).trim(), LINE_LIMIT),
        };
        let _ = self.append(&line);
    }

    fn append(&self, line: &Line) -> std::io::Result<()> {
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(self.0.dir().join(FILE))?;
        if file.metadata()?.len() > FILE_LIMIT {
            file.set_len(0)?;
        }
        file.write_all((serde_json::to_string(line)? + "\n").as_bytes())?;
        self.0.notify_watchers();
        Ok(())
    }

    /// Reads from the byte `place`, or from later if that is too far from the end. Returns where the reading began.
    fn read_from(&self, place: u64) -> std::io::Result<(u64, Vec<u8>)> {
        let mut file = File::open(self.0.dir().join(FILE))?;
        let length = file.metadata()?.len();
        // A place beyond the end means that the log has been emptied since.
        let wanted = if place > length { 0 } else { place };
        let start = wanted.max(length.saturating_sub(WINDOW));
        file.seek(SeekFrom::Start(start))?;
        let mut bytes = Vec::new();
        file.take(WINDOW).read_to_end(&mut bytes)?;
        Ok((start, bytes))
    }

    /// The complete lines after the byte `place`.
    pub fn since(&self, place: u64) -> Output {
        let (start, bytes) = self.read_from(place).unwrap_or_default();
        let whole = &bytes[..memchr::memrchr(b'\n', &bytes).map_or(0, |end| end + 1)];
        let output = whole
            .split(|byte| *byte == b'\n')
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect();
        Output {
            output,
            output_end: start + whole.len() as u64,
            restarted: start != place,
        }
    }
}
