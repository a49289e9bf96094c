//! Rulings that people make in `/agent-loop` comments.
//!
//! Such a comment counts as it stands, so that `verify` sees it before any run has. The next run acknowledges it with a
//! record of the same id. From then on that record is the ruling, whatever becomes of the comment.

mod replies;

pub(super) use self::replies::acknowledgement;
pub use self::replies::correction;
use super::history::CommandComment;
use super::{History, Trust, marker, notice};
use crate::engine::comment_command::{self, Command};
use crate::engine::{Decider, Decision, Entry, Record, RecordId, State, Subject, SubjectKind};
use crate::github::Comment;

impl History {
    /// Takes a command at its place among the records. Whether it counts is settled once all comments are read.
    pub(super) fn add_command(&mut self, comment: &Comment, command: Command) {
        let Some(author) = comment.person() else {
            return;
        };
        if comment.edited_by_another {
            self.notes.push(format!(
                "the command at {} was edited by somebody other than its author, so its text does not count",
                comment.url
            ));
            return;
        }
        let id = RecordId::of(&["command", &comment.id.0.to_string()]);
        let mut mistake = None;
        match command.ruling {
            Ok((choice, reason)) => {
                let by = Decider::Person(author.to_owned());
                let entry = Entry::Decision(Decision { by, choice, reason });
                self.records
                    .push(Record::new(id.clone(), 0, Subject::default(), entry));
            }
            Err(found) => mistake = Some(found),
        }
        self.commands.push(CommandComment {
            comment: comment.id,
            url: comment.url.clone(),
            author: author.to_owned(),
            id,
            mistake,
            has_more: command.has_more,
            is_noted_unsigned: false,
        });
    }

    /// Drops the commands of people who are not known to have write access.
    pub(super) fn drop_unentitled_commands(&mut self, trust: &Trust) {
        for command in std::mem::take(&mut self.commands) {
            if trust.is_writer(&command.author) {
                self.commands.push(command);
                continue;
            }
            self.records.retain(|record| record.id != command.id);
            self.notes.push(format!(
                "the command at {} does not count: {} is not known to have write access",
                command.url, command.author
            ));
            self.unverified_deciders.insert(command.author);
        }
    }

    /// Holds each ruling against the ledger as it was at that comment. The records must be in order.
    pub(super) fn check_commands(&mut self, kind: SubjectKind) {
        if self.commands.is_empty() {
            return;
        }
        let mut state = State::default();
        for mut record in std::mem::take(&mut self.records) {
            if let Some(command) = self.commands.iter_mut().find(|it| it.id == record.id)
                && let Entry::Decision(decision) = &mut record.entry
            {
                match comment_command::check(&decision.choice, &state, kind) {
                    Ok(choice) => decision.choice = choice,
                    Err(mistake) => {
                        command.mistake = Some(mistake);
                        continue;
                    }
                }
                if let Some(round) = state.rounds.last() {
                    record.round = round.number;
                    record.subject = round.subject.clone();
                }
                state.bind(&mut record);
            }
            state.apply(&record);
            self.records.push(record);
        }
    }

    /// A command that we have answered as mistaken stays void, even if its author then edits it.
    pub(super) fn drop_corrected_commands(&mut self, comments: &[Comment], trust: &Trust) {
        for command in std::mem::take(&mut self.commands) {
            let payload = command.comment.0.to_string();
            if notice::exists(comments, trust, marker::CORRECTION, &payload) {
                self.records.retain(|record| record.id != command.id);
            } else {
                self.commands.push(command);
            }
        }
    }
}
