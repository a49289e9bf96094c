//! A decision by a person or an arbiter.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::engine::{Call, ItemId, Sha};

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
    /// Allows this many more rounds.
    Extend(u32),
    /// Go on without these damaged records, and review the head afresh.
    SkipDamage(Vec<String>),
    /// The decision's `reason` is the answer to the open question.
    Answer,
    /// The decision's `reason` becomes an item for the planner or coder.
    Revise,
    /// Accepts the plan or the code. If that has `changed` since its review, the decision's
    /// `reason` says why the change does not matter.
    Confirm {
        head: Sha,
        changed: bool,
    },
}

impl Choice {
    /// The same choice about another item.
    pub(in crate::engine) fn about(&self, item: ItemId) -> Option<Self> {
        match self {
            Self::Dismiss(_) => Some(Self::Dismiss(item)),
            Self::Uphold(_) => Some(Self::Uphold(item)),
            Self::Extend(_)
            | Self::SkipDamage(_)
            | Self::Answer
            | Self::Revise
            | Self::Confirm { .. } => None,
        }
    }

    pub fn item(&self) -> Option<&ItemId> {
        match self {
            Self::Dismiss(item) | Self::Uphold(item) => Some(item),
            Self::Extend(_)
            | Self::SkipDamage(_)
            | Self::Answer
            | Self::Revise
            | Self::Confirm { .. } => None,
        }
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dismiss(item) => write!(formatter, "dismissed {item}"),
            Self::Uphold(item) => write!(formatter, "upheld {item}"),
            Self::Extend(rounds) => write!(
                formatter,
                "allowed {}",
                crate::text::count(*rounds as usize, "more round")
            ),
            Self::Answer => formatter.write_str("answered the question"),
            Self::Revise => formatter.write_str("sent it back"),
            Self::Confirm {
                head,
                changed: false,
            } => write!(formatter, "confirmed {}", head.short()),
            Self::Confirm {
                head,
                changed: true,
            } => {
                write!(
                    formatter,
                    "confirmed {}, changed since its review",
                    head.short()
                )
            }
            Self::SkipDamage(records) => {
                write!(
                    formatter,
                    "skipped {}",
                    crate::text::count(records.len(), "damaged record")
                )
            }
        }
    }
}
