//! A review belongs to its change. This decides when one is carried to another subject, and what it says there.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::engine::{
    Call, CarriedFrom, CarriedItem, Carrying, Decider, Decision, Disposition, Finding,
    FollowUpReason, HeadStatus, Item, ItemKind, Merges, Origin, Raised, Review, ReviewTerms,
    Ruling, SeatName, Stance, Standing, State, Status, Usage,
};

/// Where earlier reviews of the subject's change may be found.
#[derive(Debug, Clone, Default)]
pub struct Precedents {
    /// The terms on which each reviewer would read the subject now.
    pub terms: BTreeMap<SeatName, ReviewTerms>,
    /// The ledger with the latest word on the change comes first.
    pub ledgers: Vec<Ledger>,
    /// The ledger that the branch had under its last name, if it has none under this one.
    pub before_renaming: Option<(String, Rc<State>)>,
    /// Whether the user may dismiss and uphold items on this target.
    pub may_decide: bool,
}

#[derive(Debug, Clone)]
pub enum Ledger {
    Own,
    Other {
        target: String,
        state: Rc<State>,
        /// The reviewers whose reviews in that ledger were made on this machine.
        reviewers: Vec<SeatName>,
        /// The subject is what has become of that target, so a fix that it lacks was taken back.
        is_predecessor: bool,
    },
}

/// An earlier review of the same change.
struct Precedent<'a> {
    target: Option<&'a String>,
    is_predecessor: bool,
    /// The review's round, under today's policy.
    there: HeadStatus<'a>,
    review: &'a Review,
}

/// The record that stands for this reviewer's review of the subject. `None` if the reviewer must be asked.
pub fn review(
    here: &HeadStatus<'_>,
    precedents: &Precedents,
    reviewer: &SeatName,
) -> Option<Review> {
    let precedent = Precedent::latest(here, precedents, reviewer)?;
    let review = precedent.restate(here, precedents.may_decide)?;
    precedent
        .leaves_nothing_unread(here, &review)
        .then_some(review)
}

/// The open items of another ledger, if carrying its reviews would leave any of them behind. That happens if the
/// branch was renamed and then changed, or if the reviewer who objected is not among today's.
pub fn left_open(here: &HeadStatus<'_>, precedents: &Precedents) -> Option<Raised> {
    let reviewers = &here.policy.reviewers;
    let reviews = reviewers
        .iter()
        .filter_map(|seat| review(here, precedents, seat));
    let brought: Vec<String> = reviews
        .flat_map(|review| review.raised.findings)
        .map(|finding| finding.key())
        .collect();
    let mut origins = Vec::new();
    for reviewer in reviewers {
        if let Some(precedent) = Precedent::latest(here, precedents, reviewer)
            && let Some(target) = precedent.target
        {
            origins.push((target, precedent.there));
        }
    }
    if origins.is_empty()
        && let Some((target, state)) = &precedents.before_renaming
        && let Some(last) = state.rounds.last()
    {
        origins.push((target, HeadStatus::new(state, &last.subject, here.policy)));
    }
    origins.into_iter().find_map(|(target, there)| {
        let is_new_here = |item: &&Item| {
            let mut known = here.state.items.iter();
            !known.any(|known| keys_of(item).iter().any(|key| known.has_finding(key)))
        };
        let is_open = |item: &&Item| there.status(item) == Status::Open;
        let open: Vec<&Item> = items_of(&there)
            .filter(is_open)
            .filter(is_new_here)
            .collect();
        let is_brought = |item: &&Item| keys_of(item).iter().any(|key| brought.contains(key));
        (!open.iter().all(is_brought)).then(|| Raised {
            findings: open
                .iter()
                .map(|item| for_another_ledger(item.finding()))
                .collect(),
            left_open_on: Some(target.clone()),
            ..Raised::default()
        })
    })
}

