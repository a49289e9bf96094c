//! The record of a plan's revisions, which `work` keeps below the plan.

use super::views::ReviewView;
use crate::engine::{Decision, HeadStatus, ItemId, Ruling};
use crate::text::{one_line, printable};

pub fn revision_record(head_status: &HeadStatus<'_>) -> String {
    let title = |id: &ItemId| {
        head_status
            .state
            .item(id)
            .map(|item| item.finding().title.as_str())
            .unwrap_or_default()
    };
    let mut lines = vec!["## Revision record".to_owned()];
    for round in &head_status.state.rounds {
        lines.push(format!(
            "\n### Round {}: plan {}\n",
            round.number,
            round.subject.head.short()
        ));
        let mut say = |indent: &str, text: String| {
            lines.push(format!(
                "{indent}- {}",
                one_line(&text).trim_end_matches(':')
            ))
        };
        if let Some(response) = round.fix.as_ref().map(|fix| &fix.response) {
            say(
                "",
                format!("{} wrote it: {}", response.call.seat, response.summary),
            );
            for answer in &response.answers {
                say(
                    "  ",
                    format!("{} {}: {}", answer.item, answer.stance, answer.note),
                );
            }
        }
        for review in &round.reviews {
            let view = ReviewView::new(review, head_status.policy.block_on);
            say(
                "",
                format!(
                    "{}, {}: {}",
                    view.reviewer,
                    view.state.as_str(),
                    view.summary
                ),
            );
            for finding in &review.raised.findings {
                say(
                    "  ",
                    format!(
                        "raised {} ({}): {}",
                        finding.id,
                        finding.severity,
                        finding.text()
                    ),
                );
            }
            for ruling in &review.rulings {
                let Ruling {
                    disposition,
                    item,
                    note,
                    ..
                } = ruling;
                say(
                    "  ",
                    format!("{disposition} {item} ({}): {note}", title(item)),
                );
            }
        }
        for Decision { by, choice, reason } in &round.decisions {
            say("", format!("{by} {choice}: {reason}"));
        }
    }
    printable(&lines.join("\n")) + "\n"
}
