//! Reads a thread's comments into a history, and decides which of them count.
//!
//! Only the metadata is read, never the visible text.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde_json::Value;

use super::codec::{INFLATED_LIMIT, STRANGER_LIMIT};
use super::history::Predecessor;
use super::marker::markers;
use super::sidecar::Sidecars;
use super::trust::{Ignored, is_by_any};
use super::wire::Meta;
use super::{Flow, History, Link, Trust, codec, discussion, import, marker, notice, sidecar};
use crate::engine::{Choice, Damage, Decider, Decision, Entry, Record, RecordId, Subject};
use crate::github::Comment;
use crate::text::{count, head, sha256};

pub fn read_comments(comments: &[Comment], flow: Flow, trust: &Trust) -> History {
    let mut reader = Reader {
        flow,
        trust,
        history: History {
            viewer: Some(trust.viewer.clone()),
            ..History::default()
        },
        sidecars: Sidecars::default(),
        ignored: BTreeMap::new(),
        excused: HashSet::new(),
        predecessors: Vec::new(),
        own_records: HashSet::new(),
        own_bodies: HashSet::new(),
        awaits_answer: false,
    };
    let mut own_sidecars = HashSet::new();
    let marked: Vec<_> = comments
        .iter()
        .map(|comment| (comment, markers(&comment.body)))
        .collect();
    for (comment, markers) in marked.iter().filter(|(comment, _)| trust.believes(comment)) {
        for piece in markers
            .iter()
            .filter(|marker| marker.is(marker::SIDECAR) && !marker.quoted)
        {
            reader.sidecars.add(piece.payload);
            if trust.is_own(comment) && markers.len() == 1 && !own_sidecars.insert(piece.payload) {
                reader.history.redundant.push(comment.id);
            }
        }
    }
    for (comment, markers) in &marked {
        let metas = markers.iter().filter(|marker| marker.is(marker::META));
        match metas.clone().rfind(|marker| !marker.quoted) {
            Some(meta) => reader.comment(comment, meta.payload),
            None if metas.count() > 0 => reader.ignore(comment, Ignored::Quoted),
            None if markers.iter().all(|marker| marker.quoted) => reader.unmarked_comment(comment),
            None if markers.iter().any(notice::is_notice) => reader.note_copy(comment),
            None => {}
        }
    }
    reader.finish()
}

struct Reader<'a> {
    flow: Flow,
    trust: &'a Trust,
    history: History,
    sidecars: Sidecars,
    /// For each reason and author, the number of ignored records and the URL of the first.
    ignored: BTreeMap<(Ignored, String), (usize, String)>,
    /// Records that are on the thread but do not count. Such a record leaves no gap in the
    /// chain if its author is the one that the chain names.
    excused: HashSet<(RecordId, Option<String>)>,
    predecessors: Vec<Predecessor>,
    own_records: HashSet<RecordId>,
    /// Digests of our comments that have no record id to be known by.
    own_bodies: HashSet<String>,
    awaits_answer: bool,
}

