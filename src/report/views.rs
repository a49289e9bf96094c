//! The parts of the result object: items, rounds, checks and usage. Their keys are public too.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::config::FollowUpMode;
use crate::engine::ci::{CiJob, CiStatus, CiVerdict, Progress};
use crate::engine::diff::{FileDiff, LineKind};
use crate::engine::{
    Anchor, Call, CarriedFrom, Cause, Check, CheckPart, CheckResult, CheckStatus, Concern,
    Disposition, FailedTurn, HeadStatus, Item, ItemId, ItemKind, Overruling, Report, Review, Round,
    RoundState, SeatName, Severity, Sha, Stance, Status, SubjectKind, Usage,
};
use crate::text::list;

#[derive(Debug, Clone, Serialize)]
pub struct ItemView {
    pub item_id: ItemId,
    pub reviewer: String,
    pub reviewers: Vec<SeatName>,
    pub severity: Severity,
    pub title: String,
    #[serde(skip)]
    pub detail: String,
    pub text: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    #[serde(skip)]
    pub location: Option<String>,
    pub quote: Option<String>,
    pub round: u32,
    pub origin: Option<String>,
    pub unfounded: bool,
    /// Only a passing check closes the item, so no person may dismiss it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub needs_proof: bool,
    /// Why the item does not block, or who dismissed it and why.
    pub reason: Option<String>,
    pub coder_answer: Option<AnswerView>,
    pub upheld_by: Vec<RemarkView>,
    /// The reviewers whose silence keeps the item open.
    pub awaiting: Vec<SeatName>,
    pub repro: Option<ReproView>,
    /// How the item relates to the plan, if the reviewer was shown one.
    pub concern: Option<Concern>,
    /// The item's latest thread, if a bot raised it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Every finding that the item groups, in the order in which they were reported.
    pub findings: Vec<FindingView>,
    /// The findings that say something which `title` and `detail` do not.
    #[serde(skip)]
    pub further: Vec<FindingView>,
}

#[derive(Debug, Clone, Serialize)]
pub struct FindingView {
    pub finding_id: ItemId,
    pub reviewer: SeatName,
    pub severity: Severity,
    pub title: String,
    #[serde(skip)]
    pub detail: String,
    pub text: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub quote: Option<String>,
}

impl From<&Report> for FindingView {
    fn from(Report { by, finding, .. }: &Report) -> Self {
        Self {
            finding_id: finding.id.clone(),
            reviewer: by.clone(),
            severity: finding.severity,
            title: finding.title.clone(),
            detail: finding.detail.clone(),
            text: finding.text(),
            file: finding.file.clone(),
            line: finding.line,
            quote: finding.quote.clone(),
        }
    }
}

/// A dismissal of what these reviewers said of the head.
#[derive(Debug, Clone, Serialize)]
pub struct OverrulingView {
    pub item_id: ItemId,
    pub by: String,
    pub reviewers: Vec<SeatName>,
}

