//! Packages of npm, pnpm, yarn and bun.

use crate::gate::detect::candidate::Candidate;
use crate::gate::detect::detection::Kind;
use crate::gate::detect::recipes::scripts;
use crate::gate::detect::tree::{Tree, ancestors};
use crate::text::pattern;

const MANIFEST: &str = "package.json";

/// Each lock file, its package manager, and how that installs exactly what is locked.
const MANAGERS: [(&str, &str, &str); 6] = [
    ("pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn", "yarn install --frozen-lockfile"),
    ("bun.lock", "bun", "bun install --frozen-lockfile"),
    ("bun.lockb", "bun", "bun install --frozen-lockfile"),
    ("package-lock.json", "npm", "npm ci"),
    ("npm-shrinkwrap.json", "npm", "npm ci"),
];
const TEST_SCRIPTS: [&str; 6] = ["test", "test:ci", "test:unit", "test:run", "unit", "tests"];
const LINT_SCRIPTS: [&str; 4] = ["lint", "lint:check", "lint:ci", "test"];
const TYPE_SCRIPTS: [&str; 4] = ["typecheck", "type-check", "check-types", "test:types"];
/// Installing runs these scripts of the package's own.
const INSTALL_SCRIPTS: [&str; 4] = ["preinstall", "install", "postinstall", "prepare"];

pub fn tests(tree: &Tree<'_>, folder: &str) -> Vec<String> {
    let mut commands = defined(tree, folder, &TEST_SCRIPTS);
    if commands.is_empty() && is_workspace(tree, folder) {
        match manager(tree, folder) {
            "pnpm" => commands.push("pnpm -r test".into()),
            "npm" => commands.push("npm test --workspaces --if-present".into()),
            _ => {}
        }
    }
    commands.extend(runners_in_test_script(tree, folder));
    commands
}

/// For a `test` script that also uploads, fixes or watches: the test runners that it starts, without that.
fn runners_in_test_script(tree: &Tree<'_>, folder: &str) -> Vec<String> {
    let manager = manager(tree, folder);
    let start = match manager {
        "npm" => "npx",
        "pnpm" => "pnpm exec",
        "bun" => "bunx",
        other => other,
    };
    let manifest = tree.json(folder, MANIFEST);
    let script = manifest["scripts"]["test"].as_str().unwrap_or_default();
    let script = pattern!(r" --watch(All)?( |$)").replace_all(script, " ");
    let command = |part: &str| match part.trim() {
        part if pattern!("^(npm|pnpm|yarn|bun|node) ").is_match(part) => part.to_owned(),
        part => format!("{start} {part}"),
    };
    let parts = script
        .split("&&")
        .filter(|part| !pattern!(r"^ *[A-Z_]+=").is_match(part));
    let is_test = |command: &String| Candidate::read(tree, folder, command).is_sure(Kind::Test);
    parts.map(command).filter(is_test).collect()
}

pub fn lints(tree: &Tree<'_>, folder: &str) -> Vec<Candidate> {
    let first_usable = |names: &[&str]| {
        let commands = defined(tree, folder, names).into_iter();
        commands
            .map(|command| Candidate::read(tree, folder, command))
            .find(|candidate| candidate.is_sure(Kind::Lint))
    };
    let types = first_usable(&TYPE_SCRIPTS).map(Candidate::optional);
    first_usable(&LINT_SCRIPTS)
        .into_iter()
        .chain(types)
        .collect()
}

/// The folder to install in, and the command.
pub fn setup<'f>(tree: &Tree<'_>, folder: &'f str) -> Option<(&'f str, String)> {
    let (top, mut command) = match locked(tree, folder) {
        Some((top, "yarn", _)) if tree.has(top, ".yarnrc.yml") => {
            return Some((top, "yarn install --immutable".into()));
        }
        Some((top, _, install)) => (top, install.to_owned()),
        None => {
            let top = workspace_above(tree, folder).unwrap_or(folder);
            let manifest = tree.json(top, MANIFEST);
            let keys = ["dependencies", "devDependencies", "workspaces"];
            if keys.iter().all(|key| manifest[key].is_null()) {
                return None;
            }
            let command = match manager(tree, top) {
                "pnpm" => "pnpm install --no-lockfile",
                _ => "npm install --no-package-lock",
            };
            (top, command.to_owned())
        }
    };
    let own_scripts = INSTALL_SCRIPTS
        .iter()
        .filter_map(|name| scripts::node(tree, top, name, &[]));
    let mut texts = own_scripts.flat_map(|recipe| recipe.scripts);
    if texts.any(|text| Candidate::read(tree, top, text).is_refused()) {
        command.push_str(" --ignore-scripts");
    }
    Some((top, command))
}

/// The workspace that a package belongs to.
pub fn workspace_above<'f>(tree: &Tree<'_>, folder: &'f str) -> Option<&'f str> {
    ancestors(folder)
        .skip(1)
        .find(|above| is_workspace(tree, above))
}

fn is_workspace(tree: &Tree<'_>, folder: &str) -> bool {
    tree.first_of(folder, "pnpm-workspace.yaml lerna.json")
        .is_some()
        || !tree.json(folder, MANIFEST)["workspaces"].is_null()
}

/// The commands for those of these scripts that the package has.
fn defined(tree: &Tree<'_>, folder: &str, names: &[&str]) -> Vec<String> {
    let manifest = tree.json(folder, MANIFEST);
    let manager = manager(tree, folder);
    // `npm init` writes a test script that only fails.
    let is_defined = |name: &&&str| {
        let script = manifest["scripts"][**name].as_str();
        script.is_some_and(|script| !script.contains("no test specified"))
    };
    let command = |name: &&str| match *name {
        // `bun test` is bun's own runner, and not the script.
        "test" if manager != "bun" => format!("{manager} test"),
        name => format!("{manager} run {name}"),
    };
    names.iter().filter(is_defined).map(command).collect()
}

pub fn manager(tree: &Tree<'_>, folder: &str) -> &'static str {
    match locked(tree, folder) {
        Some((_, manager, _)) => manager,
        None if tree.find_up(folder, "pnpm-workspace.yaml").is_some() => "pnpm",
        None => "npm",
    }
}

/// The folder of the nearest lock file, its manager, and its install command.
fn locked<'f>(tree: &Tree<'_>, folder: &'f str) -> Option<(&'f str, &'static str, &'static str)> {
    let top = workspace_above(tree, folder).unwrap_or(folder);
    [folder, top].into_iter().find_map(|folder| {
        let (_, manager, install) = MANAGERS.iter().find(|(lock, ..)| tree.has(folder, lock))?;
        Some((folder, *manager, *install))
    })
}
