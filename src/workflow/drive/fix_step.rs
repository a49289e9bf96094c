//! One coder turn on a pull request's blocking round.

use anyhow::Result;

use super::attendant::Attendant;
use super::attended::{AttendedRun, Finished};
use crate::engine::{Sha, Stance, Stop};
use crate::report::{Ending, Outcome};
use crate::text::list;

pub struct FixStep {
    pub finished: Finished,
    pub previous_head: Sha,
    pub addressed_items: usize,
    pub remaining_items: usize,
    /// The coder had nothing to answer, and was not asked.
    pub is_noop: bool,
}

pub async fn run(mut attended: AttendedRun<impl Attendant>) -> Result<FixStep> {
    let head_at_start = attended.run.session().head().clone();
    let mut finished = attended.drive().await?;
    let fix = attended.run.new_fix();
    let was_asked = attended.run.asked_coder();
    let stop = match &finished.ending {
        Ending::Stop(stop) => Some(stop),
        _ => None,
    };

    let needs_review = matches!(
        stop,
        Some(Stop::Unavailable(_) | Stop::ReviewOnly | Stop::GateFailed | Stop::NeedsSetup(_))
    );
    if needs_review && (fix.is_some() || !was_asked) {
        finished.outcome.message = why_review_is_next(&finished.outcome, fix.is_some());
    }
    finished.coder_failed = fix.is_none() && was_asked && !matches!(stop, Some(Stop::Host(_)));
    if finished.coder_failed && matches!(stop, Some(Stop::Unavailable(_) | Stop::Quota(_))) {
        finished.outcome.next_command = Some(attended.run.commands().fix);
    }

    let (addressed_items, remaining_items) = match fix {
        Some(fix) => {
            let answers = &fix.response.answers;
            let addressed = answers
                .iter()
                .filter(|answer| answer.stance == Stance::Addressed)
                .count();
            (addressed, answers.len() - addressed)
        }
        None => (0, finished.outcome.blocking_items.len()),
    };
    let commits = fix.and_then(|fix| fix.commits.as_ref());
    Ok(FixStep {
        previous_head: commits.map_or(head_at_start, |commits| commits.from.clone()),
        addressed_items,
        remaining_items,
        is_noop: fix.is_none() && !was_asked && stop.is_some(),
        finished,
    })
}

fn why_review_is_next(outcome: &Outcome, has_fix: bool) -> String {
    let head = outcome.head_sha.short();
    if has_fix {
        format!("The coder has answered; {head} awaits review.")
    } else if outcome.missing_reviewers.is_empty() {
        "The round has no finding for the coder to answer.".into()
    } else {
        format!(
            "There is no complete round on {head}: {} must review it first.",
            list(&outcome.missing_reviewers)
        )
    }
}
