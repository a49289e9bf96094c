//! Who must act, and how, for a reader who may have only a browser.

use super::context::ReceiptContext;
use crate::engine::{StopReason, SubjectKind};
use crate::report::Outcome;
use crate::text::{inert_line, list_with};

pub(super) fn who_must_act(outcome: &Outcome, context: &ReceiptContext<'_>) -> String {
    let again = context.again;
    if context.is_running {
        return format!(
            "**Next:** nobody needs to act. If the run was cut short, `{again}` goes on."
        );
    }
    let next_run =
        format!("The next run goes on from there: a workflow's, a watcher's, or `{again}`.");
    let is_plan = context.subject_kind == SubjectKind::Plan;
    let step = match outcome.stop_reason {
        Some(StopReason::Merged | StopReason::Done) => return String::new(),
        Some(StopReason::Approved) if is_plan => {
            let plan = match &outcome.plan_url {
                Some(url) => format!("[the plan]({url})"),
                None => "the plan".into(),
            };
            format!(
                "a maintainer reads {plan}, and has it implemented, or comments `/agent-loop revise NOTE`."
            )
        }
        Some(StopReason::Approved) if outcome.ready_to_merge => "a maintainer can merge.".into(),
        Some(StopReason::Approved) => {
            "a maintainer sees to what keeps it from being merged.".into()
        }
        Some(StopReason::ChangesRequested) => {
            let people = inert_line(&list_with("and", &outcome.changes_requested_by));
            if outcome.answered_requests.is_empty() {
                format!(
                    "the author answers the review. Then {people} must look again, and approve."
                )
            } else {
                format!("{people} must look again, and approve.")
            }
        }
        Some(StopReason::Dispute | StopReason::Reversal | StopReason::NoProgress) => {
            format!(
                "a maintainer rules, in a comment.\n\n{}\n\n{next_run}",
                rulings(outcome)
            )
        }
        Some(StopReason::RoundLimit | StopReason::NotConverging | StopReason::GateFailed) => {
            let by_hand = if is_plan {
                ""
            } else {
                "the author pushes a fix, or "
            };
            let mut choices = vec!["- `/agent-loop extend 2` allows two more rounds".to_owned()];
            choices.extend(dismissal(outcome));
            format!(
                "{by_hand}a maintainer comments.\n\n{}\n\n{next_run}",
                choices.join("\n")
            )
        }
        Some(StopReason::ReviewOnly) if !outcome.blocking_items.is_empty() => {
            let fix = if is_plan {
                "the plan is revised"
            } else {
                "the author pushes a fix"
            };
            match dismissal(outcome) {
                Some(dismissal) => {
                    format!("{fix}, or a maintainer comments.\n\n{dismissal}\n\n{next_run}")
                }
                None => format!("{fix}. {next_run}"),
            }
        }
        Some(StopReason::Clarification) => {
            format!("a maintainer answers it, in a comment. {next_run}")
        }
        Some(StopReason::Confirmation) => {
            format!("a maintainer does what is said above. {next_run}")
        }
        Some(StopReason::Budget) => {
            "whoever runs the loop raises its budget, and runs it again.".into()
        }
        Some(StopReason::Host) => "that session hands its answer in.".into(),
        Some(StopReason::CiStalled) => {
            format!("a maintainer reruns or approves those checks. {next_run}")
        }
        Some(
            StopReason::ReviewOnly
            | StopReason::Quota
            | StopReason::Unavailable
            | StopReason::CiPending
            | StopReason::Locked
            | StopReason::Interrupted,
        )
        | None => format!("another run: a workflow's, a watcher's, or `{again}`."),
    };
    format!("**Next:** {step}")
}

/// The command that upholds the contested item, and the one that dismisses it.
fn rulings(outcome: &Outcome) -> String {
    let mut lines = Vec::from_iter(dismissal(outcome));
    let mut items = outcome.blocking_items.iter();
    let contested = items
        .find(|item| item.is_disputed())
        .or(outcome.blocking_items.first());
    if let Some(item) = contested {
        lines.push(format!(
            "- `/agent-loop uphold {}` has it fixed",
            item.short_id()
        ));
    }
    lines.join("\n")
}

/// `None` if no open item may be dismissed.
fn dismissal(outcome: &Outcome) -> Option<String> {
    let mut items = outcome
        .blocking_items
        .iter()
        .filter(|item| !item.needs_proof);
    let item = items
        .clone()
        .find(|item| item.is_disputed())
        .or(items.next())?;
    Some(format!(
        "- `/agent-loop dismiss {} REASON` closes {}",
        item.short_id(),
        inert_line(item.item_id.as_str())
    ))
}
