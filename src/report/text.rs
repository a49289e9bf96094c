//! The parts of a result as lines for a terminal: items, facts and the verdict.

use anstyle::Style;

use super::style::{BAD, BOLD, DIM, GOOD, INDENT, WARN, paint, row};
use super::views::{CiView, FailureView, FileView, FindingView, ItemView, ReviewView, UsageView};
use super::wrapping::{between_words, fit_stdout, prose_width};
use super::{Outcome, StopReason, style};
use crate::engine::{ItemId, RoundState, Stance};
use crate::text::{clip, count, list, one_line, paths_in_short, printable};

const MOST_FIXED_FILES: usize = 12;
const DETAIL_LINES: usize = 16;
const OUTPUT_LINES: usize = 40;
pub(super) const PLAIN: Style = Style::new();

pub(super) fn last_lines(outcome: &Outcome) -> Vec<String> {
    let mut lines = vec![verdict_line(outcome)];
    if let Some(hint) = &outcome.hint {
        lines.push(fit_stdout(&format!("  {}", printable(hint)), 2));
    }
    if let Some(command) = &outcome.next_command {
        lines.push(format!("  Next: {}", printable(command)));
    }
    if let Some(command) = &outcome.pull_command {
        lines.push(format!("  To get the fixes: {}", printable(command)));
    }
    if let Some(command) = &outcome.merge_command {
        lines.push(format!("  To merge: {}", printable(command)));
    }
    lines
}

pub(super) fn paragraphs(sections: Vec<Vec<String>>) -> String {
    sections
        .iter()
        .filter(|lines| !lines.is_empty())
        .map(|lines| lines.join("\n") + "\n")
        .collect::<Vec<_>>()
        .join("\n")
}

pub(super) fn open_items(outcome: &Outcome) -> Vec<String> {
    section("Open", &outcome.blocking_items, |item| {
        // The output of this head's tests has a section of its own.
        if item.item_id == ItemId::gate() && !test_output(outcome).is_empty() {
            return [vec![headline(item)], remarks(item)].concat();
        }
        described(item, |text| detail(item, text))
    })
}

pub(super) fn open_threads(outcome: &Outcome) -> Vec<String> {
    let mut lines = Vec::new();
    for thread in &outcome.open_threads {
        let line = format!(
            "  {}  {}  {}",
            paint(BOLD, printable(&one_line(&thread.location()))),
            printable(&thread.title),
            paint(DIM, &thread.author)
        );
        lines.push(fit_stdout(&line, INDENT.len()));
        lines.extend(wrapped(DIM, &thread.url));
    }
    if !lines.is_empty() {
        let advice =
            "  With --include-humans, the coder answers those of people with write access.";
        lines.push(fit_stdout(&paint(DIM, advice), 2));
    }
    style::section("Open threads by people", lines)
}

/// The item with all that was said of it. `detail` gives the lines for a finding's text.
pub(super) fn described(item: &ItemView, detail: impl Fn(&str) -> Vec<String>) -> Vec<String> {
    let mut lines = vec![headline(item)];
    lines.extend(detail(&item.detail));
    for finding in &item.further {
        lines.extend(further_headline(finding));
        lines.extend(detail(&finding.detail));
    }
    lines.extend(remarks(item));
    lines
}

/// The end of a failed gate's output, line for line.
pub(super) fn test_output(outcome: &Outcome) -> Vec<String> {
    let Some(tests) = outcome
        .tests
        .as_ref()
        .filter(|tests| !tests.passed && tests.error.is_none())
    else {
        return Vec::new();
    };
    let output = printable(tests.output_tail.trim());
    let all: Vec<&str> = output.lines().collect();
    let hidden = all.len().saturating_sub(OUTPUT_LINES);
    let mut lines = Vec::new();
    if hidden > 0 {
        let text = format!(
            "  [{} more; --json and the logs have them]",
            count(hidden, "line")
        );
        lines.push(paint(DIM, text));
    }
    lines.extend(
        all[hidden..]
            .iter()
            .map(|line| format!("  {line}").trim_end().to_owned()),
    );
    style::section("Test output", lines)
}

/// A line for the item, and one for each other title that it was reported under.
pub(super) fn headlines(item: &ItemView) -> Vec<String> {
    let retitled = item
        .further
        .iter()
        .filter(|finding| finding.title != item.title);
    std::iter::once(headline(item))
        .chain(retitled.flat_map(further_headline))
        .collect()
}

fn further_headline(finding: &FindingView) -> Vec<String> {
    wrapped(
        PLAIN,
        &format!(
            "Also from {} ({}): {}",
            finding.reviewer,
            finding.severity,
            one_line(&finding.title)
        ),
    )
}

