//! Says who approved, who overruled whom, and who objected without naming anything that blocks.

use crate::engine::{Approval, ChangeRequest, ItemId, Medium, SeatName, Standing};
use crate::text::{clip, list, one_line};

pub(super) fn approved(approval: &Approval, standing: &Standing<'_>) -> String {
    let plan = if standing.policy.medium == Medium::Plan { "plan " } else { "" };
    let subject = format!("{plan}{}", approval.subject());
    let gate = if standing.policy.test_command.is_some() { ", and the tests pass" } else { "" };
    let approvers = approvers(standing);
    let verdict = if standing.policy.reviewers == [SeatName::people()] {
        format!("No thread is open on {subject}{gate}. Nobody was asked to review it.")
    } else if approvers.is_empty() {
        format!("Nothing is open on {subject}{gate}.")
    } else {
        format!("{} approved {subject}{gate}.", list(approvers))
    };
    with_overrulings(verdict, standing)
}

pub(super) fn merged(standing: &Standing<'_>) -> String {
    let head = standing.subject_name();
    let approvers = approvers(standing);
    let verdict = if approvers.is_empty() {
        format!("Merged {head}.")
    } else {
        format!("Merged {head}, which {} approved.", list(approvers))
    };
    with_overrulings(verdict, standing)
}

pub(super) fn changes_requested(requests: &[ChangeRequest], standing: &Standing<'_>) -> String {
    let mut lines =
        vec![format!("Nothing of ours is open on {}, but it is not ready to merge.", standing.subject_name())];
    for request in requests {
        let author = request.author.as_deref().unwrap_or("A deleted account");
        let text = clip(&one_line(&request.text), 500);
        let quote = if text.is_empty() { String::new() } else { format!(" \"{text}\"") };
        lines.push(format!("{author} requests changes:{quote} {}", request.url));
    }
    lines.push("Only their approval, or the dismissal of that review on GitHub, lifts it.".into());
    lines.join("\n")
}

/// People whose threads are closed have not thereby reviewed anything.
fn approvers<'a>(standing: &Standing<'a>) -> Vec<&'a SeatName> {
    let mut approvers = standing.approved_reviewers();
    approvers.retain(|seat| **seat != SeatName::people());
    approvers
}

fn with_overrulings(verdict: String, standing: &Standing<'_>) -> String {
    let mut groups: Vec<(String, Vec<&ItemId>)> = Vec::new();
    for overruling in standing.overrulings() {
        let who = format!("{} overruled {}", overruling.by, list(&overruling.reviewers));
        match groups.iter_mut().find(|(known, _)| *known == who) {
            Some((_, items)) => items.push(&overruling.item.id),
            None => groups.push((who, vec![&overruling.item.id])),
        }
    }
    let mut lines = vec![verdict];
    lines.extend(groups.iter().map(|(who, items)| format!("{who} on {}.", clip(&list(items), 300))));
    lines.join("\n")
}

/// Adds a line with the summary of each such review.
pub(super) fn with_unsupported_objections(message: String, standing: &Standing<'_>) -> String {
    let mut lines = vec![message];
    for review in standing.unsupported_objections() {
        let summary = clip(&one_line(&review.summary), 1_000);
        let seat = &review.call.seat;
        lines.push(format!("{seat} answered `blocking`, but named nothing that blocks. It said: \"{summary}\""));
    }
    lines.join("\n")
}
