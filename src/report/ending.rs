//! Why a run ended, in words, and what to type next.

use serde::{Deserialize, Serialize};

use super::{approval, ci};
use crate::engine::bots::Halt;
use crate::engine::{Cause, Choice, HeadStatus, ItemId, SeatName, Sha, Stop, SubjectKind};
use crate::error::{Failure, FailureKind};
use crate::text::{clip, count, list, one_line};

#[derive(Debug, Clone)]
pub enum Ending {
    Stop(Stop),
    /// The fix is made, but the user's branch or files are in its way.
    Undelivered {
        commit: Sha,
        why: String,
        /// Merges it into the branch.
        command: String,
    },
    Interrupted,
    /// Work was done before this went wrong, and is worth showing.
    Failed(Failure),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    Approved,
    Merged,
    Done,
    Quota,
    RoundLimit,
    ReviewOnly,
    NoProgress,
    NotConverging,
    GateFailed,
    Budget,
    Dispute,
    Reversal,
    Confirmation,
    Clarification,
    Host,
    ChangesRequested,
    Unavailable,
    CiPending,
    CiStalled,
    Locked,
    Interrupted,
}

impl StopReason {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Approved | Self::Merged | Self::Done => 0,
            Self::Quota => 3,
            Self::RoundLimit
            | Self::ReviewOnly
            | Self::NoProgress
            | Self::NotConverging
            | Self::GateFailed
            | Self::Budget => 4,
            Self::Dispute
            | Self::Reversal
            | Self::Confirmation
            | Self::Clarification
            | Self::Host
            | Self::ChangesRequested => 5,
            Self::Unavailable | Self::CiPending | Self::CiStalled | Self::Locked => 6,
            Self::Interrupted => 130,
        }
    }

    /// Running again would not get past it.
    pub fn needs_a_person(self) -> bool {
        matches!(self.exit_code(), 4 | 5) && self != Self::ReviewOnly
    }

    /// `None` for a plain error.
    pub fn of_failure(kind: FailureKind) -> Option<Self> {
        match kind {
            FailureKind::Error | FailureKind::Usage | FailureKind::Missing => None,
            FailureKind::Budget => Some(Self::Budget),
            FailureKind::Locked => Some(Self::Locked),
            FailureKind::Unavailable => Some(Self::Unavailable),
            FailureKind::RateLimited(_) => Some(Self::Quota),
        }
    }

    pub fn word(self) -> String {
        serde_json::json!(self)
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }
}

/// Command lines for one target.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Commands {
    /// Goes on from where the run stands.
    pub again: String,
    /// Has the coder answer the findings.
    pub fix: String,
    /// The whole loop, which alone hands a failed gate to the coder.
    pub whole: String,
    /// `agent-loop decide`, with what names the target.
    pub decide: String,
    /// Takes an approved plan, or a new pull request, further.
    #[serde(default)]
    pub onward: Option<String>,
}

impl Commands {
    pub fn all(command: &str) -> Self {
        Self {
            again: command.into(),
            fix: command.into(),
            whole: command.into(),
            ..Self::default()
        }
    }

    pub fn skip_damage(&self) -> String {
        format!("{} --skip-damaged", self.decide)
    }
}

pub(super) struct Explanation {
    pub reason: Option<StopReason>,
    pub message: String,
    pub next_command: Option<String>,
}

pub(super) const INTERRUPTED: &str = "Interrupted. Nothing that was finished is lost.";

pub(super) fn out_of_quota(resume_at: Option<jiff::Timestamp>) -> String {
    let when = resume_at.map_or("when it has reset".into(), |time| {
        format!("after {time:.0}")
    });
    format!("Out of quota. Run again {when}; no round was spent.")
}