pub(super) fn verdict_line(outcome: &Outcome) -> String {
    let (style, mark) = match outcome.state {
        _ if outcome.stop_reason.is_some_and(StopReason::is_success) => (GOOD, "✓"),
        RoundState::Blocking => (BAD, "✗"),
        RoundState::Approved | RoundState::Incomplete | RoundState::Pending => (WARN, "!"),
    };
    let message = printable(&outcome.message).replace('\n', "\n  ");
    let line = format!("{} {}", paint(style, mark), paint(BOLD, message));
    fit_stdout(&line, 2)
}

pub(super) fn section(
    heading: &str,
    items: &[ItemView],
    lines: impl Fn(&ItemView) -> Vec<String>,
) -> Vec<String> {
    style::section(heading, items.iter().flat_map(lines).collect())
}

fn headline(item: &ItemView) -> String {
    let place = item
        .location
        .as_ref()
        .map(|place| format!("{}  ", paint(BOLD, one_line(place))))
        .unwrap_or_default();
    let mut tags = vec![item.item_id.to_string(), item.reviewer.clone()];
    if let Some(origin) = &item.origin {
        tags.push(format!("in {origin}"));
    }
    if item.unfounded && item.reason.is_none() {
        tags.push("unfounded".into());
    }
    if let Some(repro) = &item.repro {
        let tag = match (repro.reproduced, repro.latest.passed) {
            (true, true) => "reproduced, and now passes",
            (true, false) => "reproduced",
            (false, _) => "not reproduced",
        };
        tags.push(tag.into());
    }
    let line = format!(
        "  {} {place}{}  {}",
        style::severity(item.severity),
        printable(&one_line(&item.title)),
        paint(DIM, tags.join(" · "))
    );
    fit_stdout(&line, INDENT.len())
}

fn detail(item: &ItemView, text: &str) -> Vec<String> {
    let mut lines = wrapped(PLAIN, text);
    let hidden = lines.len().saturating_sub(DETAIL_LINES);
    if hidden > 0 {
        // A test's output says most at its end, and a reviewer's text at its start.
        let cut = if item.item_id.number().is_none() {
            0..hidden
        } else {
            DETAIL_LINES..lines.len()
        };
        lines.splice(
            cut,
            wrapped(
                DIM,
                &format!(
                    "[{} more; `agent-loop show` has all]",
                    count(hidden, "line")
                ),
            ),
        );
    }
    lines
}

pub(super) fn remarks(item: &ItemView) -> Vec<String> {
    let mut said = Vec::new();
    if let Some(answer) = item
        .coder_answer
        .as_ref()
        .filter(|answer| answer.stance != Stance::Remaining || !answer.note.is_empty())
    {
        let stance = if answer.stance == Stance::Addressed {
            "accepted".into()
        } else {
            answer.stance.to_string()
        };
        said.push(format!("Coder: {stance}. {}", answer.note));
    }
    said.extend(
        item.upheld_by
            .iter()
            .map(|remark| format!("{}: upheld. {}", remark.reviewer, remark.note)),
    );
    if !item.awaiting.is_empty() {
        said.push(format!(
            "Open until {} has ruled on it.",
            list(&item.awaiting)
        ));
    }
    let lines = said
        .iter()
        .flat_map(|text| wrapped(PLAIN, &clip(text, 1200)));
    lines
        .chain(
            item.reason
                .iter()
                .chain(&item.url)
                .flat_map(|reason| wrapped(DIM, reason)),
        )
        .collect()
}

pub(super) fn wrapped(style: Style, text: &str) -> Vec<String> {
    let options = between_words(prose_width() - INDENT.len());
    let text = printable(text.trim());
    textwrap::wrap(&text, options)
        .iter()
        .filter(|line| !line.is_empty())
        .map(|line| format!("{INDENT}{}", paint(style, line)))
        .collect()
}

