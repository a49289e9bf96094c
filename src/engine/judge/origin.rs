//! Says who wrote the code that a finding is about.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use crate::engine::diff::{Diff, FileDiff, Line, LineKind};
use crate::engine::{Anchor, Finding, Origin, Review};
use crate::text::pattern;

/// `steps` holds, newest first, who made each reviewed head and the diff from the head before it
/// to the current one. The newest step that touches the finding's lines wrote them.
pub fn origin(finding: &Finding, change: &Diff, steps: &[(Origin, &Diff)]) -> Origin {
    let Some(path) = &finding.file else {
        return Origin::Change;
    };
    let lines = founded_lines(finding);
    if lines.is_some() && !change.touches(path, lines.as_ref()) {
        return Origin::OlderCode;
    }
    let step = steps.iter().find(|(_, diff)| is_written_in(finding, diff));
    step.map_or(Origin::Change, |(origin, _)| *origin)
}

/// Whether the finding has lines, and this diff touches them.
pub fn is_written_in(finding: &Finding, diff: &Diff) -> bool {
    match (&finding.file, founded_lines(finding)) {
        (Some(path), Some(lines)) => diff.touches(path, Some(&lines)),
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

/// Whether the finding is on lines that were in the diff of its reviewer's `earlier` review, and that
/// nothing since can have broken. `since` is the diff from the head of that review.
pub fn passed_before(finding: &Finding, change: &Diff, earlier: &Review, since: &Diff) -> bool {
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
    let earlier_path = since.file(path).map_or(path.as_str(), FileDiff::old_path);
    if !is_placed || !was_in_the_diff || earlier.skipped_files().contains(earlier_path) {
        return false;
    }
    let changed_names = changed_names(since);
    let uses_a_changed_name = shown
        .iter()
        .flat_map(|line| names(line.text))
        .any(|name| changed_names.contains(name));
    let edited_definitions = edited_definitions(since);
    let mut uses = shown
        .iter()
        .filter(|line| defined_name(line.text).is_none())
        .flat_map(|line| names(line.text));
    let uses_an_edited_definition = uses.any(|name| edited_definitions.contains(name));
    !since.touches(path, Some(&lines)) && !uses_a_changed_name && !uses_an_edited_definition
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
                passed_before(&finding, &change, &Review::default(), &since),
                has_passed,
                "{edited}"
            );
        }
    }
}
