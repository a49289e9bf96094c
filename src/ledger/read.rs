//! Reads a thread's comments into a history, and decides which of them count.
//!
//! Of a record, only the metadata is read, never the visible text.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde_json::Value;

use super::codec::{INFLATED_LIMIT, STRANGER_LIMIT};
use super::history::Predecessor;
use super::marker::markers;
use super::sidecar::Sidecars;
use super::trust::{Ignored, is_by_any};
use super::wire::Meta;
use super::{
    Flow, History, Link, Signer, Trust, codec, discussion, import, marker, notice, sidecar,
};
use crate::engine::{
    Choice, Damage, Decider, Decision, Entry, Record, RecordId, Subject, SubjectKind,
    comment_command,
};
use crate::github::{Comment, CommentId};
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
        starts: Vec::new(),
        awaits_answer: false,
        has_signatures: false,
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
            if markers.len() == 1 {
                reader.history.sidecars.push(comment.id);
            }
            if trust.is_own(comment) && markers.len() == 1 && !own_sidecars.insert(piece.payload) {
                reader.history.redundant.push(comment.id);
            }
        }
    }
    for (comment, markers) in &marked {
        reader
            .starts
            .push((comment.id, reader.history.records.len()));
        let metas = markers.iter().filter(|marker| marker.is(marker::META));
        match metas.clone().rfind(|marker| !marker.quoted) {
            Some(meta) => reader.comment(comment, meta.payload),
            None if metas.count() > 0 => reader.ignore(comment, Ignored::Quoted),
            None if markers.iter().all(|marker| marker.quoted) => reader.unmarked_comment(comment),
            None if markers.iter().any(notice::is_notice) => reader.note_copy(comment),
            None => {}
        }
    }
    reader.finish(comments)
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
    /// Each comment that has been read, with the position at which its records begin, or would.
    starts: Vec<(CommentId, usize)>,
    awaits_answer: bool,
    /// Some record is signed, though we have no key.
    has_signatures: bool,
}

impl Reader<'_> {
    /// A command is a ruling. After a question, the first other comment by a person with write access is its answer.
    fn unmarked_comment(&mut self, comment: &Comment) {
        if let Some(command) = comment_command::read(&comment.body) {
            return self.history.add_command(comment, command);
        }
        let Some(author) = comment.person().filter(|_| self.awaits_answer) else {
            return;
        };
        if !self.trust.trusts(Some(author)) && !self.trust.is_writer(author) {
            self.history.unverified_deciders.insert(author.to_owned());
            return;
        }
        let answer = Decision {
            by: Decider::Person(author.to_owned()),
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
        match &self.trust.signer {
            Some(signer) if !signer.verify(&value) => {
                self.unsigned_record(comment, &value);
                return Ok(());
            }
            Some(_) => {}
            None => self.has_signatures |= Signer::has_signed(&value),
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
            Flow::Pr | Flow::Plan if value["ext"].is_null() => {
                let id = RecordId::of(&[payload]);
                self.history
                    .comments
                    .entry(id.clone())
                    .or_insert(comment.id);
                import::import(&meta, id, &comment.body, &mut self.history.records);
            }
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
                let id = link.record.id.clone();
                self.history.comments.entry(id).or_insert(comment.id);
                let ruled_in = link.ruled_in;
                let known = self.history.records.len();
                self.history.push(link);
                if let Some(comment) = ruled_in.filter(|_| self.history.records.len() > known) {
                    self.move_last_record_to(comment);
                }
            }
        }
        Ok(())
    }

    /// A ruling whose comment is gone keeps that comment's place, so that a later ruling still overrides it.
    fn move_last_record_to(&mut self, comment: CommentId) {
        let first_later = self.starts.partition_point(|(id, _)| id.0 <= comment.0);
        let Some((_, position)) = self.starts.get(first_later) else {
            return;
        };
        self.history.records[*position..].rotate_right(1);
        for (_, start) in &mut self.starts[first_later..] {
            *start += 1;
        }
    }

    /// The key guards against accounts that others can post as. A person's own decision needs none, since GitHub
    /// vouches for its author. Such a decision stays out of the chain, and cannot pass for a signed record.
    fn unsigned_record(&mut self, comment: &Comment, value: &Value) {
        let (
            Some(author),
            Ok(Link {
                record, ruled_in, ..
            }),
        ) = (comment.person(), Link::parse(&value["ext"]))
        else {
            return self.ignore(comment, Ignored::Unsigned);
        };
        // An acknowledgement adds nothing to a ruling that counts already.
        if let Some(command) = self
            .history
            .commands
            .iter_mut()
            .find(|it| it.id == record.id)
        {
            command.is_noted_unsigned |=
                self.trust.trusts(Some(author)) || self.trust.is_writer(author);
            return;
        }
        if self.history.contains(&record.id) {
            return;
        }
        // A writer could uphold the item themselves, so their word that another has done so is enough.
        let is_own_decision = matches!(
            &record.entry,
            Entry::Decision(decision) if decision.by == Decider::Person(author.to_owned())
                || (ruled_in.is_some() && matches!(decision.choice, Choice::Uphold(_)))
        );
        if is_own_decision && self.trust.is_writer(author) {
            self.history.records.push(Record {
                id: RecordId::of(&["unsigned", record.id.as_str()]),
                recorded_policy: None,
                ..record
            });
            if let Some(comment) = ruled_in {
                self.move_last_record_to(comment);
            }
            return;
        }
        if is_own_decision {
            self.history.unverified_deciders.insert(author.to_owned());
        }
        self.ignore(comment, Ignored::Unsigned);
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

    fn finish(mut self, comments: &[Comment]) -> History {
        const MOST_NOTES: usize = 10;
        self.history.drop_unentitled_commands(self.trust);
        self.history.drop_corrected_commands(comments, self.trust);
        // A ruling whose acknowledgement was deleted is still there.
        for command in self
            .history
            .commands
            .iter()
            .filter(|it| it.mistake.is_none())
        {
            self.excused.insert((command.id.clone(), None));
        }
        // A deleted account has no name to compare.
        let is_there = |predecessor: &Predecessor| {
            [predecessor.author.clone(), None]
                .into_iter()
                .any(|author| self.excused.contains(&(predecessor.id.clone(), author)))
        };
        self.history.check_chain(self.predecessors, is_there);
        self.history.check_commands(match self.flow {
            Flow::Plan => SubjectKind::Plan,
            _ => SubjectKind::Code,
        });
        self.history
            .commands
            .retain(|it| !it.is_noted_unsigned || it.mistake.is_some());
        if self.has_signatures {
            self.history.notes.push(
                "this thread has signed records, and AGENT_LOOP_LEDGER_KEY is not set here. Where it is set, your decisions count, but reviews made here do not".into(),
            );
        }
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
