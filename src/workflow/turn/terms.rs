//! The terms of a review: the change, and all else that would make a reviewer read it differently.

use anyhow::Result;
use serde_json::json;

use crate::engine::{ReviewTerms, Sha, Subject};
use crate::prompt::Context;
use crate::seat::Seat;
use crate::text::{digest, sorted_json};
use crate::workflow::session::scope::{ChangeScope, base_of};

/// The repository's orientation and a pull request's title are left out: they change with no change to what is asked.
pub async fn of(
    scope: &ChangeScope,
    subject: &Subject,
    base_tip: &Sha,
    context: &Context,
    seat: &Seat,
) -> Result<ReviewTerms> {
    let change = scope.change(subject).await?;
    let sorted = scope.sort(subject, &change, base_tip).await?;
    let inlined: Vec<&str> = sorted
        .inlined
        .iter()
        .map(|file| file.path.as_str())
        .collect();
    let briefing = json!({
        "seat": [seat.spec.to_string(), seat.settings.model_settings()],
        "inlined": inlined,
        "excluded": subject.excluded,
        "guidelines": [context.guidelines, context.package_guidelines],
        "instructions": context.instructions,
        "requirements": subject.requirements,
        "plan": subject.plan,
        "task": [context.task_without_title, context.discussion, context.answers],
    });
    Ok(ReviewTerms {
        change: scope
            .mirror
            .change_hash(base_of(subject), &subject.head)
            .await?,
        briefing: digest(&[&sorted_json(&briefing).to_string()]),
    })
}
