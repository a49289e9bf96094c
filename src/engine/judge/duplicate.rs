//! Numbers new findings, and links those that repeat an earlier item.

use std::collections::{BTreeSet, HashMap};

use super::squeezed;
use crate::engine::{
    Entry, Finding, HeadStatus, Item, ItemId, ItemKind, Raised, Report, Round, Status,
};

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

/// For items from earlier heads: the line on which their quote stands now, or `None` if it is gone.
pub type ItemLines = HashMap<ItemId, Option<u32>>;

/// Gives the findings of a review, or of the test guard, their ids.
pub fn number_findings(head_status: &HeadStatus<'_>, entry: &mut Entry, item_lines: &ItemLines) {
    let (kind, raised) = match entry {
        Entry::Review(review) => (ItemKind::Finding, &mut review.raised),
        Entry::Guard(raised) => (ItemKind::Guard, raised),
        _ => return,
    };
    *raised = raise(
        head_status,
        kind,
        std::mem::take(&mut raised.findings),
        item_lines,
    );
}

pub fn raise(
    head_status: &HeadStatus<'_>,
    kind: ItemKind,
    findings: Vec<Finding>,
    item_lines: &ItemLines,
) -> Raised {
    let mut candidates: HashMap<Option<&str>, Vec<&Item>> = HashMap::new();
    for item in head_status
        .state
        .items
        .iter()
        .filter(|item| item.kind == kind && can_absorb(head_status, item))
    {
        candidates
            .entry(item.finding().file.as_deref())
            .or_default()
            .push(item);
    }
    let mut raised = Raised::default();
    for (number, finding) in (head_status.state.next_item_number()..).zip(findings) {
        let finding = Finding {
            id: ItemId::numbered(number),
            ..finding
        };
        let key = finding.posting.as_ref().map(|posting| &posting.key);
        let is_original = |item: &&&Item| {
            if let Some(key) = key {
                return item.postings().any(|posting| posting.key == *key);
            }
            let is_here = match item_lines.get(&item.id) {
                Some(line) => same_place(
                    &Finding {
                        line: *line,
                        ..item.finding().clone()
                    },
                    &finding,
                ),
                None => same_place(item.finding(), &finding),
            };
            let has_lapsed =
                finding.severity > item.severity() || item_lines.get(&item.id) == Some(&None);
            is_here
                && may_join(item, &finding)
                && item
                    .reports()
                    .iter()
                    .any(|report| same_problem(&report.finding, &finding))
                && !(has_lapsed && head_status.status(item) == Status::Dismissed)
        };
        if let Some(original) = candidates
            .get(&finding.file.as_deref())
            .and_then(|items| items.iter().find(is_original))
        {
            raised
                .same_as
                .insert(finding.id.clone(), original.id.clone());
        } else if let Some(twin) = raised.findings.iter().find(|it| is_twin(it, &finding)) {
            raised.same_as.insert(finding.id.clone(), twin.id.clone());
        }
        raised.findings.push(finding);
    }
    raised
}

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

/// A bot's finding that was posted again before we first looked.
fn is_twin(a: &Finding, b: &Finding) -> bool {
    a.line == b.line
        && a.posting
            .as_ref()
            .zip(b.posting.as_ref())
            .is_some_and(|(a, b)| a.key == b.key)
}

/// A resolved problem that comes back is a new one. The guard repeats a hit only until a head is
/// reviewed, so accepting one hit accepts no later one.
fn can_absorb(head_status: &HeadStatus<'_>, item: &Item) -> bool {
    match item.kind {
        ItemKind::Guard => {
            matches!(head_status.status(item), Status::Open | Status::Dismissed)
                && !head_status.state.rounds[item.raised_in()..]
                    .iter()
                    .any(Round::is_reviewed)
        }
        ItemKind::Finding | ItemKind::Gate => {
            head_status.status_before(item, head_status.position) != Status::Resolved
        }
    }
}

/// Overlapping quotes, and the shorter title's words mostly in the other. Without two quotes there
/// is too little to go on, unless the titles are the same.
pub fn same_problem(a: &Finding, b: &Finding) -> bool {
    let (a_words, b_words) = (words(&a.title), words(&b.title));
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

/// The same line of code can stand in two places of a file, each with its own problem.
fn same_place(a: &Finding, b: &Finding) -> bool {
    a.lines()
        .zip(b.lines())
        .is_none_or(|(a, b)| a.start() <= b.end() && b.start() <= a.end())
}

fn quotes_overlap(a: &str, b: &str) -> bool {
    let says_something = |line: &String| line.chars().filter(|c| c.is_alphanumeric()).count() >= 4;
    let (whole_a, whole_b) = (squeezed(a), squeezed(b));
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

#[cfg(test)]
mod tests {
    use super::*;

    fn finding(title: &str, quote: Option<&str>) -> Finding {
        Finding {
            title: title.into(),
            quote: quote.map(Into::into),
            file: Some("a.py".into()),
            ..Finding::default()
        }
    }

    #[test]
    fn in_doubt_findings_stay_two() {
        let first = finding("add() subtracts", Some("return a - b"));
        for (other, same) in [
            (
                finding(
                    "The add function subtracts its arguments",
                    Some("def add(a, b):\n    return a - b"),
                ),
                true,
            ),
            (
                finding("No overflow check in add", Some("return a - b")),
                false,
            ),
            (finding("add() subtracts", Some("return x - y")), false),
            (finding("add() subtracts", None), false),
            (
                Finding {
                    file: Some("b.py".into()),
                    ..first.clone()
                },
                false,
            ),
        ] {
            assert_eq!(same_problem(&first, &other), same, "{other:?}");
        }
        assert!(!same_problem(
            &finding("Missing null check", Some("get(id)")),
            &finding("Missing authorization check", Some("get(id)"))
        ));
        assert!(same_problem(
            &finding("No test", None),
            &finding("no  test", None)
        ));
        assert!(!same_problem(
            &finding("No test for add", None),
            &finding("No test for sub", None)
        ));
    }
}