impl From<Overruling<'_>> for OverrulingView {
    fn from(
        Overruling {
            item,
            by,
            reviewers,
        }: Overruling<'_>,
    ) -> Self {
        Self {
            item_id: item.id.clone(),
            by: by.to_string(),
            reviewers: reviewers.into_iter().cloned().collect(),
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct AnswerView {
    pub stance: Stance,
    pub note: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct RemarkView {
    pub reviewer: SeatName,
    pub note: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct ReproView {
    /// The command failed before the fix, as it should.
    pub reproduced: bool,
    #[serde(flatten)]
    pub latest: CheckView,
}

#[derive(Debug, Clone, Serialize)]
pub struct CheckView {
    pub command: String,
    pub passed: bool,
    pub exit_code: Option<i32>,
    pub output_tail: String,
    pub error: Option<String>,
    pub status: CheckStatus,
    pub fails_on_base: bool,
    pub flaky: bool,
    pub setup_problem: Option<String>,
    pub checks: Vec<CheckPart>,
    #[serde(skip)]
    pub summary: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct FailureView {
    pub agent: SeatName,
    pub cause: Cause,
    pub message: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct CiView {
    pub state: &'static str,
    /// The checks that have not passed.
    pub checks: Vec<String>,
    pub passed: usize,
}

impl CiView {
    pub fn new(ci_status: &CiStatus, verdict: &CiVerdict) -> Self {
        let names = |jobs: &[CiJob]| jobs.iter().map(|job| job.name.clone()).collect();
        let (state, checks) = match verdict {
            CiVerdict::Green => ("passed", Vec::new()),
            CiVerdict::Pending(names) if !names.is_empty() => ("pending", names.clone()),
            CiVerdict::NoCi | CiVerdict::Pending(_) => ("none", Vec::new()),
            CiVerdict::NotRun(names) => ("not_run", names.clone()),
            CiVerdict::Stalled(jobs) => ("stalled", names(jobs)),
            CiVerdict::Red(jobs) => ("failed", names(jobs)),
            CiVerdict::Inherited(jobs) => ("failed_on_base", names(jobs)),
        };
        Self {
            state,
            checks,
            passed: ci_status
                .jobs
                .iter()
                .filter(|job| job.progress == Progress::Passed)
                .count(),
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct FollowUpsView {
    pub mode: FollowUpMode,
    pub published: bool,
    pub count: usize,
}

#[derive(Debug, Clone, Serialize)]
pub struct FileView {
    pub path: String,
    pub added: usize,
    pub removed: usize,
}

impl From<&FileDiff> for FileView {
    fn from(file: &FileDiff) -> Self {
        let count = |kind: LineKind| file.lines().filter(|line| line.kind == kind).count();
        Self {
            path: file.path.clone(),
            added: count(LineKind::Added),
            removed: count(LineKind::Removed),
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct DamageView {
    pub url: String,
    pub problem: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct UsageReport {
    pub scope: &'static str,
    pub note: &'static str,
    pub totals: UsageView,
    pub per_agent: BTreeMap<String, UsageView>,
}

#[derive(Debug, Clone, Serialize)]
pub struct UsageView {
    pub call_count: u64,
    pub input_tokens: u64,
    pub cached_input_tokens: u64,
    pub output_tokens: u64,
    pub total_tokens: u64,
    pub estimated: bool,
    /// What the CLIs reported; null if none did.
    pub cost_usd: Option<f64>,
    /// The calls that `cost_usd` leaves out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unpriced_calls: Option<u64>,
    pub seconds: u64,
}

#[derive(Debug, Clone, Serialize)]
pub struct RoundView {
    pub round_number: u32,
    pub head_sha: Sha,
    /// The coder's turn that opened the round.
    pub fix: Option<FixView>,
    pub reviews: Vec<ReviewView>,
    pub tests_passed: Option<bool>,
    pub failures: Vec<FailureView>,
    pub decisions: Vec<String>,
    pub usage: UsageView,
}

#[derive(Debug, Clone, Serialize)]
pub struct FixView {
    pub coder: SeatName,
    pub commit: Option<Sha>,
    pub summary: String,
    /// The items of which the coder has said anything.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub answered: Vec<ItemId>,
}

#[derive(Debug, Clone, Serialize)]
pub struct ReviewView {
    pub reviewer: SeatName,
    pub model: Option<String>,
    pub state: RoundState,
    pub summary: String,
    pub raised: Vec<ItemId>,
    pub resolved: Vec<ItemId>,
    pub upheld: Vec<ItemId>,
    /// The reviewer called its verdict blocking, whatever `state` its findings come to.
    pub says_blocking: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub carried_from: Option<CarriedView>,
}

/// Where a review was made that was carried to this subject.
#[derive(Debug, Clone, Serialize)]
pub struct CarriedView {
    pub reviewer: SeatName,
    /// Null for an earlier round of the same target.
    pub target: Option<String>,
    pub round_number: u32,
    pub head_sha: Sha,
    #[serde(skip)]
    pub in_words: String,
}

impl CarriedView {
    pub(super) fn of(review: &Review) -> Option<Self> {
        let origin: &CarriedFrom = review.carried_from.as_ref()?;
        Some(Self {
            reviewer: review.call.seat.clone(),
            target: origin.target.clone(),
            round_number: origin.round,
            head_sha: origin.head.clone(),
            in_words: origin.to_string(),
        })
    }
}

/// A review thread that a person has opened, and that is no item.
#[derive(Debug, Clone, Serialize)]
pub struct OpenThreadView {
    pub author: String,
    pub file: String,
    pub line: Option<u32>,
    pub title: String,
    pub url: String,
}

impl OpenThreadView {
    pub(super) fn location(&self) -> String {
        match self.line {
            Some(line) => format!("{}:{line}", self.file),
            None => self.file.clone(),
        }
    }
}

impl ItemView {
    pub(super) fn is_disputed(&self) -> bool {
        let answer = self.coder_answer.as_ref();
        answer.is_some_and(|answer| answer.stance == Stance::Disputed)
    }

    /// The item as a person would type it.
    pub(super) fn short_id(&self) -> String {
        match self.item_id.number() {
            Some(number) => number.to_string(),
            None => self.item_id.to_string(),
        }
    }

    pub(super) fn new(item: &Item, head_status: &HeadStatus<'_>) -> Self {
        let finding = item.finding();
        let status = head_status.status(item);
        let triage = head_status.round.and_then(|round| {
            round
                .triage
                .as_ref()?
                .answers
                .iter()
                .find(|answer| answer.item == item.id)
        });
        let upholders = item
            .rulings_in(head_status.position)
            .filter(|ruled| ruled.ruling.disposition == Disposition::Upheld);
        let is_open_by_silence = status == Status::Open && !item.is_pressed(head_status.position);
        let awaiting = if is_open_by_silence {
            head_status.awaited(item).into_iter().cloned().collect()
        } else {
            Vec::new()
        };
        let repro = match item.checks.last() {
            Some((_, result)) if item.kind == ItemKind::Finding => Some(ReproView {
                reproduced: item.reproduced(),
                latest: result.into(),
            }),
            _ => None,
        };
        Self {
            item_id: item.id.clone(),
            reviewer: list(item.raisers()),
            reviewers: item.raisers().into_iter().cloned().collect(),
            severity: item.severity(),
            title: finding.title.clone(),
            detail: finding.detail.clone(),
            text: item.text(),
            file: finding.file.clone(),
            line: finding.line,
            location: finding.location(),
            quote: finding.quote.clone(),
            round: head_status
                .state
                .rounds
                .get(item.raised_in())
                .map_or(0, |round| round.number),
            origin: (item.kind == ItemKind::Finding
                && head_status.policy.subject_kind == SubjectKind::Code)
                .then(|| finding.origin.to_string()),
            url: item.postings().last().map(|posting| posting.url.clone()),
            findings: match item.kind {
                ItemKind::Gate => item
                    .reports()
                    .last()
                    .map(FindingView::from)
                    .into_iter()
                    .collect(),
                ItemKind::Finding | ItemKind::Guard | ItemKind::Request => {
                    item.reports().iter().map(FindingView::from).collect()
                }
            },
            further: item
                .further_reports()
                .into_iter()
                .map(FindingView::from)
                .collect(),
            concern: finding.concern,
            needs_proof: !item.may_be_dismissed(),
            unfounded: item
                .reports()
                .iter()
                .all(|report| report.finding.anchor == Anchor::Unfounded),
            reason: match (status, &item.decision) {
                (Status::FollowUp(follow_up_reason), _) => Some(follow_up_reason.to_string()),
                (_, Some((_, decision))) => Some(
                    format!("{} {}: {}", decision.by, decision.choice, decision.reason)
                        .trim_end_matches([':', ' '])
                        .to_owned(),
                ),
                _ => None,
            },
            coder_answer: triage
                .or(item.answers.last().map(|(_, answer)| answer))
                .map(|answer| AnswerView {
                    stance: answer.stance,
                    note: answer.note.clone(),
                }),
            upheld_by: upholders
                .map(|ruled| RemarkView {
                    reviewer: ruled.by.clone(),
                    note: ruled.ruling.note.clone(),
                })
                .collect(),
            awaiting,
            repro,
        }
    }
}

impl From<&CheckResult> for CheckView {
    fn from(result: &CheckResult) -> Self {
        let CheckResult {
            command,
            exit_code,
            output_tail,
            error,
            parts: checks,
            ..
        } = result.clone();
        let status = result.status();
        let fails_on_base = result.fails_on_base();
        let summary = result.summary();
        Self {
            command,
            passed: result.passed(),
            exit_code,
            output_tail,
            error,
            status,
            fails_on_base,
            flaky: result.is_flaky(),
            setup_problem: result.setup_problem().map(Into::into),
            checks,
            summary,
        }
    }
}

impl From<&FailedTurn> for FailureView {
    fn from(turn: &FailedTurn) -> Self {
        Self {
            agent: turn.call.seat.clone(),
            cause: turn.fault.cause,
            message: turn.fault.message.clone(),
        }
    }
}

impl From<Usage> for UsageView {
    fn from(usage: Usage) -> Self {
        Self {
            call_count: usage.calls,
            input_tokens: usage.input_tokens,
            cached_input_tokens: usage.cached_input_tokens,
            output_tokens: usage.output_tokens,
            total_tokens: usage.total_tokens(),
            estimated: usage.estimated,
            cost_usd: usage.cost_usd(),
            unpriced_calls: usage.unpriced_calls,
            seconds: usage.seconds,
        }
    }
}

impl UsageReport {
    pub(super) fn new<'a>(calls: impl Iterator<Item = &'a Call>) -> Self {
        let mut totals = Usage::default();
        let mut per_agent = BTreeMap::<String, Usage>::new();
        for call in calls.filter(|call| call.usage.calls > 0) {
            totals += call.usage;
            *per_agent
                .entry(call.seat.as_str().to_lowercase())
                .or_default() += call.usage;
        }
        Self {
            scope: "external-agents-only",
            note: "The host's turns are not counted.",
            totals: totals.into(),
            per_agent: per_agent
                .into_iter()
                .map(|(agent, usage)| (agent, usage.into()))
                .collect(),
        }
    }
}

impl RoundView {
    pub(super) fn all(head_status: &HeadStatus<'_>) -> Vec<Self> {
        let mut usages = vec![Usage::default(); head_status.state.rounds.len()];
        for (position, call) in &head_status.state.calls {
            if let Some(usage) = usages.get_mut(*position) {
                *usage += call.usage;
            }
        }
        head_status
            .state
            .rounds
            .iter()
            .zip(usages)
            .map(|(round, usage)| Self::new(round, usage, head_status.policy.block_on))
            .collect()
    }

    fn new(round: &Round, usage: Usage, block_on: Severity) -> Self {
        let block_on = round
            .recorded_policy
            .as_ref()
            .map_or(block_on, |recorded_policy| recorded_policy.block_on);
        Self {
            round_number: round.number,
            head_sha: round.subject.head.clone(),
            fix: round.fix.as_ref().map(|fix| FixView {
                coder: fix.response.call.seat.clone(),
                commit: fix
                    .commits
                    .as_ref()
                    .filter(|_| !fix.is_uncommitted)
                    .map(|commits| commits.to.clone()),
                summary: fix.response.summary.clone(),
                answered: fix
                    .response
                    .answers
                    .iter()
                    .map(|it| it.item.clone())
                    .collect(),
            }),
            reviews: round
                .reviews
                .iter()
                .map(|review| ReviewView::new(review, block_on))
                .collect(),
            tests_passed: round.check(&Check::Gate).map(CheckResult::passed),
            failures: round.failures.iter().map(FailureView::from).collect(),
            decisions: round
                .decisions
                .iter()
                .map(|decision| format!("{} {}", decision.by, decision.choice))
                .collect(),
            usage: usage.into(),
        }
    }
}

impl ReviewView {
    pub(super) fn new(review: &Review, block_on: Severity) -> Self {
        let ruled = |upheld: bool| {
            review
                .rulings
                .iter()
                .filter(|ruling| (ruling.disposition == Disposition::Upheld) == upheld)
                .map(|ruling| ruling.item.clone())
                .collect::<Vec<_>>()
        };
        let blocks = !ruled(true).is_empty()
            || review
                .raised
                .findings
                .iter()
                .any(|finding| finding.follow_up_reason(block_on).is_none());
        Self {
            reviewer: review.call.seat.clone(),
            model: review.call.model.clone(),
            state: match (blocks, review.complete) {
                (true, _) => RoundState::Blocking,
                (false, false) => RoundState::Incomplete,
                (false, true) => RoundState::Approved,
            },
            summary: review.summary.clone(),
            raised: review
                .raised
                .findings
                .iter()
                .map(|finding| {
                    review
                        .raised
                        .same_as
                        .get(&finding.id)
                        .unwrap_or(&finding.id)
                        .clone()
                })
                .collect(),
            resolved: ruled(false),
            upheld: ruled(true),
            says_blocking: review.says_blocking,
            carried_from: CarriedView::of(review),
        }
    }
}
