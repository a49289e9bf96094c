//! Why a discussion's run ended, in words, and what to type next.

use super::{DiscussionState, HostsTurn};
use crate::engine::SeatName;
use crate::engine::discussion::{Conclusion, DebateRound, DiscussionVerdict, Halt, OnFailure};
use crate::error::Failure;
use crate::report::StopReason;
use crate::report::messages::{Explanation, INTERRUPTED, out_of_quota};
use crate::text::{count, list};

#[derive(Debug, Clone)]
pub enum DiscussionEnding {
    Halt(Halt),
    Interrupted,
    /// The run failed, but what was said before the failure is worth showing.
    Failed(Failure),
}

pub(super) fn explain(
    state: &DiscussionState<'_>,
    round: &DebateRound,
    ending: Option<&DiscussionEnding>,
) -> Explanation {
    let (reason, message) = match ending {
        Some(DiscussionEnding::Halt(Halt::Concluded(verdict))) => {
            return explain_verdict(state, round, verdict);
        }
        Some(DiscussionEnding::Halt(Halt::Host(seats))) => return explain_wait(state, seats),
        Some(DiscussionEnding::Halt(Halt::Quota)) => (
            Some(StopReason::Quota),
            out_of_quota(state.attempts.resume_at(state.rules)),
        ),
        Some(DiscussionEnding::Halt(Halt::Unavailable)) => {
            (Some(StopReason::Unavailable), unavailable(state, round))
        }
        Some(DiscussionEnding::Interrupted) => (Some(StopReason::Interrupted), INTERRUPTED.into()),
        Some(DiscussionEnding::Failed(failure)) => (
            StopReason::of_failure(failure.kind),
            failure.message.clone(),
        ),
        None => (None, format!("Round {} is not finished.", round.number)),
    };
    Explanation {
        reason,
        message,
        next_command: Some(state.command.into()),
    }
}

fn explain_wait(state: &DiscussionState<'_>, seats: &[SeatName]) -> Explanation {
    let mut message = format!("Waiting for {}.", list(seats));
    let mut next_command = state.command;
    if let Some(HostsTurn { dir, command }) = &state.request {
        let prompt = dir.join("prompt.md");
        message += &format!(" Answer {} in host-review.md beside it.", prompt.display());
        next_command = command;
    }
    Explanation {
        reason: Some(StopReason::Host),
        message,
        next_command: Some(next_command.into()),
    }
}

fn unavailable(state: &DiscussionState<'_>, round: &DebateRound) -> String {
    let advice = match state.rules.on_failure {
        OnFailure::Partial => " Even a partial round needs two positions.",
        OnFailure::Fail if round.statements.len() > 1 => {
            " With --discuss-on-debater-failure partial, it would go on."
        }
        OnFailure::Fail => "",
    };
    format!(
        "Could not finish round {} without {}.{advice}",
        round.number,
        list(state.attempts.failures.keys())
    )
}

fn explain_verdict(
    state: &DiscussionState<'_>,
    round: &DebateRound,
    verdict: &DiscussionVerdict,
) -> Explanation {
    let again = state.command;
    let reason = match verdict.conclusion {
        Conclusion::NeedsHuman | Conclusion::Blocked => StopReason::Clarification,
        Conclusion::Deadlock => StopReason::Dispute,
        _ => StopReason::Done,
    };
    let (advice, next_command) = match &verdict.conclusion {
        _ if state.is_outdated => (
            " The issue changed meanwhile; run again to discuss it as it is now.",
            Some(again.into()),
        ),
        _ if reason != StopReason::Done => (
            " Reply on the issue, and the next run starts afresh.",
            Some(again.into()),
        ),
        Conclusion::Implement => ("", Some(state.implement_command.into())),
        Conclusion::Split { .. } if state.split_issues.is_empty() => (
            " The proposed issues are not filed.",
            Some(format!("{again} --materialize-split-issues")),
        ),
        _ => ("", None),
    };
    let partial = match round.absent() {
        [] => String::new(),
        absent => format!(
            " The last was partial, without {}.",
            list(absent.iter().map(|absence| &absence.seat))
        ),
    };
    let message = format!(
        "{}, after {}.{partial}{advice}",
        verdict.headline(),
        count(round.number as usize, "round")
    );
    Explanation {
        reason: Some(reason),
        message,
        next_command,
    }
}
