//! A turn that gave nothing to use.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::engine::Call;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedTurn {
    pub call: Call,
    #[serde(flatten)]
    pub fault: Fault,
}

/// Why a turn gave nothing to use.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    pub cause: Cause,
    pub message: String,
    pub resume_at: Option<Timestamp>,
}

impl FailedTurn {
    /// Whether no call was made, so that there is nothing to record. A bot's refusal is recorded,
    /// although a bot never counts a call.
    pub fn was_withheld(&self) -> bool {
        self.call.usage.calls == 0
            && !self.call.seat.is_on_github()
            && matches!(
                self.fault.cause,
                Cause::Pending | Cause::Budget | Cause::Quota
            )
    }
}

impl Fault {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self {
            cause,
            message: message.into(),
            resume_at: None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Quota,
    Transient,
    Auth,
    Billing,
    BadModel,
    PromptTooLong,
    Timeout,
    /// The agent hit a memory or task limit.
    #[serde(rename = "resource-exhausted")]
    ResourceExhausted,
    Empty,
    Malformed,
    /// The coder changed nothing, and its reply was no valid rebuttal.
    NoProgress,
    /// The coder's fix failed the gate, and was not pushed.
    Rejected,
    /// The host has been asked, and has yet to answer. This is never recorded.
    Pending,
    /// The run has spent its budget.
    Budget,
    #[serde(other)]
    Other,
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Quota => "out of quota",
            Self::Transient => "transient error",
            Self::Auth => "authentication failed",
            Self::Billing => "out of credit",
            Self::BadModel => "bad model",
            Self::PromptTooLong => "prompt too long",
            Self::Timeout => "timeout",
            Self::ResourceExhausted => "resource-exhausted",
            Self::Empty => "empty reply",
            Self::Malformed => "unusable reply",
            Self::NoProgress => "changed nothing",
            Self::Budget => "over budget",
            Self::Rejected => "not pushed",
            Self::Pending => "not yet answered",
            Self::Other => "failed",
        })
    }
}
