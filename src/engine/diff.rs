//! A change between two commits, as plain data.

use std::collections::HashMap;
use std::ops::RangeInclusive;

#[derive(Debug, Clone, Default)]
pub struct Diff {
    pub files: Vec<FileDiff>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Change {
    Added,
    Deleted,
    #[default]
    Modified,
}

#[derive(Debug, Clone, Default)]
pub struct FileDiff {
    pub path: String,
    pub renamed_from: Option<String>,
    pub change: Change,
    /// This file's section of a git patch.
    pub patch: String,
    /// The ids of the file's content before and after. `None` where the file is absent, a link or a
    /// submodule.
    pub old_blob: Option<String>,
    pub new_blob: Option<String>,
}

/// A line of a hunk. `number` is its place in the new file; for a removed line, that of its successor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Line<'a> {
    pub kind: LineKind,
    pub number: u32,
    pub text: &'a str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum LineKind {
    Context,
    Added,
    Removed,
}

impl Line<'_> {
    /// Whether the line starts like a comment in one of the common languages.
    pub fn is_comment(&self) -> bool {
        let text = self.text.trim_start();
        ["//", "/*", "* ", "# ", "-- ", "<!--"]
            .iter()
            .any(|start| text.starts_with(start))
            || text == "#"
    }
}

impl Diff {
    pub fn file(&self, path: &str) -> Option<&FileDiff> {
        self.files.iter().find(|file| file.path == path)
    }
}

/// The lines that a change wrote or removed, for many questions about them.
pub struct ChangedLines {
    /// In order. `None` for a deleted file, of which every line counts.
    by_file: HashMap<String, Option<Vec<u32>>>,
}

impl ChangedLines {
    pub fn of(diff: &Diff) -> Self {
        let of_file = |file: &FileDiff| {
            let changed = file.lines().filter(|line| line.kind != LineKind::Context);
            let numbers =
                (file.change != Change::Deleted).then(|| changed.map(|line| line.number).collect());
            (file.path.clone(), numbers)
        };
        Self {
            by_file: diff.files.iter().map(of_file).collect(),
        }
    }

    pub fn has_any(&self, path: &str, lines: &RangeInclusive<u32>) -> bool {
        match self.by_file.get(path) {
            Some(Some(numbers)) => {
                let first = numbers.partition_point(|number| number < lines.start());
                numbers
                    .get(first)
                    .is_some_and(|number| lines.contains(number))
            }
            Some(None) => true,
            None => false,
        }
    }
}

impl FileDiff {
    pub fn old_path(&self) -> &str {
        self.renamed_from.as_deref().unwrap_or(&self.path)
    }

    pub fn blobs(&self) -> impl Iterator<Item = &str> {
        [&self.old_blob, &self.new_blob]
            .into_iter()
            .flatten()
            .map(String::as_str)
    }

    /// The lines before the first hunk, and the hunks.
    pub fn split_header(&self) -> (&str, &str) {
        self.patch.split_at(
            self.patch
                .find("\n@@ ")
                .map_or(self.patch.len(), |end| end + 1),
        )
    }

    pub fn is_binary(&self) -> bool {
        // Every line of content starts with a sign, so only git can have written this line.
        self.patch.contains("\nBinary files ")
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let mut next_number = 0;
        self.split_header().1.lines().filter_map(move |line| {
            if let Some(first) = hunk_start(line) {
                next_number = first;
                return None;
            }
            let kind = match line.bytes().next()? {
                b' ' => LineKind::Context,
                b'+' => LineKind::Added,
                b'-' => LineKind::Removed,
                _ => return None,
            };
            let number = next_number;
            next_number += u32::from(kind != LineKind::Removed);
            Some(Line {
                kind,
                number,
                text: &line[1..],
            })
        })
    }

    /// Where a line of the old file is in the new one, or would be.
    pub fn new_number(&self, old: u32) -> u32 {
        let mut shift = 0;
        for line in self.lines() {
            let old_number = i64::from(line.number) - shift;
            if old_number > old.into()
                || (old_number == i64::from(old) && line.kind != LineKind::Added)
            {
                break;
            }
            shift +=
                i64::from(line.kind == LineKind::Added) - i64::from(line.kind == LineKind::Removed);
        }
        u32::try_from(i64::from(old) + shift).unwrap_or(old)
    }

    /// Each stretch of removed and added lines.
    pub fn changed_runs(&self) -> Vec<Vec<Line<'_>>> {
        let lines: Vec<Line<'_>> = self.lines().collect();
        let runs = lines.split(|line| line.kind == LineKind::Context);
        runs.filter(|run| !run.is_empty())
            .map(<[_]>::to_vec)
            .collect()
    }

    pub fn lines_of(&self, kind: LineKind) -> impl Iterator<Item = Line<'_>> {
        self.lines().filter(move |line| line.kind == kind)
    }
}

/// The first new line number of a hunk header.
pub fn hunk_start(line: &str) -> Option<u32> {
    line.strip_prefix("@@ -")?
        .split_once(" +")?
        .1
        .split([',', ' '])
        .next()?
        .parse()
        .ok()
}

#[cfg(test)]
impl Diff {
    /// A diff with one hunk, starting at line 1, for each file.
    pub fn sample(files: &[(&str, Change, &str)]) -> Self {
        let file = |&(path, change, hunk): &(&str, Change, &str)| FileDiff {
            path: path.into(),
            change,
            patch: format!(
                "diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n{hunk}\n"
            ),
            ..FileDiff::default()
        };
        Self {
            files: files.iter().map(file).collect(),
        }
    }
}
