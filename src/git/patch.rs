//! Reads the output of `git diff-tree -z --raw --patch`.
//!
//! Paths come from the NUL-separated list, where git does not quote them. Each file's section is
//! kept as git wrote it, since reviewers are shown that text.

use crate::engine::diff::{Change, Diff, FileDiff};

pub(super) fn parse(output: &[u8]) -> Diff {
    let output = String::from_utf8_lossy(output);
    let (list, patch) = output.split_once("\0\0").unwrap_or((&output, ""));
    let mut sections = sections(patch);
    let mut fields = list.split('\0');
    let mut files = Vec::new();
    while let (Some(summary), Some(first_path)) = (fields.next(), fields.next()) {
        let status = summary.rsplit(' ').next().unwrap_or_default();
        let (old_blob, new_blob) = blobs(summary);
        let second_path = if status.starts_with('R') {
            fields.next()
        } else {
            None
        };
        // A file that became a link, or the reverse, is shown as a deletion and an addition.
        let section_count = if status == "T" { 2 } else { 1 };
        let patch: String = sections.by_ref().take(section_count).collect();
        files.push(FileDiff {
            path: second_path.unwrap_or(first_path).to_owned(),
            old_blob,
            new_blob,
            renamed_from: second_path.map(|_| first_path.to_owned()),
            change: match status {
                "A" => Change::Added,
                "D" => Change::Deleted,
                _ => Change::Modified,
            },
            patch: patch.replace('\0', "\u{fffd}"),
        });
    }
    Diff { files }
}

/// From `:OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS`, the id of each side that is a regular file.
fn blobs(summary: &str) -> (Option<String>, Option<String>) {
    let words: Vec<&str> = summary.trim_start_matches(':').split(' ').collect();
    let [old_mode, new_mode, old_id, new_id, _] = words[..] else {
        return (None, None);
    };
    let blob = |mode: &str, id: &str| mode.starts_with("100").then(|| id.to_owned());
    (blob(old_mode, old_id), blob(new_mode, new_id))
}

/// A line of content always starts with a sign, so it is never mistaken for a header.
fn sections(mut patch: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = patch
            .find("\ndiff --git ")
            .map_or(patch.len(), |newline| newline + 1);
        let (section, rest) = patch.split_at(end);
        patch = rest;
        (!section.is_empty()).then_some(section)
    })
}
