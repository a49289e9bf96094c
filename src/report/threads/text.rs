//! The summary of a run whose reviewers are all bots.

use super::view::Leftover;
use crate::engine::bots::{LoopOutcome, ThreadState};
use crate::report::style::{BOLD, DIM, LOOP, paint, section};
use crate::report::text::{PLAIN, facts, last_lines, paragraphs, test_output, wrapped};
use crate::report::{Outcome, style};
use crate::text::{clip, count, list, one_line, printable};

pub fn summary(outcome: &Outcome) -> String {
    let Some(view) = &outcome.threads else {
        return String::new();
    };
    let states = ThreadState::ALL
        .map(|state| format!("{} {state}", view.thread_counts.get(&state).unwrap_or(&0)));
    let fixed = count(outcome.resolved_items.len(), "finding");
    let dismissed = outcome.dismissed_items.len();
    let header = vec![
        format!(
            "{} Summary{}",
            paint(LOOP, "[loop]"),
            view.outcome
                .map(|loop_outcome| format!(": {loop_outcome}"))
                .unwrap_or_default()
        ),
        format!(
            "  {fixed} fixed, {dismissed} dismissed; {} of {} requests spent",
            view.cycles_used, view.cycle_cap
        ),
        format!("  Threads: {}", list(states)),
    ];
    let is_capped = view.outcome == Some(LoopOutcome::Capped);
    let bullets = |lines: &[String]| {
        lines
            .iter()
            .map(|line| format!("  - {}", printable(line)))
            .collect()
    };
    paragraphs(vec![
        header,
        bucket("Human decision required", &view.needs_human),
        bucket(
            if is_capped {
                "Remaining because the cap was reached"
            } else {
                "Remaining"
            },
            &view.remaining,
        ),
        bucket(
            "Already fixed, but still unresolved on GitHub",
            &view.fixed_unresolved,
        ),
        section(
            "Semantic risk (a heuristic; passing tests may not cover these)",
            bullets(&view.semantic_risks),
        ),
        test_output(outcome),
        facts(outcome),
        section("Next options", bullets(&view.next_options)),
        last_lines(outcome),
    ])
}

fn bucket(heading: &str, leftovers: &[Leftover]) -> Vec<String> {
    let lines = |leftover: &Leftover| {
        let place = leftover
            .location
            .as_ref()
            .map(|place| format!("{}  ", paint(BOLD, one_line(place))))
            .unwrap_or_default();
        let title = printable(&one_line(&leftover.title));
        let mut lines = vec![format!(
            "  {} {place}{title}  {}",
            style::severity(leftover.severity),
            paint(DIM, &leftover.item_id)
        )];
        if let Some(url) = &leftover.url {
            lines.push(format!("           {}", paint(DIM, url)));
        }
        if let Some(reason) = &leftover.reason {
            lines.extend(wrapped(PLAIN, &clip(reason, 4_000)));
        }
        lines
    };
    section(heading, leftovers.iter().flat_map(lines).collect())
}