impl Ending {
    pub(super) fn explain(&self, head_status: &HeadStatus<'_>, commands: &Commands) -> Explanation {
        let again = commands.again.clone();
        let (reason, message, next_command) = match self {
            Self::Stop(stop) => return explain_stop(stop, head_status, commands),
            Self::Undelivered {
                commit,
                why,
                command,
            } => (
                Some(StopReason::Confirmation),
                format!(
                    "The fix is kept as commit {}, and is not on your branch: {why}. Take it, then run `{again}`.",
                    commit.short()
                ),
                command.clone(),
            ),
            Self::Interrupted => (Some(StopReason::Interrupted), INTERRUPTED.into(), again),
            Self::Failed(failure) => (
                StopReason::of_failure(failure.kind),
                failure.message.clone(),
                again,
            ),
        };
        Explanation {
            reason,
            message,
            next_command: Some(next_command),
        }
    }
}

fn explain_stop(stop: &Stop, head_status: &HeadStatus<'_>, commands: &Commands) -> Explanation {
    let Commands {
        again,
        fix,
        whole,
        decide,
        onward,
    } = commands;
    let is_plan = head_status.policy.subject_kind == SubjectKind::Plan;
    let confirm = format!(
        "{decide} --confirm-{}",
        if is_plan { "plan" } else { "final" }
    );
    let (head, open_items) = (head_status.subject_name(), head_status.open_items());
    let open = format!("{} open", count(open_items.len(), "item"));
    let extend = format!("{decide} --extend {}", head_status.extension_needed());
    let uphold = |item: Option<&ItemId>| {
        item.map_or_else(|| again.clone(), |item| format!("{decide} --uphold {item}"))
    };
    let or_dismiss =
        "\nUphold an item to have it fixed, or dismiss it with --dismiss ITEM --reason TEXT.";
    let (reason, mut message, next_command) = match stop {
        Stop::Approved(approval) => {
            return Explanation {
                reason: Some(StopReason::Approved),
                message: approval::approved(approval, head_status),
                next_command: onward.clone(),
            };
        }
        Stop::Unconfirmed(approval) => {
            let message = format!(
                "{} It is for you to confirm it, or to send it back with --revise NOTE.",
                approval::approved(approval, head_status)
            );
            (StopReason::Confirmation, message, confirm.clone())
        }
        Stop::Done => {
            let confirmation = head_status.state.confirmation.as_ref();
            let mut message = confirmation
                .map(|it| format!("{} {}.", it.by, it.choice))
                .unwrap_or_default();
            if let Some(Choice::Confirm {
                head: confirmed, ..
            }) = confirmation.map(|it| &it.choice)
                && *confirmed != head_status.subject.head
            {
                message += &format!(
                    " The head has since moved to {head}, which this work does not cover."
                );
            }
            let next_command = if is_plan {
                Some(again.clone())
            } else {
                onward.clone()
            };
            return Explanation {
                reason: Some(StopReason::Done),
                message,
                next_command,
            };
        }
        Stop::Clarification => {
            let question = head_status
                .state
                .open_question()
                .map(|it| format!("{} asks: {}", it.call.seat, clip(it.text.trim(), 4_000)));
            let question = question.unwrap_or_default();
            match head_status.policy.confirms {
                true => (
                    StopReason::Clarification,
                    question,
                    format!("{decide} --answer TEXT"),
                ),
                false => (
                    StopReason::Clarification,
                    format!("{question}\nAnswer in a comment on the issue, then go on."),
                    again.clone(),
                ),
            }
        }
        Stop::Merged => {
            let message = approval::merged(head_status);
            return Explanation {
                reason: Some(StopReason::Merged),
                message,
                next_command: None,
            };
        }
        Stop::ChangesRequested(requests) => (
            StopReason::ChangesRequested,
            approval::changes_requested(requests, head_status),
            again.clone(),
        ),
        Stop::Unmerged(reason) => (
            StopReason::Confirmation,
            format!("{head} is approved, and is not merged: {reason}."),
            again.clone(),
        ),
        Stop::CiPending(names) => ci::pending(names, head_status, commands),
        Stop::CiNotRun(names) => ci::not_run(names, head_status, commands),
        Stop::CiStalled(jobs) => ci::stalled(jobs, head_status, commands),
        Stop::CiFailed { jobs, on_base } => ci::failed(jobs, *on_base, head_status, commands),
        Stop::NoProgress(turn) if open_items.iter().any(|item| item.id == ItemId::conflict()) => {
            let said = clip(&one_line(&turn.fault.message), 500);
            let message = format!(
                "No progress: {} did not resolve the conflict, and nothing was pushed: \"{said}\"\nMerge the base yourself, or uphold the item for another try.",
                turn.call.seat
            );
            (
                StopReason::NoProgress,
                message,
                uphold(Some(&ItemId::conflict())),
            )
        }
        Stop::NoProgress(turn) if ci::is_all_that_is_open(head_status) => {
            ci::unfixed(turn, head_status, commands)
        }
        Stop::ReviewOnly if open_items.iter().any(|item| item.id == ItemId::conflict()) => (
            StopReason::ReviewOnly,
            format!("{head} conflicts with its base, which comes before any review."),
            fix.clone(),
        ),
        Stop::Host(seats) => (
            StopReason::Host,
            format!("Waiting for {}.", list(seats)),
            again.clone(),
        ),
        Stop::ReviewOnly if !head_status.missing_reviewers().is_empty() => (
            StopReason::ReviewOnly,
            format!("The head is now {head}, which has not been reviewed."),
            again.clone(),
        ),
        Stop::ReviewOnly => (
            StopReason::ReviewOnly,
            format!(
                "Not approved: {open} on {head}.{}",
                if is_plan { "" } else { " Nothing was changed." }
            ),
            fix.clone(),
        ),
        Stop::RoundLimit(limit) => (
            StopReason::RoundLimit,
            format!(
                "Not approved: the limit of {} is reached with {open}.",
                count(*limit as usize, "round")
            ),
            extend,
        ),
        Stop::NotConverging => {
            let message = format!(
                "Not converging: three rounds running brought new blockers, leaving {open}. Consider a smaller change."
            );
            (StopReason::NotConverging, message, extend)
        }
        Stop::NoProgress(turn) => {
            let message = format!(
                "No progress: {} changed nothing, and said: \"{}\"{or_dismiss}",
                turn.call.seat,
                clip(&one_line(&turn.fault.message), 300)
            );
            (
                StopReason::NoProgress,
                message,
                uphold(open_items.first().map(|item| &item.id)),
            )
        }
        Stop::GateFailed if head_status.policy.test_command.is_none() => {
            let message =
                "The tests failed when last run, and only a pass closes that. Give the test command again.".into();
            (
                StopReason::GateFailed,
                message,
                format!("{again} --test-command COMMAND"),
            )
        }
        Stop::GateFailed => {
            let outcome = head_status
                .gate()
                .map_or("have not passed".into(), |gate| gate.summary());
            (
                StopReason::GateFailed,
                format!("The reviewers are content, but the tests {outcome} on {head}."),
                if open_items.is_empty() {
                    whole.clone()
                } else {
                    extend
                },
            )
        }
        Stop::Dispute(items) => (
            StopReason::Dispute,
            format!(
                "The coder disputes {}, and the review upholds it.{or_dismiss}",
                list(items)
            ),
            uphold(items.first()),
        ),
        Stop::Reversal(reversal) => {
            let demands = |ids: &[ItemId]| {
                list(
                    ids.iter()
                        .filter_map(|id| head_status.state.item(id))
                        .map(|item| format!("{} \"{}\"", item.id, item.finding().title)),
                )
            };
            let message = format!(
                "The last fix undid round {}'s fix in {}. That one answered {}; this one answers {}.{or_dismiss}",
                reversal.round,
                reversal.file,
                demands(&reversal.earlier_items),
                demands(&reversal.later_items)
            );
            (
                StopReason::Reversal,
                message,
                uphold(reversal.later_items.first()),
            )
        }
        Stop::Unavailable(seats) => {
            let why = |seat: &SeatName| match head_status
                .failures()
                .iter()
                .rfind(|turn| turn.call.seat == *seat)
            {
                _ if head_status.reviews().any(|it| {
                    it.call.seat == *seat
                        && it.complete
                        && !head_status.unconfirmed_by(it).is_empty()
                }) =>
                {
                    format!("{seat} did not speak to every signed requirement.")
                }
                _ if head_status.has_reviewed(seat)
                    && head_status.policy.coder.as_ref() != Some(seat) =>
                {
                    format!("{seat} did not rule on every open item.")
                }
                Some(turn) if turn.fault.cause == Cause::Auth => {
                    format!(
                        "{seat}: {}; `agent-loop doctor` says how to log in.",
                        turn.fault.cause
                    )
                }
                Some(turn) => format!("{seat}: {}.", turn.fault.cause),
                None => format!("{seat} has not reviewed all of {head}."),
            };
            (
                StopReason::Unavailable,
                format!(
                    "Could not finish. {}",
                    seats.iter().map(why).collect::<Vec<_>>().join(" ")
                ),
                again.clone(),
            )
        }
        Stop::Quota(resume_at) => (StopReason::Quota, out_of_quota(*resume_at), again.clone()),
        Stop::Budget(spent) => (
            StopReason::Budget,
            format!("The budget is spent: {spent}. Raise it to go on."),
            again.clone(),
        ),
        Stop::Bots(Halt::Capped(spent)) => (
            StopReason::RoundLimit,
            format!(
                "Not approved: the cap is reached after {} for another review, with {open}.",
                count(*spent, "request")
            ),
            format!("{again} --max-rereview-requests {}", spent + 2),
        ),
        Stop::Bots(Halt::Stuck) => (
            StopReason::NoProgress,
            format!(
                "No progress: the last fix left {} as before.",
                count(open_items.len(), "finding")
            ),
            uphold(open_items.first().map(|item| &item.id)),
        ),
        Stop::Bots(Halt::Rejected) => (
            StopReason::GateFailed,
            "The fix fails the tests, so it was not pushed.".into(),
            again.clone(),
        ),
        Stop::Bots(Halt::ForPeople(items)) => {
            match open_items.iter().find(|item| item.awaits_reading()) {
                Some(item) => {
                    let message = format!(
                        "{} wrote a review that is neither a pass nor a finding. Read {}, then dismiss it to accept the review, or uphold it to have the coder answer it.",
                        list(item.raisers()),
                        item.id
                    );
                    (
                        StopReason::Confirmation,
                        message,
                        format!("{decide} --dismiss {} --reason TEXT", item.id),
                    )
                }
                None => {
                    let message = format!("Only a person can settle {}.", clip(&list(items), 300));
                    (StopReason::Confirmation, message, again.clone())
                }
            }
        }
        Stop::NeedsTrust => {
            let reason = if open_items.is_empty() {
                StopReason::Confirmation
            } else {
                StopReason::ReviewOnly
            };
            let message = format!(
                "{head} comes from a fork, so it was only read. Fixing or testing it runs its code on this machine."
            );
            (
                reason,
                message,
                format!("{again} --trust-fork={}", head_status.subject.head),
            )
        }
        Stop::Damaged => {
            let places = head_status
                .state
                .damage
                .iter()
                .map(|damage| format!("{} ({})", damage.place, damage.problem));
            let message = format!("The ledger is damaged at {}.", list(places));
            return Explanation {
                reason: None,
                message,
                next_command: Some(commands.skip_damage()),
            };
        }
    };
    if head_status.policy.confirms && stop.ends_the_loop() && reason != StopReason::Confirmation {
        message += &format!("\nTo take it as it is: {confirm}");
    }
    Explanation {
        reason: Some(reason),
        message,
        next_command: Some(next_command),
    }
}
