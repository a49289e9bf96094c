//! The recipes of a justfile that verify something.

use super::tree::Tree;
use super::{Detected, Kind};
use crate::config::CheckSpec;
use crate::text::pattern;

pub const FILES: [&str; 4] = ["justfile", "Justfile", "JUSTFILE", ".justfile"];

pub fn checks(tree: &Tree<'_>) -> Vec<Detected> {
    FILES
        .iter()
        .flat_map(|name| tree.text("", name).lines())
        .filter_map(check)
        .collect()
}

fn check(line: &str) -> Option<Detected> {
    // Default values may hold colons and blanks, so they are replaced first.
    let line = pattern!(r#""[^"]*"|'[^']*'|`[^`]*`|\([^)]*\)"#).replace_all(line, "_");
    let (heading, _) = line
        .split_once(':')
        .filter(|(_, rest)| !rest.starts_with('='))?;
    let mut words = heading.trim_start_matches('@').split(' ');
    let name = words.next().filter(|name| {
        name.chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    })?;
    let needs_arguments =
        words.any(|word| !word.is_empty() && !word.starts_with('*') && !word.contains('='));
    let never_ends_or_edits = name
        .split('-')
        .any(|word| ["watch", "update", "fix", "bless"].contains(&word));
    let kind = match name {
        _ if needs_arguments || never_ends_or_edits => return None,
        "check" | "lint" | "typecheck" => Kind::Lint,
        "test" | "verify" => Kind::Test,
        _ if name.starts_with("test-") || name.ends_with("-tests") => Kind::Test,
        _ => return None,
    };
    Some(Detected {
        check: CheckSpec::new(name, format!("just {name}")),
        kind,
    })
}
