//! Finds the `package.json` scripts behind a package manager's or a task runner's command.

use std::collections::BTreeSet;

use globset::Glob;
use regex::Regex;

use crate::gate::detect::packages::is_own;
use crate::gate::detect::recipes::{OTHER_CODE, Recipe, scripts};
use crate::gate::detect::tree::{Tree, join, parent, resolve};
use crate::gate::detect::words::{any_listed, listed, operands, values_of};

const FOLDER_FLAGS: &str = "--prefix --cwd -C --dir";
const FILTER_FLAGS: &str = "--filter -F --workspace --scope --include --exclude --ignore";
const RECURSIVE_WORDS: &str = "-r --recursive --workspaces -ws workspaces workspace";
/// These words come before a script's name.
const VERBS: &str = "run run-script run-many affected workspaces foreach";
/// Subcommands of the managers themselves, which win over a script of the same name.
const BUILT_IN: &str = "install i ci add remove update upgrade link publish version pack";

/// As [`super::runners::recipes`].
pub fn recipes(tree: &Tree<'_>, folder: &str, command: &[String]) -> Option<Vec<Option<Recipe>>> {
    let (program, arguments) = command.split_first()?;
    match program.as_str() {
        "bun" if arguments.first().is_some_and(|word| word == "test") => None,
        "npm" | "pnpm" | "yarn" | "bun" => Some(manager(tree, folder, program, arguments)),
        "node" => {
            let name = *values_of("--run", arguments).first()?;
            Some(vec![scripts::node(tree, folder, name, &[])])
        }
        "turbo" | "lerna" | "nx" => Some(pipeline(tree, folder, arguments)),
        "npm-run-all" | "npm-run-all2" | "run-s" | "run-p" => {
            let patterns = operands("", arguments).into_iter();
            Some(
                patterns
                    .flat_map(|pattern| matching(tree, folder, pattern))
                    .collect(),
            )
        }
        "concurrently" => {
            let each = |text: &str| match text.split_once(':') {
                Some(("npm" | "pnpm" | "yarn" | "bun", pattern)) => matching(tree, folder, pattern),
                _ => vec![Some(Recipe::new(folder, vec![text.into()]))],
            };
            let texts = operands("-n --names -c --prefix-colors", arguments);
            Some(texts.into_iter().flat_map(each).collect())
        }
        _ => None,
    }
}

fn manager(
    tree: &Tree<'_>,
    folder: &str,
    program: &str,
    arguments: &[String],
) -> Vec<Option<Recipe>> {
    let mut flags_with_values = format!("{FOLDER_FLAGS} {FILTER_FLAGS} workspace");
    if program == "npm" {
        flags_with_values.push_str(" -w");
    }
    let words = operands(&flags_with_values, arguments);
    let Some(name) = words.iter().find(|word| !listed(VERBS, word)) else {
        return vec![None];
    };
    let other = values_of(FOLDER_FLAGS, arguments);
    let Some(folder) = resolve(folder, other.first().unwrap_or(&".")) else {
        return vec![None];
    };
    if listed(BUILT_IN, words[0]) {
        return vec![None];
    }
    let position = arguments.iter().position(|word| word == name);
    let (before, from_name) = arguments.split_at(position.unwrap_or_default());
    // npm takes its own flags from anywhere before `--`. The others pass on all that follows the name.
    let (own, passed) = match arguments.iter().position(|word| word == "--") {
        Some(dashes) => (&arguments[..dashes], &arguments[dashes + 1..]),
        None if program == "npm" => (arguments, &[][..]),
        None => (before, &from_name[1..]),
    };
    let is_filtered =
        !values_of(FILTER_FLAGS, own).is_empty() || (program == "npm" && any_listed("-w", own));
    if is_filtered || any_listed(RECURSIVE_WORDS, own) {
        let recipes = in_members(tree, &folder, name, passed);
        return if recipes.is_empty() {
            vec![None]
        } else {
            recipes
        };
    }
    if name.starts_with('/') {
        return matching(tree, &folder, name);
    }
    let name = if *name == "t" { "test" } else { name };
    let mut recipe = scripts::node(tree, &folder, name, passed);
    if recipe.is_none() && program != "npm" && tree.file(&folder, "package.json").is_some() {
        // These managers run an installed program that no script is named after.
        recipe = Some(Recipe::new(&folder, vec![shell_words::join(from_name)]));
    }
    vec![recipe]
}

/// The tasks of turbo, lerna or nx, and those that their configuration makes them depend on.
fn pipeline(tree: &Tree<'_>, folder: &str, arguments: &[String]) -> Vec<Option<Recipe>> {
    let turbo = tree.json(folder, "turbo.json");
    let nx = tree.json(folder, "nx.json");
    let mut named = operands(FILTER_FLAGS, arguments);
    named.extend(values_of("--target --targets", arguments));
    let mut waiting: Vec<&str> = named.iter().flat_map(|names| names.split(',')).collect();
    let mut seen = BTreeSet::new();
    let mut recipes = Vec::new();
    while let Some(task) = waiting.pop() {
        // A dependency may be written `^build` or `package#build`.
        let name = task.rsplit(['^', '#']).next().unwrap_or(task);
        if listed(VERBS, name) || !seen.insert(name) {
            continue;
        }
        for tasks in [&turbo["tasks"], &turbo["pipeline"], &nx["targetDefaults"]] {
            let dependencies = tasks[name]["dependsOn"].as_array().into_iter().flatten();
            waiting.extend(dependencies.filter_map(|task| task.as_str()));
        }
        let found = in_members(tree, folder, name, &[]);
        if found.is_empty() {
            // It is a subcommand, or a plugin's task.
            let unknown = format!("{OTHER_CODE} {}", shell_words::quote(name));
            recipes.push(Some(Recipe::new(folder, vec![unknown])));
        }
        recipes.extend(found);
    }
    recipes
}

/// The script in every package below the folder. That is more than a filter selects, and never less.
fn in_members(tree: &Tree<'_>, folder: &str, name: &str, passed: &[String]) -> Vec<Option<Recipe>> {
    let manifests = tree
        .below(folder)
        .filter(|path| path.ends_with("/package.json"));
    let mut recipes = Vec::new();
    for manifest in manifests.filter(|path| is_own(path)) {
        if tree.file(folder, manifest).is_none() {
            recipes.push(None);
        }
        let member = join(folder, parent(manifest));
        recipes.extend(scripts::node(tree, &member, name, passed).map(Some));
    }
    recipes
}

/// The scripts whose names match a glob, or pnpm's `/expression/`.
fn matching(tree: &Tree<'_>, folder: &str, pattern: &str) -> Vec<Option<Recipe>> {
    let mut names = scripts::node_names(tree, folder);
    if let Some(expression) = pattern.strip_prefix('/') {
        let regex = Regex::new(expression.trim_end_matches('/'));
        names.retain(|name| regex.as_ref().is_ok_and(|regex| regex.is_match(name)));
    } else {
        // A single star stops at a colon.
        let glob = Glob::new(pattern).map(|glob| glob.compile_matcher());
        names.retain(|name| {
            let is_as_deep = name.matches(':').count() == pattern.matches(':').count();
            (is_as_deep || pattern.contains("**"))
                && glob.as_ref().is_ok_and(|glob| glob.is_match(name))
        });
    }
    if names.is_empty() {
        return vec![None];
    }
    let recipe = |name: &String| scripts::node(tree, folder, name, &[]);
    names.iter().map(recipe).collect()
}
