//! A discussion's result. Its keys are public: docs/discussion-rules.md lists them.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{DiscussionEnding, DiscussionState, SplitIssue, ending};
use crate::engine::discussion::{
    DebateRound, DiscussionVerdict, Overview, Position, ResultMode, Statement,
};
use crate::engine::{Cause, SeatName};
use crate::error::FailureKind;
use crate::report::StopReason;
use crate::report::views::{FailureView, UsageReport};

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

#[derive(Debug, Clone, Serialize)]
pub struct PositionView {
    pub reviewer: SeatName,
    pub model: Option<String>,
    #[serde(flatten)]
    pub position: Position,
}

impl DiscussionOutcome {
    /// With no `ending`, the discussion could go on.
    pub fn new(state: &DiscussionState<'_>, ending: Option<&DiscussionEnding>) -> Self {
        let DiscussionState {
            transcript,
            rules,
            attempts,
            ..
        } = *state;
        let round = transcript.current(rules.last_round());
        let failure = if let Some(DiscussionEnding::Failed(failure)) = ending {
            Some(failure)
        } else {
            None
        };
        let (pending, failed): (Vec<_>, Vec<_>) = attempts
            .faults(rules)
            .partition(|(_, fault)| fault.cause == Cause::Pending);
        let verdict = round.verdict();
        let explanation = ending::explain(state, round, ending);
        let absent = round.absent().iter().map(|absence| &absence.seat);
        Self {
            target: state.target.into(),
            issue: state.issue,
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
            split_issues: state.split_issues.into(),
            overview: transcript.overview(),
            next_action: round.next_action().map(Into::into),
            positions: positions(round),
            completed_reviewers: round.speakers().cloned().collect(),
            unavailable_reviewers: absent
                .chain(failed.iter().map(|(seat, _)| *seat))
                .cloned()
                .collect(),
            request_dir: state.request.as_ref().map(|request| request.dir.clone()),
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
            usage: usage(state),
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
        .map(|Statement { call, position }| PositionView {
            reviewer: call.seat,
            model: call.model,
            position,
        })
        .collect()
}

fn usage(state: &DiscussionState<'_>) -> UsageReport {
    let recorded = state.transcript.rounds().flat_map(|round| {
        round
            .statements
            .iter()
            .map(|statement| &statement.call)
            .chain(round.summary.iter().flat_map(|summary| &summary.calls))
    });
    UsageReport::new(recorded.chain(state.calls))
}
