//! How a discussion ends, counted from the positions of one round.

use serde::{Deserialize, Serialize};

use super::{Absence, DebateRound, Position, ResultMode, Stand, Vote, Weight, distinct};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DiscussionVerdict {
    pub conclusion: Conclusion,
    /// `None` unless every debater holds the conclusion.
    pub agreement: Option<Agreement>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Conclusion {
    Implement,
    DoNotImplement,
    Split {
        proposals: Vec<String>,
    },
    Answer {
        text: String,
        remaining_decisions: Vec<String>,
    },
    NeedsHuman,
    /// A debater names something without which no answer can be relied on.
    Blocked,
    Deadlock,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Agreement {
    /// In the first round.
    Unanimous,
    /// After rebuttals.
    Converged,
    /// In the analyzer's judgement, the answers differ only in their words.
    SemanticEquivalent,
    /// Every debater accepted one wording of answers that were compatible.
    DebaterConfirmed,
}

impl DiscussionVerdict {
    /// What ends the discussion in any round: everyone is there, and of one mind.
    pub(super) fn by_consensus(round: &DebateRound, absent: &[Absence]) -> Option<Self> {
        let first = round.positions().next().filter(|_| absent.is_empty())?;
        if !round
            .positions()
            .all(|position| position.agrees_with(first))
        {
            return None;
        }
        let conclusion = match &first.stand {
            Stand::Vote {
                outcome: Vote::Implement,
                ..
            } => Conclusion::Implement,
            Stand::Vote {
                outcome: Vote::DoNotImplement,
                ..
            } => Conclusion::DoNotImplement,
            Stand::Vote {
                outcome: Vote::Split,
                ..
            } => Conclusion::Split {
                proposals: distinct(round.positions().flat_map(Position::split_proposals)),
            },
            Stand::Vote {
                outcome: Vote::NeedsHuman,
                ..
            }
            | Stand::Answer { answer: None, .. } => Conclusion::NeedsHuman,
            Stand::Answer { .. } if gravest(round) > Weight::FollowUp => return None,
            Stand::Answer {
                answer: Some(text), ..
            } => Conclusion::Answer {
                text: text.clone(),
                remaining_decisions: Vec::new(),
            },
        };
        let agreement = if round.number == 1 {
            Agreement::Unanimous
        } else {
            Agreement::Converged
        };
        Some(Self {
            conclusion,
            agreement: Some(agreement),
        })
    }

    /// What a last round without consensus comes to.
    pub(super) fn without_consensus(round: &DebateRound, absent: &[Absence]) -> Self {
        let conclusion = match gravest(round) {
            _ if !absent.is_empty() => Conclusion::Deadlock,
            Weight::HumanDecision => Conclusion::NeedsHuman,
            Weight::Blocker => Conclusion::Blocked,
            Weight::FollowUp => Conclusion::Deadlock,
        };
        Self {
            conclusion,
            agreement: None,
        }
    }

    pub(super) fn answer(text: &str, remaining_decisions: &[String], agreement: Agreement) -> Self {
        let conclusion = Conclusion::Answer {
            text: text.into(),
            remaining_decisions: remaining_decisions.into(),
        };
        Self {
            conclusion,
            agreement: Some(agreement),
        }
    }

    /// The verdict of a final summary that says only how the debaters agreed. The positions must bear it out.
    pub(super) fn recount(
        round: &DebateRound,
        absent: &[Absence],
        recorded: Option<Agreement>,
    ) -> Self {
        let agreed = recorded.and_then(|agreement| match agreement {
            Agreement::Unanimous | Agreement::Converged => Self::by_consensus(round, absent),
            Agreement::SemanticEquivalent | Agreement::DebaterConfirmed => {
                let first = round
                    .positions()
                    .next()
                    .filter(|_| only_words_may_differ(round, absent))?;
                Some(Self::answer(first.answer()?, &[], agreement))
            }
        });
        agreed.unwrap_or_else(|| Self::without_consensus(round, absent))
    }

    /// The outcome as results name it. A vote that is deadlocked goes to a person.
    pub fn outcome(&self, mode: ResultMode) -> &'static str {
        match (&self.conclusion, mode) {
            (Conclusion::Implement, _) => "implement",
            (Conclusion::DoNotImplement, _) => "do-not-implement",
            (Conclusion::Split { .. }, _) => "split",
            (Conclusion::Answer { .. }, _) => "answer",
            (Conclusion::NeedsHuman, _) | (Conclusion::Deadlock, ResultMode::Triage) => {
                "needs-human"
            }
            (Conclusion::Blocked | Conclusion::Deadlock, _) => "deadlock",
        }
    }

    pub fn consensus_kind(&self) -> &'static str {
        match self.agreement {
            Some(Agreement::Unanimous) => "unanimous",
            Some(Agreement::Converged) => "converged",
            Some(Agreement::SemanticEquivalent) => "semantic-equivalent",
            Some(Agreement::DebaterConfirmed) => "debater-confirmed",
            None => "deadlock",
        }
    }

    pub fn headline(&self) -> &'static str {
        match self.conclusion {
            Conclusion::Implement => "Consensus: implement",
            Conclusion::DoNotImplement => "Consensus: do not implement",
            Conclusion::Split { .. } => "Consensus: split",
            Conclusion::Answer { .. } => "Agreed answer",
            Conclusion::NeedsHuman => "A person must decide",
            Conclusion::Blocked => "No answer: blocked",
            Conclusion::Deadlock => "No consensus",
        }
    }

    pub fn agreed_answer(&self) -> Option<&str> {
        if let Conclusion::Answer { text, .. } = &self.conclusion {
            Some(text)
        } else {
            None
        }
    }

    pub fn split_proposals(&self) -> &[String] {
        if let Conclusion::Split { proposals } = &self.conclusion {
            proposals
        } else {
            &[]
        }
    }
}

/// Whether everyone gave an answer, and nobody a reservation that outranks agreement.
pub(super) fn only_words_may_differ(round: &DebateRound, absent: &[Absence]) -> bool {
    absent.is_empty()
        && gravest(round) == Weight::FollowUp
        && round
            .positions()
            .all(|position| position.answer().is_some())
}

fn gravest(round: &DebateRound) -> Weight {
    let weights = round
        .positions()
        .flat_map(Position::reservations)
        .map(|reservation| reservation.status);
    weights.max().unwrap_or(Weight::FollowUp)
}
