//! How a child ended.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use serde::{Deserialize, Serialize};

use super::cgroup::Cgroup;
use crate::engine::containment::Counters;

/// What the shim sends to its parent before it exits.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    pub exit: Exit,
    /// `None` outside a scope.
    pub counters: Option<Counters>,
    pub(super) cgroup: Option<Cgroup>,
}

impl Report {
    /// The limit that was hit, which makes the exit status meaningless.
    pub fn exhaustion(&self) -> Option<String> {
        self.counters?.exhaustion()
    }

    pub fn pressure(&self) -> Option<String> {
        self.counters?.pressure()
    }
}

/// How a child ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    NotStarted(String),
}

impl Exit {
    pub fn code(&self) -> Option<i32> {
        if let Self::Code(code) = self {
            Some(*code)
        } else {
            None
        }
    }

    pub fn success(&self) -> bool {
        self.code() == Some(0)
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        status.code().map_or_else(
            || Self::Signal(status.signal().unwrap_or_default()),
            Self::Code,
        )
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(formatter, "exited with {code}"),
            Self::Signal(signal) => write!(formatter, "was killed by signal {signal}"),
            Self::NotStarted(why) => write!(formatter, "could not start: {why}"),
        }
    }
}
