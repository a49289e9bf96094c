//! A diff as rows, with the numbers of both sides.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::highlight::{Highlighter, Kind, Piece};
use crate::engine::Sha;
use crate::engine::coverage::bulk_by_name;
use crate::engine::diff::{Diff, FileDiff, LineKind, hunk_start};
use crate::text::{Secrets, clip, pattern};

/// The files beyond this many rows are only named.
const MOST_ROWS: usize = 30_000;
const LONGEST_ROW: usize = 2_000;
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
    /// Why there are no rows.
    omitted: Option<&'static str>,
    /// A lock file or a generated file, which few people read.
    is_bulk: bool,
    rows: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    /// `+`, `-`, a blank, or `@` for the heading of a hunk.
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
            files.push(File {
                path: file.path.clone(),
                renamed_from: file.renamed_from.clone(),
                added: file.lines_of(LineKind::Added).count(),
                removed: file.lines_of(LineKind::Removed).count(),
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
    for line in file.split_header().1.lines() {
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
            (None, _) => continue,
        };
        let is_old = matches!(sign, '-' | ' ');
        let is_new = matches!(sign, '+' | ' ');
        rows.push(Row {
            sign,
            old: is_old.then_some(old),
            new: is_new.then_some(new),
            pieces: vec![(Kind::Plain, clip(&secrets.scrub(text), LONGEST_ROW))],
        });
        old += u32::from(is_old);
        new += u32::from(is_new);
    }
    rows
}

/// Each hunk is read from its own start, since the lines between hunks are not at hand.
fn highlight(rows: &mut [Row], path: &str, deadline: Instant) {
    for hunk in rows.split_mut(|row| row.sign == '@') {
        let Some(mut highlighter) = Highlighter::for_file(path) else {
            return;
        };
        for row in hunk.iter_mut().take_while(|_| Instant::now() < deadline) {
            if let Some(pieces) = highlighter.pieces(&row.pieces[0].1) {
                row.pieces = pieces;
            }
        }
    }
}
