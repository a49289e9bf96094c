//! What one debater holds in one round. The serialized names are those of the wire format.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::ResearchMode;
use super::same_text::folded;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    #[serde(flatten)]
    pub stand: Stand,
    pub rationale: String,
    /// The debater's reply to what the others said in the round before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rebuttal: Option<String>,
    /// How the analyzer's agenda misstated the debater's position.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub framing_note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub research: Option<Research>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind")]
pub enum Stand {
    #[serde(rename = "discuss_review")]
    Vote {
        outcome: Vote,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        split_proposals: Vec<String>,
    },
    #[serde(rename = "discuss_answer")]
    Answer {
        /// `None` if only a person can answer.
        #[serde(skip_serializing_if = "Option::is_none")]
        answer: Option<String>,
        confidence: Confidence,
        unresolved_items: Vec<Reservation>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Vote {
    Implement,
    DoNotImplement,
    NeedsHuman,
    Split,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    Low,
    Medium,
    High,
}

/// Something that an answer leaves open.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reservation {
    pub status: Weight,
    pub text: String,
}

/// Ordered by weight. Any reservation heavier than a follow-up prevents a consensus.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Weight {
    FollowUp,
    Blocker,
    HumanDecision,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Research {
    pub status: ResearchStatus,
    /// Empty unless the status is `sourced`.
    #[serde(default)]
    pub sourced_facts: Vec<SourcedFact>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ResearchStatus {
    Sourced,
    NotNeeded,
    Unavailable,
    Inconclusive,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourcedFact {
    pub fact: String,
    pub source: String,
}

impl Position {
    pub fn answer(&self) -> Option<&str> {
        match &self.stand {
            Stand::Answer { answer, .. } => answer.as_deref(),
            Stand::Vote { .. } => None,
        }
    }

    pub fn split_proposals(&self) -> &[String] {
        match &self.stand {
            Stand::Vote {
                outcome: Vote::Split,
                split_proposals,
            } => split_proposals,
            _ => &[],
        }
    }

    pub fn reservations(&self) -> &[Reservation] {
        match &self.stand {
            Stand::Answer {
                unresolved_items, ..
            } => unresolved_items,
            Stand::Vote { .. } => &[],
        }
    }

    pub fn sourced_facts(&self) -> &[SourcedFact] {
        self.research
            .as_ref()
            .map_or(&[], |research| &research.sourced_facts)
    }

    /// The vote or the answer, without its reasons.
    pub fn claim(&self) -> &str {
        match &self.stand {
            Stand::Vote { outcome, .. } => outcome.phrase(),
            Stand::Answer { answer, .. } => answer.as_deref().unwrap_or(Vote::NeedsHuman.phrase()),
        }
    }

    pub fn agrees_with(&self, other: &Self) -> bool {
        self.answer().is_some() == other.answer().is_some()
            && folded(self.claim()) == folded(other.claim())
    }

    /// Required research may come to nothing, but it must have been tried.
    pub fn satisfies(&self, mode: ResearchMode) -> bool {
        mode != ResearchMode::Required
            || self
                .research
                .as_ref()
                .is_some_and(|research| research.status != ResearchStatus::NotNeeded)
    }
}

impl Vote {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Implement => "implement",
            Self::DoNotImplement => "do not implement",
            Self::NeedsHuman => "a person must decide",
            Self::Split => "split",
        }
    }
}

impl fmt::Display for Confidence {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        })
    }
}

impl fmt::Display for Weight {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::FollowUp => "Follow-up",
            Self::Blocker => "Blocker",
            Self::HumanDecision => "To decide",
        })
    }
}
