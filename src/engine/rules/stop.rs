//! The ways in which the engine ends a run.
//!
//! No match on a [`Stop`] that sorts stops into groups has a `_` arm. To add a stop, add a variant
//! and return it from a rule in `next.rs`: the compiler then names each table that needs a row.

use jiff::Timestamp;

use crate::engine::bots::Halt;
use crate::engine::ci::CiJob;
use crate::engine::{
    Approval, ChangeRequest, FailedTurn, HeadStatus, ItemId, Reversal, SeatName, StopReason,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stop {
    Approved(Approval),
    /// The subject is approved, and a person has yet to accept it.
    Unconfirmed(Approval),
    /// A person has accepted the work, or the work has gone to a pull request.
    Done,
    /// The coder has asked a question.
    Clarification,
    /// The host has been asked to answer for these seats.
    Host(Vec<SeatName>),
    /// The run's mode allows no further step.
    ReviewOnly,
    RoundLimit(u32),
    /// In this turn, the coder changed nothing.
    NoProgress(FailedTurn),
    /// Round after round brings new blockers, and the number of open items does not fall.
    NotConverging,
    GateFailed,
    /// The gate lacks something on the base too. The text says what.
    NeedsSetup(String),
    /// The coder disputes these items, and the review upholds them.
    Dispute(Vec<ItemId>),
    Reversal(Reversal),
    /// The user has taken back a fix of these items, which are open again.
    Undone(Vec<ItemId>),
    /// The user has yet to say whether these items are to be fixed.
    Unpicked(Vec<ItemId>),
    /// The user has picked to leave all that is open.
    Left,
    /// These seats gave no answer, or an incomplete one.
    Unavailable(Vec<SeatName>),
    /// Holds the time at which the quota resets, if it is known.
    Quota(Option<Timestamp>),
    /// The text says how much has been spent, and of which limit.
    Budget(String),
    /// Going on means running a fork's code.
    NeedsTrust,
    Merged,
    /// The subject is approved, but these people request changes on GitHub.
    ChangesRequested(Vec<ChangeRequest>),
    /// GitHub refused the merge, for this reason.
    Unmerged(String),
    /// These checks have not ended. An empty list means that no check has appeared.
    CiPending(Vec<String>),
    /// These checks were skipped, or never appeared.
    CiNotRun(Vec<String>),
    CiStalled(Vec<CiJob>),
    /// These checks fail, and they are not the coder's to fix.
    CiFailed {
        jobs: Vec<CiJob>,
        on_base: bool,
    },
    Bots(Halt),
    /// The ledger holds a record that cannot be read.
    Damaged,
}

/// One row of the table in [`Stop::traits`]. The method of the same name explains each field.
#[derive(Default)]
struct Traits {
    is_final: bool,
    ends_the_loop: bool,
    is_at_round_limit: bool,
    is_approved_but_waiting: bool,
    is_held_by_ci: bool,
}

impl Stop {
    /// The `stop_reason` of the result, which decides the exit code. Damage has none: it is an error.
    pub fn reason(&self, head_status: &HeadStatus<'_>) -> Option<StopReason> {
        let reason = match self {
            Self::Approved(_) => StopReason::Approved,
            Self::Merged => StopReason::Merged,
            Self::Done => StopReason::Done,
            Self::Quota(_) => StopReason::Quota,
            Self::RoundLimit(_) | Self::Bots(Halt::Capped(_)) => StopReason::RoundLimit,
            Self::ReviewOnly | Self::Left => StopReason::ReviewOnly,
            Self::NoProgress(_) | Self::Bots(Halt::Stuck) => StopReason::NoProgress,
            Self::NotConverging => StopReason::NotConverging,
            Self::GateFailed
            | Self::NeedsSetup(_)
            | Self::CiFailed { .. }
            | Self::Bots(Halt::Rejected) => StopReason::GateFailed,
            Self::Budget(_) => StopReason::Budget,
            Self::Dispute(_) => StopReason::Dispute,
            Self::Reversal(_) | Self::Undone(_) => StopReason::Reversal,
            Self::Unconfirmed(_)
            | Self::Unpicked(_)
            | Self::Unmerged(_)
            | Self::Bots(Halt::ForPeople(_)) => StopReason::Confirmation,
            Self::NeedsTrust if head_status.open_items().is_empty() => StopReason::Confirmation,
            Self::NeedsTrust => StopReason::ReviewOnly,
            Self::Clarification => StopReason::Clarification,
            Self::Host(_) => StopReason::Host,
            Self::ChangesRequested(_) => StopReason::ChangesRequested,
            Self::Unavailable(_) => StopReason::Unavailable,
            Self::CiPending(_) | Self::CiNotRun(_) => StopReason::CiPending,
            Self::CiStalled(_) => StopReason::CiStalled,
            Self::Damaged => return None,
        };
        Some(reason)
    }

    fn traits(&self) -> Traits {
        let unfinished = Traits::default();
        let finished = Traits {
            is_final: true,
            ..unfinished
        };
        let loop_ended = Traits {
            ends_the_loop: true,
            ..finished
        };
        match self {
            Self::Done
            | Self::Clarification
            | Self::Unpicked(_)
            | Self::Host(_)
            | Self::Unavailable(_)
            | Self::Quota(_)
            | Self::Budget(_)
            | Self::NeedsTrust
            | Self::NeedsSetup(_)
            | Self::Damaged => unfinished,
            Self::CiPending(_) | Self::CiNotRun(_) | Self::CiStalled(_) => Traits {
                is_held_by_ci: true,
                ..unfinished
            },
            Self::Approved(_)
            | Self::Merged
            | Self::ChangesRequested(_)
            | Self::ReviewOnly
            | Self::Left
            | Self::Bots(Halt::Capped(_) | Halt::Stuck | Halt::Rejected | Halt::ForPeople(_)) => {
                finished
            }
            Self::CiFailed { .. } => Traits {
                is_held_by_ci: true,
                ..finished
            },
            Self::Unmerged(_) => Traits {
                is_approved_but_waiting: true,
                ..finished
            },
            Self::NoProgress(_) | Self::Dispute(_) | Self::Reversal(_) | Self::Undone(_) => {
                loop_ended
            }
            Self::Unconfirmed(_) => Traits {
                is_approved_but_waiting: true,
                ..loop_ended
            },
            Self::RoundLimit(_) | Self::NotConverging | Self::GateFailed => Traits {
                is_at_round_limit: true,
                ..loop_ended
            },
        }
    }

    /// Whether the run has come to a verdict, so that the statistics count it as finished.
    pub fn is_final(&self) -> bool {
        self.traits().is_final
    }

    /// Whether running again would get no further, so that a person may take the work as it is.
    pub fn ends_the_loop(&self) -> bool {
        self.traits().ends_the_loop
    }

    /// Whether granting more rounds could let the run go on.
    pub fn is_at_round_limit(&self) -> bool {
        self.traits().is_at_round_limit
    }

    /// Whether the work is approved, and only waits to be confirmed or merged.
    pub fn is_approved_but_waiting(&self) -> bool {
        self.traits().is_approved_but_waiting
    }

    /// Whether the pull request's checks keep the head from being ready to merge.
    pub fn is_held_by_ci(&self) -> bool {
        self.traits().is_held_by_ci
    }
}
