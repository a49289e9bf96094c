//! What the analyzer says about a round, and how far that is believed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::DebateRound;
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
    /// What would settle it.
    #[serde(rename = "question_for_next_round")]
    pub question: String,
}

/// How answers that differ in their words relate.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Comparison {
    pub likeness: Likeness,
    /// The one answer that they amount to. Empty for a conflict.
    pub recommendation: String,
    pub remaining_decisions: Vec<String>,
    /// The debaters for whom it shows that their answer supports the recommendation.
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

/// A debater's word on the analyzer's recommendation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Confirmation {
    Confirm,
    /// The answer that it would give instead.
    Refine(String),
}

impl Analysis {
    /// `None` if it speaks for somebody who did not speak. A point of agreement that has no word in
    /// common with the round is left out.
    pub fn supported_by(&self, round: &DebateRound) -> Option<Self> {
        let mut analysis = self.clone();
        for dispute in &mut analysis.disagreements {
            let respelled = |(name, position): (&SeatName, &String)| {
                Some((round.speaker(name)?, position.clone()))
            };
            dispute.positions = dispute
                .positions
                .iter()
                .map(respelled)
                .collect::<Option<_>>()?;
        }
        let said = round
            .positions()
            .map(|position| serde_json::json!(position).to_string())
            .collect::<String>();
        let said = said.to_lowercase();
        analysis
            .consensus
            .retain(|point| has_word_from(point, &said));
        Some(analysis)
    }
}

/// Text without long ASCII words cannot be tested in this way, and passes.
fn has_word_from(point: &str, said: &str) -> bool {
    let point = point.to_lowercase();
    let mut words = point
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| word.len() > 2)
        .peekable();
    words.peek().is_none() || words.any(|word| said.contains(word))
}

impl Comparison {
    /// A likeness that is not shown for every debater is no likeness.
    pub fn likeness_in(&self, round: &DebateRound) -> Likeness {
        let shown: Option<Vec<SeatName>> = self
            .supporters
            .iter()
            .map(|name| round.speaker(name))
            .collect();
        match self.likeness {
            _ if !shown.is_some_and(|shown| round.speakers().all(|seat| shown.contains(seat))) => {
                Likeness::Conflict
            }
            Likeness::Equivalent if !self.remaining_decisions.is_empty() => Likeness::Compatible,
            likeness => likeness,
        }
    }
}
