//! What the analyzer says about a round.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::engine::SeatName;

/// The next round's agenda, or the account of a discussion that ended without consensus.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Analysis {
    pub consensus: Vec<String>,
    pub disagreements: Vec<Dispute>,
    pub missing_facts: Vec<String>,
    pub research_questions: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_action: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dispute {
    pub topic: String,
    pub positions: BTreeMap<SeatName, String>,
    /// The question whose answer would settle the dispute.
    #[serde(rename = "question_for_next_round")]
    pub question: String,
}

/// How answers that differ in their words relate.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Comparison {
    pub likeness: Likeness,
    /// The one answer that the debaters' answers amount to. Empty for a conflict.
    pub recommendation: String,
    pub remaining_decisions: Vec<String>,
    /// The debaters whose answers the analyzer has shown to support the recommendation.
    pub supporters: Vec<SeatName>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Likeness {
    #[serde(rename = "equivalent")]
    Equivalent,
    #[serde(rename = "compatible-with-residual-decisions")]
    Compatible,
    #[serde(rename = "material-conflict")]
    Conflict,
}

/// A debater's reply to the analyzer's recommendation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Confirmation {
    Confirm,
    /// The answer that the debater would give instead.
    Refine(String),
}
