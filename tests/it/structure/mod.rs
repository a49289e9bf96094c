//! The source keeps the shape that docs/architecture.md describes.

#![expect(
    clippy::unwrap_used,
    reason = "unreadable source should fail the test on the spot"
)]

mod imports;

use std::collections::{BTreeMap, BTreeSet};

use self::imports::{Module, Sources};

const MOST_FILES: usize = 20;

/// The folders in the first column of the table that has this heading, row by row.
fn rows(heading: &str) -> Vec<Vec<&'static str>> {
    let lines = include_str!("../../../docs/architecture.md").lines();
    let table = lines.skip_while(|line| !line.starts_with(&format!("| {heading} |")));
    let rows = table.skip(2).take_while(|line| line.starts_with('|'));
    let first_cells = rows.map(|row| row.split('|').nth(1).unwrap());
    first_cells
        .map(|cell| cell.split('`').skip(1).step_by(2).collect())
        .collect()
}

/// The imports between the folders under `parent` that do not lead to a lower row.
fn upward_imports(parent: &[String], rows: &[Vec<&str>]) -> Vec<String> {
    let folder_of = |module: &Module| module.strip_prefix(parent)?.first().cloned();
    let row_of = |folder: &str| {
        let row = rows.iter().position(|row| row.contains(&folder));
        row.unwrap_or_else(|| panic!("{folder} is not in the table"))
    };
    let mut upward = Vec::new();
    let mut checked = 0;
    for (module, used_modules) in Sources::read().imports() {
        for used in used_modules {
            let (Some(from), Some(to)) = (folder_of(&module), folder_of(&used)) else {
                continue;
            };
            checked += 1;
            if from != to && row_of(&to) <= row_of(&from) {
                upward.push(format!("{} uses {}", module.join("/"), used.join("/")));
            }
        }
    }
    assert!(checked > 100, "only {checked} imports were found");
    upward
}

#[test]
fn a_folder_uses_only_those_below_it() {
    assert_eq!(upward_imports(&[], &rows("Folder")), [""; 0]);
}

#[test]
fn a_folder_of_workflow_uses_only_those_below_it() {
    assert_eq!(
        upward_imports(&["workflow".into()], &rows("In `workflow`")),
        [""; 0]
    );
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_eq!(in_circles(Sources::read().imports()), [""; 0]);
}

#[test]
fn a_circle_is_found_through_a_re_export() {
    let circles = |b: &str| {
        let files = [
            ("x", "pub use a::A;\npub use b::*;"),
            ("x/a", "use super::{B};\npub struct A;"),
            ("x/b", b),
        ];
        in_circles(
            Sources::of(files.map(|(name, text)| (name.to_owned(), text.to_owned()))).imports(),
        )
    };
    assert_eq!(circles("pub struct B(crate::x::A);"), ["x/a", "x/b"]);
    assert_eq!(circles("// Unlike crate::x::A.\npub struct B;"), [""; 0]);
}

#[test]
fn no_folder_is_crowded() {
    let mut sizes: BTreeMap<String, usize> = BTreeMap::new();
    for file in imports::source_files() {
        let folder = file.rsplit_once('/').map_or("", |(folder, _)| folder);
        *sizes.entry(folder.to_owned()).or_default() += 1;
    }
    assert!(sizes.remove("cli/commands").is_some());
    sizes.retain(|_, files| *files > MOST_FILES);
    assert_eq!(sizes, BTreeMap::new());
}

/// Takes away the files that import nothing, or that nothing imports, until only circles are left.
fn in_circles(mut imports: BTreeMap<Module, BTreeSet<Module>>) -> Vec<String> {
    loop {
        let present: BTreeSet<Module> = imports.keys().cloned().collect();
        let imported: BTreeSet<Module> = imports.values().flatten().cloned().collect();
        imports.retain(|module, used| imported.contains(module) && !used.is_disjoint(&present));
        if imports.len() == present.len() {
            return imports.keys().map(|module| module.join("/")).collect();
        }
    }
}
