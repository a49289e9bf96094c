//! Numbers new findings, and links those that repeat an earlier item.

use std::collections::{BTreeMap, HashMap};

use super::similarity::{Gist, NEARBY_LINES, Words, may_join};
use crate::engine::{Entry, Finding, HeadStatus, Item, ItemId, ItemKind, Raised, Round, Status};

/// A finding is compared with this many reports of each kind of candidate at most, so that the work grows no faster
/// than the number of findings.
const MOST_COMPARED: usize = 50;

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
    let items = head_status.state.items.iter();
    let originals = Originals::of(
        items.filter(|item| item.kind == kind && takes_duplicates(head_status, item)),
        item_lines,
    );
    let mut raised = Raised::default();
    // A bot may have posted the same finding twice before we first looked.
    let mut first_posts: HashMap<(String, Option<u32>), ItemId> = HashMap::new();
    for (number, finding) in (head_status.state.next_item_number()..).zip(findings) {
        let finding = Finding {
            id: ItemId::numbered(number),
            ..finding
        };
        let mut original = originals
            .find(&finding, head_status)
            .map(|item| item.id.clone());
        if let Some(posting) = &finding.posting {
            let first_post = first_posts.entry((posting.key.clone(), finding.line));
            let first_post = first_post.or_insert_with(|| finding.id.clone());
            if original.is_none() && *first_post != finding.id {
                original = Some(first_post.clone());
            }
        }
        raised
            .same_as
            .extend(original.map(|original| (finding.id.clone(), original)));
        raised.findings.push(finding);
    }
    raised
}

/// The items that a new finding may repeat, by file.
struct Originals<'a> {
    by_file: HashMap<Option<&'a str>, OfFile<'a>>,
    item_lines: &'a ItemLines,
}

/// The reports about one file. The maps hold positions in `reports`.
#[derive(Default)]
struct OfFile<'a> {
    reports: Vec<(&'a Item, Gist)>,
    by_line: BTreeMap<u32, Vec<usize>>,
    by_title: HashMap<Words, Vec<usize>>,
    without_line: Vec<usize>,
    by_posting: HashMap<&'a str, &'a Item>,
}

impl<'a> Originals<'a> {
    fn of(items: impl Iterator<Item = &'a Item>, item_lines: &'a ItemLines) -> Self {
        let mut by_file: HashMap<Option<&str>, OfFile<'_>> = HashMap::new();
        for item in items {
            let first = item.finding();
            let line = item_lines.get(&item.id).copied().unwrap_or(first.line);
            let lines = Finding {
                line,
                ..first.clone()
            }
            .lines();
            let of_file = by_file.entry(first.file.as_deref()).or_default();
            for report in item.reports() {
                of_file.add(item, Gist::of(&report.finding, lines.clone()));
            }
            for posting in item.postings() {
                of_file.by_posting.entry(&posting.key).or_insert(item);
            }
        }
        Self {
            by_file,
            item_lines,
        }
    }

    /// The nearest item that the finding repeats.
    fn find(&self, finding: &Finding, head_status: &HeadStatus<'_>) -> Option<&'a Item> {
        let of_file = self.by_file.get(&finding.file.as_deref())?;
        if let Some(posting) = &finding.posting {
            return of_file.by_posting.get(posting.key.as_str()).copied();
        }
        let gist = Gist::of(finding, finding.lines());
        let is_original = |(item, earlier): &&(&Item, Gist)| {
            let is_same = match item.kind {
                // The guard repeats itself word for word.
                ItemKind::Guard => item.finding().text() == finding.text(),
                _ => earlier.is_same_problem(&gist),
            };
            let is_beyond_dismissal = || {
                finding.severity > item.severity()
                    || self.item_lines.get(&item.id) == Some(&None)
                    || earlier.distance(&gist).is_some_and(|lines| lines > 0)
            };
            is_same
                && may_join(item, finding)
                && !(head_status.status(item) == Status::Dismissed && is_beyond_dismissal())
        };
        let candidates = of_file
            .candidates(&gist)
            .map(|position| &of_file.reports[position]);
        let nearest = candidates
            .filter(is_original)
            .min_by_key(|(_, earlier)| earlier.distance(&gist).unwrap_or(u32::MAX));
        nearest.map(|(item, _)| *item)
    }
}

impl<'a> OfFile<'a> {
    fn add(&mut self, item: &'a Item, gist: Gist) {
        let position = self.reports.len();
        match gist.lines.clone() {
            Some(lines) => {
                for line in lines.take(MOST_COMPARED) {
                    self.by_line.entry(line).or_default().push(position);
                }
            }
            None => self.without_line.push(position),
        }
        self.by_title
            .entry(gist.title.clone())
            .or_default()
            .push(position);
        self.reports.push((item, gist));
    }

