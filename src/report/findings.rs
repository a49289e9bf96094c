//! The findings as Markdown, SARIF and GitHub Actions annotations.

use serde_json::{Value, json};

use super::Outcome;
use super::views::ItemView;
use crate::engine::Severity;
use crate::text::{inert_block, inert_line, printable, url_path};

/// Code scanning refuses a whole SARIF file if one of its results has no location.
const NO_FILE: &str = "no-file";

pub fn markdown(outcome: &Outcome) -> String {
    let mut blocks = vec![
        format!(
            "## Review of {}: {}",
            inert_line(&outcome.target),
            outcome.state.as_str()
        ),
        inert_line(&outcome.message),
    ];
    let groups = [
        ("Open", &outcome.blocking_items),
        ("Follow-ups", &outcome.follow_ups),
        ("Dismissed", &outcome.dismissed_items),
        ("Fixed", &outcome.resolved_items),
    ];
    for (heading, items) in groups.into_iter().filter(|(_, items)| !items.is_empty()) {
        blocks.push(format!(
            "### {heading}\n\n{}",
            items.iter().map(bullet).collect::<Vec<_>>().join("\n")
        ));
    }
    for (label, files) in [
        ("Not reviewed", &outcome.unreviewed_files),
        ("Excluded", &outcome.excluded_files),
        ("Named, not inlined", &outcome.named_files),
    ] {
        if !files.is_empty() {
            let names = crate::text::list(files.iter().map(|file| code(file)));
            blocks.push(format!("{label}: {names}"));
        }
    }
    for carried in &outcome.carried_reviews {
        let text = format!(
            "Carried: {}'s review, from {}.",
            carried.reviewer, carried.in_words
        );
        blocks.push(inert_line(&text));
    }
    if let Some(command) = &outcome.next_command {
        blocks.push(format!("Next: {}", code(command)));
    }
    blocks.join("\n\n") + "\n"
}

fn code(text: &str) -> String {
    format!("`{}`", inert_line(&text.replace('`', "'")))
}

fn bullet(item: &ItemView) -> String {
    let place = item
        .location
        .as_ref()
        .map(|place| format!(" {}", code(place)))
        .unwrap_or_default();
    let headline = format!(
        "- **{}**{place} {} ({}, {})",
        item.severity,
        inert_line(&item.title),
        inert_line(item.item_id.as_str()),
        inert_line(&item.reviewer)
    );
    let further = item.further.iter().map(|finding| {
        format!(
            "Also from {} ({}): {}",
            finding.reviewer, finding.severity, finding.text
        )
    });
    std::iter::once(item.detail.clone())
        .chain(further)
        .chain(item.reason.clone())
        .filter(|text| !text.is_empty())
        .fold(headline, |all, text| {
            format!("{all}\n\n{}", inert_block(&text, "  "))
        })
}

/// The open items and the follow-ups, each with whether it blocks.
fn reported_items(outcome: &Outcome) -> impl Iterator<Item = (&ItemView, bool)> {
    outcome
        .blocking_items
        .iter()
        .map(|item| (item, true))
        .chain(outcome.follow_ups.iter().map(|item| (item, false)))
}

/// SARIF 2.1.0.
pub fn sarif(outcome: &Outcome) -> Value {
    let rule = |severity: Severity| json!({"id": format!("review/{severity}"), "shortDescription": {"text": format!("A reviewer's finding of {severity} severity")}});
    let result = |(item, blocks): (&ItemView, bool)| {
        let location = |file: &str| json!({"physicalLocation": {"artifactLocation": {"uri": url_path(file)}, "region": {"startLine": item.line.unwrap_or(1).max(1)}}});
        json!({
            "ruleId": format!("review/{}", item.severity),
            "level": if !blocks { "note" } else if item.severity >= Severity::High { "error" } else { "warning" },
            "message": {"text": item.text},
            "locations": [location(item.file.as_deref().unwrap_or(NO_FILE))],
            "properties": {"itemId": item.item_id, "reviewers": item.reviewers, "origin": item.origin, "blocking": blocks},
        })
    };
    let rules = [
        Severity::Critical,
        Severity::High,
        Severity::Medium,
        Severity::Low,
    ]
    .map(rule);
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "agent-loop", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            // A review that did not finish may have no results, and must not look like a clean
            // review.
            "invocations": [{"executionSuccessful": outcome.missing_reviewers.is_empty() && outcome.error.is_none()}],
            "results": reported_items(outcome).map(result).collect::<Vec<_>>(),
        }],
    })
}

/// Workflow commands, one on each line.
pub fn annotations(outcome: &Outcome) -> String {
    let data = |text: &str| printable(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let annotation = |(item, blocks): (&ItemView, bool)| {
        let mut properties = Vec::new();
        if let Some(file) = &item.file {
            properties.push(format!("file={}", property(file)));
            if let Some(line) = item.line {
                properties.push(format!("line={line}"));
            }
        }
        properties.push(format!(
            "title={}",
            property(&format!(
                "{} {} from {}",
                item.severity, item.item_id, item.reviewer
            ))
        ));
        let level = if !blocks {
            "notice"
        } else if item.severity >= Severity::High {
            "error"
        } else {
            "warning"
        };
        format!("::{level} {}::{}\n", properties.join(","), data(&item.text))
    };
    reported_items(outcome)
        .map(annotation)
        .chain([format!(
            "agent-loop: {}\n",
            data(&outcome.message).replace("##[", "## [")
        )])
        .collect()
}
