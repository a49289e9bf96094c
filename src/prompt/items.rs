//! Describes items for a prompt: the finding, and what has been said about it since.

use std::cmp::Reverse;

use serde::Serialize;

use crate::engine::{Choice, Disposition, HeadStatus, Item, ItemId, ItemKind, Severity, Status};
use crate::text::{clip, list, one_line, tail};

#[derive(Debug, Clone, Serialize)]
pub struct ItemBrief {
    pub id: ItemId,
    pub file: Option<String>,
    severity: Severity,
    raisers: String,
    pub text: String,
}

/// The texts share about `room` bytes.
pub fn briefs(items: &[&Item], room: usize) -> Vec<ItemBrief> {
    let brief = |item: &&Item| ItemBrief {
        id: item.id.clone(),
        file: item.finding().file.clone(),
        severity: item.severity(),
        raisers: list(item.raisers()),
        text: describe(item, (room / items.len()).max(400)),
    };
    items.iter().map(brief).collect()
}

/// Divides items that would take more than `limit` bytes of a prompt into batches that do not, the most severe items
/// first. There is always one batch.
pub fn batches(items: &[&Item], limit: usize) -> Vec<Vec<ItemBrief>> {
    // An item's text may take half as much again as its share of the room.
    let mut briefs = briefs(items, limit * 2 / 3);
    if briefs.iter().map(ItemBrief::size).sum::<usize>() <= limit {
        return vec![briefs];
    }
    briefs.sort_by_key(|brief| Reverse(brief.severity));
    let mut batches = Vec::new();
    let mut batch = Vec::new();
    let mut size = 0;
    for brief in briefs {
        if size + brief.size() > limit && !batch.is_empty() {
            batches.push(std::mem::take(&mut batch));
            size = 0;
        }
        size += brief.size();
        batch.push(brief);
    }
    batches.push(batch);
    batches
}

/// The items that an author is given in one turn.
pub fn first_batch(items: &[&Item], limit: usize) -> Vec<ItemBrief> {
    batches(items, limit).swap_remove(0)
}

impl ItemBrief {
    /// The bytes that the item takes in a prompt, with its heading and its code fence.
    fn size(&self) -> usize {
        self.text.len() + self.raisers.len() + 50
    }
}

/// The report gets half of the room, and what was said since shares the rest.
fn describe(item: &Item, room: usize) -> String {
    let finding = item.finding();
    let mut lines = vec![finding.location().map_or_else(
        || finding.title.clone(),
        |place| format!("{place}: {}", finding.title),
    )];
    lines.push(if item.kind == ItemKind::Gate {
        tail(&finding.detail, room).to_owned()
    } else if item.kind == ItemKind::Guard {
        clip(&finding.detail, room)
    } else {
        clip(&finding.detail, room / 2)
    });
    if let Some(quote) = &finding.quote {
        lines.push(format!("The code in question: {}", clip(quote, room / 8)));
    }
    let mut say = |who: String, what: &str| {
        lines.push(
            format!("{who} {}", clip(what, room / 8))
                .trim_end()
                .to_owned(),
        )
    };
    for report in item.further_reports() {
        say(
            format!("{}: {}.", item.also_reports(report), report.finding.title),
            &report.finding.detail,
        );
        if let Some(quote) = &report.finding.quote
            && report.finding.quote != finding.quote
        {
            say("The code that this is about:".into(), quote);
        }
    }
    let last_ruled = item.rulings.last().map(|ruled| ruled.round);
    let objections = item.rulings.iter().filter(|ruled| {
        Some(ruled.round) == last_ruled && ruled.ruling.disposition == Disposition::Upheld
    });
    let mut exchange: Vec<(usize, String, &str)> = Vec::new();
    if let Some((round, answer)) = item.answers.last() {
        exchange.push((
            *round,
            format!("The author says it is {}.", answer.stance),
            &answer.note,
        ));
    }
    for ruled in objections {
        exchange.push((
            ruled.round,
            format!("{} upheld it.", ruled.by),
            &ruled.ruling.note,
        ));
    }
    exchange.sort_by_key(|(round, ..)| *round);
    for (_, who, note) in exchange {
        say(who, note);
    }
    if let Some((_, decision)) = &item.decision
        && matches!(decision.choice, Choice::Uphold(_))
    {
        say(
            format!(
                "{} decided that it must be fixed; it can no longer be disputed.",
                decision.by
            ),
            &decision.reason,
        );
    }
    if let Some((_, check)) = item.checks.last()
        && item.reproduced()
    {
        say(
            format!(
                "`{}` must pass, and last {}.",
                check.command,
                check.outcome()
            ),
            tail(&check.output_tail, room / 8),
        );
    }
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

/// One line for each of the latest items that were no longer open when the round began.
pub fn settled(head_status: &HeadStatus<'_>) -> String {
    const MOST: usize = 40;
    let line = |item: &Item| {
        let mut id = item.id.as_str();
        let status = match head_status.status_before(item, head_status.position) {
            Status::Open => return None,
            // A reviewer should know why the code changed, and has nothing to rule on.
            Status::LeftToRequester => {
                id = "A maintainer asked for this:";
                "theirs to judge".to_owned()
            }
            Status::Resolved => "resolved".to_owned(),
            Status::FollowUp(_) => "noted as a follow-up".to_owned(),
            Status::Dismissed => {
                format!(
                    "dismissed: {}",
                    item.decision
                        .as_ref()
                        .map_or("", |(_, decision)| &decision.reason)
                )
            }
        };
        let place = item
            .finding()
            .file
            .as_ref()
            .map(|file| format!("{file}: "))
            .unwrap_or_default();
        Some(clip(
            &one_line(&format!(
                "{id} {place}{} ({status})",
                item.titles().join("; ")
            )),
            400,
        ))
    };
    // This round's findings are left out, so that reviewers stay independent of each other.
    let earlier = head_status
        .state
        .items
        .iter()
        .filter(|item| item.raised_in() < head_status.position && item.kind != ItemKind::Gate);
    let lines: Vec<String> = earlier.filter_map(line).collect();
    lines[lines.len().saturating_sub(MOST)..].join("\n")
}
