//! What we answer to a command: that it is noted, or what is wrong with it.

use crate::engine::comment_command::Mistake;
use crate::engine::{Decision, HeadStatus, ItemId, SubjectKind};
use crate::ledger::history::CommandComment;
use crate::ledger::page::{Page, SizeLimits};
use crate::ledger::{marker, notice};
use crate::text::{clip, inert_line, list};

pub(in crate::ledger) fn acknowledgement(
    command: &CommandComment,
    decision: &Decision,
    head_status: &HeadStatus<'_>,
    limits: SizeLimits,
) -> Page {
    let ruling = limits.line(&format!("{} {}", decision.by, decision.choice));
    let mut text = format!("**Noted:** [{ruling}]({}).", command.url);
    if let Some(item) = decision
        .choice
        .item()
        .and_then(|id| head_status.state.item(id))
    {
        text += &format!(" It covers: {}", limits.line(&item.titles().join("; ")));
    }
    let mut blocks = vec![text];
    if command.has_more {
        blocks.push("Only the command that opens a comment counts. Post each of the others in a comment of its own.".into());
    }
    Page::signed_by_tool(blocks)
}

/// The reply to a command that is no ruling.
pub fn correction(
    command: &CommandComment,
    mistake: &Mistake,
    head_status: &HeadStatus<'_>,
) -> String {
    let open: Vec<ItemId> = (head_status.open_items().into_iter())
        .map(|item| item.id.clone())
        .collect();
    let mut text = format!(
        "@{}, [your command]({}) changed nothing: {}.",
        command.author,
        command.url,
        inert_line(&problem(mistake))
    );
    if !open.is_empty() {
        text += &format!(" Open now: {}.", inert_line(&clip(&list(&open), 300)));
    }
    text += &format!(
        "\n\nAn edit to it does not count. Open a new comment with one of these:\n\n{}",
        usage(head_status.policy.subject_kind, open.first())
    );
    let payload = command.comment.0.to_string();
    notice::comment(&text, &[marker::write(marker::CORRECTION, &payload)])
}

fn problem(mistake: &Mistake) -> String {
    match mistake {
        Mistake::UnknownCommand => "there is no such command".into(),
        Mistake::NoItem => "it must name one finding, by its number".into(),
        Mistake::NoReason => "a dismissal must say why".into(),
        Mistake::NoNumberOfRounds => "it must give a number of rounds, from 1".into(),
        Mistake::NoNote => "it must say what is to change".into(),
        Mistake::NothingReviewed => "nothing had been reviewed here when it was posted".into(),
        Mistake::NotAPlan => {
            "only a plan is revised that way. To have code changed, request changes in a review"
                .into()
        }
        Mistake::NoSuchItem(id) => {
            format!("there was no {} when it was posted", clip(id.as_str(), 60))
        }
        Mistake::NeedsProof(id) => format!("{id} closes only when its check passes"),
    }
}

/// A list of the commands, with `example` as the item.
fn usage(kind: SubjectKind, example: Option<&ItemId>) -> String {
    let item = example.and_then(ItemId::number).unwrap_or(1);
    let mut lines = vec![
        format!("- `/agent-loop dismiss {item} REASON` closes a finding"),
        format!("- `/agent-loop uphold {item}` has it fixed"),
        "- `/agent-loop extend 2` allows two more rounds".to_owned(),
    ];
    if kind == SubjectKind::Plan {
        lines.push("- `/agent-loop revise NOTE` sends the plan back".into());
    }
    lines.join("\n")
}
