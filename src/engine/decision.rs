//! A person's or an arbiter's word.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Call, ItemId};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    pub by: Decider,
    pub choice: Choice,
    #[serde(default)]
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decider {
    Person(String),
    Arbiter(Call),
}

impl fmt::Display for Decider {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Person(name) => formatter.write_str(name),
            Self::Arbiter(call) => write!(formatter, "{} (arbiter)", call.seat),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Dismiss(ItemId),
    Uphold(ItemId),
    /// More rounds.
    Extend(u32),
    /// Go on without these damaged records, and review the head afresh.
    SkipDamage(Vec<String>),
}

impl Choice {
    pub fn item(&self) -> Option<&ItemId> {
        match self {
            Self::Dismiss(item) | Self::Uphold(item) => Some(item),
            Self::Extend(_) | Self::SkipDamage(_) => None,
        }
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dismiss(item) => write!(formatter, "dismissed {item}"),
            Self::Uphold(item) => write!(formatter, "upheld {item}"),
            Self::Extend(rounds) => write!(formatter, "allowed {}", crate::text::count(*rounds as usize, "more round")),
            Self::SkipDamage(records) => {
                write!(formatter, "skipped {}", crate::text::count(records.len(), "damaged record"))
            }
        }
    }
}
