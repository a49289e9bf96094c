//! How much memory and how many tasks an agent or a check may have, and what its counters mean.

mod amount;
mod counters;
mod limits;

use std::fmt;

pub use amount::{Amount, bytes};
pub use counters::Counters;
pub use limits::{Allotment, LimitSettings, Limits, Machine};
use serde::{Deserialize, Serialize};

use super::Role;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ContainmentMode {
    /// Scopes where the machine has them
    #[default]
    Auto,
    /// Scopes, or nothing is started
    Required,
    /// No scopes
    Off,
}

/// What the user asked for.
#[derive(Debug, Clone, Copy)]
pub struct Containment<'a> {
    pub mode: ContainmentMode,
    pub limits: &'a LimitSettings,
}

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
