//! The usual commands of each language.

use serde_json::Value;

use super::packages::{Package, Stack};
use super::tree::{Tree, ancestors, join};
use super::{Detected, Kind};
use crate::config::CheckSpec;

/// Each lock file, its package manager, and how that installs exactly what is locked.
const NODE_MANAGERS: [(&str, &str, &str); 5] = [
    ("pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn", "yarn install --frozen-lockfile"),
    ("bun.lock", "bun", "bun install --frozen-lockfile"),
    ("bun.lockb", "bun", "bun install --frozen-lockfile"),
    ("package-lock.json", "npm", "npm ci"),
];

pub fn checks(tree: &Tree<'_>, package: &Package<'_>) -> Vec<Detected> {
    let folder = package.folder;
    let mut found = match package.stack {
        Stack::Python => python(tree, folder),
        Stack::Node => node(tree, folder),
        Stack::Rust => rust(tree, folder),
        Stack::Go => vec![
            test("go-test", "go test ./..."),
            optional(lint("go-vet", "go vet ./...")),
        ],
        Stack::Maven => java(tree, package, "mvn"),
        Stack::Gradle => java(tree, package, "gradle"),
    };
    for Detected { check, .. } in &mut found {
        check.name = join(folder, &check.name);
        *check = in_folder(check.clone(), folder);
    }
    found
}

/// The command that installs a package's dependencies.
/// cargo, go, uv, Maven and Gradle fetch for themselves.
pub fn install(tree: &Tree<'_>, package: &Package<'_>) -> Option<CheckSpec> {
    let (folder, command) = match package.stack {
        Stack::Node => match node_manager(tree, package.folder) {
            Some((folder, _, install)) => (folder, install),
            None if has_node_dependencies(tree, package.folder) => {
                (package.folder, "npm install --no-package-lock")
            }
            None => return None,
        },
        Stack::Python => (
            tree.find_up(package.folder, "poetry.lock")?,
            "poetry install",
        ),
        Stack::Rust | Stack::Go | Stack::Maven | Stack::Gradle => return None,
    };
    Some(in_folder(CheckSpec::new("install", command), folder))
}

fn python(tree: &Tree<'_>, folder: &str) -> Vec<Detected> {
    let runners = [("uv.lock", "uv run "), ("poetry.lock", "poetry run ")];
    let run = runners
        .iter()
        .find(|(lock, _)| tree.find_up(folder, lock).is_some())
        .map_or("", |(_, run)| run);
    let uses = |tool: &str, own_files: [&str; 2]| {
        let mut words = Stack::Python.files().iter().flat_map(|name| {
            tree.text(folder, name)
                .split(|c: char| !c.is_alphanumeric())
        });
        words.any(|word| word == tool) || own_files.iter().any(|name| tree.has(folder, name))
    };
    let tests = if tree.has(folder, "noxfile.py") {
        test("nox", "nox")
    } else {
        test("pytest", format!("{run}pytest"))
    };
    let mut checks = vec![tests];
    if uses("ruff", ["ruff.toml", ".ruff.toml"]) {
        checks.push(lint("ruff", format!("{run}ruff check .")));
    }
    if uses("mypy", ["mypy.ini", ".mypy.ini"]) {
        checks.push(optional(lint("mypy", format!("{run}mypy ."))));
    }
    checks
}

fn node(tree: &Tree<'_>, folder: &str) -> Vec<Detected> {
    let manager = node_manager(tree, folder).map_or("npm", |(_, manager, _)| manager);
    // `npm init` writes a test script that only fails.
    let defines = |folder: &str, script: &str| {
        package_json(tree, folder)["scripts"][script]
            .as_str()
            .is_some_and(|command| !command.contains("no test specified"))
    };
    let is_workspace = |folder: &str| {
        tree.has(folder, "pnpm-workspace.yaml")
            || !package_json(tree, folder)["workspaces"].is_null()
    };
    let script = |script: &str, make: fn(String, String) -> Detected| {
        let is_run_from_above = ancestors(folder)
            .skip(1)
            .any(|above| is_workspace(above) && defines(above, script));
        // `bun test` is bun's own runner, and not the script.
        let verb = if script == "test" && manager != "bun" {
            ""
        } else {
            "run "
        };
        if !defines(folder, script) || is_run_from_above {
            return None;
        }
        Some(make(
            format!("{manager}-{script}"),
            format!("{manager} {verb}{script}"),
        ))
    };
    [
        script("test", test),
        script("lint", lint),
        script("typecheck", lint).map(optional),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn rust(tree: &Tree<'_>, folder: &str) -> Vec<Detected> {
    let is_workspace = |folder: &str| {
        tree.text(folder, "Cargo.toml")
            .lines()
            .any(|line| line.starts_with("[workspace"))
    };
    if !is_workspace(folder) && ancestors(folder).any(is_workspace) {
        return Vec::new();
    }
    let all = if is_workspace(folder) {
        " --workspace"
    } else {
        ""
    };
    vec![
        test("cargo-test", format!("cargo test{all}")),
        optional(lint("clippy", format!("cargo clippy{all}"))),
    ]
}

/// The topmost build runs its modules' tests too. A wrapper script pins the tool's version.
fn java(tree: &Tree<'_>, package: &Package<'_>, tool: &str) -> Vec<Detected> {
    let is_build = |folder: &str| {
        package
            .stack
            .files()
            .iter()
            .any(|name| tree.has(folder, name))
    };
    if ancestors(package.folder).skip(1).any(is_build) {
        return Vec::new();
    }
    let wrapper = format!("{tool}w");
    let program = if tree.has(package.folder, &wrapper) {
        format!("./{wrapper}")
    } else {
        tool.into()
    };
    vec![test(format!("{tool}-test"), format!("{program} test"))]
}

/// The folder of the nearest lock file, its manager, and its install command.
fn node_manager<'a>(
    tree: &Tree<'_>,
    folder: &'a str,
) -> Option<(&'a str, &'static str, &'static str)> {
    ancestors(folder).find_map(|folder| {
        NODE_MANAGERS
            .iter()
            .find(|(lock, ..)| tree.has(folder, lock))
            .map(|(_, name, install)| (folder, *name, *install))
    })
}

fn has_node_dependencies(tree: &Tree<'_>, folder: &str) -> bool {
    let manifest = package_json(tree, folder);
    manifest["dependencies"].is_object() || manifest["devDependencies"].is_object()
}

fn package_json(tree: &Tree<'_>, folder: &str) -> Value {
    serde_json::from_str(tree.text(folder, "package.json")).unwrap_or_default()
}

fn test(name: impl Into<String>, command: impl Into<String>) -> Detected {
    Detected {
        check: CheckSpec::new(name, command),
        kind: Kind::Test,
    }
}

fn lint(name: impl Into<String>, command: impl Into<String>) -> Detected {
    Detected {
        check: CheckSpec::new(name, command),
        kind: Kind::Lint,
    }
}

/// Makes a check optional, for a tool whose warnings many projects leave unfixed.
fn optional(found: Detected) -> Detected {
    Detected {
        check: CheckSpec {
            required: false,
            ..found.check
        },
        ..found
    }
}

fn in_folder(check: CheckSpec, folder: &str) -> CheckSpec {
    CheckSpec {
        folder: (!folder.is_empty()).then(|| folder.into()),
        ..check
    }
}
