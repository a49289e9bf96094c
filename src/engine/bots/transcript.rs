//! Turns what was said on the pull request into entries of the ledger.

use std::collections::HashSet;

use super::answer::Refusal;
use super::body::Remark;
use super::bot::{identity, plain, title_and_detail};
use super::{Advice, Assessment, Board, Post, Rules, ThreadState, Topic, Word};
use crate::engine::{
    Call, Cause, Choice, Decider, Decision, Disposition, Entry, FailedTurn, Fault, Finding, Item, Posting, Raised,
    Review, Ruling, SeatName, Severity, Stance, Standing, Status,
};
use crate::text::{clip, count, one_line};

const RESOLVED: &str = "Resolved its thread.";
const UNCLEAR_BYTES: usize = 20_000;
/// With less, the judge's word on an unclear text is only advice.
const SURE_ENOUGH: f64 = 0.8;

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
        let items = &self.standing.state.items;
        let known_threads: HashSet<&str> = items.iter().flat_map(Item::postings).map(|it| it.url.as_str()).collect();
        let is_new_thread =
            |topic: &&Topic| topic.state == ThreadState::Unresolved && !known_threads.contains(topic.url());
        let mut findings: Vec<Finding> = self.topics().filter(is_new_thread).map(|it| self.of_thread(it)).collect();

        // A text holds many findings, and may be edited to hold one again that had been resolved.
        let standing_items = items.iter().filter(|item| self.standing.status(item) != Status::Resolved);
        let known: HashSet<(&str, &str)> =
            standing_items.flat_map(Item::postings).map(|it| (it.url.as_str(), it.key.as_str())).collect();
        let is_new = |finding: &Finding| finding.posting.iter().all(|it| !known.contains(&(&it.url, &it.key)));
        findings.extend(self.findings_in_texts().into_iter().filter(is_new));
        findings
    }

    /// Its threads that the filter admits.
    fn topics(&self) -> impl Iterator<Item = &Topic> {
        self.board.topics.iter().filter(|topic| topic.seat == *self.seat && self.rules.filter.admits(topic.severity))
    }

    /// Where no finding on the head blocks, a request for changes or an unclear text is one that does.
    fn findings_in_texts(&self) -> Vec<Finding> {
        let on_head = |topic: &&Topic| {
            topic.thread.opening.commit.as_ref() == Some(&self.standing.subject.head)
                && topic.state != ThreadState::Outdated
        };
        let threads: Vec<Finding> = self.topics().filter(on_head).map(|topic| self.of_thread(topic)).collect();
        let repeats_a_thread = |remark: &Remark| {
            threads.iter().any(|it| it.title == remark.title && (remark.file.is_none() || remark.file == it.file))
        };
        let remarks = self.word.remarks.iter().filter(|(_, it)| self.rules.filter.admits(it.severity));
        let mut findings: Vec<Finding> =
            remarks.filter(|(_, it)| !repeats_a_thread(it)).map(|(url, it)| self.of_remark(url, it)).collect();
        if threads.iter().chain(&findings).any(|finding| finding.leniency(self.standing.policy.block_on).is_none()) {
            return findings;
        }
        match &self.word.change_request {
            Some(review) => findings.push(self.of_change_request(review)),
            None => findings.extend(self.word.unclear.iter().map(|post| self.of_unclear_text(post))),
        }
        findings
    }

    fn posting(&self, url: &str, key: String) -> Posting {
        let insists = self.rules.insists || self.word.change_request.is_some();
        Posting { url: url.to_owned(), key, insists, is_unclear: false }
    }

    fn of_thread(&self, topic: &Topic) -> Finding {
        let (title, detail) = title_and_detail(&topic.thread.opening.body);
        Finding {
            title,
            detail,
            file: Some(topic.thread.file.clone()),
            line: topic.thread.line,
            posting: Some(self.posting(topic.url(), topic.key.clone())),
            ..Finding::from_text(topic.severity.unwrap_or_default(), "")
        }
    }

    fn of_remark(&self, url: &str, remark: &Remark) -> Finding {
        let Remark { severity, file, line, title, detail } = remark.clone();
        let key = identity(file.as_deref().unwrap_or_default(), &format!("{title} {detail}"));
        let posting = Some(self.posting(url, key));
        Finding { title, detail, file, line, posting, ..Finding::from_text(severity.unwrap_or_default(), "") }
    }

    fn of_change_request(&self, review: &Post) -> Finding {
        let text =
            if plain(&review.body).is_empty() { "It requests changes, and does not say which" } else { &review.body };
        let (title, detail) = title_and_detail(text);
        let posting = Some(self.posting(&review.url, identity("", &review.body)));
        Finding { title, detail, posting, ..Finding::from_text(Severity::High, "") }
    }

    fn of_unclear_text(&self, post: &Post) -> Finding {
        let text = plain(&post.body);
        let key = crate::text::digest(&[&one_line(&text)]);
        Finding {
            detail: clip(&text, UNCLEAR_BYTES),
            posting: Some(Posting { insists: true, is_unclear: true, ..self.posting(&post.url, key) }),
            ..Finding::from_text(Severity::Medium, "A review that is neither a pass nor a finding")
        }
    }

    /// Before the bot has answered, it only brings in the threads that are left from other heads.
    pub fn review(&self, findings: Vec<Finding>) -> Entry {
        let rules_now = self.word.has_answered && !self.standing.has_reviewed(self.seat);
        let in_texts = self.findings_in_texts();
        let posted: HashSet<&str> =
            findings.iter().chain(&in_texts).flat_map(|it| &it.posting).map(|it| it.key.as_str()).collect();
        let mut items = self.standing.items_to_rule_on();
        items.retain(|item| rules_now && item.raisers().contains(&self.seat));
        let rulings = items.into_iter().map(|item| self.ruling(item, &posted)).collect();
        let summary = match findings.len() {
            0 => "No new finding on the pull request.".into(),
            found => format!("{} from the pull request.", count(found, "finding")),
        };
        Entry::Review(Review {
            call: self.call(),
            summary,
            rulings,
            raised: Raised { findings, ..Raised::default() },
            complete: self.word.has_answered,
            ..Review::default()
        })
    }

    /// Most bots say nothing of what they have said before, so their silence resolves nothing.
    fn ruling(&self, item: &Item, posted_keys: &HashSet<&str>) -> Ruling {
        let is_repeated = item.postings().any(|posting| posted_keys.contains(posting.key.as_str()));
        let raised_on = &self.standing.state.rounds[item.raised_in()].subject.head;
        let was_edited = item.finding().file.as_ref().is_some_and(|file| self.board.has_changed(file, raised_on));
        let has_no_thread = self.board.topics_of(item).next().is_none();
        let was_addressed = item.answers.last().is_some_and(|(_, answer)| answer.stance == Stance::Addressed);
        // A bot reads only the new commits, so its pass says nothing of a finding that the fix left alone.
        let fix = self.standing.round.and_then(|round| round.fix.as_ref());
        let was_left_alone = !was_addressed && fix.is_some_and(|fix| !fix.response.answers.is_empty());
        let (disposition, note) = if is_repeated {
            (Disposition::Upheld, "It was posted again.")
        } else if has_no_thread && item.finding().file.is_some() && !was_edited && !was_addressed {
            (Disposition::Upheld, "Its file has not changed, and nobody has said that it is fixed.")
        } else if !self.board.is_unresolved(item) {
            (Disposition::Resolved, "It has no unresolved thread, and was not posted again.")
        } else if self.word.is_clean && was_edited && !was_left_alone {
            (Disposition::Resolved, "Its file was changed, and the new head passed.")
        } else {
            (Disposition::Upheld, "Its thread is still unresolved.")
        };
        Ruling::new(item.id.clone(), disposition, note.into())
    }

    pub fn refusal(&self, Refusal { notice, is_quota }: &Refusal) -> FailedTurn {
        self.failure(if *is_quota { Cause::Quota } else { Cause::Other }, quoted(notice))
    }

    pub fn timeout(&self) -> FailedTurn {
        let seconds = self.rules.timeout.as_secs_f64();
        let mut message = format!("it did not review {} within {seconds} s", self.standing.subject_name());
        if let Some(post) = &self.word.last_words {
            message += &format!(". It last wrote: {}", quoted(post));
        }
        self.failure(Cause::Timeout, message)
    }

    fn failure(&self, cause: Cause, message: String) -> FailedTurn {
        FailedTurn { call: self.call(), fault: Fault::new(cause, message) }
    }

    fn call(&self) -> Call {
        Call { seat: self.seat.clone(), ..Call::default() }
    }
}

