//! Guesses which of a fix's changes could alter behaviour in ways that passing tests would not show.

use crate::engine::diff::{Diff, LineKind};
use crate::text::{clip, pattern};

/// At most one note of each kind for each file.
pub fn notes(fix: &Diff) -> Vec<String> {
    let signature = pattern!(
        r"(?-u:^\s*(?:(?:pub(?:\(\w+\))?|export|public|async|static|default)\s+)*(?:def|fn|func|function)\b)"
    );
    let security =
        pattern!(r"(?i-u:passw|authenti|authoriz|credential|permission|secret|csrf|crypt)");
    let query = pattern!(
        r"(?i-u:\bselect\b[ -~]+\bfrom\b|\binsert into\b|\bupdate \w+ set\b|\bdelete from\b)"
    );
    let errors = pattern!(r"(?-u:\b(?:raise|throw|except|catch|rescue)\b)");
    // A new function changes nothing for anybody, so only a signature that is gone counts.
    let kinds = [
        ("a signature", signature, false),
        ("security", security, true),
        ("a query", query, true),
        ("error handling", errors, true),
    ];
    let is_test_or_prose = |path: &str| {
        pattern!(r"(?i-u:(^|[/_.])(tests?|specs?)[/_.]|\.(md|rst|txt)$)").is_match(path)
    };
    let mut notes = Vec::new();
    for file in fix
        .files
        .iter()
        .filter(|file| !is_test_or_prose(&file.path))
    {
        for (kind, pattern, counts_added) in kinds {
            let mut lines = Vec::new();
            if counts_added {
                lines.extend(file.lines_of(LineKind::Added));
            }
            lines.extend(file.lines_of(LineKind::Removed));
            let hit = lines
                .iter()
                .find(|line| !line.is_comment() && pattern.is_match(line.text));
            if let Some(line) = hit {
                let code = clip(line.text.trim(), 100);
                notes.push(format!("{}: touches {kind}: {code}", file.path));
            }
        }
    }
    notes
}
