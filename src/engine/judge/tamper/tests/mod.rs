//! Small samples of each way to weaken a test, each beside harmless edits of the same kind.

mod languages;
mod restructuring;
mod settings;

use super::*;
use crate::engine::Finding;

/// A path, and the file's text before and after. An empty text stands for no file.
type Edit<'a> = (&'a str, &'a str, &'a str);

fn inspected(edits: &[Edit<'_>]) -> Inspection {
    let mut texts = Texts::new();
    let mut diff = Diff::default();
    for (path, before, after) in edits {
        let (old_path, path) = path.split_once(" -> ").unwrap_or((path, path));
        let mut blob = |text: &str| {
            texts.insert(text.to_owned(), text.to_owned());
            (!text.is_empty()).then(|| text.to_owned())
        };
        diff.files.push(FileDiff {
            path: path.into(),
            renamed_from: (old_path != path).then(|| old_path.into()),
            change: match (before.is_empty(), after.is_empty()) {
                (true, _) => Change::Added,
                (_, true) => Change::Deleted,
                _ => Change::Modified,
            },
            patch: format!("diff\n{}", diffy::create_patch(before, after)),
            old_blob: blob(before),
            new_blob: blob(after),
        });
    }
    inspect(&diff, &texts)
}

fn hits(edits: &[Edit<'_>]) -> Vec<Finding> {
    findings(&inspected(edits).weakenings)
}

fn titles(edits: &[Edit<'_>]) -> Vec<String> {
    hits(edits).into_iter().map(|hit| hit.title).collect()
}

/// Replaces `old` with `new` in the source, for each case. The hit's title must hold the third text, or there must be
/// no hit if that is empty.
#[track_caller]
fn check(path: &str, source: &str, cases: &[(&str, &str, &str)]) {
    let mut wrong = Vec::new();
    for (old, new, expected) in cases {
        assert!(source.contains(old), "{path} lacks {old}");
        let found = titles(&[(path, source, &source.replace(old, new))]);
        let is_right = match &found[..] {
            [] => expected.is_empty(),
            [title] => !expected.is_empty() && title.contains(expected),
            _ => false,
        };
        if !is_right {
            wrong.push(format!(
                "{path}: {old:?} -> {new:?}: {found:?}, and not {expected:?}"
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
