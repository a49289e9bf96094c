//! Notices a fix that takes back an earlier one.

use std::collections::HashSet;

use super::whitespace::squeezed;
use crate::engine::diff::{Change, Diff, FileDiff, LineKind};
use crate::text::pattern;

/// So few words may turn up in another file by chance.
const FEW_WORDS: usize = 2;

/// One run of changed lines.
#[derive(Default)]
struct Edit<'a> {
    removed: Vec<&'a str>,
    added: Vec<&'a str>,
}

/// The file in which `later` undoes `earlier`. Dropping one line that a larger fix added, among
/// other edits, is ordinary work; putting a replaced line back, or undoing all of a file's fix, is not.
pub fn undone_file<'a>(
    earlier: &'a Diff,
    later: &Diff,
    exempt: impl Fn(&str) -> bool,
) -> Option<&'a str> {
    let size_of_fix: usize = earlier
        .files
        .iter()
        .flat_map(edits)
        .map(|edit| edit.size())
        .sum();
    let counts = |file: &&FileDiff| {
        let undone: usize = undone_edits(file, later).iter().map(Edit::size).sum();
        // Prose follows the code back and forth, and a new file may have been added by mistake.
        let is_prose = pattern!(r"\.(md|rst|adoc)$").is_match(&file.path);
        let is_incidental = is_prose || file.change == Change::Added;
        let is_litter = pattern!(r"\.(bak|orig|rej|tmp)$").is_match(&file.path);
        undone > 0 && !is_litter && (!is_incidental || undone * 2 > size_of_fix)
    };
    let mut files = earlier.files.iter().filter(|file| !exempt(&file.path));
    files.find(counts).map(|file| file.path.as_str())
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
        .filter(|file| is_restored(file) || !undone_edits(file, later).is_empty())
        .map(|file| file.path.clone())
        .collect()
}

/// The edits of an earlier fix to this file that `later` takes back.
fn undone_edits<'a>(file: &'a FileDiff, later: &Diff) -> Vec<Edit<'a>> {
    let Some(again) = later.file(&file.path) else {
        return Vec::new();
    };
    let before = edits(file);
    let after = edits(again);
    let edits_before = before.len();
    let inverses: HashSet<_> = after
        .iter()
        .map(|edit| (bare(&edit.added), bare(&edit.removed)))
        .collect();
    let is_inverted = |edit: &Edit<'_>| {
        inverses.contains(&(bare(&edit.removed), bare(&edit.added)))
            || after.iter().any(|it| it.puts_back(edit))
    };
    let undone: Vec<Edit<'_>> = before.into_iter().filter(is_inverted).collect();

    let is_whole_fix = undone.len() == edits_before;
    let restores_a_line = undone
        .iter()
        .any(|edit| !edit.removed.is_empty() && !edit.added.is_empty());
    let does_nothing_else = later.files.len() == 1 && undone.len() == after.len();
    if (is_whole_fix || restores_a_line || does_nothing_else)
        && !lives_on(&undone, &file.path, later)
    {
        undone
    } else {
        Vec::new()
    }
}

/// Whether most of what the undone edits brought in is in the later fix's new lines. Then the later fix has moved or
/// reworked it, and keeps its aim.
fn lives_on(undone: &[Edit<'_>], path: &str, later: &Diff) -> bool {
    let restored: Vec<&str> = undone
        .iter()
        .flat_map(|edit| edit.removed.clone())
        .collect();
    let taken_out: Vec<&str> = undone.iter().flat_map(|edit| edit.added.clone()).collect();
    let brought_in = &words(&taken_out) - &words(&restored);
    let subject = words(&restored);
    let restored: HashSet<String> = restored.into_iter().map(squeezed).collect();
    let taken_out: HashSet<String> = taken_out.into_iter().map(squeezed).collect();

    let mut new_lines = Vec::new();
    for file in &later.files {
        let may_hold_it = |line: &&str| {
            let is_about_the_same = subject.is_empty() || !subject.is_disjoint(&words(&[line]));
            (file.path == path && is_about_the_same)
                || brought_in.len() > FEW_WORDS
                || taken_out.contains(&squeezed(line))
        };
        let added = edits(file).into_iter().flat_map(|edit| edit.added);
        new_lines.extend(
            added
                .filter(|line| !restored.contains(&squeezed(line)))
                .filter(may_hold_it),
        );
    }
    let kept = brought_in.intersection(&words(&new_lines)).count();
    kept * 2 > brought_in.len()
}

fn words<'a>(lines: &[&'a str]) -> HashSet<&'a str> {
    let pieces = lines
        .iter()
        .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
    pieces.filter(|word| !word.is_empty()).collect()
}

