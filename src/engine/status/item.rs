//! One problem across rounds and reviewers, and the rule for when it is closed.
//!
//! Rounds are given here by their position in the ledger, since numbers can repeat.

use std::collections::HashSet;

use crate::engine::judge::places::is_about_other_code;
use crate::engine::{
    Answer, Check, CheckResult, Choice, Decision, Disposition, Finding, FollowUpReason, ItemId,
    PersonsReview, Posting, Ruling, SeatName, Severity, Stance,
};

/// Decides who may close an item. A person may dismiss any but the gate's and a conflict.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ItemKind {
    /// Closed by its raisers, and by everyone who upheld it.
    Finding,
    /// Closed by any reviewer, if none objects.
    Guard,
    /// Closed when the check that raised it passes: the gate, a CI check, or a trial merge.
    Gate,
    /// Part of a person's request for changes. The coder answers it once. GitHub keeps the request itself, so the
    /// pull request is not ready to merge until that person is content.
    Request,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Open,
    FollowUp(FollowUpReason),
    Resolved,
    Dismissed,
    /// A person's request, with which the coder has no more to do.
    LeftToRequester,
}

/// How far a person's request for a change has got.
#[derive(Debug, Clone)]
pub struct Request {
    pub review: PersonsReview,
    /// The round that the coder's answer opened.
    pub answered_in: Option<usize>,
    /// The review's author no longer requests changes.
    pub is_lifted: bool,
}

#[derive(Debug, Clone)]
pub struct Report {
    pub by: SeatName,
    pub round: usize,
    pub finding: Finding,
}

#[derive(Debug, Clone)]
pub struct Ruled {
    pub by: SeatName,
    pub round: usize,
    pub ruling: Ruling,
}

#[derive(Debug, Clone)]
pub struct Item {
    pub id: ItemId,
    pub kind: ItemKind,
    /// Never empty. Later reports are duplicates of the first, or new failures of the gate.
    pub(in crate::engine) reports: Vec<Report>,
    pub rulings: Vec<Ruled>,
    /// The coder's answers, each with the round that it opened.
    pub answers: Vec<(usize, Answer)>,
    pub decision: Option<(usize, Decision)>,
    /// Runs of the item's `repro` command, or of the check that raised the item.
    pub checks: Vec<(usize, CheckResult)>,
    /// Set for the kind [`ItemKind::Request`].
    pub request: Option<Request>,
    /// The id of the record that raised the item, and the item's index in that record.
    pub(in crate::engine) source: Option<String>,
    /// The record that raised the item is lost, so the first report belongs to no round.
    pub(in crate::engine) recovered: bool,
    /// Rulings before this index were overtaken by a decision to uphold.
    pub(in crate::engine) rulings_from: usize,
    /// The rounds that began with the item open.
    pub(in crate::engine) carried_into: Vec<usize>,
}

/// What [`Item::status`] needs to know beyond the item.
pub(in crate::engine) struct ClosingRules<'a> {
    pub block_on: Severity,
    /// Whether `repro` commands are run. If not, none could ever pass, so a failure holds only for
    /// its own round.
    pub verifies: bool,
    /// The reviewers whose rulings settle the given round.
    pub reviewers_of: &'a dyn Fn(usize) -> &'a [SeatName],
}

impl Item {
    pub(in crate::engine) fn new(kind: ItemKind, first: Report) -> Self {
        Self {
            id: first.finding.id.clone(),
            kind,
            reports: vec![first],
            rulings: Vec::new(),
            answers: Vec::new(),
            decision: None,
            checks: Vec::new(),
            request: None,
            source: None,
            recovered: false,
            rulings_from: 0,
            carried_into: Vec::new(),
        }
    }

    pub fn reports(&self) -> &[Report] {
        &self.reports
    }

    /// The wording and place to show: as first reported, or the gate's latest failure.
    pub fn finding(&self) -> &Finding {
        let shown = if self.kind == ItemKind::Gate {
            self.reports.len() - 1
        } else {
            0
        };
        &self.reports[shown].finding
    }

    /// The reports, other than [`Item::finding`], that say something which no earlier report says, or say it of
    /// other code.
    pub fn further_reports(&self) -> Vec<&Report> {
        if self.kind != ItemKind::Finding {
            return Vec::new();
        }
        let mut said = HashSet::new();
        let is_new =
            |report: &&Report| said.insert((report.finding.text(), self.other_place(report)));
        self.reports.iter().filter(is_new).skip(1).collect()
    }

