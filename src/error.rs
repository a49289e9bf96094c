//! Errors that a person can act on: what failed, and what to try.

/// An expected failure. Anything else reaches the user as a plain cause chain.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    pub hint: String,
}

/// Picks the exit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FailureKind {
    Error,
    Usage,
    /// The run, item or file that a request names does not exist.
    Missing,
    /// Another run holds the target.
    Locked,
    /// A service is down; the same command may work later.
    Unavailable,
    /// The run has used up its budget.
    Budget,
    /// A service refuses our requests until this time.
    RateLimited(jiff::Timestamp),
}

impl Failure {
    pub fn of(kind: FailureKind, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            hint: hint.into(),
        }
    }

    /// The failure somewhere in this error's cause chain.
    pub fn within(error: &anyhow::Error) -> Option<&Self> {
        error.chain().find_map(|cause| cause.downcast_ref())
    }
}

pub fn failure(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Failure::of(FailureKind::Error, message, hint).into()
}

pub fn usage(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Failure::of(FailureKind::Usage, message, hint).into()
}

pub fn missing(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Failure::of(FailureKind::Missing, message, hint).into()
}

pub fn unavailable(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Failure::of(FailureKind::Unavailable, message, hint).into()
}