/// The items that a round knew of. Checks are not carried: they run again. A person's request stays on its pull request.
fn items_of<'a>(round: &HeadStatus<'a>) -> impl Iterator<Item = &'a Item> + use<'a> {
    let position = round.position;
    let items = round.state.items.iter();
    items.filter(move |item| {
        matches!(item.kind, ItemKind::Finding | ItemKind::Guard) && item.raised_in() <= position
    })
}

fn keys_of(item: &Item) -> Vec<String> {
    item.reports()
        .iter()
        .map(|report| report.finding.key())
        .collect()
}

/// Without what refers to the rounds and threads of its own ledger.
fn for_another_ledger(finding: &Finding) -> Finding {
    let origin = match finding.origin {
        Origin::FixRound(_) => Origin::Change,
        other => other,
    };
    Finding {
        origin,
        posting: None,
        ..finding.clone()
    }
}

fn may_carry_to(here: &HeadStatus<'_>, reviewer: &SeatName) -> bool {
    // A coder's answer is always read, and skipping damage promises a new review.
    let is_answer = here.has_answer_to_read();
    let earlier = here.state.earlier_rounds(here.subject);
    let follows_damage = earlier.last().is_some_and(|round| round.void);
    let has_spoken = here.reviews().any(|review| review.call.seat == *reviewer);
    here.policy.carrying == Carrying::On && !is_answer && !follows_damage && !has_spoken
}

impl<'a> Precedent<'a> {
    fn latest(
        here: &HeadStatus<'a>,
        precedents: &'a Precedents,
        reviewer: &SeatName,
    ) -> Option<Self> {
        if !may_carry_to(here, reviewer) {
            return None;
        }
        let terms = precedents.terms.get(reviewer)?;
        let mut ledgers = precedents.ledgers.iter();
        ledgers.find_map(|ledger| Self::find(here, ledger, reviewer, terms))
    }

    /// The reviewer's latest review on these terms in the ledger.
    fn find(
        here: &HeadStatus<'a>,
        ledger: &'a Ledger,
        reviewer: &SeatName,
        terms: &ReviewTerms,
    ) -> Option<Self> {
        let (target, state, rounds) = match ledger {
            Ledger::Own => (None, here.state, here.state.earlier_rounds(here.subject)),
            Ledger::Other {
                target,
                state,
                reviewers,
                ..
            } if reviewers.contains(reviewer) => (Some(target), &**state, &state.rounds[..]),
            Ledger::Other { .. } => return None,
        };
        let has_terms = |review: &&Review| {
            review.read.as_ref() == Some(terms) && here.is_whole_review_by(review, reviewer)
        };
        rounds
            .iter()
            .enumerate()
            .rev()
            .find_map(|(position, round)| {
                Some(Self {
                    target,
                    is_predecessor: matches!(
                        ledger,
                        Ledger::Other {
                            is_predecessor: true,
                            ..
                        }
                    ),
                    review: round.reviews.iter().rfind(has_terms)?,
                    there: HeadStatus {
                        state,
                        subject: &round.subject,
                        policy: here.policy,
                        round: Some(round),
                        position,
                    },
                })
            })
    }

