//! Says who wrote the code that a finding is about.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use crate::engine::diff::{ChangedLines, Diff, FileDiff, Line, LineKind};
use crate::engine::{Anchor, Finding, Origin, Review};
use crate::text::pattern;

/// `steps` holds, newest first, who made each reviewed head and the diff from the head before it
/// to the current one. The newest step that touches the finding's lines wrote them.
pub fn origin(
    finding: &Finding,
    change: &ChangedLines,
    steps: &[(Origin, ChangedLines)],
) -> Origin {
    let Some(path) = &finding.file else {
        return Origin::Change;
    };
    if founded_lines(finding).is_some_and(|lines| !change.has_any(path, &lines)) {
        return Origin::OlderCode;
    }
    let step = steps.iter().find(|(_, diff)| is_written_in(finding, diff));
    step.map_or(Origin::Change, |(origin, _)| *origin)
}

/// Whether the finding has lines, and this diff touches them.
pub fn is_written_in(finding: &Finding, diff: &ChangedLines) -> bool {
    match (&finding.file, founded_lines(finding)) {
        (Some(path), Some(lines)) => diff.has_any(path, &lines),
        _ => false,
    }
}

/// The line numbers of a finding whose quote is nowhere in the commit cannot be trusted.
fn founded_lines(finding: &Finding) -> Option<RangeInclusive<u32>> {
    if finding.anchor == Anchor::Unfounded {
        None
    } else {
        finding.lines()
    }
}

/// A reviewer's earlier review, and what has changed since its head.
pub struct SinceReview<'a> {
    earlier: &'a Review,
    diff: &'a Diff,
    lines: ChangedLines,
    changed_names: HashSet<&'a str>,
    edited_definitions: HashSet<&'a str>,
}

impl<'a> SinceReview<'a> {
    pub fn new(earlier: &'a Review, diff: &'a Diff) -> Self {
        Self {
            earlier,
            diff,
            lines: ChangedLines::of(diff),
            changed_names: changed_names(diff),
            edited_definitions: edited_definitions(diff),
        }
    }
}

/// Whether the finding is on lines that were in the diff of its reviewer's earlier review, and that
/// nothing since can have broken.
pub fn passed_before(finding: &Finding, change: &Diff, since: &SinceReview<'_>) -> bool {
    let (Some(path), Some(lines)) = (&finding.file, finding.lines()) else {
        return false;
    };
    let Some(file) = change.file(path) else {
        return false;
    };
    let is_placed = finding.anchor == Anchor::Found || finding.quote.is_none();
    let shown: Vec<Line<'_>> = file
        .lines()
        .filter(|line| line.kind != LineKind::Removed && lines.contains(&line.number))
        .collect();
    let was_in_the_diff = shown.len() == lines.clone().count()
        && shown.iter().any(|line| line.kind == LineKind::Added);
    let earlier_path = since
        .diff
        .file(path)
        .map_or(path.as_str(), FileDiff::old_path);
    if !is_placed || !was_in_the_diff || since.earlier.skipped_files().contains(earlier_path) {
        return false;
    }
    let uses_a_changed_name = shown
        .iter()
        .flat_map(|line| names(line.text))
        .any(|name| since.changed_names.contains(name));
    let mut uses = shown
        .iter()
        .filter(|line| defined_name(line.text).is_none())
        .flat_map(|line| names(line.text));
    let uses_an_edited_definition = uses.any(|name| since.edited_definitions.contains(name));
    !since.lines.has_any(path, &lines) && !uses_a_changed_name && !uses_an_edited_definition
}

/// The names of the definitions inside which a diff changes code, as far as its hunks and their headers show them.
fn edited_definitions(diff: &Diff) -> HashSet<&str> {
    let mut edited = HashSet::new();
    for file in &diff.files {
        let mut enclosing = None;
        for line in file.split_header().1.lines() {
            enclosing = defined_name(line).or(enclosing);
            if line.starts_with(['+', '-']) {
                edited.extend(enclosing);
            }
        }
    }
    edited
}

fn defined_name(code: &str) -> Option<&str> {
    let definition =
        pattern!(r"(?-u)\b(?:def|fn|func|function|class|struct|enum|interface|type)\s+(\w+)");
    Some(definition.captures(code)?.get(1)?.as_str())
}

/// The names whose definition a diff rewrites, and those that it takes away.
fn changed_names(diff: &Diff) -> HashSet<&str> {
    let mut changed = HashSet::new();
    for file in &diff.files {
        let added: HashSet<&str> = file
            .lines_of(LineKind::Added)
            .flat_map(|line| names(line.text))
            .collect();
        for line in file
            .lines_of(LineKind::Removed)
            .filter(|line| !line.is_comment())
        {
            changed.extend(names(line.text).filter(|name| !added.contains(name)));
            changed.extend(defined_name(line.text));
        }
    }
    changed
}

fn names(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| word.contains(char::is_alphabetic))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::diff::Change;

    #[test]
    fn a_caller_has_not_passed_once_the_body_of_what_it_calls_has_changed() {
        let change = Diff::sample(&[("use.py", Change::Added, "+print(total(a) + 5)")]);
        let finding = Finding {
            file: Some("use.py".into()),
            line: Some(1),
            ..Finding::default()
        };
        for (edited, has_passed) in [("total", false), ("other", true)] {
            let hunk = format!(" def {edited}(items):\n-    return 1\n+    return (2, 3)");
            let since = Diff::sample(&[("pay.py", Change::Modified, &hunk)]);
            assert_eq!(
                passed_before(
                    &finding,
                    &change,
                    &SinceReview::new(&Review::default(), &since)
                ),
                has_passed,
                "{edited}"
            );
        }
    }
}
