//! What the parser of every kind of reply takes and returns.

use crate::engine::{Fault, ItemId, RequirementId};
use crate::text::Secrets;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    /// A repair turn may help.
    #[error("{0}")]
    Misshapen(String),
    /// What is missing could be anything, so such a reply is never repaired.
    #[error("it is cut off")]
    CutOff,
    /// The agent says that it cannot do the work.
    #[error("{}", .0.message)]
    Declined(Fault),
}

/// What a reply may speak of, and what is scrubbed from it.
#[derive(Clone, Copy)]
pub struct Asked<'a> {
    /// The items that the reply must answer.
    pub open_items: &'a [ItemId],
    /// The other items that a reviewer may still object to, such as the settled ones.
    pub other_items: &'a [ItemId],
    pub requirements: &'a [RequirementId],
    pub secrets: &'a Secrets,
}

impl<'a> Asked<'a> {
    pub fn about(open_items: &'a [ItemId], secrets: &'a Secrets) -> Self {
        Self {
            open_items,
            other_items: &[],
            requirements: &[],
            secrets,
        }
    }
}

pub trait Reply: Sized {
    fn parse(text: &str, asked: Asked<'_>) -> Result<Self, Flaw>;

    /// For a repaired reply: fails with what the repair changed, if it did more than reshape the original.
    fn check_against(&self, original: &str) -> Result<(), &'static str>;
}

pub(super) fn misshapen<T>(problem: impl Into<String>) -> Result<T, Flaw> {
    Err(Flaw::Misshapen(problem.into()))
}
