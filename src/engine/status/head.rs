//! The status of a subject: what the ledger means for the live head under the current policy.

use serde::{Deserialize, Serialize};

use super::item::ClosingRules;
use crate::engine::{
    Answer, Carried, Carrying, Cause, Check, CheckResult, Decider, Disposition, FailedTurn, Fix,
    Item, ItemId, ItemKind, Policy, RequirementId, Response, Review, Round, SeatName, Sha, Stance,
    State, Status, Subject, SubjectKind,
};
use crate::text::clip;

/// All carried texts of a round share this many bytes, so that a comment always has room for them.
const CARRIED_BYTES: usize = 8_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RoundState {
    /// The host has yet to answer a request.
    Pending,
    Blocking,
    Incomplete,
    Approved,
}

impl RoundState {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Blocking => "blocking",
            Self::Incomplete => "incomplete",
            Self::Approved => "approved",
        }
    }
}

/// A reviewer's review of an earlier head.
#[derive(Clone, Copy)]
pub struct LastLook<'a> {
    pub head: &'a Sha,
    pub review: &'a Review,
}

/// A dismissal that set aside what these reviewers said of this very subject.
pub struct Overruling<'a> {
    pub item: &'a Item,
    pub by: &'a Decider,
    pub reviewers: Vec<&'a SeatName>,
}

pub struct HeadStatus<'a> {
    pub state: &'a State,
    pub subject: &'a Subject,
    pub policy: &'a Policy,
    /// `None` until something is recorded about this subject.
    pub round: Option<&'a Round>,
    /// The index that this subject's round has, or will have, in `state.rounds`.
    pub position: usize,
}

impl<'a> HeadStatus<'a> {
    pub fn new(state: &'a State, subject: &'a Subject, policy: &'a Policy) -> Self {
        Self {
            state,
            subject,
            policy,
            round: state.current_round(subject),
            position: state.earlier_rounds(subject).len(),
        }
    }

    /// Whether the coder has yet to write the first version.
    pub fn is_unwritten(&self) -> bool {
        self.policy.drafts && self.subject.is_empty()
    }

    /// What people call the subject.
    pub fn subject_name(&self) -> String {
        let hash = self.subject.head.short();
        match self.policy.subject_kind {
            SubjectKind::Plan => format!("plan {hash}"),
            SubjectKind::Code => hash.to_owned(),
        }
    }

    /// The number of the subject's round, begun or not; 0 while it is unwritten.
    pub fn round_number(&self) -> u32 {
        if self.is_unwritten() {
            return 0;
        }
        self.round
            .map_or_else(|| self.state.next_round_number(), |round| round.number)
    }

