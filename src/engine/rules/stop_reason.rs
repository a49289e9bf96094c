//! The `stop_reason` of a result, and its exit code. Both are public: docs/results.md lists them.

use serde::{Deserialize, Serialize};

use crate::error::FailureKind;

/// Several [`Stop`](super::stop::Stop)s can share a reason, and a failure or a signal has one too.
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

/// What would let a stopped run go on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    /// The run has done what it was asked to do.
    NotNeeded,
    /// A person grants more rounds, or takes the work as it is.
    MoreRounds,
    /// A person decides what becomes of the work.
    Decision,
    /// A person or the host answers a request.
    Answer,
    /// The same command, once the quota has reset.
    RerunAfterQuota,
    /// The same command, once a seat, CI or a lock is available.
    RerunLater,
    /// The same command, since only a signal ended the run.
    RerunNow,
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

    pub fn remedy(self) -> Remedy {
        match self {
            Self::Approved | Self::Merged | Self::Done | Self::ReviewOnly => Remedy::NotNeeded,
            Self::RoundLimit | Self::NotConverging | Self::GateFailed => Remedy::MoreRounds,
            Self::NoProgress
            | Self::Budget
            | Self::Dispute
            | Self::Reversal
            | Self::Confirmation
            | Self::ChangesRequested => Remedy::Decision,
            Self::Clarification | Self::Host => Remedy::Answer,
            Self::Quota => Remedy::RerunAfterQuota,
            Self::Unavailable | Self::CiPending | Self::CiStalled | Self::Locked => {
                Remedy::RerunLater
            }
            Self::Interrupted => Remedy::RerunNow,
        }
    }

    pub fn is_success(self) -> bool {
        self.exit_code() == 0
    }

    /// Whether granting more rounds could let the run go on.
    pub fn is_at_round_limit(self) -> bool {
        self.remedy() == Remedy::MoreRounds
    }

    /// Whether a person must decide about the work, rather than answer a request.
    pub fn needs_a_decision(self) -> bool {
        self.is_at_round_limit() || self.remedy() == Remedy::Decision
    }

    /// Whether the run cannot go on without a person, however often it is run again.
    pub fn needs_a_person(self) -> bool {
        self.needs_a_decision() || self.remedy() == Remedy::Answer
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
