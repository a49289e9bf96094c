//! Which folders of a repository are packages that should be checked.

use std::collections::BTreeSet;

use super::tree::{Tree, ancestors, parent};
use super::words::listed;
use crate::gate::manifests::file_name;

const TEST_FOLDERS: &str = "tests test __tests__ spec specs Tests";
/// These folders hold third-party code, samples or what is no part of the product.
const FOREIGN_FOLDERS: &str = "node_modules vendor vendored third_party third-party thirdparty \
    3rdparty extern external deps fixtures __fixtures__ testdata example examples Example Examples \
    sample samples demo demos template templates playground bench benches benchmark benchmarks \
    doc docs website e2e";
/// Nobody would read the suggested checks of more packages than this.
const MOST_PACKAGES: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stack {
    Python,
    Rust,
    Go,
    Maven,
    Gradle,
    Ruby,
    Dotnet,
    Php,
    Elixir,
    Swift,
    Node,
    /// CMake, Meson, Autotools or a plain Makefile. It is last, since beside another stack a Makefile
    /// is that stack's list of recipes.
    Native,
}

/// Any one of a stack's files makes a folder a package. A name that starts with `*` is an ending.
const MANIFESTS: [(Stack, &str); 12] = [
    (
        Stack::Python,
        "pyproject.toml setup.py noxfile.py pytest.ini tox.ini manage.py Pipfile requirements.txt",
    ),
    (Stack::Rust, "Cargo.toml"),
    (Stack::Go, "go.mod"),
    (Stack::Maven, "pom.xml"),
    (
        Stack::Gradle,
        "build.gradle build.gradle.kts settings.gradle settings.gradle.kts",
    ),
    (Stack::Ruby, "Gemfile"),
    (Stack::Dotnet, "*.sln *.slnx"),
    (Stack::Php, "composer.json"),
    (Stack::Elixir, "mix.exs"),
    (Stack::Swift, "Package.swift"),
    (
        Stack::Native,
        "CMakeLists.txt meson.build configure.ac Makefile makefile GNUmakefile",
    ),
    (Stack::Node, "package.json"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Package<'a> {
    pub folder: &'a str,
    pub stack: Stack,
}

/// The packages at the root, and the package nearest to each test. If the root has no package, also
/// the packages one level below it. Those nearest to the root come first.
pub fn find<'a>(tree: &Tree<'a>) -> Vec<Package<'a>> {
    let mut all = manifests(tree);
    let folders: BTreeSet<&str> = all
        .iter()
        .filter(|package| package.stack != Stack::Native)
        .map(|package| package.folder)
        .collect();
    let tests = tree.paths.iter().filter(|path| is_test(path));
    let tested: BTreeSet<&str> = tests
        .filter_map(|test| ancestors(parent(test)).find(|folder| folders.contains(folder)))
        .collect();
    // Python needs no manifest.
    let is_built = tree.first_of("", "CMakeLists.txt meson.build configure.ac");
    if folders.is_empty() && is_built.is_none() && python_tests(tree, "").next().is_some() {
        all.insert(Package {
            folder: "",
            stack: Stack::Python,
        });
    }
    let has_root = folders.contains("") || is_built.is_some();
    let is_main = |folder: &str| folder.is_empty() || (!has_root && !folder.contains('/'));
    let mut packages: Vec<Package<'a>> = all
        .iter()
        .filter(|package| is_main(package.folder) || tested.contains(package.folder))
        .filter(|package| !is_built_from_above(package, &all))
        .copied()
        .collect();
    packages.sort_by_key(|package| ancestors(package.folder).count());
    packages.truncate(MOST_PACKAGES);
    packages
}

fn manifests<'a>(tree: &Tree<'a>) -> BTreeSet<Package<'a>> {
    let names: Vec<(Stack, &str)> = MANIFESTS
        .iter()
        .flat_map(|(stack, names)| names.split_whitespace().map(|name| (*stack, name)))
        .collect();
    let mut all = BTreeSet::new();
    for path in &tree.paths {
        let file = file_name(path);
        let manifest = names.iter().find(|(_, name)| match name.strip_prefix('*') {
            Some(ending) => file.ends_with(ending),
            None => file == *name,
        });
        let folder = parent(path);
        match manifest {
            Some((Stack::Native, _)) if !folder.is_empty() => {}
            // The two builds of one project run the same tests.
            Some((Stack::Gradle, _)) if tree.has(folder, "pom.xml") => {}
            Some(&(stack, _)) if is_own(path) => {
                all.insert(Package { folder, stack });
            }
            _ => {}
        }
    }
    all
}

/// In these stacks the topmost build runs its modules' tests too.
fn is_built_from_above(package: &Package<'_>, all: &BTreeSet<Package<'_>>) -> bool {
    let stack = package.stack;
    matches!(stack, Stack::Maven | Stack::Gradle | Stack::Dotnet)
        && ancestors(package.folder)
            .skip(1)
            .any(|folder| all.contains(&Package { folder, stack }))
}

/// The project's own Python test files, relative to the folder.
pub fn python_tests<'a>(tree: &Tree<'a>, folder: &str) -> impl Iterator<Item = &'a str> {
    tree.below(folder).filter(|path| {
        let name = file_name(path);
        let is_named = name.ends_with("_test.py")
            || (name.starts_with("test_") && name.ends_with(".py"))
            || name == "tests.py"
            || *path == "test.py";
        is_named && !is_foreign(path)
    })
}

/// Whether a manifest belongs to the product, and not to a sample, a test or a third party.
pub fn is_own(path: &str) -> bool {
    !is_foreign(path) && !in_test_folder(path)
}

fn is_foreign(path: &str) -> bool {
    parent(path)
        .split('/')
        .any(|folder| folder.starts_with('.') || listed(FOREIGN_FOLDERS, folder))
}

fn in_test_folder(path: &str) -> bool {
    parent(path)
        .split('/')
        .any(|folder| listed(TEST_FOLDERS, folder) || folder.ends_with("Tests"))
}

fn is_test(path: &str) -> bool {
    let name = file_name(path);
    name.ends_with("_test.go")
        || name.contains(".test.")
        || name.contains(".spec.")
        || (name.starts_with("test_") && name.ends_with(".py"))
        || in_test_folder(path)
}
