//! Which folders of a repository are packages that should be checked.

use std::collections::BTreeSet;

use super::tree::{Tree, ancestors, parent};
use crate::gate::manifests::file_name;

const TEST_FOLDERS: [&str; 5] = ["tests", "test", "__tests__", "spec", "specs"];
/// These folders hold third-party code or samples.
const FOREIGN_FOLDERS: [&str; 7] = [
    "node_modules",
    "vendor",
    "third_party",
    "fixtures",
    "testdata",
    "examples",
    "templates",
];
/// Nobody would read the suggested checks of more packages than this.
const MOST_PACKAGES: usize = 30;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stack {
    Python,
    Node,
    Rust,
    Go,
    Maven,
    Gradle,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Package<'a> {
    pub folder: &'a str,
    pub stack: Stack,
}

impl Stack {
    const ALL: [Self; 6] = [
        Self::Python,
        Self::Node,
        Self::Rust,
        Self::Go,
        Self::Maven,
        Self::Gradle,
    ];

    /// Any one of these files makes a folder a package.
    pub fn files(self) -> &'static [&'static str] {
        match self {
            Self::Python => &["pyproject.toml", "setup.py", "noxfile.py", "pytest.ini"],
            Self::Node => &["package.json"],
            Self::Rust => &["Cargo.toml"],
            Self::Go => &["go.mod"],
            Self::Maven => &["pom.xml"],
            Self::Gradle => &[
                "build.gradle",
                "build.gradle.kts",
                "settings.gradle",
                "settings.gradle.kts",
            ],
        }
    }
}

/// The packages at the root, and the package nearest to each test. If the root has no package, also
/// the packages one level below it.
pub fn find<'a>(tree: &Tree<'a>) -> Vec<Package<'a>> {
    let mut all = BTreeSet::new();
    for path in &tree.paths {
        let stack = Stack::ALL
            .into_iter()
            .find(|stack| stack.files().contains(&file_name(path)));
        if let Some(stack) = stack
            && !is_foreign(path)
            && !in_test_folder(path)
        {
            all.insert(Package {
                folder: parent(path),
                stack,
            });
        }
    }
    let folders: BTreeSet<&str> = all.iter().map(|package| package.folder).collect();
    let mut tested = BTreeSet::new();
    for test in tree
        .paths
        .iter()
        .filter(|path| is_test(path) && !is_foreign(path))
    {
        tested.extend(ancestors(parent(test)).find(|folder| folders.contains(folder)));
        // Python needs no manifest.
        if test.starts_with("tests/") && test.ends_with(".py") && file_name(test).contains("test") {
            all.insert(Package {
                folder: "",
                stack: Stack::Python,
            });
        }
    }
    let is_main =
        |folder: &str| folder.is_empty() || (!folders.contains("") && !folder.contains('/'));
    all.into_iter()
        .filter(|package| is_main(package.folder) || tested.contains(package.folder))
        .take(MOST_PACKAGES)
        .collect()
}

fn is_foreign(path: &str) -> bool {
    parent(path)
        .split('/')
        .any(|folder| folder.starts_with('.') || FOREIGN_FOLDERS.contains(&folder))
}

fn in_test_folder(path: &str) -> bool {
    parent(path)
        .split('/')
        .any(|folder| TEST_FOLDERS.contains(&folder))
}

fn is_test(path: &str) -> bool {
    let name = file_name(path);
    name.ends_with("_test.go")
        || name.contains(".test.")
        || name.contains(".spec.")
        || (name.starts_with("test_") && name.ends_with(".py"))
        || in_test_folder(path)
}
