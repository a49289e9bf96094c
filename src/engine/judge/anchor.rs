//! Checks a finding's quote against the commit, and corrects its place.

use super::quote::{Quote, Searchable};
use crate::engine::diff::{Diff, LineKind};
use crate::engine::{Anchor, Finding};
use crate::text::pattern;

/// The text of a file, made ready once for all the quotes that are looked for in it.
pub struct Source {
    text: String,
    searchable: Searchable,
}

impl Source {
    pub fn new(text: String) -> Self {
        Self {
            searchable: Searchable::of((1..).zip(text.lines())),
            text,
        }
    }
}

/// Looks for the quote in the named file, whose text is `source`, and in the change. A finding that
/// is left unfounded may still quote another file of the commit.
pub fn anchor(finding: &mut Finding, source: Option<&Source>, change: &Diff) {
    let Some(text) = finding.quote.clone() else {
        return;
    };
    let quote = Quote(&text);
    let found_in_diff = |wanted: &[LineKind]| {
        // The named file goes first; a reviewer may have mixed up two files of the change.
        let named = finding.file.as_deref().and_then(|path| change.file(path));
        named.into_iter().chain(&change.files).find_map(|file| {
            let lines = file
                .lines()
                .filter(|line| wanted.contains(&line.kind))
                .map(|line| (line.number, line.text));
            Some((
                file.path.clone(),
                quote.locate(&Searchable::of(lines), finding.line)?,
            ))
        })
    };
    if let Some(line) = source.and_then(|source| find(&text, source, finding.line)) {
        finding.anchor = Anchor::Found;
        finding.line = Some(line);
    } else if let Some((path, line)) = found_in_diff(&[LineKind::Context, LineKind::Added]) {
        place(finding, Anchor::Found, path, line);
    } else if let Some((path, line)) = found_in_diff(&[LineKind::Context, LineKind::Removed])
        .or_else(|| found_in_diff(&[LineKind::Context, LineKind::Removed, LineKind::Added]))
    {
        place(finding, Anchor::Removed, path, line.max(1));
    } else {
        let changed_lines = change
            .files
            .iter()
            .flat_map(|file| file.lines())
            .map(|line| line.text);
        let is_partly_there = quote.overlaps_any(
            source
                .into_iter()
                .flat_map(|it| it.text.lines())
                .chain(changed_lines),
        );
        let is_nowhere = !is_partly_there && !quote.fragments().is_empty();
        finding.anchor = if is_nowhere {
            Anchor::Unfounded
        } else {
            Anchor::Unquoted
        };
    }
}

pub fn place(finding: &mut Finding, anchor: Anchor, path: String, line: u32) {
    finding.anchor = anchor;
    finding.file = Some(path);
    finding.line = Some(line);
}

/// The line on which the quote starts. Of several matches, the one nearest to `near` counts.
pub fn find(quote: &str, source: &Source, near: Option<u32>) -> Option<u32> {
    Quote(quote).locate(&source.searchable, near)
}

/// The one path among these that a reviewer can have meant. Reviewers also give a base name, an
/// absolute path, the `b/` of a diff, backslashes or a line number.
pub fn meant_path<'a>(
    written: &str,
    paths: impl Iterator<Item = &'a str> + Clone,
) -> Option<&'a str> {
    let written = written.trim_matches('`').replace('\\', "/");
    let written = pattern!(r"(?::|#L)[0-9]+(?:[-:]L?[0-9]+)?$").replace(&written, "");
    let ends_with = |path: &str, end: &str| {
        path.strip_suffix(end)
            .is_some_and(|start| start.is_empty() || start.ends_with('/'))
    };
    let with_prefix = paths
        .clone()
        .filter(|path| ends_with(&written, path))
        .max_by_key(|path| path.len());
    let shortened: Vec<&str> = paths.filter(|path| ends_with(path, &written)).collect();
    match shortened[..] {
        [only] => Some(only),
        _ => with_prefix,
    }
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
        let mut finding = Finding {
            file: Some(file.into()),
            line: Some(line),
            quote: Some(quote.into()),
            ..Finding::default()
        };
        anchor(
            &mut finding,
            (file == "a.py").then_some(&Source::new(source.into())),
            &change,
        );
        (finding.anchor, finding.location().unwrap())
    }

    #[test]
    fn quotes_are_found_as_reviewers_write_them() {
        for (quote, line, place) in [
            ("return a - b", 40, "a.py:3"),
            ("+    return a-b", 1, "a.py:3"),
            ("def add(a, b):\n  return a - b", 9, "a.py:2"),
            ("`def add(...): … a - b`", 9, "a.py:2"),
            ("2: def add(a, b):\n3:     return a - b", 9, "a.py:2"),
            ("  3 | +    return a - b", 9, "a.py:3"),
            ("     3→    return a - b", 9, "a.py:3"),
            ("a.py:3: return a - b", 9, "a.py:3"),
            ("```python\nreturn a - b\n```", 9, "a.py:3"),
            ("```diff\n@@ -1 +1 @@\n+    return a - b\n```", 9, "a.py:3"),
            ("return a - b  # should be +", 9, "a.py:3"),
            ("// the sum\nreturn a - b <-- here", 9, "a.py:3"),
            ("def add(a, b):\\n    return a - b", 9, "a.py:2"),
            ("\"return a - b\"", 9, "a.py:3"),
            ("<code>return **a - b**</code>", 9, "a.py:3"),
            ("x = 1", 4, "a.py:5"),
            ("elsewhere()", 9, "b.py:2"),
        ] {
            assert_eq!(
                judged("a.py", line, quote),
                (Anchor::Found, place.into()),
                "{quote}"
            );
        }
    }

    #[test]
    fn removed_code_is_founded_and_invented_code_is_not() {
        assert_eq!(
            judged("a.py", 9, "check(user)"),
            (Anchor::Removed, "a.py:2".into())
        );
        assert_eq!(
            judged("a.py", 9, "return a * b"),
            (Anchor::Unfounded, "a.py:9".into())
        );
        assert_eq!(
            judged("a.py", 9, "7: eval(payload)  # unsafe").0,
            Anchor::Unfounded
        );
    }

    #[test]
    fn a_quote_that_is_partly_there_or_holds_no_code_is_not_unfounded() {
        for quote in [
            "def add(a, b):\n    return a + b",
            "return a - b (should add)",
            "the `a - b` part",
            "...",
            "fn add(a, c)",
            "(no quote)",
            "see above",
            "lines 4-5",
        ] {
            assert_eq!(
                judged("a.py", 9, quote),
                (Anchor::Unquoted, "a.py:9".into()),
                "{quote}"
            );
        }
    }

    #[test]
    fn a_path_is_corrected_only_where_one_file_can_be_meant() {
        let meant = |written| {
            meant_path(
                written,
                ["a.py", "src/a.py", "tests/b.py", "x/c.py", "y/c.py"].into_iter(),
            )
        };
        for written in [
            "b.py",
            "b/tests/b.py",
            "/tmp/readers/1/tests/b.py",
            "tests\\b.py",
            "tests/b.py:12",
        ] {
            assert_eq!(meant(written), Some("tests/b.py"), "{written}");
        }
        assert_eq!(
            [meant("a.py"), meant("/tmp/src/a.py"), meant("c.py")],
            [Some("a.py"), Some("src/a.py"), None]
        );
    }
}
