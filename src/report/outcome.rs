//! The result object. Its keys are public: docs/results.md lists them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

use super::ending::Explanation;
use super::{Commands, Ending, StopReason};
use crate::engine::{
    Anchor, Cause, Check, CheckResult, Disposition, FailedTurn, Item, ItemId, ItemKind, Review, Round, RoundState,
    SeatName, Severity, Sha, Stance, Standing, Status, Stop, Usage,
};
use crate::error::FailureKind;
use crate::text::list;

#[derive(Debug, Clone, Serialize)]
pub struct Outcome {
    pub target: String,
    pub state: RoundState,
    pub stop_reason: Option<StopReason>,
    pub message: String,
    pub ready_to_merge: bool,
    pub round_number: u32,
    pub head_sha: Sha,
    pub base_sha: Option<Sha>,
    pub blocking_items: Vec<ItemView>,
    pub follow_ups: Vec<ItemView>,
    pub resolved_items: Vec<ItemView>,
    pub dismissed_items: Vec<ItemView>,
    pub completed_reviewers: Vec<SeatName>,
    pub approved_reviewers: Vec<SeatName>,
    pub unavailable_reviewers: Vec<SeatName>,
    /// Seats that wait for the host's answer. No seat does yet.
    pub pending_reviewers: Vec<SeatName>,
    pub missing_reviewers: Vec<SeatName>,
    pub same_vendor: bool,
    pub failures: Vec<FailureView>,
    pub unreviewed_files: BTreeSet<String>,
    pub excluded_files: BTreeSet<String>,
    pub named_files: BTreeSet<String>,
    pub tests: Option<CheckView>,
    pub usage: UsageReport,
    pub rounds: Vec<RoundView>,
    pub damage: Vec<DamageView>,
    pub notes: Vec<String>,
    pub log_dir: Option<PathBuf>,
    pub resume_at: Option<Timestamp>,
    pub next_command: Option<String>,
    pub merge_command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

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
    /// Why it does not block, or who dismissed it and why.
    pub reason: Option<String>,
    pub coder_answer: Option<AnswerView>,
    pub upheld_by: Vec<RemarkView>,
    /// The reviewers whose silence keeps it open.
    pub awaiting: Vec<SeatName>,
    pub repro: Option<ReproView>,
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
    /// It failed before the fix, as it should.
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
}