    fn reviewer(&self) -> &'a SeatName {
        &self.review.call.seat
    }

    /// The review, with what its reviewer held of each item put as a ruling or as a new finding.
    fn restate(&self, here: &HeadStatus<'_>, may_decide: bool) -> Option<Review> {
        let round = self.there.round?;
        if round.void || !self.there.state.damage.is_empty() {
            return None;
        }
        let to_rule_on = here.items_to_rule_on();
        let mut findings = Vec::new();
        let mut rulings: Vec<Ruling> = Vec::new();
        let mut items = Vec::new();
        for item in items_of(&self.there) {
            let copies = self.copies_of(item, here);
            let objects = self.objects_to(item);
            for copy in &copies {
                let is_due = to_rule_on.iter().any(|due| due.id == copy.id);
                let ruling = if objects {
                    Some(self.objection(item, copy, here))
                } else {
                    self.acceptance(item, copy).filter(|_| is_due)
                };
                rulings.extend(ruling);
            }
            let mut is_here = !copies.is_empty();
            if !is_here {
                let mut new = self.findings_of(item, objects);
                is_here = !new.is_empty();
                findings.append(&mut new);
            }
            if is_here && self.target.is_some() {
                items.extend(self.decision_and_rebuttal(item, may_decide));
            }
        }
        // An objection outweighs an acceptance of the same item.
        rulings.sort_by_key(|ruling| (ruling.item.clone(), std::cmp::Reverse(ruling.disposition)));
        rulings.dedup_by_key(|ruling| ruling.item.clone());
        Some(Review {
            call: Call {
                usage: Usage::default(),
                ..self.review.call.clone()
            },
            raised: Raised {
                findings,
                ..Raised::default()
            },
            rulings,
            merges: Merges::new(),
            carried_from: Some(Box::new(CarriedFrom {
                target: self.target.cloned(),
                round: round.number,
                head: round.subject.head.clone(),
                items,
            })),
            is_fresh: false,
            ..self.review.clone()
        })
    }

    fn decision_and_rebuttal(&self, item: &Item, may_decide: bool) -> Option<CarriedItem> {
        if self.there.status(item) == Status::Resolved {
            return None;
        }
        let decision = item.decision.as_ref().filter(|_| may_decide);
        let was_read = item
            .answers
            .last()
            .is_some_and(|(round, _)| *round <= self.there.position);
        let rebuttal = item.rebuttal().filter(|_| was_read);
        (decision.is_some() || rebuttal.is_some()).then(|| CarriedItem {
            findings: keys_of(item),
            decision: decision.map(|(_, decision)| without_usage(decision)),
            rebuttal: rebuttal.map(Into::into),
        })
    }

    /// Whether a fix of the item was made to this very change, and the user has not ruled on it since.
    fn lacks_its_fix(&self, item: &Item) -> bool {
        let change = self.review.read.as_ref().map(|terms| &terms.change);
        let is_this_change =
            |review: &Review| review.read.as_ref().map(|terms| &terms.change) == change;
        let rounds = &self.there.state.rounds;
        let first = rounds
            .iter()
            .position(|round| round.reviews.iter().any(is_this_change));
        let fixed_in = item
            .answers
            .iter()
            .rfind(|(_, answer)| answer.stance == Stance::Addressed);
        let (Some(first), Some((fixed_in, _))) = (first, fixed_in) else {
            return false;
        };
        let is_ruled = item
            .decision
            .as_ref()
            .is_some_and(|(round, _)| round >= fixed_in);
        self.is_predecessor && *fixed_in > first && !is_ruled
    }

    /// The items of the subject's ledger that are this item.
    fn copies_of<'b>(&self, item: &Item, here: &HeadStatus<'b>) -> Vec<&'b Item> {
        if self.target.is_none() {
            return Vec::from_iter(here.state.item(&item.id));
        }
        let keys = keys_of(item);
        here.items_of_earlier_rounds()
            .filter(|copy| keys.iter().any(|key| copy.has_finding(key)))
            .collect()
    }

    /// Whether the item stands against the change in this reviewer's name, be it dismissed or not.
    fn objects_to(&self, item: &Item) -> bool {
        let reviewer = self.reviewer();
        let HeadStatus {
            position, policy, ..
        } = self.there;
        match self.there.status(item) {
            Status::Resolved | Status::FollowUp(_) | Status::LeftToRequester => false,
            Status::Dismissed => item
                .blocking_objectors(position, policy.block_on)
                .any(|objector| objector == reviewer),
            Status::Open => {
                let objectors: Vec<&SeatName> = item.objectors(position).collect();
                // A person or a failing `repro` keeps an item open that no reviewer objects to.
                let is_open_without_objector = objectors.is_empty()
                    && (item.kind == ItemKind::Guard || item.raisers().contains(&reviewer));
                objectors.contains(&reviewer)
                    || self.there.awaited(item).contains(&reviewer)
                    || is_open_without_objector
            }
        }
    }

    fn last_ruling<'b>(&self, item: &'b Item) -> Option<&'b Ruling> {
        let mut rulings = item.rulings.iter();
        let last = rulings
            .rfind(|ruled| ruled.by == *self.reviewer() && ruled.round <= self.there.position)?;
        Some(&last.ruling)
    }

    fn objection(&self, item: &Item, copy: &Item, here: &HeadStatus<'_>) -> Ruling {
        let upheld = self
            .last_ruling(item)
            .filter(|ruling| ruling.disposition == Disposition::Upheld);
        let note = upheld.map(|ruling| ruling.note.clone()).unwrap_or_default();
        let was_closed = matches!(
            here.status_before(copy, here.position),
            Status::Resolved | Status::FollowUp(_)
        );
        Ruling {
            reopens: was_closed,
            ..Ruling::new(copy.id.clone(), Disposition::Upheld, note)
        }
    }

    /// The reviewer's own ruling that lets the item go, if it gave one.
    fn acceptance(&self, item: &Item, copy: &Item) -> Option<Ruling> {
        let ruling = self.last_ruling(item)?;
        (ruling.disposition != Disposition::Upheld)
            .then(|| Ruling::new(copy.id.clone(), ruling.disposition, ruling.note.clone()))
    }

    /// The findings that bring the item into a ledger which lacks it. A resolved item stays behind.
    fn findings_of(&self, item: &Item, objects: bool) -> Vec<Finding> {
        let status = self.there.status(item);
        if !objects && matches!(status, Status::Open | Status::Resolved) {
            return Vec::new();
        }
        let mut findings: Vec<Finding> = Vec::new();
        for report in item.reports() {
            let is_own = report.by == *self.reviewer() && report.round <= self.there.position;
            if is_own
                && findings
                    .iter()
                    .all(|known| known.key() != report.finding.key())
            {
                findings.push(for_another_ledger(&report.finding));
            }
        }
        if findings.is_empty() && objects {
            findings.push(for_another_ledger(item.finding()));
        }
        for finding in &mut findings {
            let blocks = finding
                .follow_up_reason(self.there.policy.block_on)
                .is_none();
            let is_deferred = status == Status::FollowUp(FollowUpReason::Deferred);
            if objects && self.lacks_its_fix(item) {
                finding.standing = Some(Standing::FixUndone);
            } else if objects && !blocks {
                finding.standing = Some(Standing::Upheld);
            } else if !objects && (blocks || is_deferred) {
                finding.standing = Some(Standing::Deferred);
            }
        }
        findings
    }

    /// Whether the review speaks to every requirement, to every item that awaits its reviewer, and to every rebuttal.
    fn leaves_nothing_unread(&self, here: &HeadStatus<'_>, review: &Review) -> bool {
        let is_read = |item: &&Item| {
            let rules_on_it = review.rulings.iter().any(|ruling| ruling.item == item.id);
            let is_awaited = here.awaited(item).contains(&self.reviewer());
            let has_later_rebuttal = self.target.is_none()
                && item.rebuttal().is_some()
                && item
                    .answers
                    .last()
                    .is_some_and(|(round, _)| *round > self.there.position);
            (rules_on_it || !is_awaited) && !has_later_rebuttal
        };
        self.there.has_reviewed(self.reviewer()) && here.items_to_rule_on().iter().all(is_read)
    }
}

/// The arbiter was paid in the other ledger.
fn without_usage(decision: &Decision) -> Decision {
    let mut decision = decision.clone();
    if let Decider::Arbiter(call) = &mut decision.by {
        call.usage = Usage::default();
    }
    decision
}
