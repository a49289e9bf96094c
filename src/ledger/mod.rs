//! Where records are kept: in comments, in the wire format that coding-review-agent-loop also reads
//! and writes, or in a local JSON Lines file. docs/formats.md describes both.

mod codec;
mod compose;
pub mod file;
mod import;
mod layout;
pub mod marker;
mod read;
pub mod sidecar;
mod signature;
#[cfg(test)]
mod tests;
mod wire;

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use compose::compose;
pub use layout::inline_comment;
pub use read::{Trust, discussion_subject, read_comments};
pub use signature::Signer;
pub use wire::Flow;

use crate::engine::discussion::Remark;
use crate::engine::{Damage, Record, RecordId, Sha, State};
use crate::github::CommentId;

/// The version of [`Link`], in comments and in files.
const FORMAT_VERSION: u32 = 1;

/// A record as we store it: chained to those before it, so that a deletion shows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Link {
    version: u32,
    /// The newest records that the writer had seen; more than one after a race.
    after: Vec<RecordId>,
    #[serde(flatten)]
    pub record: Record,
}

impl Link {
    fn parse(value: &Value) -> Result<Self, String> {
        match value["version"].as_u64() {
            Some(version) if version > FORMAT_VERSION.into() => {
                Err(format!("it is in format {version}, which needs a newer agent-loop"))
            }
            _ => Self::deserialize(value).map_err(|error| format!("its content is not a record ({error})")),
        }
    }
}

/// What a ledger holds.
#[derive(Debug, Clone, Default)]
pub struct History {
    pub records: Vec<Record>,
    pub damage: Vec<Damage>,
    /// What was ignored, and why.
    pub notes: Vec<String>,
    pub remarks: Vec<Remark>,
    /// Later copies of our own comments.
    pub redundant: Vec<CommentId>,
    /// Authors whose decisions would count if they have write access.
    pub unverified_deciders: BTreeSet<String>,
    linked: HashSet<RecordId>,
    /// Records that no other comes after.
    tips: BTreeSet<RecordId>,
    /// Each round's `prior_items` as first written. The other tool needs them repeated exactly.
    prior_items: HashMap<(u32, Sha), Value>,
}

impl History {
    pub fn state(&self) -> State {
        State::fold(&self.records, self.damage.clone())
    }

    pub fn contains(&self, record: &RecordId) -> bool {
        self.linked.contains(record)
    }

    /// The record as it would be appended now.
    pub fn link(&self, record: Record) -> Link {
        Link { version: FORMAT_VERSION, after: self.tips.iter().cloned().collect(), record }
    }

    /// Adds a record unless it is a copy, and says whether it did.
    pub fn push(&mut self, link: Link) -> bool {
        let is_new = self.linked.insert(link.record.id.clone());
        if is_new {
            self.tips.retain(|tip| !link.after.contains(tip));
            self.tips.insert(link.record.id.clone());
            self.records.push(link.record);
        }
        is_new
    }

    /// Reports each record that one of these `(place, predecessor)` pairs names and that is not here.
    fn report_gaps(&mut self, references: Vec<(String, RecordId)>, excused: impl Fn(&RecordId) -> bool) {
        for (place, missing) in references {
            let key = format!("record-{missing}");
            if !self.linked.contains(&missing)
                && !excused(&missing)
                && self.damage.iter().all(|damage| damage.key != key)
            {
                self.damage.push(Damage {
                    key,
                    place,
                    problem: "a record before this one is missing or was altered".into(),
                });
            }
        }
    }
}
