//! Checks a finding's quote against the commit, and corrects its place.

use super::squeezed;
use crate::engine::diff::{Diff, LineKind};
use crate::engine::{Anchor, Finding};

/// `source` is the text of the file that the finding names, if the commit has it.
pub fn anchor(finding: &mut Finding, source: Option<&str>, change: &Diff) {
    let Some(quote) = finding.quote.clone() else { return };
    let found_in_diff = |wanted: &[LineKind]| {
        // The named file goes first; a reviewer may have mixed up two files of the change.
        let named = finding.file.as_deref().and_then(|path| change.file(path));
        named.into_iter().chain(&change.files).find_map(|file| {
            let lines = file.lines().filter(|line| wanted.contains(&line.kind)).map(|line| (line.number, line.text));
            Some((file.path.clone(), locate(&quote, lines, finding.line)?))
        })
    };
    if let Some(line) = source.and_then(|source| find(&quote, source, finding.line)) {
        (finding.anchor, finding.line) = (Anchor::Found, Some(line));
    } else if let Some((path, line)) = found_in_diff(&[LineKind::Context, LineKind::Added]) {
        (finding.anchor, finding.file, finding.line) = (Anchor::Found, Some(path), Some(line));
    } else if let Some((path, line)) = found_in_diff(&[LineKind::Context, LineKind::Removed])
        .or_else(|| found_in_diff(&[LineKind::Context, LineKind::Removed, LineKind::Added]))
    {
        (finding.anchor, finding.file, finding.line) = (Anchor::Removed, Some(path), Some(line.max(1)));
    } else {
        finding.anchor = Anchor::Unfounded;
    }
}

/// The line on which the quote starts; of several, the one nearest to `near`.
pub fn find(quote: &str, source: &str, near: Option<u32>) -> Option<u32> {
    locate(quote, (1..).zip(source.lines()), near)
}

fn locate<'a>(quote: &str, lines: impl Iterator<Item = (u32, &'a str)>, near: Option<u32>) -> Option<u32> {
    let mut text = String::new();
    let mut starts = Vec::new();
    for (number, line) in lines {
        starts.push((text.len(), number));
        text += &squeezed(line);
    }
    let line_at = |offset: usize| starts[starts.partition_point(|(start, _)| *start <= offset) - 1].1;
    readings(quote).iter().find_map(|pieces| {
        let (first, rest) = pieces.split_first()?;
        let rest_follows = |from: usize| {
            rest.iter().try_fold(from, |at, piece| Some(at + text[at..].find(piece)? + piece.len())).is_some()
        };
        let candidates = text.match_indices(first).take_while(|(offset, _)| rest_follows(offset + first.len()));
        candidates.map(|(offset, _)| line_at(offset)).min_by_key(|line| line.abs_diff(near.unwrap_or(0)))
    })
}

/// The quote as written; then without diff signs and backticks, and in pieces where it elides.
fn readings(quote: &str) -> [Vec<String>; 2] {
    let unsigned: Vec<&str> =
        quote.trim_matches('`').lines().map(|line| line.strip_prefix(['+', '-']).unwrap_or(line)).collect();
    let pieces = unsigned.concat().replace('…', "...").split("...").map(squeezed).collect();
    [vec![squeezed(quote)], pieces]
        .map(|pieces: Vec<String>| pieces.into_iter().filter(|piece| !piece.is_empty()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::diff::Change;

    fn judged(file: &str, line: u32, quote: &str) -> (Anchor, String) {
        let source = "x = 1\r\ndef add(a, b):\r\n    return a - b\r\n\r\nx = 1\r\n";
        let change = Diff::sample(&[
            ("a.py", Change::Modified, " x = 1\n-check(user)"),
            ("b.py", Change::Added, "+one\n+elsewhere()"),
        ]);
        let mut finding =
            Finding { file: Some(file.into()), line: Some(line), quote: Some(quote.into()), ..Finding::default() };
        anchor(&mut finding, (file == "a.py").then_some(source), &change);
        (finding.anchor, finding.location().unwrap())
    }

    #[test]
    fn quotes_are_found_as_reviewers_write_them() {
        for (quote, line, place) in [
            ("return a - b", 40, "a.py:3"),
            ("+    return a-b", 1, "a.py:3"),
            ("def add(a, b):\n  return a - b", 9, "a.py:2"),
            ("`def add(...): … a - b`", 9, "a.py:2"),
            ("x = 1", 4, "a.py:5"),
            ("elsewhere()", 9, "b.py:2"),
        ] {
            assert_eq!(judged("a.py", line, quote), (Anchor::Found, place.into()), "{quote}");
        }
    }

    #[test]
    fn removed_code_is_founded_and_invented_code_is_not() {
        assert_eq!(judged("a.py", 9, "check(user)"), (Anchor::Removed, "a.py:2".into()));
        assert_eq!(judged("a.py", 9, "return a * b"), (Anchor::Unfounded, "a.py:9".into()));
        assert_eq!(judged("nowhere.py", 9, "...").0, Anchor::Unfounded);
    }
}
