//! The checks of a Python package.

use crate::gate::detect::candidate::Candidate;
use crate::gate::detect::ci::Ci;
use crate::gate::detect::detection::Kind;
use crate::gate::detect::packages::python_tests;
use crate::gate::detect::recipes::{nox, tox};
use crate::gate::detect::tree::{Tree, ancestors, join, parent};
use crate::gate::detect::words::mentions;
use crate::text::pattern;

const SETTINGS_FILES: [&str; 6] = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "tox.ini",
    "noxfile.py",
    "Pipfile",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manager {
    Uv,
    Poetry,
    Pdm,
    Pipenv,
    Pip,
}

pub fn manager(tree: &Tree<'_>, folder: &str) -> Manager {
    let is_uv_member = tree.find_up(folder, "uv.lock").is_some_and(|top| {
        top == folder
            || tree
                .text(top, "pyproject.toml")
                .contains("[tool.uv.workspace]")
    });
    if is_uv_member {
        Manager::Uv
    } else if tree.has(folder, "poetry.lock")
        || tree.text(folder, "pyproject.toml").contains("[tool.poetry")
    {
        Manager::Poetry
    } else if tree.has(folder, "pdm.lock") {
        Manager::Pdm
    } else if tree.has(folder, "Pipfile.lock") {
        Manager::Pipenv
    } else {
        Manager::Pip
    }
}

/// What a command is prefixed with to run in the package's environment.
pub fn runner(tree: &Tree<'_>, folder: &str) -> Option<&'static str> {
    match manager(tree, folder) {
        Manager::Uv => Some("uv run"),
        Manager::Poetry => Some("poetry run"),
        Manager::Pdm => Some("pdm run"),
        Manager::Pipenv => Some("pipenv run"),
        Manager::Pip => None,
    }
}

/// tox and nox know what the tests need, so they come first where CI uses them, or where there is no CI.
pub fn tests(tree: &Tree<'_>, folder: &str, ci: &Ci) -> Vec<String> {
    let mut runners = vec![("tox", format!("tox -e {}", tox::PLAIN_ENVIRONMENT))];
    for session in ["tests", "test", "pytest", "unit"] {
        let one_python = if nox::names_pythons(tree, folder, session) {
            " --force-python python"
        } else {
            ""
        };
        runners.push(("nox", format!("nox -s {session}{one_python}")));
    }
    let is_locked = manager(tree, folder) != Manager::Pip;
    let mut commands = Vec::new();
    for (program, command) in runners {
        let is_used = ci.mentions(program) || (!ci.exists() && !is_locked);
        if is_used && Candidate::read(tree, folder, &command).reading.kind() == Some(Kind::Test) {
            commands.push(command);
        }
    }
    commands.extend(plain_tests(tree, folder, ci));
    commands
}

fn plain_tests(tree: &Tree<'_>, folder: &str, ci: &Ci) -> Option<String> {
    let is_only_tooling = tree
        .first_of(folder, "CMakeLists.txt meson.build configure.ac go.mod")
        .is_some()
        && !is_installable(tree, folder);
    let mut files: Vec<&str> = python_tests(tree, folder).collect();
    if !is_installable(tree, folder) {
        // The packages below it are tested in their own folders.
        let is_package =
            |below: &str| !below.is_empty() && tree.has(&join(folder, below), "pyproject.toml");
        files.retain(|file| !ancestors(parent(file)).any(is_package));
    }
    let uses_pytest = names(tree, folder, "pytest")
        || ci.mentions("pytest")
        || tree
            .first_of(folder, "pytest.ini conftest.py tests/conftest.py")
            .is_some();
    // A listing of the top folder alone has `tests` as an entry.
    let has_tests = !files.is_empty()
        || tree.has(folder, "tests")
        || (uses_pytest
            && tree
                .below(folder)
                .any(|path| path.starts_with("test") && path.ends_with(".py")));
    if is_only_tooling || !has_tests {
        return None;
    }
    let is_unittest = |file: &&str| {
        let text = tree.text(folder, file);
        text.contains("unittest") && !text.contains("pytest")
    };
    let sample = &files[..files.len().min(3)];
    if !uses_pytest && tree.has(folder, "manage.py") {
        Some("python manage.py test".into())
    } else if !uses_pytest
        && !sample.is_empty()
        && sample.iter().filter(|file| is_unittest(file)).count() == sample.len()
    {
        Some(unittest(tree, folder, sample[0]))
    } else if is_installable(tree, folder) {
        Some("pytest".into())
    } else {
        // This puts the folder itself on the path.
        Some("python -m pytest".into())
    }
}

/// Discovery enters only the folders that are packages.
fn unittest(tree: &Tree<'_>, folder: &str, file: &str) -> String {
    let tests = parent(file);
    let mut command = String::from("python -m unittest");
    if !tests.is_empty() && !tree.has(folder, &format!("{tests}/__init__.py")) {
        command += &format!(" discover -s {}", shell_words::quote(tests));
    } else if file.ends_with("_test.py") {
        command += " discover";
    }
    if file.ends_with("_test.py") {
        command += " -p '*_test.py'";
    }
    command
}

pub fn lints(tree: &Tree<'_>, folder: &str) -> Vec<Candidate> {
    let read = |command: &str| Candidate::read(tree, folder, command);
    let settings = SETTINGS_FILES
        .iter()
        .chain(&["mypy.ini", ".mypy.ini"])
        .map(|name| tree.text(folder, name))
        .collect::<Vec<_>>()
        .join("\n");
    let is_configured = |section: &str, files: &str| {
        settings.contains(section) || tree.first_of(folder, files).is_some()
    };
    let mut lints = Vec::new();
    if is_configured("[tool.ruff", "ruff.toml .ruff.toml") {
        let usable = ["ruff check", "ruff check --no-fix"].map(read).into_iter();
        lints.extend(usable.filter(|candidate| !candidate.is_refused()).take(1));
    } else if is_configured("[flake8]", ".flake8") {
        lints.push(read("flake8").optional());
    }
    if is_configured("mypy]", "mypy.ini .mypy.ini") {
        let names_its_files =
            pattern!(r"(?m)^\[(tool\.)?mypy\]\n(?:[^\[\n].*\n|\n)*?(files|packages|modules) *=");
        let command = if names_its_files.is_match(&settings) {
            "mypy"
        } else {
            "mypy ."
        };
        lints.push(read(command).optional());
    }
    lints
}

pub fn is_installable(tree: &Tree<'_>, folder: &str) -> bool {
    let pyproject = tree.toml(folder, "pyproject.toml");
    tree.has(folder, "setup.py")
        || pyproject["build-system"].is_object()
        || pyproject["project"].is_object()
}

pub fn requirements_files<'a>(tree: &Tree<'a>, folder: &str) -> impl Iterator<Item = &'a str> {
    let name = pattern!(r"^((tests?/)?[^/]*requirements[^/]*|requirements/[^/]*)\.txt$");
    tree.below(folder).filter(|path| name.is_match(path))
}

fn names(tree: &Tree<'_>, folder: &str, package: &str) -> bool {
    let mut files = SETTINGS_FILES
        .into_iter()
        .chain(requirements_files(tree, folder));
    files.any(|name| mentions(tree.text(folder, name), package))
}