    /// Where a further report points, if that is other code than [`Item::finding`] is about.
    pub fn other_place(&self, report: &Report) -> Option<String> {
        let finding = &report.finding;
        finding
            .location()
            .filter(|_| is_about_other_code(self.finding(), finding))
    }

    /// Each distinct title that the item was reported under.
    pub fn titles(&self) -> Vec<&str> {
        let further = self
            .further_reports()
            .into_iter()
            .map(|report| &report.finding);
        let mut titles: Vec<&str> = std::iter::once(self.finding())
            .chain(further)
            .map(|finding| finding.title.as_str())
            .collect();
        let mut seen = HashSet::new();
        titles.retain(|title| seen.insert(*title));
        titles
    }

    /// The words that introduce a further report.
    pub fn also_reports(&self, report: &Report) -> String {
        match self.other_place(report) {
            Some(place) => format!("{} also reports, at {place}", report.by),
            None => format!("{} also reports", report.by),
        }
    }

    /// All that the item's reports say.
    pub fn text(&self) -> String {
        let further = |report: &&Report| {
            format!(
                "\n\n{}: {}",
                self.also_reports(report),
                report.finding.text()
            )
        };
        self.finding().text()
            + &self
                .further_reports()
                .iter()
                .map(further)
                .collect::<String>()
    }

    pub(in crate::engine) fn has_finding(&self, key: &str) -> bool {
        self.reports
            .iter()
            .any(|report| report.finding.key() == key)
    }

    pub fn is_dismissed(&self) -> bool {
        matches!(self.choice(), Some(Choice::Dismiss(_)))
    }

    fn choice(&self) -> Option<&Choice> {
        self.decision.as_ref().map(|(_, decision)| &decision.choice)
    }

    pub fn raised_in(&self) -> usize {
        self.reports[0].round
    }

    pub fn severity(&self) -> Severity {
        self.reports
            .iter()
            .map(|report| report.finding.severity)
            .max()
            .unwrap_or_default()
    }

    pub fn raisers(&self) -> Vec<&SeatName> {
        let mut raisers = Vec::new();
        for report in &self.reports {
            if !raisers.contains(&&report.by) {
                raisers.push(&report.by);
            }
        }
        raisers
    }

    /// Where the item was written on the pull request, oldest first.
    pub fn postings(&self) -> impl Iterator<Item = &Posting> {
        self.reports
            .iter()
            .filter_map(|report| report.finding.posting.as_ref())
    }

    pub fn is_posted(&self) -> bool {
        self.postings().next().is_some()
    }

    /// Whether the item is a bot's unclear text, which nobody has yet read as a pass or as a
    /// finding.
    pub fn awaits_reading(&self) -> bool {
        self.decision.is_none() && self.postings().any(|posting| posting.is_unclear)
    }

    /// The name of the CI check that raised the item, if a CI check did.
    pub fn ci_check(&self) -> Option<&str> {
        self.checks.first().and_then(|(_, result)| {
            if let Check::Ci(name) = &result.check {
                Some(name.as_str())
            } else {
                None
            }
        })
    }

    /// Whether a CI check raised the item, and that check has yet to fail again in this round.
    pub(in crate::engine) fn awaits_ci(&self, round: usize) -> bool {
        self.ci_check().is_some() && !self.is_pressed(round)
    }

    pub fn repro(&self) -> Option<&str> {
        self.reports
            .iter()
            .find_map(|report| report.finding.repro.as_deref())
    }

    /// Whether the item's `repro` command failed on its first run, as it should. Only then do later
    /// runs count.
    pub fn reproduced(&self) -> bool {
        self.kind == ItemKind::Finding
            && self
                .checks
                .first()
                .is_some_and(|(_, result)| result.failed())
    }

    /// Whether the item cannot be deferred: it is critical, the guard found it, or a decision
    /// upheld it.
    pub fn is_urgent(&self) -> bool {
        self.kind == ItemKind::Guard
            || self.severity() == Severity::Critical
            || self.upheld_by_decision()
    }

    pub(in crate::engine) fn add_ruling(&mut self, mut ruled: Ruled) {
        if self.is_urgent() && ruled.ruling.disposition == Disposition::Deferred {
            ruled.ruling.disposition = Disposition::Upheld;
        }
        if ruled.ruling.reopens && self.is_dismissed() {
            self.decision = None;
        }
        self.rulings.push(ruled);
    }

