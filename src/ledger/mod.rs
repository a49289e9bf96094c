//! Where records are kept: in comments, in the wire format that coding-review-agent-loop also reads
//! and writes, or in a local JSON Lines file. docs/formats.md describes both.

mod codec;
mod compose;
pub mod discussion;
pub mod file;
mod import;
mod layout;
pub mod marker;
pub mod notice;
pub mod plan;
mod read;
pub mod sidecar;
mod signature;
#[cfg(test)]
mod tests;
pub mod threads;
mod wire;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

pub use compose::{BODY_LIMIT, compose, seal};
pub use layout::inline_comment;
pub use read::{Trust, read_comments};
use serde::{Deserialize, Serialize};
use serde_json::Value;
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
    /// Who posted each of them. A reader who does not trust that account can still see it is there.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    after_by: BTreeMap<RecordId, String>,
    #[serde(flatten)]
    pub record: Record,
}

impl Link {
    fn references(&self, place: &str) -> impl Iterator<Item = Reference> {
        self.after.iter().map(|id| Reference {
            place: place.into(),
            to: id.clone(),
            author: self.after_by.get(id).cloned(),
        })
    }

    fn parse(value: &Value) -> Result<Self, String> {
        match value["version"].as_u64() {
            Some(version) if version > FORMAT_VERSION.into() => Err(format!(
                "it is in format {version}, which needs a newer agent-loop"
            )),
            _ => Self::deserialize(value)
                .map_err(|error| format!("its content is not a record ({error})")),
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
    /// Authors whose decisions and answers would count if they have write access.
    pub unverified_deciders: BTreeSet<String>,
    /// Our records, each with those that it comes after.
    linked: HashMap<RecordId, Vec<RecordId>>,
    /// Who posted each record. What is not yet posted will be by `viewer`.
    authors: HashMap<RecordId, String>,
    viewer: Option<String>,
    /// Each round's `prior_items` as first written. The other tool needs them repeated exactly.
    prior_items: HashMap<(u32, Sha), Value>,
}

impl History {
    pub fn state(&self) -> State {
        State::fold(&self.records, self.damage.clone())
    }

    pub fn contains(&self, record: &RecordId) -> bool {
        self.linked.contains_key(record)
    }

    /// The record as it would be appended now.
    pub fn link(&self, record: Record) -> Link {
        let followed: HashSet<&RecordId> = self.linked.values().flatten().collect();
        let after: BTreeSet<RecordId> = self
            .linked
            .keys()
            .filter(|id| !followed.contains(id))
            .cloned()
            .collect();
        let author = |id: &RecordId| {
            Some((
                id.clone(),
                self.authors.get(id).or(self.viewer.as_ref())?.clone(),
            ))
        };
        Link {
            version: FORMAT_VERSION,
            after_by: after.iter().filter_map(author).collect(),
            after: after.into_iter().collect(),
            record,
        }
    }

    /// Adds a record unless it is a copy, and says whether it did.
    pub fn push(&mut self, link: Link) -> bool {
        let is_new = !self.contains(&link.record.id);
        if is_new {
            self.linked.insert(link.record.id.clone(), link.after);
            self.records.push(link.record);
        }
        is_new
    }

    /// Reports the predecessors that are missing, and puts those that were posted again back in their place.
    fn check_chain(&mut self, references: Vec<Reference>, excused: impl Fn(&Reference) -> bool) {
        for reference in references {
            let key = format!("record-{}", reference.to);
            if !self.contains(&reference.to)
                && !excused(&reference)
                && self.damage.iter().all(|damage| damage.key != key)
            {
                self.damage.push(Damage {
                    key,
                    place: reference.place,
                    problem: "a record before this one is missing or was altered".into(),
                });
            }
        }
        let mut to_place: Vec<RecordId> = self
            .records
            .iter()
            .rev()
            .map(|record| record.id.clone())
            .collect();
        let mut unplaced: HashMap<RecordId, Record> = self
            .records
            .drain(..)
            .rev()
            .map(|record| (record.id.clone(), record))
            .collect();
        let mut waited = HashSet::new();
        while let Some(id) = to_place.pop() {
            let earlier: Vec<RecordId> = self
                .linked
                .get(&id)
                .into_iter()
                .flatten()
                .filter(|earlier| unplaced.contains_key(*earlier))
                .cloned()
                .collect();
            // Each waits once, so that a forged cycle ends.
            if !earlier.is_empty() && waited.insert(id.clone()) {
                to_place.push(id);
                to_place.extend(earlier);
            } else {
                self.records.extend(unplaced.remove(&id));
            }
        }
    }
}

/// A record's word that another came before it.
struct Reference {
    /// Where the record that says so is.
    place: String,
    to: RecordId,
    author: Option<String>,
}
