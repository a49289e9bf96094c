//! The code and the manual agree.

use std::path::{Path, PathBuf};

use crate::support::*;

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn read(path: &Path) -> String {
    std::fs::read_to_string(path)
        .unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
}

#[test]
fn every_setting_is_in_the_manual() {
    let (manual, source) = (
        read(&project("docs/settings.md")),
        read(&project("src/config/settings.rs")),
    );
    let fields: Vec<_> = source
        .lines()
        .filter_map(|line| line.strip_prefix("    pub ")?.split_once(':'))
        .collect();
    assert!(
        fields.iter().any(|(key, _)| *key == "reviewers"),
        "the settings are no longer in this file"
    );
    for (key, _) in fields {
        assert!(
            key == "agents" || manual.contains(&format!("`{key}`")),
            "{key}"
        );
    }
}

#[test]
fn every_key_of_a_result_is_in_the_manual() {
    let (manual, result) = (
        read(&project("docs/results.md")),
        World::new().json("review", 0),
    );
    for object in [
        &result,
        &result["resolved_items"][0],
        &result["rounds"][0],
        &result["usage"]["totals"],
    ] {
        assert_eq!(
            object
                .as_object()
                .unwrap()
                .keys()
                .find(|key| !manual.contains(&format!("`{key}`"))),
            None
        );
    }
}