    /// Whether the item is a plain finding that nobody has decided on. A `repro` command or a thread on the pull
    /// request belongs to one item, and closes no other.
    pub(in crate::engine) fn may_be_merged(&self) -> bool {
        self.kind == ItemKind::Finding
            && self.decision.is_none()
            && self.rulings_from == 0
            && self.checks.is_empty()
            && !self.is_posted()
    }

    /// Takes over a later item that is about the same problem. Nothing that was said is lost, so all who raised or
    /// upheld either item must rule before this one closes.
    pub(in crate::engine) fn absorb(&mut self, later: Self) {
        self.reports.extend(later.reports);
        self.rulings.extend(later.rulings);
        self.rulings.sort_by_key(|ruled| ruled.round);
        self.carried_into.extend(later.carried_into);
        self.answers.splice(..0, later.answers);
        // Of a round's two answers the last one is shown, and a dispute must not be hidden.
        self.answers
            .sort_by_key(|(round, answer)| (*round, answer.stance == Stance::Disputed));
    }

    pub fn may_be_dismissed(&self) -> bool {
        !(self.kind == ItemKind::Gate && self.id.needs_proof())
    }

    fn upheld_by_decision(&self) -> bool {
        matches!(self.choice(), Some(Choice::Uphold(_)))
    }

    /// The status once every round before position `end` is taken into account.
    pub(in crate::engine) fn status(&self, end: usize, closing_rules: &ClosingRules<'_>) -> Status {
        if self.is_dismissed() && self.may_be_dismissed() {
            return Status::Dismissed;
        }
        if let Some(request) = &self.request {
            return if request.is_lifted || request.answered_in.is_some_and(|round| round <= end) {
                Status::LeftToRequester
            } else {
                Status::Open
            };
        }
        let last_check = self.checks.iter().rfind(|(round, _)| *round < end);
        if self.kind == ItemKind::Gate {
            return if last_check.is_some_and(|(_, result)| result.passed()) {
                Status::Resolved
            } else {
                Status::Open
            };
        }
        let follow_up_reason = self.follow_up_reason(end, closing_rules.block_on);
        let repro_still_fails = self.reproduced()
            && last_check.is_some_and(|(round, result)| {
                !result.passed() && (closing_rules.verifies || round + 1 == end)
            });
        if follow_up_reason.is_none() && repro_still_fails {
            return Status::Open;
        }
        match (
            self.closing_disposition(end, closing_rules),
            follow_up_reason,
        ) {
            (Some(Disposition::Deferred), _) => Status::FollowUp(FollowUpReason::Deferred),
            (Some(_), _) => Status::Resolved,
            (None, Some(follow_up_reason)) => Status::FollowUp(follow_up_reason),
            (None, None) => Status::Open,
        }
    }

    /// An item blocks if any one report of it does.
    fn follow_up_reason(&self, end: usize, block_on: Severity) -> Option<FollowUpReason> {
        let was_reopened = self
            .rulings
            .iter()
            .any(|ruled| ruled.ruling.reopens && ruled.round < end);
        if self.kind == ItemKind::Guard || self.upheld_by_decision() || was_reopened {
            return None;
        }
        let later = self.reports[1..].iter().filter(|report| report.round < end);
        later.fold(
            self.reports[0].finding.follow_up_reason(block_on),
            |so_far, report| so_far.and(report.finding.follow_up_reason(block_on)),
        )
    }

    /// How the reviewers closed the item, if they did. Only the last round with a ruling counts: a
    /// fix that satisfies one reviewer may spoil what another had accepted.
    fn closing_disposition(
        &self,
        end: usize,
        closing_rules: &ClosingRules<'_>,
    ) -> Option<Disposition> {
        let last = self
            .rulings_in_force()
            .map(|ruled| ruled.round)
            .filter(|round| *round < end)
            .max()?;
        let raised_again = self
            .reviewers_reports()
            .any(|report| (last..end).contains(&report.round));
        let carried_on = self
            .carried_into
            .iter()
            .any(|round| (last + 1..=end).contains(round));
        let strictest = self
            .rulings_in(last)
            .map(|ruled| ruled.ruling.disposition)
            .max()?;
        let closed = strictest != Disposition::Upheld && !raised_again && !carried_on;
        let awaited = self.awaited(last, (closing_rules.reviewers_of)(last));
        if closed && awaited.is_empty() {
            Some(strictest)
        } else {
            None
        }
    }

