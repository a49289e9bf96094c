//! How each discussion last stood, for `status --all`. The issue may have a plan too, so this is not in `run.json`.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Discussion;
use crate::report::StopReason;
use crate::report::discussion::{DiscussionOutcome, DiscussionStage};
use crate::store::{self, Dirs, Journal};
use crate::workflow::session::about::About;
use crate::workflow::targets::address::RunAddress;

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
    /// The process that is running the discussion now.
    #[serde(skip_deserializing)]
    pub running: Option<u32>,
}

impl KnownDiscussion {
    pub fn of(journal: &Journal) -> Option<Self> {
        let mut known: Self = journal.read(FILE).ok()??;
        // Once the discussion has stopped, a process that holds the lock is doing something else.
        if known.stop_reason.is_none() {
            known.running = journal.holder();
        }
        Some(known)
    }

    /// Newest first.
    pub fn all(dirs: &Dirs) -> Vec<Self> {
        let mut all: Vec<Self> = Journal::all(dirs).iter().filter_map(Self::of).collect();
        all.sort_by_key(|known| std::cmp::Reverse(known.updated_at));
        all
    }
}

/// `discussion-view.json`: the whole result, for the page.
#[derive(Serialize, Deserialize)]
pub struct DiscussionView {
    pub address: RunAddress,
    pub about: About,
    pub result: Value,
}

impl DiscussionView {
    fn file(journal: &Journal) -> PathBuf {
        journal.dir().join("discussion-view.json")
    }

    pub fn read(journal: &Journal) -> Option<Self> {
        store::read_json(&Self::file(journal)).ok()?
    }
}

impl Discussion {
    /// No verdict depends on the summary, so a failure to write it is only noted.
    pub(super) fn save_summary(&self, outcome: &DiscussionOutcome) {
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
        let view = DiscussionView {
            address: RunAddress::new(self.session.name().clone(), self.session.env(), None),
            about: About::of(&self.session, None),
            result: json!(outcome),
        };
        let _ = store::publish_json(&DiscussionView::file(&self.session.common().journal), &view);
        self.session.common().journal.notify_watchers();
    }
}