#[derive(Debug, Clone, Serialize)]
pub struct FailureView {
    pub agent: SeatName,
    pub cause: Cause,
    pub message: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct DamageView {
    pub url: String,
    pub problem: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct UsageReport {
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
}

impl Outcome {
    /// With no `ending`, the run could go on.
    pub fn new(target: &str, standing: &Standing<'_>, ending: Option<&Ending>, commands: &Commands) -> Self {
        let state = standing.state;
        let explanation =
            ending.map_or_else(|| unfinished(standing, commands), |ending| ending.explain(standing, commands));
        let failure = if let Some(Ending::Failed(failure)) = ending { Some(failure) } else { None };
        // What was not confirmed in the ledger, or on the live head, is no approval.
        let is_confirmed = matches!(ending, None | Some(Ending::Stop(_)));
        let items = |wanted: fn(Status) -> bool| {
            let mut items: Vec<ItemView> = state
                .items
                .iter()
                .filter(|item| wanted(standing.status(item)))
                .map(|item| ItemView::new(item, standing))
                .collect();
            items.sort_by_key(|item| std::cmp::Reverse(item.severity));
            items
        };
        let owned = |names: Vec<&SeatName>| names.into_iter().cloned().collect::<Vec<_>>();
        let reviews = standing.round.map_or(&[][..], |round| &round.reviews);
        let files = |of: fn(&Review) -> &Vec<String>| reviews.iter().flat_map(of).cloned().collect();
        let missing = owned(standing.missing_reviewers());
        let failures =
            standing.round.iter().flat_map(|round| &round.failures).filter(|turn| {
                missing.contains(&turn.call.seat) || !standing.policy.reviewers.contains(&turn.call.seat)
            });
        let has_tried = |seat: &&SeatName| {
            failures.clone().any(|turn| turn.call.seat == **seat)
                || reviews.iter().any(|review| review.call.seat == **seat)
        };
        Self {
            target: target.to_owned(),
            state: Some(standing.round_state())
                .filter(|state| is_confirmed || *state != RoundState::Approved)
                .unwrap_or(RoundState::Incomplete),
            stop_reason: explanation.reason,
            message: explanation.message,
            ready_to_merge: is_confirmed && standing.approval().is_some(),
            round_number: state.last_round_number(),
            head_sha: standing.subject.head.clone(),
            base_sha: standing.subject.base.clone(),
            blocking_items: items(|status| status == Status::Open),
            follow_ups: items(|status| matches!(status, Status::FollowUp(_))),
            resolved_items: items(|status| status == Status::Resolved),
            dismissed_items: items(|status| status == Status::Dismissed),
            completed_reviewers: owned(standing.completed_reviewers()),
            approved_reviewers: owned(standing.approved_reviewers()),
            unavailable_reviewers: missing.iter().filter(has_tried).cloned().collect(),
            pending_reviewers: Vec::new(),
            same_vendor: state.recorded_terms().same_vendor,
            failures: failures.clone().map(FailureView::from).collect(),
            unreviewed_files: reviews
                .iter()
                .filter(|review| missing.contains(&review.call.seat))
                .flat_map(|review| review.unreviewed_files.clone())
                .collect(),
            excluded_files: files(|review| &review.excluded_files),
            named_files: files(|review| &review.named_files),
            tests: standing.gate().map(CheckView::from),
            usage: UsageReport::new(standing),
            rounds: RoundView::all(standing),
            damage: state
                .damage
                .iter()
                .map(|damage| DamageView { url: damage.place.clone(), problem: damage.problem.clone() })
                .collect(),
            notes: Vec::new(),
            log_dir: None,
            resume_at: match (ending, failure.map(|failure| failure.kind)) {
                (Some(Ending::Stop(Stop::Quota(time))), _) => *time,
                (_, Some(FailureKind::RateLimited(time))) => Some(time),
                _ => failures.filter_map(|turn| turn.fault.resume_at).max(),
            },
            missing_reviewers: missing,
            next_command: explanation.next_command,
            merge_command: None,
            error: failure.map(|failure| failure.message.clone()),
            hint: failure.map(|failure| failure.hint.clone()),
        }
    }

    /// By the table of exit codes. A run that could go on is not approved, or not finished.
    pub fn exit_code(&self) -> u8 {
        match self.stop_reason {
            Some(reason) => reason.exit_code(),
            None if self.error.is_some() || !self.damage.is_empty() => 1,
            None if self.ready_to_merge => 0,
            None if self.state == RoundState::Blocking || self.tests.as_ref().is_some_and(|tests| !tests.passed) => 4,
            None => 6,
        }
    }
}

fn unfinished(standing: &Standing<'_>, commands: &Commands) -> Explanation {
    let (head, missing, open) = (standing.subject.head.short(), standing.missing_reviewers(), standing.open_items());
    let message = if standing.state.rounds.is_empty() {
        "Nothing has been reviewed yet.".to_owned()
    } else if !missing.is_empty() {
        format!("{head} has not been reviewed by {}.", list(missing))
    } else if !open.is_empty() {
        format!("Open on {head}: {}.", list(open.iter().map(|item| &item.id)))
    } else {
        format!("The tests have not passed on {head}.")
    };
    let awaits_coder =
        standing.missing_reviewers().is_empty() && open.iter().any(|item| item.is_pressed(standing.position));
    Explanation {
        reason: None,
        message,
        next_command: Some(if awaits_coder { &commands.fix } else { &commands.again }.clone()),
    }
}

impl ItemView {
    fn new(item: &Item, standing: &Standing<'_>) -> Self {
        let (finding, status) = (item.finding(), standing.status(item));
        let triage = standing
            .round
            .and_then(|round| round.triage.as_ref()?.answers.iter().find(|answer| answer.item == item.id));
        let upholders =
            item.rulings_in(standing.position).filter(|ruled| ruled.ruling.disposition == Disposition::Upheld);
        let is_silence = status == Status::Open && !item.is_pressed(standing.position);
        Self {
            item_id: item.id.clone(),
            reviewer: list(item.raisers()),
            reviewers: item.raisers().into_iter().cloned().collect(),
            severity: item.severity(),
            title: finding.title.clone(),
            detail: finding.detail.clone(),
            text: finding.text(),
            file: finding.file.clone(),
            line: finding.line,
            location: finding.location(),
            quote: finding.quote.clone(),
            round: standing.state.rounds.get(item.raised_in()).map_or(0, |round| round.number),
            origin: (item.kind == ItemKind::Finding).then(|| finding.origin.to_string()),
            unfounded: item.reports().iter().all(|report| report.finding.anchor == Anchor::Unfounded),
            reason: match (status, &item.decision) {
                (Status::FollowUp(leniency), _) => Some(leniency.to_string()),
                (_, Some((_, decision))) => Some(
                    format!("{} {}: {}", decision.by, decision.choice, decision.reason)
                        .trim_end_matches([':', ' '])
                        .to_owned(),
                ),
                _ => None,
            },
            coder_answer: triage
                .or(item.answers.last().map(|(_, answer)| answer))
                .map(|answer| AnswerView { stance: answer.stance, note: answer.note.clone() }),
            upheld_by: upholders
                .map(|ruled| RemarkView { reviewer: ruled.by.clone(), note: ruled.ruling.note.clone() })
                .collect(),
            awaiting: standing.awaited(item).into_iter().filter(|_| is_silence).cloned().collect(),
            repro: item
                .checks
                .last()
                .filter(|_| item.kind == ItemKind::Finding)
                .map(|(_, result)| ReproView { reproduced: item.reproduced(), latest: result.into() }),
        }
    }
}

impl From<&CheckResult> for CheckView {
    fn from(result: &CheckResult) -> Self {
        let CheckResult { command, exit_code, output_tail, error, .. } = result.clone();
        Self { command, passed: result.passed(), exit_code, output_tail, error }
    }
}

impl From<&FailedTurn> for FailureView {
    fn from(turn: &FailedTurn) -> Self {
        Self { agent: turn.call.seat.clone(), cause: turn.fault.cause, message: turn.fault.message.clone() }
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
            cost_usd: usage.cost_micros.map(|micros| micros as f64 / 1e6),
            seconds: usage.seconds,
        }
    }
}

impl UsageReport {
    fn new(standing: &Standing<'_>) -> Self {
        let (mut totals, mut per_agent) = (Usage::default(), BTreeMap::<String, Usage>::new());
        for (_, call) in standing.state.calls.iter().filter(|(_, call)| call.usage.calls > 0) {
            totals += call.usage;
            *per_agent.entry(call.seat.as_str().to_lowercase()).or_default() += call.usage;
        }
        Self {
            totals: totals.into(),
            per_agent: per_agent.into_iter().map(|(agent, usage)| (agent, usage.into())).collect(),
        }
    }
}

impl RoundView {
    fn all(standing: &Standing<'_>) -> Vec<Self> {
        let mut usages = vec![Usage::default(); standing.state.rounds.len()];
        for (position, call) in &standing.state.calls {
            usages.get_mut(*position).into_iter().for_each(|usage| *usage += call.usage);
        }
        standing
            .state
            .rounds
            .iter()
            .zip(usages)
            .map(|(round, usage)| Self::new(round, usage, standing.policy.block_on))
            .collect()
    }

