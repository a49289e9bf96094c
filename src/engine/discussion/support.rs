//! Checks the analyzer's claims against what the debaters said.

use super::{Analysis, Comparison, DebateRound, Likeness};
use crate::engine::SeatName;

impl Analysis {
    /// The analysis as far as the round bears it out. `None` if it gives a position to somebody who
    /// did not speak. A point of agreement that has no word in common with the round is left out.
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
    /// The likeness that counts. It is a conflict unless the analyzer has shown the support of
    /// every debater.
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