impl Reader<'_> {
    /// After a question, the first comment by a person with write access is its answer.
    fn unmarked_comment(&mut self, comment: &Comment) {
        let Some(author) = &comment.author else {
            return;
        };
        if !self.awaits_answer || author.ends_with("[bot]") {
            return;
        }
        if !self.trust.trusts(Some(author)) && !is_by_any(comment, &self.trust.writers) {
            self.history.unverified_deciders.insert(author.clone());
            return;
        }
        let answer = Decision {
            by: Decider::Person(author.clone()),
            choice: Choice::Answer,
            reason: comment.body.clone(),
        };
        self.history.records.push(Record::new(
            RecordId::of(&[&comment.url]),
            0,
            Subject::default(),
            Entry::Decision(answer),
        ));
        self.awaits_answer = false;
    }

    fn note_copy(&mut self, comment: &Comment) {
        if self.trust.is_own(comment)
            && !comment.edited_by_another
            && !self.own_bodies.insert(sha256(&comment.body))
        {
            self.history.redundant.push(comment.id);
        }
    }

    fn comment(&mut self, comment: &Comment, payload: &str) {
        if let Some(objection) = self.trust.objection(comment) {
            let meta = codec::decode(payload, STRANGER_LIMIT).unwrap_or_default();
            let is_decision = Link::parse(&meta["ext"]).is_ok_and(|link| {
                matches!(link.record.entry, Entry::Decision(_))
                    && !self.history.contains(&link.record.id)
            });
            let may_count = is_decision && !comment.edited_by_another;
            if !(may_count && is_by_any(comment, &self.trust.writers)) {
                if may_count && let Some(author) = &comment.author {
                    self.history.unverified_deciders.insert(author.clone());
                }
                self.excuse(comment, &meta);
                return self.ignore(comment, objection);
            }
        }
        if let Err(problem) = self.record(comment, payload) {
            // The record's absence from the chain is the same damage, so it is not reported again.
            if let Ok(meta) = codec::decode(payload, STRANGER_LIMIT) {
                self.excuse(comment, &meta);
            }
            self.history.damage.push(Damage {
                key: format!("comment-{}", comment.id.0),
                place: comment.url.clone(),
                problem,
            });
        }
    }

    /// Notes that the record which `meta` claims to be is on the thread, though it does not count.
    fn excuse(&mut self, comment: &Comment, meta: &Value) {
        if let Some(id) = claimed_id(meta) {
            self.excused.insert((id, comment.author.clone()));
        }
    }

    fn record(&mut self, comment: &Comment, payload: &str) -> Result<(), String> {
        let mut value =
            codec::decode(payload, INFLATED_LIMIT).map_err(|error| error.to_string())?;
        self.sidecars.restore(&mut value)?;
        if let Some(spilled) = value["ext"].as_str() {
            value["ext"] =
                serde_json::from_str(spilled).map_err(|_| "its sidecars do not hold JSON")?;
        }
        if let Some(signer) = &self.trust.signer
            && !signer.verify(&value)
        {
            self.ignore(comment, Ignored::Unsigned);
            return Ok(());
        }
        let meta = Meta::deserialize(&value)
            .map_err(|error| format!("its content is not a record ({error})"))?;
        if meta.flow == self.flow {
            let prior_items = || {
                value
                    .get("prior_items")
                    .cloned()
                    .unwrap_or(Value::Array(Vec::new()))
            };
            self.history
                .prior_items
                .entry((meta.round_number, meta.subject.clone()))
                .or_insert_with(prior_items);
        }
        match meta.flow {
            Flow::Discuss => {
                self.history.remarks.push(discussion::remark(&meta, &value));
                self.note_copy(comment);
            }
            flow if flow != self.flow && flow != Flow::Ext => {}
            Flow::Pr | Flow::Plan if value["ext"].is_null() => import::import(
                &meta,
                RecordId::of(&[payload]),
                &comment.body,
                &mut self.history.records,
            ),
            _ => {
                let mut link = Link::parse(&value["ext"])?;
                link.record.carried = meta.carried();
                if let Entry::Fix(fix) = &mut link.record.entry {
                    fix.plan.clone_from(&meta.canonical_plan);
                }
                if !self.history.contains(&link.record.id) {
                    self.awaits_answer = match &link.record.entry {
                        Entry::Question(_) => true,
                        Entry::Fix(_)
                        | Entry::Decision(Decision {
                            choice: Choice::Answer,
                            ..
                        }) => false,
                        _ => self.awaits_answer,
                    };
                }
                self.predecessors.extend(link.predecessors(&comment.url));
                self.history
                    .authors
                    .entry(link.record.id.clone())
                    .or_insert_with(|| comment.author.clone().unwrap_or_default());
                // Another account's copy is no reason to delete ours: not every reader trusts that
                // account.
                if self.trust.is_own(comment) && !self.own_records.insert(link.record.id.clone()) {
                    self.history.redundant.push(comment.id);
                }
                self.history.push(link);
            }
        }
        Ok(())
    }

    fn ignore(&mut self, comment: &Comment, reason: Ignored) {
        let author = comment
            .author
            .clone()
            .unwrap_or_else(|| "a deleted account".into());
        let (number, _) = self
            .ignored
            .entry((reason, author))
            .or_insert_with(|| (0, comment.url.clone()));
        *number += 1;
    }

    fn finish(mut self) -> History {
        const MOST_NOTES: usize = 10;
        // A deleted account has no name to compare.
        let is_there = |predecessor: &Predecessor| {
            [predecessor.author.clone(), None]
                .into_iter()
                .any(|author| self.excused.contains(&(predecessor.id.clone(), author)))
        };
        self.history.check_chain(self.predecessors, is_there);
        for ((reason, author), (number, url)) in self.ignored.iter().take(MOST_NOTES) {
            let why = match reason {
                Ignored::Untrusted if self.history.records.is_empty() && !author.contains(' ') => {
                    format!(
                        "not a trusted author. To continue from these records, pass --trusted-author '{author}' or add that name to trusted_authors in .agent-loop.toml on the base branch"
                    )
                }
                Ignored::Untrusted => "not a trusted author".into(),
                Ignored::Edited => "edited by somebody else".into(),
                Ignored::Quoted => "the marker is in a quote or a code block".into(),
                Ignored::Unsigned => "not signed with AGENT_LOOP_LEDGER_KEY".into(),
            };
            self.history.notes.push(format!(
                "ignored {} by {author} ({url}): {why}",
                count(*number, "record")
            ));
        }
        if self.ignored.len() > MOST_NOTES {
            self.history.notes.push(format!(
                "ignored the records of {}",
                count(self.ignored.len() - MOST_NOTES, "more author")
            ));
        }
        self.history
    }
}

/// The anchor of a spilled `ext` begins with the record's id.
fn claimed_id(meta: &Value) -> Option<RecordId> {
    meta["ext"]["id"]
        .as_str()
        .or_else(|| sidecar::anchor_of(&meta["ext"]))
        .map(|id| RecordId::new(head(id, 16)))
}
