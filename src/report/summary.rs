//! A whole result, for a person at a terminal.

use super::Outcome;
use super::style::{BAD, BOLD, DIM, GOOD, WARN, paint};
use super::text::{
    PLAIN, described, facts, headlines, last_lines, open_items, open_threads, paragraphs, remarks,
    section, test_output, usage, verdict, verdict_line, wrapped,
};
use super::views::ItemView;
use super::wrapping::fit_stdout;
use crate::text::{clip, one_line, printable};

/// The verdict and the next command come last, where a reader looks first.
pub fn summary(outcome: &Outcome) -> String {
    if outcome
        .threads
        .as_ref()
        .is_some_and(|threads| threads.is_all)
    {
        return super::threads::summary(outcome);
    }
    let brief = |item: &ItemView| [headlines(item), remarks(item)].concat();
    paragraphs(vec![
        section("Fixed", &outcome.resolved_items, headlines),
        section("Dismissed", &outcome.dismissed_items, brief),
        section("Follow-ups, not blocking", &outcome.follow_ups, brief),
        section(
            "Requested changes, answered",
            &outcome.answered_requests,
            brief,
        ),
        open_threads(outcome),
        open_items(outcome),
        test_output(outcome),
        facts(outcome),
        last_lines(outcome),
    ])
}

/// Only the open items and the verdict, to show before a question.
pub fn question(outcome: &Outcome) -> String {
    paragraphs(vec![
        open_items(outcome),
        test_output(outcome),
        vec![verdict_line(outcome)],
    ])
}

/// One item, to show before a question about it.
pub fn item_in_question(item: &ItemView) -> String {
    paragraphs(vec![described(item, |text| wrapped(PLAIN, text))])
}

/// Round by round, then the summary.
pub fn timeline(outcome: &Outcome) -> String {
    let mut lines = vec![paint(BOLD, &outcome.target)];
    for round in &outcome.rounds {
        let cost = if round.usage.call_count > 0 {
            usage(&round.usage)
        } else {
            String::new()
        };
        lines.push(format!(
            "\n{}  {}  {}",
            paint(BOLD, format!("Round {}", round.round_number)),
            printable(round.head_sha.short()),
            paint(DIM, cost)
        ));
        let mut row = |who: &str, what: String| {
            let line = format!("  {} {what}", printable(&format!("{who:<12}")));
            lines.push(fit_stdout(&line, 15));
        };
        if let Some(fix) = &round.fix {
            row(
                fix.coder.as_str(),
                printable(&format!(
                    "{}: {}",
                    if round.round_number == 1 {
                        "wrote"
                    } else {
                        "answered"
                    },
                    clip(&one_line(&fix.summary), 200)
                )),
            );
        }
        for failure in &round.failures {
            row(failure.agent.as_str(), paint(WARN, failure.cause));
        }
        for review in &round.reviews {
            row(review.reviewer.as_str(), verdict(review));
        }
        match round.tests_passed {
            Some(true) => row("Tests", paint(GOOD, "passed")),
            Some(false) => row("Tests", paint(BAD, "failed")),
            None => {}
        }
        for decision in &round.decisions {
            row("Decision", printable(decision));
        }
    }
    format!("{}\n\n{}", lines.join("\n"), summary(outcome))
}
