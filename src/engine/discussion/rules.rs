//! What the person who starts a discussion decides about it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::engine::SeatName;

#[derive(Debug, Clone, Default)]
pub struct DiscussionRules {
    pub mode: ResultMode,
    pub research: ResearchMode,
    pub debaters: Vec<SeatName>,
    pub analyzer: Option<SeatName>,
    /// How many rounds may follow the first.
    pub rebuttal_rounds: u32,
    pub on_failure: OnFailure,
}

impl DiscussionRules {
    pub fn last_round(&self) -> u32 {
        self.rebuttal_rounds.saturating_add(1)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ResultMode {
    /// Each debater votes on what to do with the issue.
    #[default]
    Triage,
    /// Each debater answers the question that the issue asks.
    Answer,
}

impl fmt::Display for ResultMode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Triage => "triage",
            Self::Answer => "answer",
        })
    }
}

/// Whether debaters look facts up outside the repository.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ResearchMode {
    #[default]
    None,
    Auto,
    Required,
}

/// What becomes of a round in which a debater gives nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnFailure {
    /// The run stops, and the next run asks that debater again.
    #[default]
    Fail,
    /// The round is closed without that debater.
    Partial,
}
