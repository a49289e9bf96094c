//! A plan's hash, and whether a ledger records its approval.

use serde::{Deserialize, Serialize};

use super::{HeadStatus, Policy, Sha, State, Subject};
use crate::text::{head, sha256, trim};

/// The subject under which a plan is reviewed.
pub fn subject_of(text: &str) -> Sha {
    Sha::new(sha256(trim(text)))
}

/// A plan that code is to follow. Its text has been checked against its hash.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub subject: Sha,
    pub text: String,
    /// False if a person supplied the plan, or accepted it with objections open.
    pub approved: bool,
}

impl Plan {
    pub fn supplied(text: &str) -> Self {
        Self {
            subject: subject_of(text),
            text: text.to_owned(),
            approved: false,
        }
    }

    /// The short hash by which handoffs and child issues name the plan.
    pub fn hash(&self) -> &str {
        head(self.subject.as_str(), 16)
    }

    /// The ledger's plan with this hash. `policy` says whose approval counts. Only the latest
    /// round's plan can be approved, since it replaces the older plans.
    pub fn recorded(state: &State, hash: &str, policy: &Policy) -> Option<Self> {
        let (subject, text) = state
            .plans()
            .find(|(subject, _)| hash.len() >= 16 && subject.as_str().starts_with(hash))?;
        let latest = state
            .rounds
            .last()
            .map_or_else(Subject::default, |round| round.subject.clone());
        let approved =
            latest.head == *subject && HeadStatus::new(state, &latest, policy).approval().is_some();
        (state.damage.is_empty() && subject_of(text) == *subject).then(|| Self {
            approved,
            ..Self::supplied(text)
        })
    }
}
