//! Reads a reply. What can be put right mechanically is; the rest is a [`Flaw`].

mod accounts;
pub mod discussion;
#[cfg(test)]
mod disguises;
mod doubt;
mod drafts;
mod extract;
mod fidelity;
mod followup;
mod json;
mod opinion;
mod review;
#[cfg(test)]
mod tests;

pub use accounts::RequirementAnswers;
pub use drafts::{Division, Draft, Implementation, PlanBody, PlanReply};
pub use followup::Followup;
pub use review::{PlanReview, ReviewReply};
use serde_json::Value;

use crate::engine::bots::Opinion;
use crate::engine::discussion::{Comparison, Confirmation};
use crate::engine::{Fault, ItemId, RequirementId};
use crate::prompt::ReplyKind;
use crate::text::Secrets;

pub const REPLY_LIMIT: usize = 4 << 20;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    /// A repair turn may help.
    #[error("{0}")]
    Misshapen(String),
    /// What is missing could be anything, so it is never repaired.
    #[error("it is cut off")]
    CutOff,
    /// The agent says that it cannot do the work.
    #[error("{}", .0.message)]
    Declined(Fault),
}

/// What a reply may speak of, and what is scrubbed from it.
#[derive(Clone, Copy)]
pub struct Asked<'a> {
    /// The items that it must answer.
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

    /// For a repaired reply: the liberty that it took with the original, if any.
    fn check_against(&self, original: &str) -> Result<(), &'static str>;
}

/// Whether a whole reply of this kind has arrived, and nothing but a footer has come after it.
pub(super) fn ends_with_reply(text: &str, kind: ReplyKind) -> bool {
    extract::answer(text, kind, &Secrets::default())
        .is_ok_and(|answer| answer.is_last && answer.object["kind"] == kind.as_str())
}

/// Checks a reply of any kind, as far as that can be done outside its run.
pub fn check(kind: ReplyKind, text: &str, asked: Asked<'_>) -> Result<Option<ReviewReply>, Flaw> {
    match kind {
        ReplyKind::PrReview => ReviewReply::parse(text, asked).map(Some),
        ReplyKind::PlanReview => PlanReview::parse(text, asked).map(|review| Some(review.0)),
        ReplyKind::CoderFollowup => Followup::parse(text, asked).map(|_| None),
        ReplyKind::IssueImplementation => Draft::<Implementation>::parse(text, asked).map(|_| None),
        ReplyKind::PlanState | ReplyKind::PlanRevision => {
            Draft::<PlanReply>::parse(text, asked).map(|_| None)
        }
        ReplyKind::PlanDecomposition => Division::parse(text, asked).map(|_| None),
        ReplyKind::DiscussReview => discussion::VoteReply::parse(text, asked).map(|_| None),
        ReplyKind::DiscussAnswer => discussion::AnswerReply::parse(text, asked).map(|_| None),
        ReplyKind::DiscussAgenda => discussion::AgendaReply::parse(text, asked).map(|_| None),
        ReplyKind::DiscussSemanticComparison => Comparison::parse(text, asked).map(|_| None),
        ReplyKind::DiscussAnswerConfirmation => Confirmation::parse(text, asked).map(|_| None),
        ReplyKind::FindingOpinion => Opinion::parse(text, asked).map(|_| None),
        ReplyKind::DiscussFinalSynthesis => {
            discussion::SynthesisReply::parse(text, asked).map(|_| None)
        }
    }
}

fn misshapen<T>(problem: impl Into<String>) -> Result<T, Flaw> {
    Err(Flaw::Misshapen(problem.into()))
}

/// A string that says something.
fn text_of(value: &Value) -> Option<String> {
    value
        .as_str()
        .map(|text| text.trim().to_owned())
        .filter(|text| !text.is_empty())
}

/// A list that is absent or null is empty; anything else in its place could be hiding content.
fn list_of<'a>(object: &'a Value, key: &str) -> Result<&'a [Value], Flaw> {
    match &object[key] {
        Value::Null => Ok(&[]),
        Value::Array(entries) => Ok(entries),
        _ => misshapen(format!("`{key}` is not a list")),
    }
}

fn known_item(id: &Value, items: &[ItemId]) -> Option<ItemId> {
    let id = id.as_str()?.trim().trim_matches(['[', ']']);
    items
        .iter()
        .find(|item| item.as_str().eq_ignore_ascii_case(id))
        .cloned()
}
