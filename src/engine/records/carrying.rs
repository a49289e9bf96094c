//! What a review stores so that it can be carried to another subject, and what a carried review says of its origin.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::engine::{Decision, Sha};

/// What a review was of. A review holds for any subject that has the same terms.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReviewTerms {
    /// A hash of the path of every changed file, with its old and new content and mode.
    pub change: String,
    /// A hash of the reviewer's model, of all that it was told, and of which files it was not shown.
    pub briefing: String,
}

/// The review that a carried review repeats.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CarriedFrom {
    /// The target whose ledger has that review. `None` for the same ledger.
    pub target: Option<String>,
    pub round: u32,
    pub head: Sha,
    /// What others said there about the review's findings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<CarriedItem>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CarriedItem {
    /// The [`key`](crate::engine::Finding::key) of each of its findings, since an item has another id in each ledger.
    pub findings: Vec<String>,
    pub decision: Option<Decision>,
    /// The coder's evidence against the item, which the reviewer has read.
    pub rebuttal: Option<String>,
}

impl fmt::Display for CarriedFrom {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "round {}", self.round)?;
        if let Some(target) = &self.target {
            write!(formatter, " of {target}")?;
        }
        write!(formatter, ", at {}", self.head.short())
    }
}
