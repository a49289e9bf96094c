//! Says who approved, who overruled whom, and who objected without naming anything that blocks.

use crate::engine::{Approval, ChangeRequest, HeadStatus, ItemId, SeatName, SubjectKind};
use crate::text::{clip, list, one_line};

pub(super) fn approved(approval: &Approval, head_status: &HeadStatus<'_>) -> String {
    let plan = if head_status.policy.subject_kind == SubjectKind::Plan {
        "plan "
    } else {
        ""
    };
    let subject = format!("{plan}{}", approval.subject());
    let gate = if head_status.policy.test_command.is_some() {
        ", and the tests pass"
    } else {
        ""
    };
    let approvers = approvers(head_status);
    let verdict = if head_status.policy.reviewers == [SeatName::people()] {
        format!("No thread is open on {subject}{gate}. Nobody was asked to review it.")
    } else if approvers.is_empty() {
        format!("Nothing is open on {subject}{gate}.")
    } else {
        format!("{} approved {subject}{gate}.", list(approvers))
    };
    with_overrulings(verdict, head_status)
}

pub(super) fn merged(head_status: &HeadStatus<'_>) -> String {
    let head = head_status.subject_name();
    let approvers = approvers(head_status);
    let verdict = if approvers.is_empty() {
        format!("Merged {head}.")
    } else {
        format!("Merged {head}, which {} approved.", list(approvers))
    };
    with_overrulings(verdict, head_status)
}

pub(super) fn changes_requested(
    requests: &[ChangeRequest],
    head_status: &HeadStatus<'_>,
) -> String {
    let mut lines = vec![format!(
        "No finding is open on {}, but it is not ready to merge.",
        head_status.subject_name()
    )];
    for request in requests {
        let author = request.author.as_deref().unwrap_or("A deleted account");
        let text = clip(&one_line(&request.text), 500);
        let quote = if text.is_empty() {
            String::new()
        } else {
            format!(" \"{text}\"")
        };
        lines.push(format!("{author} requests changes:{quote} {}", request.url));
    }
    lines.push("Only their approval, or the dismissal of that review on GitHub, lifts it.".into());
    lines.join("\n")
}

/// The people's seat is left out: having no open thread does not mean that they reviewed anything.
fn approvers<'a>(head_status: &HeadStatus<'a>) -> Vec<&'a SeatName> {
    let mut approvers = head_status.approved_reviewers();
    approvers.retain(|seat| **seat != SeatName::people());
    approvers
}

fn with_overrulings(verdict: String, head_status: &HeadStatus<'_>) -> String {
    let mut groups: Vec<(String, Vec<&ItemId>)> = Vec::new();
    for overruling in head_status.overrulings() {
        let who = format!(
            "{} overruled {}",
            overruling.by,
            list(&overruling.reviewers)
        );
        match groups.iter_mut().find(|(known, _)| *known == who) {
            Some((_, items)) => items.push(&overruling.item.id),
            None => groups.push((who, vec![&overruling.item.id])),
        }
    }
    let mut lines = vec![verdict];
    lines.extend(
        groups
            .iter()
            .map(|(who, items)| format!("{who} on {}.", clip(&list(items), 300))),
    );
    lines.join("\n")
}

/// Adds a line for each review that calls itself blocking and names nothing that blocks.
pub fn with_unsupported_objections(message: String, head_status: &HeadStatus<'_>) -> String {
    let mut lines = vec![message];
    for review in head_status.unsupported_objections() {
        let summary = clip(&one_line(&review.summary), 1_000);
        let seat = &review.call.seat;
        lines.push(format!(
            "{seat} answered `blocking`, but named nothing that blocks. It said: \"{summary}\""
        ));
    }
    lines.join("\n")
}