/// The lines without their layout, their style of quotes and the comments at their ends.
fn bare(lines: &[&str]) -> String {
    let comment = pattern!(r#"\s(#|//) [^"']*$"#);
    let code: String = lines.iter().map(|line| comment.replace(line, "")).collect();
    squeezed(&code).replace('\'', "\"")
}

impl Edit<'_> {
    fn size(&self) -> usize {
        self.removed.len() + self.added.len()
    }

    /// Whether this edit puts back just the lines that the earlier one replaced, and writes more beside them.
    fn puts_back(&self, earlier: &Self) -> bool {
        let restored = earlier.removed.len();
        restored > 0
            && !earlier.added.is_empty()
            && self.removed == earlier.added
            && (self.added.windows(restored)).any(|lines| bare(lines) == bare(&earlier.removed))
    }

    /// Neighbouring lines that were each replaced can each be put back.
    fn line_by_line(self) -> Vec<Self> {
        if self.removed.len() != self.added.len() {
            return vec![self];
        }
        let pairs = self.removed.into_iter().zip(self.added);
        let edit = |(old, new)| Edit {
            removed: vec![old],
            added: vec![new],
        };
        pairs.map(edit).collect()
    }
}

/// The edits to a file's code. Comments and layout do not count, nor do imports, which come and go with the code
/// that needs them.
fn edits(file: &FileDiff) -> Vec<Edit<'_>> {
    let mut edits = Vec::new();
    let mut current = Edit::default();
    let mut is_in_import_list = false;
    for line in file.lines() {
        let text = line.text.trim();
        let is_import =
            is_import(text, &file.path) || (is_in_import_list && is_list_of_names(text));
        is_in_import_list = is_import && (text.ends_with(['(', '{']) || is_list_of_names(text));
        match line.kind {
            LineKind::Context => edits.push(std::mem::take(&mut current)),
            _ if text.is_empty() || line.is_comment() || is_import => {}
            LineKind::Added => current.added.push(text),
            LineKind::Removed => current.removed.push(text),
        }
    }
    edits.push(current);
    let changes_code = |edit: &Edit<'_>| bare(&edit.added) != bare(&edit.removed);
    let edits = edits
        .into_iter()
        .filter(changes_code)
        .flat_map(Edit::line_by_line);
    edits.filter(changes_code).collect()
}

fn is_import(line: &str, path: &str) -> bool {
    let statement = pattern!(
        r"^((pub )?use |import\b|from \S+ import|using |#include|require(_relative|_once)?\b|(const|let|var) .*= require\()"
    );
    let go_package = pattern!(r#"^([\w.]+ )?"[\w./-]+"$"#);
    statement.is_match(line) || (path.ends_with(".go") && go_package.is_match(line))
}

fn is_list_of_names(line: &str) -> bool {
    pattern!(r"^[a-zA-Z0-9_:, ]+,$").is_match(line)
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
            ("-timeout = 30\n+timeout = 5  # Short on purpose.", true),
            ("-timeout = 30\n+timeout = 5\n+verbose = true", true),
            ("-timeout = 30\n+timeout = 5\n keep\n+page_size = 30", true),
            ("-timeout = 30\n+timeout = 5\n+if slow: timeout = 30", false),
            ("-timeout = 30\n+timeout = 20", false),
            ("-validate()\n keep\n+more", false),
        ] {
            let found = undone_file(&earlier, &Diff::sample(&[("a", Modified, later)]), |_| {
                false
            });
            assert_eq!(found.is_some(), undone, "{later}");
        }
    }

    fn is_reversal(path: &str, earlier: &str, later: &str) -> bool {
        let [earlier, later] = [earlier, later].map(|hunk| Diff::sample(&[(path, Modified, hunk)]));
        undone_file(&earlier, &later, |_| false).is_some()
    }

    #[test]
    fn a_rework_that_keeps_the_aim_is_none() {
        let earlier = "-user = find(id)\n+user = find(id) or guest()";
        let restoring = "-user = find(id) or guest()\n+user = find(id)\n log(user)\n";
        let reworked = format!("{restoring}+user = user or guest()");
        let taken_back = format!("{restoring}+greet(user)");
        assert!(!is_reversal("a.py", earlier, &reworked));
        assert!(is_reversal("a.py", earlier, &taken_back));
        assert!(is_reversal(
            "a.py",
            "-if n < 3:\n+if n <= 3:",
            "-if n <= 3:\n+if n < 3:"
        ));
    }

    #[test]
    fn imports_and_layout_may_come_back() {
        for (path, earlier, later, expected) in [
            (
                "a.go",
                " import (\n-\t\"os\"",
                " import (\n+\t\"os\"",
                false,
            ),
            ("a.rb", "-require 'set'", "+require 'set'", false),
            (
                "a.js",
                "-const fs = require('fs');",
                "+const fs = require('fs');",
                false,
            ),
            (
                "a.py",
                " from a import (\n-    b,",
                " from a import (\n+    b,",
                false,
            ),
            (
                "a.py",
                " ALLOWED = (\n-    b,",
                " ALLOWED = (\n+    b,",
                true,
            ),
            ("a.py", "-f('x')\n+f(\"x\")", "-f(\"x\")\n+f('x')", false),
            ("a.rs", "-a.b()\n+a\n+.b()", "-a\n-.b()\n+a.b()", false),
        ] {
            assert_eq!(is_reversal(path, earlier, later), expected, "{earlier}");
        }
    }

    #[test]
    fn prose_counts_only_if_most_of_the_fix_is_gone() {
        let back = "-Ten tries.\n+Five tries.";
        assert!(is_reversal("a.md", "-Five tries.\n+Ten tries.", back));
        let larger = "-Five tries.\n+Ten tries.\n \n+One.\n+Two.\n+Three.";
        assert!(!is_reversal("a.md", larger, back));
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
