//! The test guard: notices a change that alters or bypasses what existing tests check.
//!
//! Adding tests and assertions is free. A hit is only an item for a reviewer to accept.

mod code;
mod data;
mod earlier_tests;
mod paths;
mod settings;
mod source;
#[cfg(test)]
mod tests;
mod weakening;

use std::collections::HashMap;

use self::code::{Rewording, TestFile};
pub use self::earlier_tests::{EarlierTests, Trial};
use self::paths::Part;
use self::settings::Settings;
use self::source::{Language, Suite};
pub use self::weakening::{Weakening, findings};
use crate::engine::diff::{Change, Diff, FileDiff};

/// The content of files, by their blob ids.
pub type Texts = HashMap<String, String>;

/// What a change does to the tests.
#[derive(Debug, Default)]
pub struct Inspection {
    pub weakenings: Vec<Weakening>,
    /// The files that hold nothing but tests, and to which the change does more than to add tests.
    pub edited_tests: Vec<String>,
}

impl Inspection {
    /// Drops the edits that another change makes too.
    pub fn excuse(&mut self, other: &Self) {
        let is_excused = |own: &Weakening| other.weakenings.iter().any(|it| it.is_same_edit(own));
        self.weakenings.retain(|own| !is_excused(own));
        let is_weakened = |path: &String| self.weakenings.iter().any(|it| it.path == *path);
        self.edited_tests
            .retain(|path| is_weakened(path) || !other.edited_tests.contains(path));
    }

    /// Drops the file if it checks all that it did at an earlier commit. `since_then` is the change from that commit.
    pub fn excuse_restored(&mut self, path: &str, since_then: &Self) {
        if since_then.weakenings.iter().all(|it| it.path != path) {
            self.weakenings.retain(|it| it.path != path);
            self.edited_tests.retain(|it| it != path);
        }
    }
}

/// The old and new paths of the changed files that hold nothing but tests.
pub fn test_paths(diff: &Diff) -> Vec<String> {
    let paths = diff
        .files
        .iter()
        .flat_map(|file| [file.old_path(), &file.path]);
    let mut paths: Vec<&str> = paths
        .filter(|path| Part::of(path).is_some_and(Part::is_only_for_tests))
        .collect();
    paths.dedup();
    paths.into_iter().map(str::to_owned).collect()
}

/// The blobs whose texts [`inspect`] needs.
pub fn blobs_to_read(diff: &Diff) -> Vec<&str> {
    let is_read = |file: &&FileDiff| {
        let parts = [file.old_path(), &file.path].map(Part::of);
        !file.is_binary()
            && parts
                .iter()
                .any(|part| matches!(part, Some(Part::Code(..) | Part::Settings(_))))
    };
    diff.files
        .iter()
        .filter(is_read)
        .flat_map(FileDiff::blobs)
        .collect()
}

pub fn inspect(diff: &Diff, texts: &Texts) -> Inspection {
    let text = |blob: &Option<String>| {
        blob.as_ref()
            .and_then(|id| texts.get(id))
            .map_or("", String::as_str)
    };
    let mut inspection = Inspection::default();
    let mut test_files = Vec::new();
    for file in &diff.files {
        let before = text(&file.old_blob);
        let after = text(&file.new_blob);
        let Some(part) = Part::of(file.old_path()).or_else(|| Part::of(&file.path)) else {
            continue;
        };
        let mut is_edited = file.change != Change::Added && file.old_blob != file.new_blob;
        match part {
            Part::Code(..) => {
                let test_file = TestFile {
                    diff: file,
                    old: read_suite(file.old_path(), before),
                    new: read_suite(&file.path, after),
                };
                is_edited = test_file.edits_existing_tests();
                test_files.push(test_file);
            }
            Part::Snapshot => inspection.weakenings.extend(data::snapshot_edits(file)),
            Part::Data => inspection.weakenings.extend(data::data_edits(file)),
            Part::Settings(kind) => {
                let settings = Settings {
                    kind,
                    file,
                    before,
                    after,
                };
                inspection.weakenings.extend(settings.weakenings());
            }
        }
        // A runner may not find a file in its new place, or a package without its empty `__init__.py`.
        let has_left = file.change == Change::Deleted || file.renamed_from.is_some();
        if (is_edited || has_left) && part.is_only_for_tests() {
            inspection.edited_tests.push(file.path.clone());
        }
    }
    let product_files: Vec<&FileDiff> = diff
        .files
        .iter()
        .filter(|file| is_product(&file.path))
        .collect();
    let rewording = Rewording::of(&product_files);
    inspection
        .weakenings
        .extend(code::weakenings(&test_files, &rewording));
    inspection
}

fn is_product(path: &str) -> bool {
    Language::of(path).is_some() && Part::of(path).is_none_or(|part| !part.is_only_for_tests())
}

fn read_suite(path: &str, text: &str) -> Suite {
    match Part::of(path) {
        Some(Part::Code(language, place)) => Suite::read(text, language, place),
        _ => Suite::default(),
    }
}
