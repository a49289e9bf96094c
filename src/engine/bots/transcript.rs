//! Turns what a bot wrote on the pull request into a review or a failed turn for the ledger.

use std::collections::HashSet;

use super::answer::Refusal;
use super::text::{Remark, identity, plain, title_and_detail};
use super::{BotAnswer, BotRules, BotStatus, BotThread, Post, ThreadState};
use crate::engine::{
    Call, Cause, Disposition, Entry, FailedTurn, Fault, Finding, HeadStatus, Item, Posting, Raised,
    Review, Ruling, SeatName, Severity, Stance, Status,
};
use crate::text::{clip, count, one_line};

pub(super) const UNCLEAR_BYTES: usize = 20_000;

/// What one seat has written on the pull request, with the context needed to record it.
pub(super) struct Source<'a> {
    pub head_status: &'a HeadStatus<'a>,
    pub bot_status: &'a BotStatus,
    pub rules: &'a BotRules,
    pub seat: &'a SeatName,
    pub answer: &'a BotAnswer,
}

impl Source<'_> {
    /// The seat's findings that are in no record yet.
    pub fn new_findings(&self) -> Vec<Finding> {
        let items = &self.head_status.state.items;
        let known_threads: HashSet<&str> = items
            .iter()
            .flat_map(Item::postings)
            .map(|posting| posting.url.as_str())
            .collect();
        let is_new_thread = |bot_thread: &&BotThread| {
            bot_thread.state == ThreadState::Unresolved && !known_threads.contains(bot_thread.url())
        };
        let mut findings: Vec<Finding> = self
            .bot_threads()
            .filter(is_new_thread)
            .map(|bot_thread| self.of_thread(bot_thread))
            .collect();

        // A text holds many findings, and may be edited to hold one again that had been resolved.
        let unresolved_items = items
            .iter()
            .filter(|item| self.head_status.status(item) != Status::Resolved);
        let known: HashSet<(&str, &str)> = unresolved_items
            .flat_map(Item::postings)
            .map(|posting| (posting.url.as_str(), posting.key.as_str()))
            .collect();
        let is_new = |finding: &Finding| {
            finding
                .posting
                .iter()
                .all(|posting| !known.contains(&(&posting.url, &posting.key)))
        };
        findings.extend(self.findings_in_texts().into_iter().filter(is_new));
        findings
    }

    /// The seat's threads that the filter admits.
    fn bot_threads(&self) -> impl Iterator<Item = &BotThread> {
        self.bot_status.bot_threads.iter().filter(|bot_thread| {
            bot_thread.seat == *self.seat && self.rules.filter.admits(bot_thread.severity)
        })
    }

    /// The findings that have no thread. If no finding on the head blocks, a request for changes or
    /// an unclear text becomes a blocking finding.
    fn findings_in_texts(&self) -> Vec<Finding> {
        let on_head = |bot_thread: &&BotThread| {
            bot_thread.thread.opening.commit.as_ref() == Some(&self.head_status.subject.head)
                && bot_thread.state != ThreadState::Outdated
        };
        let threads: Vec<Finding> = self
            .bot_threads()
            .filter(on_head)
            .map(|bot_thread| self.of_thread(bot_thread))
            .collect();
        let repeats_a_thread = |remark: &Remark| {
            threads.iter().any(|finding| {
                finding.title == remark.title
                    && (remark.file.is_none() || remark.file == finding.file)
            })
        };
        let remarks = self
            .answer
            .remarks
            .iter()
            .filter(|(_, remark)| self.rules.filter.admits(remark.severity));
        let mut findings: Vec<Finding> = remarks
            .filter(|(_, remark)| !repeats_a_thread(remark))
            .map(|(url, remark)| self.of_remark(url, remark))
            .collect();
        if threads.iter().chain(&findings).any(|finding| {
            finding
                .follow_up_reason(self.head_status.policy.block_on)
                .is_none()
        }) {
            return findings;
        }
        match &self.answer.change_request {
            Some(review) => findings.push(self.of_change_request(review)),
            None => findings.extend(
                self.answer
                    .unclear
                    .iter()
                    .map(|post| self.of_unclear_text(post)),
            ),
        }
        findings
    }

    fn posting(&self, url: &str, key: String) -> Posting {
        let insists = self.rules.insists
            || self.answer.change_request.is_some()
            || *self.seat == SeatName::people();
        Posting {
            url: url.to_owned(),
            key,
            insists,
            is_unclear: false,
        }
    }

    fn of_thread(&self, bot_thread: &BotThread) -> Finding {
        let (title, detail) = title_and_detail(&bot_thread.thread.opening.body);
        Finding {
            title,
            detail,
            file: Some(bot_thread.thread.file.clone()),
            line: bot_thread.thread.line,
            posting: Some(self.posting(bot_thread.url(), bot_thread.key.clone())),
            ..Finding::from_text(bot_thread.severity.unwrap_or_default(), "")
        }
    }

    fn of_remark(&self, url: &str, remark: &Remark) -> Finding {
        let Remark {
            severity,
            file,
            line,
            title,
            detail,
        } = remark.clone();
        let key = identity(
            file.as_deref().unwrap_or_default(),
            &format!("{title} {detail}"),
        );
        let posting = Some(self.posting(url, key));
        Finding {
            title,
            detail,
            file,
            line,
            posting,
            ..Finding::from_text(severity.unwrap_or_default(), "")
        }
    }

    fn of_change_request(&self, review: &Post) -> Finding {
        let text = if plain(&review.body).is_empty() {
            "It requests changes, and does not say which"
        } else {
            &review.body
        };
        let (title, detail) = title_and_detail(text);
        let posting = Some(self.posting(&review.url, identity("", &review.body)));
        Finding {
            title,
            detail,
            posting,
            ..Finding::from_text(Severity::High, "")
        }
    }

    fn of_unclear_text(&self, post: &Post) -> Finding {
        let text = plain(&post.body);
        let key = crate::text::digest(&[&one_line(&text)]);
        Finding {
            detail: clip(&text, UNCLEAR_BYTES),
            posting: Some(Posting {
                insists: true,
                is_unclear: true,
                ..self.posting(&post.url, key)
            }),
            ..Finding::from_text(
                Severity::Medium,
                "A review that is neither a pass nor a finding",
            )
        }
    }

    /// The review to record. Before the bot has answered, this review only brings in the threads
    /// left from other heads.
    pub fn review(&self, findings: Vec<Finding>) -> Entry {
        let rules_now = self.answer.has_answered && !self.head_status.has_reviewed(self.seat);
        let in_texts = self.findings_in_texts();
        let posted: HashSet<&str> = findings
            .iter()
            .chain(&in_texts)
            .flat_map(|finding| &finding.posting)
            .map(|posting| posting.key.as_str())
            .collect();
        let mut rulings = Vec::new();
        if rules_now {
            for item in self.head_status.items_to_rule_on() {
                if item.raisers().contains(&self.seat) {
                    rulings.push(self.ruling(item, &posted));
                }
            }
        }
        let summary = match findings.len() {
            0 => "No new finding on the pull request.".into(),
            found => format!("{} from the pull request.", count(found, "finding")),
        };
        Entry::Review(Review {
            call: self.call(),
            summary,
            rulings,
            raised: Raised {
                findings,
                ..Raised::default()
            },
            complete: self.answer.has_answered,
            ..Review::default()
        })
    }

    /// Infers the bot's ruling on an earlier item. Most bots never mention their earlier findings,
    /// so silence alone resolves nothing.
    fn ruling(&self, item: &Item, posted_keys: &HashSet<&str>) -> Ruling {
        let is_repeated = item
            .postings()
            .any(|posting| posted_keys.contains(posting.key.as_str()));
        let raised_on = &self.head_status.state.rounds[item.raised_in()].subject.head;
        let was_edited = item
            .finding()
            .file
            .as_ref()
            .is_some_and(|file| self.bot_status.has_changed(file, raised_on));
        let has_no_thread = self.bot_status.threads_of(item).next().is_none();
        let was_addressed = item
            .answers
            .last()
            .is_some_and(|(_, answer)| answer.stance == Stance::Addressed);
        // A bot reads only the new commits, so its pass says nothing of a finding that the fix left alone.
        let fix = self.head_status.opening_fix();
        let was_left_alone =
            !was_addressed && fix.is_some_and(|fix| !fix.response.answers.is_empty());
        let (disposition, note) = if is_repeated {
            (Disposition::Upheld, "It was posted again.")
        } else if has_no_thread && item.finding().file.is_some() && !was_edited && !was_addressed {
            (
                Disposition::Upheld,
                "Its file has not changed, and nobody has said that it is fixed.",
            )
        } else if !self.bot_status.is_unresolved(item) {
            (
                Disposition::Resolved,
                "It has no unresolved thread, and was not posted again.",
            )
        } else if self.answer.is_clean && was_edited && !was_left_alone {
            (
                Disposition::Resolved,
                "Its file was changed, and the new head passed.",
            )
        } else {
            (Disposition::Upheld, "Its thread is still unresolved.")
        };
        Ruling::new(item.id.clone(), disposition, note.into())
    }

    pub fn refusal(&self, Refusal { notice, is_quota }: &Refusal) -> FailedTurn {
        self.failure(
            if *is_quota {
                Cause::Quota
            } else {
                Cause::Other
            },
            quoted(notice),
        )
    }

    pub fn timeout(&self) -> FailedTurn {
        let seconds = self.rules.timeout.as_secs_f64();
        let mut message = format!(
            "it did not review {} within {seconds} s",
            self.head_status.subject_name()
        );
        if let Some(post) = &self.answer.last_post {
            message += &format!(". It last wrote: {}", quoted(post));
        }
        self.failure(Cause::Timeout, message)
    }

    fn failure(&self, cause: Cause, message: String) -> FailedTurn {
        FailedTurn {
            call: self.call(),
            fault: Fault::new(cause, message),
        }
    }

    fn call(&self) -> Call {
        Call {
            seat: self.seat.clone(),
            ..Call::default()
        }
    }
}

/// A short quotation of the post. The line that says how many files were read is preferred, since
/// it may be far down.
fn quoted(post: &Post) -> String {
    let text = plain(&post.body);
    let tally = text
        .lines()
        .find(|line| crate::text::pattern!(r"(?i)reviewed:?\W* [0-9]+( out of |/)").is_match(line));
    let said = clip(&one_line(tally.unwrap_or(&text)), 200);
    format!("{said} ({}, {:.0})", post.url, post.changed())
}
