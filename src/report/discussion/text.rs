//! A discussion's result, for a person at a terminal.

use super::{DiscussionOutcome, SplitIssue};
use crate::engine::discussion::Overview;
use crate::report::style::{BOLD, DIM, GOOD, WARN, paint};
use crate::report::wrapping::{between_words, prose_width};
use crate::report::{StopReason, style};
use crate::text::{clip, count, one_line, printable};

/// The outcome and the next command come last, where a reader looks first.
pub fn summary(outcome: &DiscussionOutcome) -> String {
    let filed = |issue: &SplitIssue| {
        format!(
            "{}  {}",
            issue.title,
            issue.url.as_deref().unwrap_or_default()
        )
    };
    let filed: Vec<String> = outcome.split_issues.iter().map(filed).collect();
    let unfiled = if filed.is_empty() {
        outcome.split_proposals.as_slice()
    } else {
        &[]
    };
    let mut blocks = state(outcome.answer.as_deref(), unfiled, &outcome.overview);
    blocks.extend([
        section("Filed", &filed),
        section("The analyzer advises", outcome.next_action.as_slice()),
        facts(outcome),
        ending(outcome),
    ]);
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

/// What was agreed and what was not, as non-empty blocks of text.
pub(super) fn state(
    answer: Option<&str>,
    proposals: &[String],
    overview: &Overview,
) -> Vec<String> {
    let answer = answer.map(|answer| {
        format!(
            "{}\n{}\n",
            paint(BOLD, "Answer"),
            wrapped(answer, "  ", "  ")
        )
    });
    let sections = [("Proposed issues", proposals)]
        .into_iter()
        .chain(overview.sections());
    let sections = sections.map(|(heading, entries)| section(heading, entries));
    answer
        .into_iter()
        .chain(sections)
        .filter(|block| !block.is_empty())
        .collect()
}

fn section(heading: &str, entries: &[String]) -> String {
    let lines: String = entries
        .iter()
        .map(|entry| wrapped(&one_line(entry), "  - ", "    ") + "\n")
        .collect();
    if lines.is_empty() {
        lines
    } else {
        format!("{}\n{lines}", paint(BOLD, heading))
    }
}

fn wrapped(text: &str, first: &str, rest: &str) -> String {
    let options = between_words(prose_width())
        .initial_indent(first)
        .subsequent_indent(rest);
    textwrap::fill(&printable(text), options)
}

fn facts(outcome: &DiscussionOutcome) -> String {
    let totals = &outcome.usage.totals;
    let failures = outcome.failures.iter().map(|failure| {
        let message = clip(&failure.message, 300);
        (
            "Failed",
            format!("{}, {}: {message}", failure.agent, failure.cause),
        )
    });
    let usage = (totals.call_count > 0).then(|| {
        let about = if totals.estimated { "about " } else { "" };
        (
            "Usage",
            format!(
                "{}, {about}{}",
                count(totals.call_count as usize, "call"),
                style::tokens(totals.total_tokens)
            ),
        )
    });
    let logs = outcome
        .log_dir
        .iter()
        .map(|dir| ("Logs", dir.display().to_string()));
    let row = |(label, text): (&str, String)| {
        format!(
            "{}{}\n",
            paint(DIM, format!("{label:<11}")),
            printable(&one_line(&text))
        )
    };
    failures.chain(usage).chain(logs).map(row).collect()
}

fn ending(outcome: &DiscussionOutcome) -> String {
    let mark = if outcome.stop_reason == Some(StopReason::Done) {
        paint(GOOD, "✓")
    } else {
        paint(WARN, "!")
    };
    let advice = outcome.hint.iter().cloned().chain(
        outcome
            .next_command
            .iter()
            .map(|command| format!("Next: {command}")),
    );
    let advice: String = advice
        .map(|line| format!("  {}\n", printable(&line)))
        .collect();
    format!("{mark} {}\n{advice}", paint(BOLD, &outcome.message))
}