    /// The reports that a reviewer made in a known round.
    fn reviewers_reports(&self) -> impl Iterator<Item = &Report> {
        let reports = match self.kind {
            ItemKind::Finding if self.recovered => &self.reports[1..],
            ItemKind::Finding => &self.reports[..],
            ItemKind::Guard | ItemKind::Gate | ItemKind::Request => &[],
        };
        reports.iter()
    }

    fn rulings_in_force(&self) -> impl Iterator<Item = &Ruled> {
        self.rulings[self.rulings_from..].iter()
    }

    pub fn rulings_in(&self, round: usize) -> impl Iterator<Item = &Ruled> {
        self.rulings_in_force()
            .filter(move |ruled| ruled.round == round)
    }

    /// The reviewers whose ruling in this round is needed to close the item, and missing.
    pub(in crate::engine) fn awaited<'a>(
        &self,
        round: usize,
        reviewers: &'a [SeatName],
    ) -> Vec<&'a SeatName> {
        let has_ruled = |seat: &SeatName| self.rulings_in(round).any(|ruled| ruled.by == *seat);
        let raisers = self.raisers();
        let needs_everyone = match self.kind {
            ItemKind::Gate | ItemKind::Request => return Vec::new(),
            ItemKind::Guard => self.rulings_in(round).next().is_none(),
            ItemKind::Finding => raisers
                .iter()
                .any(|raiser| !reviewers.contains(raiser) && !has_ruled(raiser)),
        };
        let objected = |seat: &SeatName| {
            self.rulings.iter().any(|ruled| {
                ruled.by == *seat
                    && ruled.round < round
                    && ruled.ruling.disposition == Disposition::Upheld
            })
        };
        // A bot rules only on its own findings, so it stands in for no other reviewer. Where only
        // bots review, they are all awaited, and a person must decide.
        let stands_in =
            |seat: &SeatName| !seat.is_on_github() || reviewers.iter().all(SeatName::is_on_github);
        reviewers
            .iter()
            .filter(|seat| {
                ((needs_everyone && stands_in(seat)) || raisers.contains(seat) || objected(seat))
                    && !has_ruled(seat)
            })
            .collect()
    }

    /// The reviewers who raised or upheld the item in this round.
    pub fn objectors(&self, round: usize) -> impl Iterator<Item = &SeatName> {
        let upheld = self
            .rulings_in(round)
            .filter(|ruled| ruled.ruling.disposition == Disposition::Upheld);
        let raised = self
            .reviewers_reports()
            .filter(move |report| report.round == round);
        upheld
            .map(|ruled| &ruled.by)
            .chain(raised.map(|report| &report.by))
    }

    /// The reviewers who, in this round, upheld the item or raised it in a finding that blocks.
    pub(in crate::engine) fn blocking_objectors(
        &self,
        round: usize,
        block_on: Severity,
    ) -> impl Iterator<Item = &SeatName> {
        let upheld = self
            .rulings_in(round)
            .filter(|ruled| ruled.ruling.disposition == Disposition::Upheld);
        let blocks = move |report: &&Report| {
            report.round == round && report.finding.follow_up_reason(block_on).is_none()
        };
        upheld.map(|ruled| &ruled.by).chain(
            self.reviewers_reports()
                .filter(blocks)
                .map(|report| &report.by),
        )
    }

    /// Whether something in this round says that the problem is still there, as opposed to the item
    /// being open only because a reviewer was silent.
    pub fn is_pressed(&self, round: usize) -> bool {
        let decided_now = self.upheld_by_decision()
            && self
                .decision
                .as_ref()
                .is_some_and(|(decided, _)| *decided == round);
        let check_failed = (self.kind == ItemKind::Gate || self.reproduced())
            && self
                .checks
                .last()
                .is_some_and(|(checked, result)| *checked == round && result.failed());
        let is_requested = self.kind == ItemKind::Request;
        decided_now || check_failed || is_requested || self.objectors(round).next().is_some()
    }

    /// Whether the coder disputes the item, a reviewer or the `repro` command still objects, and
    /// nobody has decided.
    pub(in crate::engine) fn is_deadlocked(&self, round: usize) -> bool {
        self.decision.is_none()
            && self.kind != ItemKind::Gate
            && self.rebuttal().is_some()
            && self.is_pressed(round)
    }

    /// The coder's evidence, if its latest answer disputes the item.
    pub fn rebuttal(&self) -> Option<&str> {
        self.answers
            .last()
            .filter(|(_, answer)| answer.stance == Stance::Disputed)
            .map(|(_, answer)| answer.note.as_str())
    }
}