    fn new(round: &Round, usage: Usage, block_on: Severity) -> Self {
        let block_on = round.terms.as_ref().map_or(block_on, |terms| terms.block_on);
        Self {
            round_number: round.number,
            head_sha: round.subject.head.clone(),
            fix: round.fix.as_ref().map(|fix| FixView {
                coder: fix.response.call.seat.clone(),
                commit: fix.commits.as_ref().map(|commits| commits.to.clone()),
                summary: fix.response.summary.clone(),
            }),
            reviews: round.reviews.iter().map(|review| ReviewView::new(review, block_on)).collect(),
            tests_passed: round.check(&Check::Gate).map(CheckResult::passed),
            failures: round.failures.iter().map(FailureView::from).collect(),
            decisions: round.decisions.iter().map(|decision| format!("{} {}", decision.by, decision.choice)).collect(),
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
                .filter(|it| (it.disposition == Disposition::Upheld) == upheld)
                .map(|it| it.item.clone())
                .collect::<Vec<_>>()
        };
        let blocks = !ruled(true).is_empty()
            || review.raised.findings.iter().any(|finding| finding.leniency(block_on).is_none());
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
                .map(|finding| review.raised.same_as.get(&finding.id).unwrap_or(&finding.id).clone())
                .collect(),
            resolved: ruled(false),
            upheld: ruled(true),
        }
    }
}
