//! Reads a reply. What can be put right mechanically is; the rest is a [`Flaw`].

mod contract;
pub mod discussion;
#[cfg(test)]
mod disguises;
mod doubt;
mod drafts;
mod extract;
mod fidelity;
mod fields;
mod followup;
mod json;
mod opinion;
mod read_review;
mod requirements;
mod review;
#[cfg(test)]
mod tests;

use std::sync::Once;
use std::thread;
use std::time::Duration;

pub use contract::{Asked, Flaw, Reply};
pub use drafts::{Division, Draft, Implementation, PlanBody, PlanReply};
pub use followup::Followup;
pub use review::{PlanReview, ReviewReply};

use crate::engine::bots::Opinion;
use crate::engine::discussion::{Comparison, Confirmation};
use crate::prompt::ReplyKind;
use crate::text::Secrets;

pub const REPLY_LIMIT: usize = 4 << 20;

/// Reads a made-up reply on another thread, which compiles the patterns while an agent is still working. The first
/// real reply would otherwise wait for that.
pub(super) fn compile_patterns_meanwhile() {
    const SAMPLE: &str = r#"{"kind": "pr_review", "state": "approved", "summary": "Read it."}"#;
    /// Until then, the round's other agents are being started, and need the processor.
    const DELAY: Duration = Duration::from_millis(200);
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let _ = thread::Builder::new().spawn(|| {
            thread::sleep(DELAY);
            let _ = ReviewReply::parse(SAMPLE, Asked::about(&[], &Secrets::default()));
        });
    });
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
