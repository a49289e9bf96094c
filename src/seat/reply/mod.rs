//! Reads a reply. What can be put right mechanically is; the rest is a [`Flaw`].

mod accounts;
pub mod discussion;
mod drafts;
mod extract;
mod fidelity;
mod followup;
mod opinion;
mod review;
#[cfg(test)]
mod tests;

use serde_json::Value;

pub use accounts::Accounts;
pub use drafts::{Division, Draft, Implementation, PlanBody, PlanReply};
pub use followup::Followup;
pub use review::{PlanReview, ReviewReply};

use crate::engine::bots::Opinion;
use crate::engine::discussion::{Comparison, Confirmation};
use crate::engine::{Fault, ItemId};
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

pub trait Reply: Sized {
    /// Mentions of items other than `open_items` are dropped.
    fn parse(text: &str, open_items: &[ItemId], secrets: &Secrets) -> Result<Self, Flaw>;

    /// For a repaired reply: the liberty that it took with the original, if any.
    fn check_against(&self, original: &str) -> Result<(), &'static str>;
}

/// Whether a whole reply of this kind has arrived.
pub(super) fn holds_reply(text: &str, kind: ReplyKind) -> bool {
    extract::object(text, kind, &Secrets::default()).is_ok_and(|object| object["kind"] == kind.as_str())
}

/// Checks a reply of any kind, as far as that can be done outside its run.
pub fn check(
    kind: ReplyKind,
    text: &str,
    open_items: &[ItemId],
    secrets: &Secrets,
) -> Result<Option<ReviewReply>, Flaw> {
    match kind {
        ReplyKind::PrReview => ReviewReply::parse(text, open_items, secrets).map(Some),
        ReplyKind::PlanReview => PlanReview::parse(text, open_items, secrets).map(|review| Some(review.0)),
        ReplyKind::CoderFollowup => Followup::parse(text, open_items, secrets).map(|_| None),
        ReplyKind::IssueImplementation => Draft::<Implementation>::parse(text, open_items, secrets).map(|_| None),
        ReplyKind::PlanState | ReplyKind::PlanRevision => {
            Draft::<PlanReply>::parse(text, open_items, secrets).map(|_| None)
        }
        ReplyKind::PlanDecomposition => Division::parse(text, open_items, secrets).map(|_| None),
        ReplyKind::DiscussReview => discussion::VoteReply::parse(text, open_items, secrets).map(|_| None),
        ReplyKind::DiscussAnswer => discussion::AnswerReply::parse(text, open_items, secrets).map(|_| None),
        ReplyKind::DiscussAgenda => discussion::AgendaReply::parse(text, open_items, secrets).map(|_| None),
        ReplyKind::DiscussSemanticComparison => Comparison::parse(text, open_items, secrets).map(|_| None),
        ReplyKind::DiscussAnswerConfirmation => Confirmation::parse(text, open_items, secrets).map(|_| None),
        ReplyKind::FindingOpinion => Opinion::parse(text, open_items, secrets).map(|_| None),
        ReplyKind::DiscussFinalSynthesis => discussion::SynthesisReply::parse(text, open_items, secrets).map(|_| None),
    }
}

fn misshapen<T>(problem: impl Into<String>) -> Result<T, Flaw> {
    Err(Flaw::Misshapen(problem.into()))
}

/// A string that says something.
fn text_of(value: &Value) -> Option<String> {
    value.as_str().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// A list that is absent or null is empty; anything else in its place could be hiding content.
fn list_of<'a>(object: &'a Value, key: &str) -> Result<&'a [Value], Flaw> {
    match &object[key] {
        Value::Null => Ok(&[]),
        Value::Array(entries) => Ok(entries),
        _ => misshapen(format!("`{key}` is not a list")),
    }
}

fn known_item(id: &Value, open_items: &[ItemId]) -> Option<ItemId> {
    let id = id.as_str()?.trim().trim_matches(['[', ']']);
    open_items.iter().find(|open| open.as_str().eq_ignore_ascii_case(id)).cloned()
}
