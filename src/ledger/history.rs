//! The records of a ledger, and the chain that orders them and shows a deletion.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::engine::comment_command::Mistake;
use crate::engine::discussion::Remark;
use crate::engine::{Damage, Entry, Record, RecordId, Sha, State};
use crate::github::CommentId;

/// The version of [`Link`], in comments and in files.
const FORMAT_VERSION: u32 = 1;

/// A record as we store it: chained to the records before it, so that a deletion shows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Link {
    version: u32,
    /// The newest records that the writer had seen; more than one after a race.
    after: Vec<RecordId>,
    /// Who posted each record in `after`, so that a reader who does not trust that account can
    /// still tell that the record is there.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    after_by: BTreeMap<RecordId, String>,
    /// For the acknowledgement of a ruling: the comment that made the ruling.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) ruled_in: Option<CommentId>,
    #[serde(flatten)]
    pub record: Record,
}

impl Link {
    /// The record that acknowledges a ruling by comment. It follows no record, since the comment gives its place.
    pub fn of_ruling(record: Record, comment: CommentId) -> Self {
        Self {
            ruled_in: Some(comment),
            version: FORMAT_VERSION,
            after: Vec::new(),
            after_by: BTreeMap::new(),
            record,
        }
    }

    pub fn is_acknowledgement(&self) -> bool {
        self.ruled_in.is_some()
    }

    pub(super) fn predecessors(&self, place: &str) -> impl Iterator<Item = Predecessor> {
        self.after.iter().map(|id| Predecessor {
            place: place.into(),
            id: id.clone(),
            author: self.after_by.get(id).cloned(),
        })
    }

    pub(super) fn parse(value: &Value) -> Result<Self, String> {
        match value["version"].as_u64() {
            Some(version) if version > FORMAT_VERSION.into() => Err(format!(
                "it is in format {version}, which needs a newer agent-loop"
            )),
            _ => Self::deserialize(value)
                .map_err(|error| format!("its content is not a record ({error})")),
        }
    }
}

/// A command that has had no answer yet.
#[derive(Debug, Clone)]
pub struct CommandComment {
    pub comment: CommentId,
    pub url: String,
    pub author: String,
    /// The id of the ruling's record.
    pub id: RecordId,
    /// `None` for a ruling.
    pub mistake: Option<Mistake>,
    pub(super) has_more: bool,
    /// A run without the ledger key has acknowledged the ruling.
    pub(super) is_noted_unsigned: bool,
}

/// What a ledger holds.
#[derive(Debug, Clone, Default)]
pub struct History {
    pub records: Vec<Record>,
    pub damage: Vec<Damage>,
    /// What was ignored, and why.
    pub notes: Vec<String>,
    pub remarks: Vec<Remark>,
    pub commands: Vec<CommandComment>,
    /// The comment that holds each record.
    pub comments: HashMap<RecordId, CommentId>,
    /// The comments that hold only a piece of a long record.
    pub sidecars: Vec<CommentId>,
    /// Later copies of our own comments.
    pub redundant: Vec<CommentId>,
    /// Authors whose decisions and answers would count if they have write access.
    pub unverified_deciders: BTreeSet<String>,
    /// Our records, each with the ids of its predecessors.
    pub(super) linked: HashMap<RecordId, Vec<RecordId>>,
    /// Who posted each record. A record that is not yet posted will be by `viewer`.
    pub(super) authors: HashMap<RecordId, String>,
    pub(super) viewer: Option<String>,
    /// Each round's `prior_items` as first written. The other tool needs them repeated exactly.
    pub(super) prior_items: HashMap<(u32, Sha), Value>,
}

impl History {
    pub fn state(&self) -> State {
        State::fold(&self.records, self.damage.clone())
    }

    pub fn contains(&self, record: &RecordId) -> bool {
        self.linked.contains_key(record)
    }

    /// The comments that a reader can do without: the work of rounds that a later review has replaced, checks that
    /// passed, failed turns that were tried again, and sidecars.
    pub fn superseded_comments(&self) -> Vec<CommentId> {
        let is_review = |record: &&Record| matches!(record.entry, Entry::Review(_));
        let reviews = self.records.iter().filter(is_review);
        let last_reviewed = reviews.map(|record| record.round).max().unwrap_or(0);
        let mut superseded = self.sidecars.clone();
        let mut later_seats = HashSet::new();
        for record in self.records.iter().rev() {
            let is_of_earlier_round = record.round < last_reviewed;
            let is_superseded = match &record.entry {
                Entry::Decision(_) | Entry::Question(_) => false,
                Entry::Check(result) => is_of_earlier_round || result.passed(),
                Entry::FailedTurn(turn) => {
                    is_of_earlier_round || later_seats.contains(&turn.call.seat)
                }
                Entry::Guard(raised) if raised.findings.is_empty() => true,
                Entry::Review(_) | Entry::Fix(_) | Entry::Triage(_) | Entry::Guard(_) => {
                    is_of_earlier_round
                }
            };
            later_seats.extend(record.entry.call().map(|call| &call.seat));
            if is_superseded {
                superseded.extend(self.comments.get(&record.id));
            }
        }
        superseded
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
            let author = self.authors.get(id).or(self.viewer.as_ref())?;
            Some((id.clone(), author.clone()))
        };
        Link {
            version: FORMAT_VERSION,
            after_by: after.iter().filter_map(author).collect(),
            after: after.into_iter().collect(),
            ruled_in: None,
            record,
        }
    }

    /// Adds a record unless it is a copy, and returns whether it was added.
    pub fn push(&mut self, link: Link) -> bool {
        let Link { after, record, .. } = link;
        if self.contains(&record.id) {
            return false;
        }
        self.linked.insert(record.id.clone(), after);
        let mut ruling = None;
        if self.command(&record.id).is_some() {
            self.commands.retain(|command| command.id != record.id);
            ruling = self.records.iter_mut().find(|it| it.id == record.id);
        }
        // An acknowledgement takes the place of its ruling, so that it covers nothing that came in between.
        match ruling {
            Some(ruling) => *ruling = record,
            None => self.records.push(record),
        }
        true
    }

    /// The unanswered command whose ruling has this id.
    pub(super) fn command(&self, id: &RecordId) -> Option<&CommandComment> {
        self.commands.iter().find(|command| command.id == *id)
    }

    /// Reports each missing predecessor as damage unless it is `excused`, then orders the records.
    pub(super) fn check_chain(
        &mut self,
        predecessors: Vec<Predecessor>,
        excused: impl Fn(&Predecessor) -> bool,
    ) {
        for predecessor in predecessors {
            let key = format!("record-{}", predecessor.id);
            if !self.contains(&predecessor.id)
                && !excused(&predecessor)
                && self.damage.iter().all(|damage| damage.key != key)
            {
                self.damage.push(Damage {
                    key,
                    place: predecessor.place,
                    problem: "a record before this one is missing or was altered".into(),
                });
            }
        }
        self.sort_by_chain();
    }

    /// Puts each record after its predecessors, which matters for a record that was posted again.
    fn sort_by_chain(&mut self) {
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
            // Each record waits for its predecessors only once, so that a forged cycle ends.
            if !earlier.is_empty() && waited.insert(id.clone()) {
                to_place.push(id);
                to_place.extend(earlier);
            } else {
                self.records.extend(unplaced.remove(&id));
            }
        }
    }
}

/// A record that a later record names as coming before it.
pub(super) struct Predecessor {
    /// The URL or line of the later record.
    place: String,
    pub(super) id: RecordId,
    pub(super) author: Option<String>,
}
