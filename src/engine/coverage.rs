//! Divides a change into parts that fit a prompt. Nothing is ever cut off.

use super::diff::{Change, FileDiff, LineKind, hunk_start};
use crate::text::head;

const LOCK_FILES: &[&str] = &[
    "Cargo.lock",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "poetry.lock",
    "uv.lock",
    "Pipfile.lock",
    "pdm.lock",
    "go.sum",
    "Gemfile.lock",
    "composer.lock",
    "flake.lock",
    "mix.lock",
    "pubspec.lock",
    "Podfile.lock",
    "Package.resolved",
    "packages.lock.json",
    "gradle.lockfile",
];
const GENERATED_ENDINGS: &[&str] =
    &[".min.js", ".min.css", ".js.map", ".css.map", ".pb.go", ".pb.cc", ".pb.h", "_pb2.py", "_pb2_grpc.py"];

/// Why a file is named in the prompt rather than inlined.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Bulk {
    Lock,
    Generated,
    Binary,
}

pub fn bulk(file: &FileDiff) -> Option<Bulk> {
    let name = file.path.rsplit('/').next().unwrap_or(&file.path);
    if file.is_binary() {
        Some(Bulk::Binary)
    } else if LOCK_FILES.contains(&name) {
        Some(Bulk::Lock)
    } else if GENERATED_ENDINGS.iter().any(|ending| name.ends_with(ending)) || has_generated_header(file) {
        Some(Bulk::Generated)
    } else {
        None
    }
}

/// Putting the header on an existing file does not count: that would hide hand-written code.
fn has_generated_header(file: &FileDiff) -> bool {
    file.lines().take_while(|line| line.number <= 3).any(|line| {
        (line.kind == LineKind::Context || file.change != Change::Modified)
            && line.is_comment()
            && (line.text.contains("@generated")
                || (line.text.contains("Code generated") && line.text.contains("DO NOT EDIT")))
    })
}

/// What one reviewer call reads.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Part {
    pub files: Vec<String>,
    pub patch: String,
}

/// Packs the files, in order, into parts of at most `budget` bytes. There is always one part.
pub fn split<'a>(files: impl IntoIterator<Item = &'a FileDiff>, budget: usize) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut part = Part::default();
    for file in files {
        for piece in pieces(file, budget) {
            if !part.patch.is_empty() && part.patch.len() + piece.len() > budget {
                parts.push(std::mem::take(&mut part));
            }
            if part.files.last() != Some(&file.path) {
                part.files.push(file.path.clone());
            }
            part.patch += &piece;
        }
    }
    parts.push(part);
    parts
}

/// The file's patch, divided between hunks where possible, else between lines, else within one.
fn pieces(file: &FileDiff, budget: usize) -> Vec<String> {
    /// Room for the line that says where a divided hunk goes on.
    const CONTINUATION: usize = 48;
    if file.patch.len() <= budget {
        return vec![file.patch.clone()];
    }
    let (header, body) = file.split_header();
    let room = budget.saturating_sub(header.len() + CONTINUATION).max(256);
    let mut pieces = Vec::new();
    let mut piece = String::new();
    for hunk in hunks(body) {
        if !piece.is_empty() && piece.len() + hunk.len() > room {
            pieces.push(std::mem::take(&mut piece));
        }
        let mut number = 0;
        for line in hunk.split_inclusive('\n') {
            let mut rest = line;
            while !rest.is_empty() {
                let chunk = head(rest, room);
                if !piece.is_empty() && piece.len() + chunk.len() > room {
                    pieces.push(std::mem::replace(&mut piece, format!("@@ continued at new line {number} @@\n")));
                }
                piece += chunk;
                rest = &rest[chunk.len()..];
            }
            number = hunk_start(line).unwrap_or(number + u32::from(line.starts_with([' ', '+'])));
        }
    }
    pieces.push(piece);
    pieces.iter().map(|piece| format!("{header}{piece}{}", if piece.ends_with('\n') { "" } else { "\n" })).collect()
}

fn hunks(mut body: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (hunk, rest) = body.split_at(body.find("\n@@ ").map_or(body.len(), |end| end + 1));
        body = rest;
        (!hunk.is_empty()).then_some(hunk)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::diff::Diff;

    #[test]
    fn every_line_lands_in_a_part_within_the_budget() {
        let big: String = (0..500).map(|n| format!("+line {n}\n")).collect();
        let long = format!("+{}", "é".repeat(3000));
        let diff =
            Diff::sample(&[("a", Change::Modified, "+small"), ("b", Change::Added, &big), ("c", Change::Added, &long)]);
        let parts = split(&diff.files, 1000);
        assert!(parts.iter().all(|part| part.patch.len() <= 1000 && part.patch.starts_with("diff --git")));
        let all: String = parts.iter().map(|part| part.patch.as_str()).collect();
        assert!((0..500).all(|n| all.matches(&format!("+line {n}\n")).count() == 1));
        assert_eq!(all.matches('é').count(), 3000);
        assert!(all.contains("@@ continued at new line"));
    }

    #[test]
    fn a_header_added_to_an_existing_file_hides_nothing() {
        let header = "+// Code generated by stringer. DO NOT EDIT.";
        let diff = Diff::sample(&[
            ("new.go", Change::Added, header),
            ("old.go", Change::Modified, header),
            ("x/yarn.lock", Change::Modified, "+a"),
        ]);
        assert_eq!(diff.files.iter().map(bulk).collect::<Vec<_>>(), [Some(Bulk::Generated), None, Some(Bulk::Lock)]);
    }
}
