//! The kinds of child process that have limits of their own.

use std::fmt;

use serde::Serialize;

use crate::engine::Role;

/// The kinds of child that have limits of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Profile {
    Coder,
    Reviewer,
    Repair,
    TestGate,
}

impl Profile {
    pub const ALL: [Self; 4] = [Self::Coder, Self::Reviewer, Self::Repair, Self::TestGate];
}

impl From<Role> for Profile {
    fn from(role: Role) -> Self {
        match role {
            Role::Coder => Self::Coder,
            Role::Repair => Self::Repair,
            _ => Self::Reviewer,
        }
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Coder => "coder",
            Self::Reviewer => "reviewer",
            Self::Repair => "repair",
            Self::TestGate => "test-gate",
        })
    }
}