pub(super) fn facts(outcome: &Outcome) -> Vec<String> {
    let mut rows: Vec<(&str, String)> = Vec::new();
    if let Some(file) = &outcome.plan_file
        && outcome.plan_hash.is_some()
    {
        rows.push(("Plan", file.display().to_string()));
    }
    rows.extend(outcome.plan_url.clone().map(|url| ("Plan", url)));
    let changed = outcome.changed_files.iter().flatten().map(file_line);
    rows.extend(labelled("Changed", changed));
    rows.extend(labelled("Changed", diffstat(&outcome.fixed_files)));
    if let Some(target) = &outcome.steer_args
        && !outcome.fixed_files.is_empty()
    {
        rows.push(("", format!("To see it: agent-loop show --diff{target}")));
        rows.push(("", format!("To undo it: agent-loop undo{target}")));
    }
    let carried = outcome.carried_reviews.iter().map(|carried| {
        format!(
            "{}'s review of the same change, from {}",
            carried.reviewer, carried.in_words
        )
    });
    rows.extend(labelled("Carried", carried));
    for (label, set) in [
        ("Unreviewed", &outcome.unreviewed_files),
        ("Excluded", &outcome.excluded_files),
        ("Named only", &outcome.named_files),
    ] {
        if !set.is_empty() {
            rows.push((label, list(paths_in_short(set))));
        }
    }
    rows.extend(
        outcome
            .failures
            .iter()
            .map(|failure| ("Failed", failure_line(failure))),
    );
    if let Some(tests) = &outcome.tests {
        rows.push(("Tests", format!("{}: {}", tests.summary, tests.command)));
    }
    if let Some(ci) = &outcome.ci
        && ci.state != "none"
    {
        rows.push(("CI", ci_line(ci)));
    }
    if outcome.same_vendor {
        let text = "same-vendor: the coder's vendor also reviewed, in a fresh context";
        rows.push(("Agents", text.into()));
    }
    rows.extend(
        outcome
            .stand_ins
            .iter()
            .map(|(seat, absent)| ("Stand-in", format!("{seat}, for {absent}"))),
    );
    let width = outcome
        .usage
        .per_agent
        .keys()
        .map(|agent| agent.chars().count())
        .max()
        .unwrap_or(0);
    for (position, (agent, used)) in outcome.usage.per_agent.iter().enumerate() {
        rows.push((
            if position == 0 { "Usage" } else { "" },
            format!(
                "{agent:<width$}  {}, {}",
                count(used.call_count as usize, "call"),
                usage(used)
            ),
        ));
    }
    if let Some(dir) = &outcome.log_dir {
        rows.push(("Logs", dir.display().to_string()));
    }
    let lines = rows.iter().map(|(label, text)| row(label, text));
    lines.map(|line| fit_stdout(&line, INDENT.len())).collect()
}

/// Rows of which only the first has the label.
fn labelled(
    label: &str,
    lines: impl IntoIterator<Item = String>,
) -> impl Iterator<Item = (&str, String)> {
    let labels = std::iter::once(label).chain(std::iter::repeat(""));
    labels.zip(lines)
}

fn file_line(file: &FileView) -> String {
    format!("{}  +{} -{}", file.path, file.added, file.removed)
}

fn diffstat(files: &[FileView]) -> Vec<String> {
    let mut lines: Vec<String> = files.iter().take(MOST_FIXED_FILES).map(file_line).collect();
    if files.len() > 1 {
        let added: usize = files.iter().map(|file| file.added).sum();
        let removed: usize = files.iter().map(|file| file.removed).sum();
        lines.push(format!(
            "{} in all, +{added} -{removed}",
            count(files.len(), "file")
        ));
    }
    lines
}

pub(super) fn ci_line(ci: &CiView) -> String {
    if !ci.checks.is_empty() {
        let checks = clip(&list(&ci.checks), 300);
        format!("{}: {checks}", ci.state.replace('_', " "))
    } else if ci.state == "unreadable" {
        "unreadable with this token".into()
    } else {
        format!("{} passed", count(ci.passed, "check"))
    }
}

fn failure_line(failure: &FailureView) -> String {
    format!(
        "{}, {}: {}",
        failure.agent,
        failure.cause,
        clip(&one_line(&failure.message), 600)
    )
}

pub(super) fn usage(usage: &UsageView) -> String {
    let cost = usage.cost_usd.map_or("cost unknown".into(), |dollars| {
        if dollars < 0.1 {
            format!("${dollars:.4}")
        } else {
            format!("${dollars:.2}")
        }
    });
    let left_out = usage
        .unpriced_calls
        .map(|calls| format!(" without {}", count(calls as usize, "unpriced call")));
    let cost = cost + &left_out.unwrap_or_default();
    format!(
        "{}{}, {cost}",
        if usage.estimated { "about " } else { "" },
        style::tokens(usage.total_tokens)
    )
}

/// "blocking: raised item-2; resolved item-1".
pub(super) fn verdict(review: &ReviewView) -> String {
    let style = match review.state {
        RoundState::Approved => GOOD,
        RoundState::Blocking => BAD,
        RoundState::Incomplete | RoundState::Pending => WARN,
    };
    let steps = [
        ("raised", &review.raised),
        ("upheld", &review.upheld),
        ("resolved", &review.resolved),
    ];
    let steps = steps
        .iter()
        .filter(|(_, ids)| !ids.is_empty())
        .map(|(verb, ids)| {
            format!(
                "{verb} {}",
                if ids.len() > 5 {
                    count(ids.len(), "finding")
                } else {
                    list(*ids)
                }
            )
        });
    let steps = steps.collect::<Vec<_>>().join("; ");
    let carried = review
        .carried_from
        .as_ref()
        .map(|carried| paint(DIM, format!("  carried from {}", carried.in_words)));
    format!(
        "{}{}{}{}",
        paint(style, review.state.as_str()),
        if steps.is_empty() { "" } else { ": " },
        printable(&steps),
        carried.unwrap_or_default()
    )
}