    /// The reports with the same title, on nearby lines, or whose place cannot be compared by line.
    fn candidates(&self, gist: &Gist) -> impl Iterator<Item = usize> {
        let same_title = self
            .by_title
            .get(&gist.title)
            .into_iter()
            .flatten()
            .copied();
        let mut candidates: Vec<usize> = same_title.take(MOST_COMPARED).collect();
        match &gist.lines {
            Some(lines) => {
                let nearby = lines.start().saturating_sub(NEARBY_LINES)
                    ..=lines.end().saturating_add(NEARBY_LINES);
                let on_nearby_lines = self
                    .by_line
                    .range(nearby)
                    .flat_map(|(_, positions)| positions);
                candidates.extend(on_nearby_lines.take(MOST_COMPARED));
                candidates.extend(self.without_line.iter().take(MOST_COMPARED));
            }
            None => candidates.extend((0..self.reports.len()).take(MOST_COMPARED)),
        }
        candidates.into_iter()
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    fn finding(title: &str, line: Option<u32>, quote: Option<&str>) -> Finding {
        Finding {
            title: title.into(),
            line,
            quote: quote.map(Into::into),
            ..Finding::default()
        }
    }

    fn are_same(a: &Finding, b: &Finding) -> bool {
        let [a, b] = [a, b].map(|finding| Gist::of(finding, finding.lines()));
        assert_eq!(a.is_same_problem(&b), b.is_same_problem(&a));
        a.is_same_problem(&b)
    }

    #[test]
    fn titles_on_one_line_are_compared_by_their_telling_words() {
        for (quote, a, b, expected) in [
            (
                "def add(a, b): return a - b",
                "add() subtracts",
                "The add function subtracts its arguments",
                true,
            ),
            (
                "return a - b",
                "add() subtracts",
                "No overflow check in add",
                false,
            ),
            (
                "get(id)",
                "Missing null check",
                "Missing authorization check",
                false,
            ),
            ("get(id)", "Missing null check", "No null check", true),
            (
                "run()",
                "retryCount is never reset",
                "The retry counts are not resetting",
                true,
            ),
            (
                "load_user_profile(id)",
                "load_user_profile is slow",
                "load_user_profile leaks",
                false,
            ),
            (
                "run()",
                "load_user_profile is slow",
                "Loading the user's profile slows it down",
                true,
            ),
            ("run()", "No test for add", "No test for sub", false),
        ] {
            let [first, second] = [a, b].map(|title| finding(title, Some(3), Some(quote)));
            assert_eq!(are_same(&first, &second), expected, "{a} | {b}");
        }
    }

    #[test]
    fn a_duplicate_may_lack_the_quote_or_point_at_the_next_line() {
        let first = finding("The lock is released twice", Some(10), Some("unlock(m)"));
        for (line, quote, expected) in [
            (Some(10), None, true),
            (Some(11), Some("return"), true),
            (None, Some("unlock(m)"), true),
            (Some(40), Some("unlock(m)"), false),
            (None, Some("unlock(other)"), false),
            (None, None, false),
        ] {
            let second = finding("Releases the lock twice on errors", line, quote);
            assert_eq!(are_same(&first, &second), expected, "{line:?} {quote:?}");
        }
    }

    #[test]
    fn findings_without_a_place_need_the_same_words() {
        let are_same = |a, b| are_same(&finding(a, None, None), &finding(b, None, None));
        assert!(are_same("No test", "no  tests"));
        assert!(!are_same(
            "No test for add overflow",
            "No test for sub overflow"
        ));
    }
}
