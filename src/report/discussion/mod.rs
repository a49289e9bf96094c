//! A discussion's result. Its keys are public: docs/discussions.md lists them.

mod ending;
mod status;
mod text;

use std::path::PathBuf;

pub use ending::DiscussionEnding;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
pub use status::Status;
pub use text::summary;

use super::StopReason;
use super::views::{FailureView, UsageReport};
use crate::engine::discussion::{
    Attempts, DebateRound, DiscussionRules, DiscussionVerdict, Overview, Position, ResultMode,
    Transcript,
};
use crate::engine::{Call, Cause, SeatName};
use crate::error::FailureKind;

/// What a result is made from.
pub struct DiscussionState<'a> {
    pub target: &'a str,
    pub issue: u32,
    pub transcript: &'a Transcript,
    pub rules: &'a DiscussionRules,
    pub attempts: &'a Attempts,
    /// The turns that no record holds.
    pub calls: &'a [Call],
    pub request: Option<HostsTurn>,
    pub split_issues: &'a [SplitIssue],
    /// The issue or its comments changed while it was being discussed.
    pub is_outdated: bool,
    /// Goes on from where the discussion stands.
    pub command: &'a str,
    /// Takes the issue to a pull request.
    pub implement_command: &'a str,
}

/// The first request that waits for the host.
pub struct HostsTurn {
    pub dir: PathBuf,
    /// Hands in the answer.
    pub command: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct DiscussionOutcome {
    pub target: String,
    pub issue: u32,
    pub result_mode: ResultMode,
    pub state: DiscussionStage,
    pub outcome: Option<&'static str>,
    pub consensus_kind: Option<&'static str>,
    pub stop_reason: Option<StopReason>,
    pub message: String,
    pub round_number: u32,
    pub partial: bool,
    pub answer: Option<String>,
    pub split_proposals: Vec<String>,
    pub split_issues: Vec<SplitIssue>,
    #[serde(flatten)]
    pub overview: Overview,
    pub next_action: Option<String>,
    pub positions: Vec<PositionView>,
    pub completed_reviewers: Vec<SeatName>,
    pub unavailable_reviewers: Vec<SeatName>,
    pub pending_reviewers: Vec<SeatName>,
    pub failures: Vec<FailureView>,
    pub usage: UsageReport,
    pub notes: Vec<String>,
    pub log_dir: Option<PathBuf>,
    pub request_dir: Option<PathBuf>,
    pub resume_at: Option<Timestamp>,
    pub next_command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DiscussionStage {
    /// The host has a request to answer.
    Pending,
    Incomplete,
    Concluded,
}

/// coding-review-agent-loop may have recorded one without its number and address.
#[derive(Debug, Clone, Serialize)]
pub struct SplitIssue {
    pub title: String,
    pub number: Option<u32>,
    pub url: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct PositionView {
    pub reviewer: SeatName,
    pub model: Option<String>,
    #[serde(flatten)]
    pub position: Position,
}

impl DiscussionOutcome {
    /// With no `ending`, the discussion could go on.
    pub fn new(head_status: &DiscussionState<'_>, ending: Option<&DiscussionEnding>) -> Self {
        let DiscussionState {
            transcript,
            rules,
            attempts,
            ..
        } = *head_status;
        let round = transcript.current(rules.last_round());
        let failure = if let Some(DiscussionEnding::Failed(failure)) = ending {
            Some(failure)
        } else {
            None
        };
        let (pending, failed): (Vec<_>, Vec<_>) = attempts
            .faults(rules)
            .partition(|(_, fault)| fault.cause == Cause::Pending);
        let (verdict, explanation) = (round.verdict(), ending::explain(head_status, round, ending));
        let absent = round.absent().iter().map(|absence| &absence.seat);
        Self {
            target: head_status.target.into(),
            issue: head_status.issue,
            result_mode: rules.mode,
            state: match verdict {
                Some(_) => DiscussionStage::Concluded,
                None if pending.is_empty() => DiscussionStage::Incomplete,
                None => DiscussionStage::Pending,
            },
            outcome: verdict.map(|verdict| verdict.outcome(rules.mode)),
            consensus_kind: verdict.map(DiscussionVerdict::consensus_kind),
            stop_reason: explanation.reason,
            message: explanation.message,
            round_number: round.number,
            partial: !round.absent().is_empty(),
            answer: verdict
                .and_then(DiscussionVerdict::agreed_answer)
                .map(Into::into),
            split_proposals: verdict
                .map_or(&[][..], DiscussionVerdict::split_proposals)
                .into(),
            split_issues: head_status.split_issues.into(),
            overview: transcript.overview(),
            next_action: round.next_action().map(Into::into),
            positions: positions(round),
            completed_reviewers: round.speakers().cloned().collect(),
            unavailable_reviewers: absent
                .chain(failed.iter().map(|(seat, _)| *seat))
                .cloned()
                .collect(),
            request_dir: head_status
                .request
                .as_ref()
                .map(|request| request.dir.clone()),
            pending_reviewers: pending.into_iter().map(|(seat, _)| seat.clone()).collect(),
            resume_at: match failure.map(|failure| failure.kind) {
                Some(FailureKind::RateLimited(time)) => Some(time),
                _ => attempts.resume_at(rules),
            },
            failures: failed
                .into_iter()
                .map(|(seat, fault)| FailureView {
                    agent: seat.clone(),
                    cause: fault.cause,
                    message: fault.message.clone(),
                })
                .collect(),
            usage: usage(head_status),
            notes: Vec::new(),
            log_dir: None,
            next_command: explanation.next_command,
            error: failure.map(|failure| failure.message.clone()),
            hint: failure.map(|failure| failure.hint.clone()),
        }
    }
}

fn positions(round: &DebateRound) -> Vec<PositionView> {
    let statements = round.statements.iter().cloned();
    statements
        .map(|it| PositionView {
            reviewer: it.call.seat,
            model: it.call.model,
            position: it.position,
        })
        .collect()
}

fn usage(head_status: &DiscussionState<'_>) -> UsageReport {
    let recorded = head_status.transcript.rounds().flat_map(|round| {
        round
            .statements
            .iter()
            .map(|it| &it.call)
            .chain(round.summary.iter().flat_map(|summary| &summary.calls))
    });
    UsageReport::new(recorded.chain(head_status.calls))
}
