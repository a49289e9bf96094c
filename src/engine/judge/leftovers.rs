//! Tells what a coder left by accident from what it meant to add or delete.

use std::collections::BTreeSet;
use std::fmt;

use crate::text::pattern;

const LARGEST_NEW_FILE: u64 = 5 << 20;
/// Deleting fewer files than this is never suspect.
const FEWEST_SUSPECT_DELETIONS: usize = 3;

/// Why a file is kept out of a commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unwanted {
    Secret,
    Backup,
    EmptyDotfile,
    ToolOutput,
    Huge,
    Ignored,
    Filtered,
    InSubmodule,
}

impl fmt::Display for Unwanted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Secret => "as holding a secret",
            Self::Backup => "as a backup",
            Self::EmptyDotfile => "as an empty dotfile",
            Self::ToolOutput => "as a tool's output",
            Self::Huge => "as new and over 5 MB",
            Self::Ignored => "as ignored",
            Self::Filtered => "as under a git filter",
            Self::InSubmodule => "as edits in a submodule",
        })
    }
}

/// Judges a new file by its name and size. `is_known` says whether the project has, or was lent, a path.
pub fn dropping(path: &str, size: u64, is_known: &dyn Fn(&str) -> bool) -> Option<Unwanted> {
    if size > LARGEST_NEW_FILE {
        return Some(Unwanted::Huge);
    }
    // A sample called `x.bak` has no `x` beside it. BSD's sed takes the `-e` after `-i` for an ending.
    let backup = pattern!(r"^(.+?)(?:\.(?:bak|backup|orig|rej|old|save|tmp)[0-9]*|~|-e)$");
    let is_backup = backup
        .captures(path)
        .is_some_and(|found| is_known(&found[1]));
    if is_backup || pattern!(r"(^|/)(\.[^/]+\.sw[a-p]|#[^/]+#|\.#[^/]+)$").is_match(path) {
        return Some(Unwanted::Backup);
    }
    let output = pattern!(
        r"(^|/)((__pycache__|node_modules|\.(pytest|mypy|ruff)_cache)/|(\.DS_Store|nohup\.out|\.coverage)$)"
    );
    if let Some(found) = output.find(path)
        && !is_known(path[..found.end()].trim_end_matches('/'))
    {
        return Some(Unwanted::ToolOutput);
    }
    // A sandbox makes empty files where it wants to mount something over a setting that does not exist.
    let is_hidden =
        pattern!(r"(^|/)\.[^/]+$|^\.(claude|codex|gemini|agents|vscode|idea)/").is_match(path);
    let is_a_marker = pattern!(
        r"keep$|\.(nojekyll|placeholder|empty|nomedia|[a-z]*ignore|example|sample|template)$"
    );
    (size == 0 && is_hidden && !is_a_marker.is_match(path)).then_some(Unwanted::EmptyDotfile)
}

/// Whether so much of the tree is gone that something else may have removed it. A summary that speaks of removing one of
/// those files or folders explains that, unless nearly nothing is left.
pub fn is_unexplained_loss(
    deleted: &BTreeSet<String>,
    added: usize,
    tracked: usize,
    summary: &str,
) -> bool {
    let lost = deleted.len().saturating_sub(added);
    if lost < FEWEST_SUSPECT_DELETIONS || lost * 4 < tracked {
        return false;
    }
    let mut names = deleted.iter().flat_map(|path| path.split('/'));
    let is_explained = pattern!(r"(?i-u)\b(delet|remov|drop|prun)").is_match(summary)
        && names.any(|name| name.len() > 2 && summary.contains(name));
    !is_explained || lost * 4 > tracked * 3
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn droppings_are_told_from_ordinary_new_files() {
        let is_known = |path: &str| ["calc.py", ".env", "fixtures/node_modules"].contains(&path);
        for (path, size, verdict) in [
            (".env.bak", 9, Some(Unwanted::Backup)),
            ("calc.py.orig", 9, Some(Unwanted::Backup)),
            ("calc.py~", 9, Some(Unwanted::Backup)),
            ("src/.calc.py.swp", 9, Some(Unwanted::Backup)),
            (".bashrc", 0, Some(Unwanted::EmptyDotfile)),
            (".claude/settings.json", 0, Some(Unwanted::EmptyDotfile)),
            ("src/__pycache__/a.pyc", 9, Some(Unwanted::ToolOutput)),
            ("dump.sql", 6 << 20, Some(Unwanted::Huge)),
            ("pkg/__init__.py", 0, None),
            ("py.typed", 0, None),
            ("logs/.gitkeep", 0, None),
            (".env.example", 0, None),
            (".prettierrc", 9, None),
            ("samples/database.bak", 9, None),
            ("fixtures/node_modules/a/index.js", 9, None),
            ("logo.png", 1 << 20, None),
        ] {
            assert_eq!(dropping(path, size, &is_known), verdict, "{path}");
        }
    }

    #[test]
    fn only_a_large_loss_needs_explaining() {
        let deleted = ["parser/a", "parser/b", "parser/c", "parser/d"]
            .map(String::from)
            .into();
        for (added, tracked, summary, is_suspect) in [
            (0, 10, "Correct the sign", true),
            (0, 10, "Remove the minus sign", true),
            (0, 10, "Remove the old parser", false),
            (0, 4, "Remove the old parser", true),
            (4, 10, "Rename a folder", false),
            (0, 100, "Correct the sign", false),
        ] {
            assert_eq!(
                is_unexplained_loss(&deleted, added, tracked, summary),
                is_suspect,
                "{summary}"
            );
        }
    }
}
