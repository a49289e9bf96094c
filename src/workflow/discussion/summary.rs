//! How each discussion last stood, for `status --all`. It has a file of its own, since the issue may have a plan too.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Discussion;
use crate::report::StopReason;
use crate::report::discussion::{DiscussionOutcome, DiscussionStage};
use crate::store::{Dirs, Journal};

const FILE: &str = "discussion";

#[derive(Debug, Serialize, Deserialize)]
pub struct KnownDiscussion {
    pub target: String,
    pub command: String,
    pub dir: PathBuf,
    pub updated_at: Timestamp,
    pub state: DiscussionStage,
    pub stop_reason: Option<StopReason>,
    pub round_number: u32,
    /// The process that is working on it now.
    #[serde(skip_deserializing)]
    pub running: Option<u32>,
}

impl KnownDiscussion {
    pub fn of(journal: &Journal) -> Option<Self> {
        let known: Self = journal.read(FILE).ok()??;
        // Whoever holds the issue of a discussion that has stopped is doing something else.
        Some(Self {
            running: journal.holder().filter(|_| known.stop_reason.is_none()),
            ..known
        })
    }

    /// Newest first.
    pub fn all(dirs: &Dirs) -> Vec<Self> {
        let mut all: Vec<Self> = Journal::all(dirs).iter().filter_map(Self::of).collect();
        all.sort_by_key(|known| std::cmp::Reverse(known.updated_at));
        all
    }
}

impl Discussion {
    /// No verdict depends on it, so a failure is only told of.
    pub fn save_summary(&self, outcome: &DiscussionOutcome) {
        let summary = KnownDiscussion {
            target: outcome.target.clone(),
            command: self.options.command.clone(),
            dir: self.session.env().dir.clone(),
            updated_at: Timestamp::now(),
            state: outcome.state,
            stop_reason: outcome.stop_reason,
            round_number: outcome.round_number,
            running: None,
        };
        if let Err(error) = self.session.common().journal.write(FILE, &summary) {
            self.session.env().note(format!("{error:#}"));
        }
        self.session.common().journal.notify_watchers();
    }
}