/// The line that says how much was read comes first, since it may be far down.
fn quoted(post: &Post) -> String {
    let text = plain(&post.body);
    let tally = text.lines().find(|line| crate::text::pattern!(r"(?i)reviewed:?\W* [0-9]+( out of |/)").is_match(line));
    let said = clip(&one_line(tally.unwrap_or(&text)), 200);
    format!("{said} ({}, {:.0})", post.url, post.changed())
}

/// The judge's reading of an unclear text: that it asks for nothing, or that it is a finding.
pub(super) fn judges_reading(board: &Board, item: &Item) -> Option<Entry> {
    let opinion = board.opinions.get(&item.id).filter(|_| item.awaits_reading())?;
    let saw_it_all = item.finding().detail.len() < UNCLEAR_BYTES;
    let asks_for_nothing = matches!(opinion.recommended_action, Advice::Ignore | Advice::Reply);
    let choice = match opinion.verdict {
        Assessment::ExplanationOnly if saw_it_all && asks_for_nothing && opinion.confidence >= SURE_ENOUGH => {
            Choice::Dismiss(item.id.clone())
        }
        Assessment::ValidActionable => Choice::Uphold(item.id.clone()),
        _ => return None,
    };
    let by = Decider::Arbiter(Call { seat: board.judge.clone(), ..Call::default() });
    Some(Entry::Decision(Decision { by, choice, reason: opinion.reason.clone() }))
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
