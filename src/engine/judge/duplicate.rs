//! Numbers new findings, and links those that repeat an earlier item.

use std::collections::HashMap;

use super::similarity::may_join;
pub use super::similarity::same_problem;
use crate::engine::{Entry, Finding, HeadStatus, Item, ItemId, ItemKind, Raised, Round, Status};

/// For each item from an earlier head, the line that its quote is on now, or `None` if the quote is
/// gone.
pub type ItemLines = HashMap<ItemId, Option<u32>>;

/// Gives the findings of a review, or of the test guard, their ids.
pub fn number_findings(head_status: &HeadStatus<'_>, entry: &mut Entry, item_lines: &ItemLines) {
    let (kind, raised) = match entry {
        Entry::Review(review) => (ItemKind::Finding, &mut review.raised),
        Entry::Guard(raised) if raised.requested_in.is_some() => (ItemKind::Request, raised),
        Entry::Guard(raised) => (ItemKind::Guard, raised),
        _ => return,
    };
    let findings = std::mem::take(&mut raised.findings);
    *raised = Raised {
        left_open_on: raised.left_open_on.take(),
        requested_in: raised.requested_in.take(),
        ..raise(head_status, kind, findings, item_lines)
    };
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
        .filter(|item| item.kind == kind && takes_duplicates(head_status, item))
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
        } else if let Some(first_post) = raised
            .findings
            .iter()
            .find(|other| is_repost(other, &finding))
        {
            raised
                .same_as
                .insert(finding.id.clone(), first_post.id.clone());
        }
        raised.findings.push(finding);
    }
    raised
}

/// Whether a bot posted the same finding twice before we first looked.
fn is_repost(a: &Finding, b: &Finding) -> bool {
    a.line == b.line
        && a.posting
            .as_ref()
            .zip(b.posting.as_ref())
            .is_some_and(|(a, b)| a.key == b.key)
}

/// Whether a new finding may be linked to this item. A resolved problem that comes back is a new
/// item. The guard repeats a hit only until a head is reviewed, so accepting one hit does not
/// accept a later one.
fn takes_duplicates(head_status: &HeadStatus<'_>, item: &Item) -> bool {
    match item.kind {
        ItemKind::Guard => {
            matches!(head_status.status(item), Status::Open | Status::Dismissed)
                && !head_status.state.rounds[item.raised_in()..]
                    .iter()
                    .any(Round::is_reviewed)
        }
        ItemKind::Request => false,
        ItemKind::Finding | ItemKind::Gate => {
            head_status.status_before(item, head_status.position) != Status::Resolved
        }
    }
}

/// The same line of code can occur in two places of a file, each with its own problem.
fn same_place(a: &Finding, b: &Finding) -> bool {
    a.lines()
        .zip(b.lines())
        .is_none_or(|(a, b)| a.start() <= b.end() && b.start() <= a.end())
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
