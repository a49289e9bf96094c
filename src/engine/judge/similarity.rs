//! Tells whether two findings describe the same problem.

use std::collections::BTreeSet;

use super::whitespace::squeezed;
use crate::engine::{Finding, Item, ItemKind, Report};

/// Words that do not tell one problem from another.
const FILLER: &[&str] = &[
    "a",
    "an",
    "the",
    "is",
    "are",
    "be",
    "of",
    "in",
    "on",
    "to",
    "for",
    "and",
    "or",
    "it",
    "its",
    "this",
    "that",
    "when",
    "with",
    "no",
    "not",
    "missing",
    "check",
    "bug",
    "issue",
    "error",
    "wrong",
    "incorrect",
    "possible",
    "potential",
    "handling",
];

/// A dismissal covers only what its author was shown, so a finding joins a dismissed item only if its
/// title says nothing that the item's reports do not.
pub fn may_join(item: &Item, finding: &Finding) -> bool {
    if !item.is_dismissed() || item.kind != ItemKind::Finding {
        return true;
    }
    let key = finding.posting.as_ref().map(|posting| &posting.key);
    let shown = |report: &Report| {
        words(&format!(
            "{} {}",
            report.finding.text(),
            report.finding.quote.as_deref().unwrap_or_default()
        ))
    };
    let mut said = words(&finding.title);
    said.retain(|word| !["still", "again", "remain", "function"].contains(&word.as_str()));
    item.postings().any(|posting| Some(&posting.key) == key)
        || item
            .reports()
            .iter()
            .any(|report| said.is_subset(&shown(report)))
}

/// Two findings are the same if their quotes overlap and most words of the shorter title are in the
/// other. Two findings without quotes are the same only if their titles are.
pub fn same_problem(a: &Finding, b: &Finding) -> bool {
    let a_words = words(&a.title);
    let b_words = words(&b.title);
    let shared = a_words.intersection(&b_words).count();
    let same_title = squeezed(&a.title).eq_ignore_ascii_case(&squeezed(&b.title));
    a.file == b.file
        && match (&a.quote, &b.quote) {
            (Some(a), Some(b)) => {
                quotes_overlap(a, b)
                    && (same_title || shared * 2 > a_words.len().min(b_words.len()))
            }
            (None, None) => same_title,
            _ => false,
        }
}

fn quotes_overlap(a: &str, b: &str) -> bool {
    let says_something = |line: &String| line.chars().filter(|c| c.is_alphanumeric()).count() >= 4;
    let whole_a = squeezed(a);
    let whole_b = squeezed(b);
    whole_a.contains(&whole_b)
        || whole_b.contains(&whole_a)
        || a.lines()
            .map(squeezed)
            .filter(says_something)
            .any(|line| whole_b.contains(&line))
}

fn words(title: &str) -> BTreeSet<String> {
    let title = title.to_lowercase();
    let words = title
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty() && !FILLER.contains(word));
    words
        .map(|word| word.strip_suffix('s').unwrap_or(word).to_owned())
        .collect()
}
