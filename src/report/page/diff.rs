//! A diff as rows, with the numbers of both sides.

use std::time::{Duration, Instant};

use regex::Captures;
use serde::Serialize;

use super::highlight::{Highlighter, Kind, Piece};
use crate::engine::Sha;
use crate::engine::coverage::bulk_by_name;
use crate::engine::diff::{Diff, FileDiff, LineKind, hunk_start};
use crate::text::{Secrets, head, pattern};

/// The files beyond this many rows are only named.
const MOST_ROWS: usize = 30_000;
const LONGEST_ROW: usize = 100_000;
const LONGEST_COLOURED_ROW: usize = 2_000;
/// The rows that are left after this time get no colours. Some grammars are very slow on some code.
const HIGHLIGHT_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Colours {
    None,
    BySyntax,
}

#[derive(Serialize)]
pub struct PageDiff {
    from: Sha,
    to: Sha,
    files: Vec<File>,
}

#[derive(Serialize)]
struct File {
    path: String,
    renamed_from: Option<String>,
    added: usize,
    removed: usize,
    /// What the rows do not show, such as a new mode.
    remarks: Vec<String>,
    /// Why there are no rows.
    omitted: Option<&'static str>,
    /// A lock file or a generated file, which few people read.
    is_bulk: bool,
    rows: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    /// `+`, `-`, a blank, or `@` for the heading of a hunk and for a remark of git's.
    sign: char,
    old: Option<u32>,
    new: Option<u32>,
    pieces: Vec<Piece>,
}

impl PageDiff {
    pub fn of(diff: &Diff, from: Sha, to: Sha, colours: Colours, secrets: &Secrets) -> Self {
        let deadline = Instant::now() + HIGHLIGHT_TIME;
        let mut rows_left = MOST_ROWS;
        let mut files = Vec::new();
        for file in &diff.files {
            let size = file.lines().count();
            let omitted = if file.is_binary() {
                Some("A binary file.")
            } else if size > rows_left {
                Some("The diff is too long for this file to be shown.")
            } else {
                None
            };
            let is_bulk = bulk_by_name(&file.path).is_some();
            let mut rows = Vec::new();
            if omitted.is_none() {
                rows_left -= size;
                rows = rows_of(file, secrets);
            }
            if colours == Colours::BySyntax && !is_bulk {
                highlight(&mut rows, &file.path, deadline);
            }
            let count = |sign, kind| match omitted {
                None => rows.iter().filter(|row| row.sign == sign).count(),
                Some(_) => file.lines_of(kind).count(),
            };
            files.push(File {
                path: file.path.clone(),
                renamed_from: file.renamed_from.clone(),
                added: count('+', LineKind::Added),
                removed: count('-', LineKind::Removed),
                remarks: file.patch.lines().filter_map(remark_on).collect(),
                omitted,
                is_bulk,
                rows,
            });
        }
        Self { from, to, files }
    }
}

fn rows_of(file: &FileDiff, secrets: &Secrets) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut old = 0;
    let mut new = 0;
    // A file that changes its type has a second header.
    let mut is_in_header = false;
    let hunks = file.split_header().1;
    // A carriage return is worth showing only where it tells lines apart.
    let is_all_crlf = hunks
        .split_terminator('\n')
        .all(|line| line.ends_with('\r') || line.starts_with(['@', '\\']));
    for line in hunks.split_terminator('\n') {
        let line = line
            .strip_suffix('\r')
            .filter(|_| is_all_crlf)
            .unwrap_or(line);
        is_in_header = line.starts_with("diff ") || (is_in_header && !line.starts_with('@'));
        if is_in_header {
            continue;
        }
        let (sign, text) = match (hunk_start(line), line.chars().next()) {
            (Some(first), _) => {
                let old_start = pattern!("[0-9]+")
                    .find(line)
                    .and_then(|it| it.as_str().parse().ok());
                old = old_start.unwrap_or(0);
                new = first;
                ('@', line)
            }
            (None, Some(sign @ ('+' | '-' | ' '))) => (sign, &line[1..]),
            (None, Some('\\')) => ('@', line),
            (None, _) => continue,
        };
        let is_old = matches!(sign, '-' | ' ');
        let is_new = matches!(sign, '+' | ' ');
        rows.push(Row {
            sign,
            old: is_old.then_some(old),
            new: is_new.then_some(new),
            pieces: vec![(Kind::Plain, shown(text, secrets))],
        });
        old += u32::from(is_old);
        new += u32::from(is_new);
    }
    rows
}

