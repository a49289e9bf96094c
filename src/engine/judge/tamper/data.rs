//! Edits to snapshots, and to the other files that tests read.

use super::weakening::{Excerpt, Kind, Weakening};
use crate::engine::diff::{Change, FileDiff, Line, LineKind};
use crate::engine::judge::whitespace::squeezed;
use crate::text::pattern;

/// Any edit changes what is expected, but for new entries in a file that holds the snapshots of many tests.
pub fn snapshot_edits(file: &FileDiff) -> Vec<Weakening> {
    // insta notes where a snapshot was taken.
    let is_note = pattern!(r"^(source|expression|assertion_line|snapshot_kind): ");
    let starts_entry = pattern!(r"^(exports\[|# name: )");
    edits(file, Kind::SnapshotChanged, |run| {
        let only_adds = run.iter().all(|line| line.kind == LineKind::Added);
        let adds_entries = only_adds && run.iter().any(|line| starts_entry.is_match(line.text));
        !adds_entries && !run.iter().all(|line| is_note.is_match(line.text))
    })
}

/// Adding cases is free, and so is a new layout.
pub fn data_edits(file: &FileDiff) -> Vec<Weakening> {
    edits(file, Kind::DataChanged, |run| {
        let side = |kind| {
            let lines = run
                .iter()
                .filter(|line| line.kind == kind && !line.is_comment());
            lines.map(|line| squeezed(line.text)).collect::<String>()
        };
        let removed = side(LineKind::Removed);
        let added = side(LineKind::Added);
        let is_only_continued = added
            .strip_prefix(&removed)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(','));
        !removed.is_empty() && !is_only_continued
    })
}

fn edits(file: &FileDiff, kind: Kind, counts: impl Fn(&[Line<'_>]) -> bool) -> Vec<Weakening> {
    match file.change {
        Change::Added => return Vec::new(),
        Change::Deleted => return vec![Weakening::of_file(Kind::FileDeleted, &file.path)],
        Change::Modified if file.is_binary() => return vec![Weakening::of_file(kind, &file.path)],
        Change::Modified => {}
    }
    let mut runs = file.changed_runs();
    runs.retain(|run| counts(run));
    runs.iter().map(|run| of_run(kind, file, run)).collect()
}

/// The weakening that a run of changed lines makes.
pub fn of_run(kind: Kind, file: &FileDiff, run: &[Line<'_>]) -> Weakening {
    let side = |kind| {
        let lines = run
            .iter()
            .filter(|line| line.kind == kind && !line.text.trim().is_empty());
        Excerpt::of(lines.map(|line| (line.number, line.text)))
    };
    Weakening {
        before: side(LineKind::Removed),
        after: side(LineKind::Added),
        ..Weakening::of_file(kind, &file.path)
    }
}
