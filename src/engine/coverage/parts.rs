//! Divides a change into parts that fit a prompt. Nothing is ever cut off.

use super::Bulk;
use crate::engine::diff::{FileDiff, hunk_start};
use crate::text::head;

/// What one reviewer call reads.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Part {
    pub files: Vec<String>,
    pub patch: String,
    /// The files that the part names and does not show.
    pub named: Vec<(String, Bulk)>,
}

impl Part {
    /// A line for each named file.
    pub fn named_list(&self) -> String {
        self.named
            .iter()
            .map(|(path, bulk)| named_line(path, *bulk))
            .collect()
    }
}

fn named_line(path: &str, bulk: Bulk) -> String {
    format!("{path} ({bulk:?})\n")
}

/// Packs the files, in order, and then the names into parts of at most `budget` bytes. There is always one part.
pub fn split<'a>(
    files: impl IntoIterator<Item = &'a FileDiff>,
    named: &[(&FileDiff, Bulk)],
    budget: usize,
) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut part = Part::default();
    let mut size = 0;
    let mut make_room = |part: &mut Part, bytes: usize| {
        if size > 0 && size + bytes > budget {
            parts.push(std::mem::take(part));
            size = 0;
        }
        size += bytes;
    };
    for file in files {
        for piece in pieces(file, budget) {
            make_room(&mut part, piece.len());
            if part.files.last() != Some(&file.path) {
                part.files.push(file.path.clone());
            }
            part.patch += &piece;
        }
    }
    for (file, bulk) in named {
        make_room(&mut part, named_line(&file.path, *bulk).len());
        part.named.push((file.path.clone(), *bulk));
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
                    pieces.push(std::mem::replace(
                        &mut piece,
                        format!("@@ continued at new line {number} @@\n"),
                    ));
                }
                piece += chunk;
                rest = &rest[chunk.len()..];
            }
            number = hunk_start(line).unwrap_or(number + u32::from(line.starts_with([' ', '+'])));
        }
    }
    pieces.push(piece);
    pieces
        .iter()
        .map(|piece| {
            format!(
                "{header}{piece}{}",
                if piece.ends_with('\n') { "" } else { "\n" }
            )
        })
        .collect()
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
    use crate::engine::diff::{Change, Diff};

    #[test]
    fn every_line_lands_in_a_part_within_the_budget() {
        let big: String = (0..500).map(|n| format!("+line {n}\n")).collect();
        let long = format!("+{}", "é".repeat(3000));
        let diff = Diff::sample(&[
            ("a", Change::Modified, "+small"),
            ("b", Change::Added, &big),
            ("c", Change::Added, &long),
        ]);
        let parts = split(&diff.files, &[], 1000);
        assert!(
            parts
                .iter()
                .all(|part| part.patch.len() <= 1000 && part.patch.starts_with("diff --git"))
        );
        let all: String = parts.iter().map(|part| part.patch.as_str()).collect();
        assert!((0..500).all(|n| all.matches(&format!("+line {n}\n")).count() == 1));
        assert_eq!(all.matches('é').count(), 3000);
        assert!(all.contains("@@ continued at new line"));
    }

    #[test]
    fn every_name_lands_in_a_part_within_the_budget() {
        let icons: Vec<FileDiff> = (0..320)
            .map(|n| FileDiff {
                path: format!("{n}.png"),
                ..FileDiff::default()
            })
            .collect();
        let named: Vec<_> = icons.iter().map(|icon| (icon, Bulk::Binary)).collect();
        let parts = split(
            &Diff::sample(&[("a", Change::Added, "+a")]).files,
            &named,
            1000,
        );
        assert!(
            parts
                .iter()
                .all(|part| part.patch.len() + part.named_list().len() <= 1000)
        );
        assert_eq!(
            parts.iter().map(|part| part.named.len()).sum::<usize>(),
            320
        );
    }
}