/// The line with nothing hidden: a character that a browser would drop or obey is named.
fn shown(line: &str, secrets: &Secrets) -> String {
    let invisible =
        pattern!(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u{200b}\u{202a}-\u{202e}\u{2066}-\u{2069}]");
    let name = |found: &Captures<'_>| format!("⟨{}⟩", found[0].escape_default());
    let text = secrets.scrub(&invisible.replace_all(line, name));
    let start = head(&text, LONGEST_ROW);
    match text.len() - start.len() {
        0 => text,
        rest => format!("{start} ⟨{rest} more bytes are not shown⟩"),
    }
}

/// A line of git's header, in words.
fn remark_on(line: &str) -> Option<String> {
    let found = pattern!(r"^(new file|deleted file|new) mode ([0-9]+)$").captures(line)?;
    let what = match &found[2] {
        "100755" => "executable file",
        "120000" => "link",
        "160000" => "submodule",
        _ => "plain file",
    };
    Some(match &found[1] {
        "new file" if what == "plain file" => "new".into(),
        "new file" => format!("new {what}"),
        "deleted file" => "deleted".into(),
        _ => format!("turned into: {what}"),
    })
}

/// Each hunk is read from its own start, since the lines between hunks are not at hand.
fn highlight(rows: &mut [Row], path: &str, deadline: Instant) {
    for hunk in rows.split_mut(|row| row.sign == '@') {
        let Some(mut highlighter) = Highlighter::for_file(path) else {
            return;
        };
        for row in hunk.iter_mut().take_while(|_| Instant::now() < deadline) {
            let text = &row.pieces[0].1;
            if text.len() <= LONGEST_COLOURED_ROW
                && let Some(pieces) = highlighter.pieces(text)
            {
                row.pieces = pieces;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::diff::Change;

    fn file_with(patch: &str) -> File {
        let mut diff = Diff::sample(&[("a", Change::Modified, "")]);
        diff.files[0].patch = format!("diff --git a/a b/a\n{patch}");
        let [from, to] = ["1", "2"].map(Sha::new);
        PageDiff::of(&diff, from, to, Colours::None, &Secrets::default())
            .files
            .remove(0)
    }

    fn texts(hunk: &str) -> Vec<String> {
        let rows = file_with(&format!("@@ -1 +1 @@\n{hunk}"))
            .rows
            .into_iter()
            .skip(1);
        rows.map(|row| row.pieces[0].1.clone()).collect()
    }

    #[test]
    fn no_change_is_invisible() {
        assert_eq!(texts("-a\n+a\r\n"), ["a", r"a⟨\r⟩"]);
        assert_eq!(texts("-a\r\n+b\r\n"), ["a", "b"]);
        assert_eq!(texts("+a\u{202e}\tb\n"), ["a⟨\\u{202e}⟩\tb"]);
        assert_eq!(texts("+a\n\\ No newline at end of file\n").len(), 2);
        let long = format!("+{}evil()\n", " ".repeat(LONGEST_ROW));
        assert!(texts(&long)[0].ends_with("⟨6 more bytes are not shown⟩"));
    }

    #[test]
    fn a_new_type_or_mode_is_named() {
        let link = file_with(concat!(
            "deleted file mode 100644\n--- a/a\n+++ /dev/null\n@@ -1 +0,0 @@\n-text\n",
            "diff --git a/a b/a\nnew file mode 120000\n--- /dev/null\n+++ b/a\n@@ -0,0 +1 @@\n+target\n",
        ));
        assert_eq!((link.added, link.removed), (1, 1));
        assert_eq!(link.remarks, ["deleted", "new link"]);
        let script = file_with("old mode 100644\nnew mode 100755\n");
        assert_eq!(script.remarks, ["turned into: executable file"]);
    }
}
