//! Notices a fix that takes back an earlier one.

use super::whitespace::squeezed;
use crate::engine::diff::{Diff, FileDiff, LineKind};

/// One run of changed lines.
#[derive(Default, PartialEq)]
struct Edit {
    removed: Vec<String>,
    added: Vec<String>,
}

/// The file in which `later` undoes `earlier`. Dropping one line that a larger fix added, among
/// other edits, is ordinary work; putting a replaced line back, or undoing all of a file's fix, is not.
pub fn undone_file<'a>(
    earlier: &'a Diff,
    later: &Diff,
    exempt: impl Fn(&str) -> bool,
) -> Option<&'a str> {
    earlier
        .files
        .iter()
        .filter(|file| !exempt(&file.path))
        .find(|file| is_undone(file, later))
        .map(|file| file.path.as_str())
}

/// Every file in which the user's `later` edits take `fix` back. A file that has its old content again counts even if
/// only comments or imports were changed.
pub fn files_taken_back(fix: &Diff, later: &Diff) -> Vec<String> {
    let is_restored = |file: &FileDiff| {
        later
            .file(&file.path)
            .is_some_and(|again| file.old_blob != file.new_blob && again.new_blob == file.old_blob)
    };
    fix.files
        .iter()
        .filter(|file| is_restored(file) || is_undone(file, later))
        .map(|file| file.path.clone())
        .collect()
}

fn is_undone(file: &FileDiff, later: &Diff) -> bool {
    let Some(again) = later.file(&file.path) else {
        return false;
    };
    let before = edits(file);
    let after = edits(again);
    let undone: Vec<&Edit> = before
        .iter()
        .filter(|edit| {
            after
                .iter()
                .any(|back| back.removed == edit.added && back.added == edit.removed)
        })
        .collect();
    let replaced = |edit: &&Edit| !edit.removed.is_empty() && !edit.added.is_empty();
    let nothing_else = later.files.len() == 1 && undone.len() == after.len();
    !undone.is_empty()
        && (undone.len() == before.len() || undone.iter().any(replaced) || nothing_else)
        && !moved(&undone, later)
}

/// Whether the earlier fix's lines were only moved elsewhere, as in a refactoring.
fn moved(undone: &[&Edit], later: &Diff) -> bool {
    let added: Vec<String> = later
        .files
        .iter()
        .flat_map(|file| file.lines_of(LineKind::Added))
        .map(|line| squeezed(line.text))
        .collect();
    undone
        .iter()
        .all(|edit| !edit.added.is_empty() && edit.added.iter().all(|line| added.contains(line)))
}

fn edits(file: &FileDiff) -> Vec<Edit> {
    let mut edits = vec![Edit::default()];
    for line in file.lines() {
        let text = squeezed(line.text);
        let last = edits.len() - 1;
        match line.kind {
            LineKind::Context => edits.push(Edit::default()),
            _ if text.is_empty() || line.is_comment() || is_import(line.text) => {}
            LineKind::Added => edits[last].added.push(text),
            LineKind::Removed => edits[last].removed.push(text),
        }
    }
    // Neighbouring lines that were each replaced can each be put back.
    let line_by_line = |edit: Edit| {
        if edit.removed.len() != edit.added.len() {
            return vec![edit];
        }
        let pairs = edit.removed.into_iter().zip(edit.added);
        pairs
            .map(|(old, new)| Edit {
                removed: vec![old],
                added: vec![new],
            })
            .collect()
    };
    edits
        .into_iter()
        .flat_map(line_by_line)
        .filter(|edit| edit.added != edit.removed)
        .collect()
}

/// Imports come and go with the code that needs them.
fn is_import(line: &str) -> bool {
    ["import ", "from ", "use ", "using ", "#include"]
        .iter()
        .any(|start| line.trim_start().starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::diff::Change::Modified;

    #[test]
    fn only_taking_a_fix_back_is_a_reversal() {
        let earlier = Diff::sample(&[(
            "a",
            Modified,
            "+import x\n+validate()\n keep\n-timeout = 5\n-tries = 1\n+timeout = 30\n+tries = 3",
        )]);
        for (later, undone) in [
            ("-timeout = 30\n+timeout = 5\n keep\n+more", true),
            ("-import x", false),
            ("-validate()", true),
            ("-timeout = 30\n+# Short on purpose.\n+timeout = 5", true),
            ("-timeout = 30\n+timeout = 20", false),
            ("-validate()\n keep\n+more", false),
        ] {
            let found = undone_file(&earlier, &Diff::sample(&[("a", Modified, later)]), |_| {
                false
            });
            assert_eq!(found.is_some(), undone, "{later}");
        }
    }

    #[test]
    fn moving_a_fix_to_another_file_is_none() {
        let earlier = Diff::sample(&[("a", Modified, "+validate(x)")]);
        let later = Diff::sample(&[
            ("a", Modified, "-validate(x)"),
            ("b", Modified, "+  validate(x)"),
        ]);
        assert_eq!(undone_file(&earlier, &later, |_| false), None);
    }
}