    /// The subject as this round's records state it.
    pub fn recorded_subject(&self) -> &'a Subject {
        self.round
            .filter(|round| round.recorded_policy.is_some())
            .map_or(self.subject, |round| &round.subject)
    }

    /// This reviewer's last complete review of an earlier head, if it had the same scope and model
    /// as a review would have now.
    pub fn last_look(&self, reviewer: &SeatName) -> Option<LastLook<'a>> {
        let last = self
            .state
            .earlier_rounds(self.subject)
            .iter()
            .rfind(|round| round.is_reviewed_by(reviewer))?;
        let review = last
            .reviews
            .iter()
            .rfind(|review| self.is_whole_review_by(review, reviewer))?;
        let holds =
            !last.void && last.subject.base.is_some() && last.subject.has_scope_of(self.subject);
        holds.then_some(LastLook {
            head: &last.subject.head,
            review,
        })
    }

    /// The head that this reviewer last read, if the base has moved since.
    pub fn head_read_before_rebase(&self, reviewer: &SeatName) -> Option<&'a Subject> {
        let earlier = self.state.earlier_rounds(self.subject);
        let last = earlier
            .iter()
            .rfind(|round| round.is_reviewed_by(reviewer))?;
        let has_moved = last.subject.base.is_some() && last.subject.base != self.subject.base;
        has_moved.then_some(&last.subject)
    }

    pub(in crate::engine) fn is_whole_review_by(
        &self,
        review: &Review,
        reviewer: &SeatName,
    ) -> bool {
        let has_model = self
            .policy
            .models
            .get(reviewer)
            .is_none_or(|model| review.named_model.as_ref() == Some(model));
        let counts = match self.policy.carrying {
            Carrying::On => true,
            Carrying::Off => review.carried_from.is_none(),
            Carrying::Fresh => review.is_fresh || reviewer.is_on_github(),
        };
        review.complete && review.call.seat == *reviewer && has_model && counts
    }

    /// The items that a reviewer of this round may have been told of, and may object to.
    pub fn items_of_earlier_rounds(&self) -> impl Iterator<Item = &'a Item> + use<'a> {
        let position = self.position;
        self.state.items.iter().filter(move |item| match item.kind {
            ItemKind::Finding => item.raised_in() < position,
            ItemKind::Guard => true,
            ItemKind::Gate | ItemKind::Request => false,
        })
    }

    pub fn status(&self, item: &Item) -> Status {
        self.status_before(item, self.position + 1)
    }

    /// The item's status when the round at this position began.
    pub fn status_before(&self, item: &Item, position: usize) -> Status {
        // A finished round is judged by the reviewers of the run that began the next round.
        let reviewers_of = |round: usize| match self
            .state
            .rounds
            .get(round + 1)
            .and_then(|next| next.recorded_policy.as_ref())
        {
            Some(recorded_policy) => recorded_policy.reviewers.as_slice(),
            None => self.policy.reviewers.as_slice(),
        };
        item.status(
            position,
            &ClosingRules {
                block_on: self.policy.block_on,
                verifies: self.policy.verify_findings,
                reviewers_of: &reviewers_of,
            },
        )
    }

    /// The items that block approval.
    pub fn open_items(&self) -> Vec<&'a Item> {
        // Before there is code, the ledger's items are about its plan.
        self.state
            .items
            .iter()
            .filter(|item| !self.is_unwritten() && self.status(item) == Status::Open)
            .collect()
    }

    /// The items that this round raised and that do not block.
    pub fn new_follow_ups(&self) -> Vec<&'a Item> {
        let is_new_follow_up = |item: &&Item| {
            item.raised_in() == self.position && matches!(self.status(item), Status::FollowUp(_))
        };
        self.state.items.iter().filter(is_new_follow_up).collect()
    }

    /// The open items that the coder is given. A conflict is given alone. The item of a CI check
    /// that has yet to report on this head is left out, since the check may pass. So is an item that the
    /// user has picked to leave.
    pub fn items_to_fix(&self) -> Vec<&'a Item> {
        let mut open = self.open_items();
        let has_conflict = open
            .iter()
            .any(|item| item.id == ItemId::conflict() && item.kind == ItemKind::Gate);
        open.retain(|item| {
            if has_conflict {
                item.id == ItemId::conflict()
            } else {
                !item.awaits_ci(self.position) && !self.policy.leaves(&item.id)
            }
        });
        open
    }

    /// The items that each reviewer of this round must rule on.
    pub fn items_to_rule_on(&self) -> Vec<&'a Item> {
        let is_due = |item: &&Item| {
            let from_before =
                item.raised_in() < self.position || item.carried_into.contains(&self.position);
            (item.kind == ItemKind::Guard || (item.kind == ItemKind::Finding && from_before))
                && self.status_before(item, self.position) == Status::Open
        };
        self.state.items.iter().filter(is_due).collect()
    }

    /// The `prior_items` of this round.
    pub fn carried(&self) -> Vec<Carried> {
        self.round
            .and_then(|round| round.carried.clone())
            .unwrap_or_else(|| self.carry(self.items_to_rule_on()))
    }

    /// The `prior_items` of the round that a fix would open.
    pub fn carried_onward(&self) -> Vec<Carried> {
        self.carry(
            self.open_items()
                .into_iter()
                .filter(|item| matches!(item.kind, ItemKind::Finding | ItemKind::Guard))
                .collect(),
        )
    }

    fn carry(&self, items: Vec<&Item>) -> Vec<Carried> {
        let room = CARRIED_BYTES / items.len().max(1);
        let carried = |item: &Item| Carried {
            id: item.id.clone(),
            reviewer: item.reports()[0].by.clone(),
            round: self
                .state
                .rounds
                .get(item.raised_in())
                .map_or(1, |round| round.number),
            severity: item.severity(),
            text: clip(&item.text(), room),
        };
        items.into_iter().map(carried).collect()
    }

    pub fn has_reviewed(&self, reviewer: &SeatName) -> bool {
        // A review that ignores a requirement can send the work back, but never approve it.
        let suffices = |review: &Review| {
            self.unconfirmed_by(review).is_empty() || !self.open_items().is_empty()
        };
        self.reviews()
            .any(|review| self.is_whole_review_by(review, reviewer) && suffices(review))
    }

    pub fn reviews(&self) -> impl DoubleEndedIterator<Item = &'a Review> + use<'a> {
        self.round.into_iter().flat_map(|round| &round.reviews)
    }

    /// The signed requirements of which this review says nothing.
    pub fn unconfirmed_by(&self, review: &Review) -> Vec<&'a RequirementId> {
        let is_passed_over = |id: &&RequirementId| {
            !review.call.seat.is_on_github()
                && review
                    .requirement_answers
                    .iter()
                    .all(|answer| answer.id != **id)
        };
        self.subject
            .requirements
            .iter()
            .filter(is_passed_over)
            .collect()
    }

    /// The turns that failed on this subject.
    pub fn failures(&self) -> &'a [FailedTurn] {
        match self.round {
            _ if self.is_unwritten() => &self.state.false_starts,
            Some(round) => &round.failures,
            None => &[],
        }
    }

    /// The last turn on this subject whose fix was kept off the branch.
    pub fn last_rejection(&self) -> Option<&'a FailedTurn> {
        self.failures()
            .iter()
            .rfind(|turn| turn.fault.cause == Cause::Rejected)
    }

    pub fn completed_reviewers(&self) -> Vec<&'a SeatName> {
        self.policy
            .reviewers
            .iter()
            .filter(|reviewer| self.has_reviewed(reviewer))
            .collect()
    }

    pub fn missing_reviewers(&self) -> Vec<&'a SeatName> {
        self.policy
            .reviewers
            .iter()
            .filter(|reviewer| !self.has_reviewed(reviewer))
            .collect()
    }

    /// The reviewers who read the subject, keep no item open, and were not overruled.
    pub fn approved_reviewers(&self) -> Vec<&'a SeatName> {
        let open = self.open_items();
        let overruled: Vec<&SeatName> = self
            .overrulings()
            .into_iter()
            .flat_map(|overruling| overruling.reviewers)
            .collect();
        let objects = |reviewer: &SeatName| {
            open.iter().any(|item| {
                let has_objected = item
                    .objectors(self.position)
                    .any(|objector| objector == reviewer);
                let keeps_open_by_silence =
                    !item.is_pressed(self.position) && self.awaited(item).contains(&reviewer);
                has_objected || keeps_open_by_silence
            })
        };
        self.completed_reviewers()
            .into_iter()
            .filter(|reviewer| !objects(reviewer) && !overruled.contains(reviewer))
            .collect()
    }

    pub fn overrulings(&self) -> Vec<Overruling<'a>> {
        let overruling = |item: &'a Item| {
            let (_, decision) = item.decision.as_ref()?;
            if self.status(item) != Status::Dismissed {
                return None;
            }
            let mut reviewers: Vec<&SeatName> = item
                .blocking_objectors(self.position, self.policy.block_on)
                .collect();
            reviewers.sort();
            reviewers.dedup();
            (!reviewers.is_empty()).then_some(Overruling {
                item,
                by: &decision.by,
                reviewers,
            })
        };
        self.state.items.iter().filter_map(overruling).collect()
    }

    /// This round's reviews that call themselves blocking, and yet name nothing that blocks.
    pub fn unsupported_objections(&self) -> Vec<&'a Review> {
        let names_a_blocker = |review: &Review| {
            review
                .rulings
                .iter()
                .any(|ruling| ruling.disposition == Disposition::Upheld)
                || review
                    .raised
                    .findings
                    .iter()
                    .any(|finding| finding.follow_up_reason(self.policy.block_on).is_none())
        };
        self.reviews()
            .filter(|review| review.says_blocking && !names_a_blocker(review))
            .collect()
    }

    /// The reviewers whose silence keeps this item open.
    pub fn awaited(&self, item: &Item) -> Vec<&'a SeatName> {
        item.awaited(self.position, &self.policy.reviewers)
    }

    /// The gate's latest result on this head. If a test command is configured, only that command's
    /// result counts.
    pub fn gate(&self) -> Option<&'a CheckResult> {
        let is_ours = |result: &&CheckResult| {
            result.check == Check::Gate
                && self.policy.test_command.as_ref().is_none_or(|command| {
                    *command == result.command && self.policy.test_workdir == result.folder
                })
        };
        let same_head = self
            .state
            .rounds
            .iter()
            .rev()
            .take_while(|round| !round.void && round.subject.head == self.subject.head);
        same_head
            .flat_map(|round| round.checks.iter().rev())
            .find(is_ours)
    }

    /// Reproduced findings, whose command must pass on every later head.
    pub fn repros(&self) -> Vec<&'a Item> {
        let is_wanted = |item: &&Item| match self.status(item) {
            Status::Open => {
                item.reproduced() || (item.checks.is_empty() && item.raised_in() == self.position)
            }
            Status::Resolved => item.reproduced(),
            Status::FollowUp(_) | Status::Dismissed | Status::LeftToRequester => false,
        };
        self.state
            .items
            .iter()
            .filter(|item| item.repro().is_some())
            .filter(is_wanted)
            .collect()
    }

    /// Whether a coder's turn that changed nothing still gives the reviewers something to read. If
    /// it claims a fix, or disputes only what it may not, it has made no progress. A person's request may call for
    /// no more than an explanation.
    pub fn is_rebuttal(&self, response: &Response) -> bool {
        if self.answers_only_requests(response) {
            return true;
        }
        let may_dispute = |id| {
            self.state
                .item(id)
                .is_some_and(|item| item.kind != ItemKind::Gate && item.decision.is_none())
        };
        response
            .answers
            .iter()
            .all(|answer| answer.stance != Stance::Addressed)
            && response
                .answers
                .iter()
                .any(|answer| answer.stance == Stance::Disputed && may_dispute(&answer.item))
    }

    fn answers_only_requests(&self, response: &Response) -> bool {
        let is_request = |answer: &Answer| {
            let item = self.state.item(&answer.item);
            item.is_some_and(|item| item.kind == ItemKind::Request)
        };
        !response.answers.is_empty() && response.answers.iter().all(is_request)
    }

    /// The coder's turn that opened this round.
    pub fn opening_fix(&self) -> Option<&'a Fix> {
        self.round?.fix.as_ref()
    }

    /// Whether the coder has given this round's reviewers something new to read. Words to a person are not for them.
    pub fn has_answer_to_read(&self) -> bool {
        self.opening_fix()
            .is_some_and(|fix| fix.commits.is_some() || !self.answers_only_requests(&fix.response))
    }

    pub fn round_state(&self) -> RoundState {
        if !self.open_items().is_empty() {
            RoundState::Blocking
        } else if self.policy.reviewers.is_empty()
            || !self.missing_reviewers().is_empty()
            || !self.state.damage.is_empty()
        {
            RoundState::Incomplete
        } else {
            RoundState::Approved
        }
    }
}
