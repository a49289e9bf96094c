//! How a discussion ends.

use serde::{Deserialize, Serialize};

use super::ResultMode;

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
