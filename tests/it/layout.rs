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

fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

#[test]
fn a_folder_uses_only_those_below_it() {
    let manual = read(&project("docs/architecture.md"));
    let table = manual
        .lines()
        .skip_while(|line| !line.starts_with("| Folder"))
        .skip(2)
        .take_while(|line| line.starts_with('|'));
    let rows: Vec<Vec<&str>> = table
        .map(|row| quoted(row.split('|').nth(1).unwrap()).collect())
        .collect();
    let row_of = |folder: &str| {
        rows.iter()
            .position(|row| row.contains(&folder))
            .unwrap_or_else(|| panic!("{folder} is not in the table"))
    };
    let mut files = files_under(&project("src"));
    files.retain(|file| {
        file.parent() != Some(&project("src")) && file.extension() == Some("rs".as_ref())
    });
    assert!(!files.is_empty(), "no source file was found");
    for file in &files {
        let folder = file
            .strip_prefix(project("src"))
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap();
        for path in read(file).split("crate::").skip(1) {
            let names = path
                .strip_prefix('{')
                .map_or(path.split(|c: char| !c.is_alphabetic()).next(), |list| {
                    list.split('}').next()
                })
                .unwrap();
            for used in names.split(", ") {
                assert!(
                    used == folder || row_of(used) > row_of(folder),
                    "{} uses {used}",
                    file.display()
                );
            }
        }
    }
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
