//! Turns what was said on the pull request into entries of the ledger.

use std::collections::HashSet;

use super::bot::{identity, plain, title_and_detail};
use super::{Board, Post, Rules, ThreadState, Word};
use crate::engine::{
    Call, Cause, Choice, Decider, Decision, Disposition, Entry, FailedTurn, Fault, Finding, Item, Posting, Raised,
    Review, Ruling, SeatName, Severity, Standing,
};
use crate::text::{clip, count, one_line};

const RESOLVED: &str = "Resolved its thread.";

/// One seat's part of the board.
pub(super) struct Source<'a> {
    pub standing: &'a Standing<'a>,
    pub board: &'a Board,
    pub rules: &'a Rules,
    pub seat: &'a SeatName,
    pub word: &'a Word,
}

impl Source<'_> {
    /// Those that are in no record yet.
    pub fn new_findings(&self) -> Vec<Finding> {
        let known: HashSet<&str> =
            self.standing.state.items.iter().flat_map(Item::postings).map(|it| it.url.as_str()).collect();
        let is_new = |post: &Post, severity| self.rules.filter.admits(severity) && !known.contains(post.url.as_str());
        let threads = self.board.topics.iter().filter(|topic| {
            topic.seat == *self.seat
                && topic.state == ThreadState::Unresolved
                && is_new(&topic.thread.opening, topic.severity)
        });
        let threads = threads.map(|topic| Finding {
            file: Some(topic.thread.file.clone()),
            line: topic.thread.line,
            ..self.finding(&topic.thread.opening, topic.severity, topic.key.clone())
        });
        let remarks = self.word.remarks.iter().filter(|(review, severity)| is_new(review, Some(*severity)));
        threads
            .chain(remarks.map(|(review, severity)| self.finding(review, Some(*severity), identity("", &review.body))))
            .collect()
    }

    fn finding(&self, post: &Post, severity: Option<Severity>, key: String) -> Finding {
        let (title, detail) = title_and_detail(&post.body);
        Finding {
            title,
            detail,
            posting: Some(Posting { url: post.url.clone(), key, insists: self.rules.insists }),
            ..Finding::from_text(severity.unwrap_or_default(), "")
        }
    }

    /// Before the bot has answered, it only brings in the threads that are left from other heads.
    pub fn review(&self, findings: Vec<Finding>) -> Entry {
        let rules_now = self.word.has_answered && !self.standing.has_reviewed(self.seat);
        let mut items = self.standing.items_to_rule_on();
        items.retain(|item| rules_now && item.raisers().contains(&self.seat));
        let summary = match findings.len() {
            0 => "No new finding on the pull request.".into(),
            found => format!("{} from the pull request.", count(found, "finding")),
        };
        Entry::Review(Review {
            call: self.call(),
            summary,
            rulings: items.into_iter().map(|item| self.ruling(item, &findings)).collect(),
            raised: Raised { findings, ..Raised::default() },
            complete: self.word.has_answered,
            ..Review::default()
        })
    }

    /// Most bots say nothing of what they have said before, so their silence resolves nothing.
    fn ruling(&self, item: &Item, findings: &[Finding]) -> Ruling {
        let has_key = |key: &str| item.postings().any(|posting| posting.key == key);
        let is_repeated = findings.iter().filter_map(|it| it.posting.as_ref()).any(|posting| has_key(&posting.key))
            || self.word.remarks.iter().any(|(review, _)| has_key(&identity("", &review.body)));
        let raised_on = &self.standing.state.rounds[item.raised_in()].subject.head;
        let was_edited = item.finding().file.as_ref().is_some_and(|file| self.board.has_changed(file, raised_on));
        let (disposition, note) = if is_repeated {
            (Disposition::Upheld, "It was posted again.")
        } else if !self.board.is_unresolved(item) {
            (Disposition::Resolved, "It has no unresolved thread, and was not posted again.")
        } else if self.word.is_clean && was_edited {
            (Disposition::Resolved, "Its file was changed, and the new head passed.")
        } else {
            (Disposition::Upheld, "Its thread is still unresolved.")
        };
        Ruling { item: item.id.clone(), disposition, note: note.into() }
    }

    pub fn refusal(&self, notice: &Post) -> FailedTurn {
        let said = clip(&one_line(&plain(&notice.body)), 200);
        self.failure(Cause::Quota, format!("{said} ({}, {:.0})", notice.url, notice.changed()))
    }

    pub fn timeout(&self) -> FailedTurn {
        let seconds = self.rules.timeout.as_secs_f64();
        self.failure(Cause::Timeout, format!("it did not review {} within {seconds} s", self.standing.subject_name()))
    }

    fn failure(&self, cause: Cause, message: String) -> FailedTurn {
        FailedTurn { call: self.call(), fault: Fault::new(cause, message) }
    }

    fn call(&self) -> Call {
        Call { seat: self.seat.clone(), ..Call::default() }
    }
}

/// To open a thread again takes back the dismissal that resolving it was.
pub(super) fn reopening(board: &Board, item: &Item) -> Option<Entry> {
    let (_, decision) = item.decision.as_ref()?;
    let is_open =
        board.is_unresolved(item) && board.topics_of(item).all(|topic| topic.state == ThreadState::Unresolved);
    (decision.reason == RESOLVED && is_open).then(|| {
        // GitHub does not say who did it.
        let (by, reason) = (Decider::Person("Somebody".into()), "Opened its thread again.".into());
        Entry::Decision(Decision { by, choice: Choice::Uphold(item.id.clone()), reason })
    })
}

/// A maintainer's word in an item's thread is a decision on it.
pub(super) fn dismissal(standing: &Standing<'_>, board: &Board, item: &Item) -> Option<Entry> {
    if item.decision.is_some() || board.is_unresolved(item) {
        return None;
    }
    let (by, reason) = board.topics_of(item).find_map(|topic| match (&topic.deferral, &topic.withdrawn_by) {
        (Some(reply), _) => Some((reply.author.clone()?, clip(reply.body.trim(), 2_000))),
        // After a push, it may have been resolved because it is fixed.
        (None, Some(login)) if item.is_pressed(standing.position) => Some((login.clone(), RESOLVED.into())),
        (None, _) => None,
    })?;
    Some(Entry::Decision(Decision { by: Decider::Person(by), choice: Choice::Dismiss(item.id.clone()), reason }))
}
