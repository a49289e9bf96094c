//! Finds the project's recipes behind a command such as `make test` or `tox -e lint`.

use super::node_runners;
use crate::gate::detect::packages::Stack;
use crate::gate::detect::recipes::{Recipe, just, make, nox, rake, scripts, tox};
use crate::gate::detect::tree::{Tree, resolve};
use crate::gate::detect::words::{listed, operands, values_of};
use crate::text::pattern;

/// The recipes that the command runs, each `None` if it cannot be read. `None` if the program runs no recipes.
pub fn recipes(tree: &Tree<'_>, folder: &str, command: &[String]) -> Option<Vec<Option<Recipe>>> {
    let (program, arguments) = command.split_first()?;
    let recipes = match program.as_str() {
        // The Makefile is generated, so its targets are Automake's own.
        "make" if tree.has(folder, "Makefile.am") && !tree.has(folder, "Makefile") => return None,
        "make" => vec![make_targets(tree, folder, arguments)],
        "just" => vec![just_recipes(tree, folder, arguments)],
        "rake" => {
            let mut tasks = operands("", arguments);
            tasks.retain(|task| !task.contains('='));
            if tasks.is_empty() {
                tasks.push("default");
            }
            vec![rake::recipe(tree, folder, &tasks)]
        }
        "tox" => each_named("-e", arguments, |name| tox::recipe(tree, folder, name)),
        "nox" => each_named("-s -e --session --sessions", arguments, |name| {
            nox::recipe(tree, folder, name)
        }),
        "composer" => {
            let words = operands("", arguments);
            let name = words.iter().find(|word| !listed("run run-script", word))?;
            vec![Some(scripts::composer(tree, folder, name)?)]
        }
        "bash" | "sh" | "zsh" | "source" | "." => match values_of("-c -ec", arguments)[..] {
            [text] => vec![Some(Recipe::new(folder, vec![text.into()]))],
            _ => vec![shell_script(
                tree,
                folder,
                operands("-o", arguments).first()?,
            )],
        },
        // Autoconf writes this script, which is far too long to read.
        "./configure" => return None,
        path if path.contains('/') && is_shell_script(tree, folder, path) => {
            vec![shell_script(tree, folder, path)]
        }
        _ => return node_runners::recipes(tree, folder, command),
    };
    Some(recipes)
}

/// The stack whose packages a runner's recipes belong to, wherever their commands run.
pub fn stack(program: &str) -> Option<Stack> {
    match program {
        "npm" | "pnpm" | "yarn" | "bun" => Some(Stack::Node),
        "tox" | "nox" => Some(Stack::Python),
        _ => None,
    }
}

/// With no name, these runners run a list of their own, which may hold anything.
fn each_named(
    flags: &str,
    arguments: &[String],
    recipe: impl Fn(&str) -> Option<Recipe>,
) -> Vec<Option<Recipe>> {
    let own = arguments.split(|word| word == "--").next().unwrap_or(&[]);
    let names = values_of(flags, own);
    let flags_with_values = format!("{flags} --force-python");
    let has_more_names = operands(&flags_with_values, own)
        .iter()
        .any(|word| !listed("run r", word));
    if names.is_empty() || has_more_names {
        return vec![None];
    }
    let names = names.iter().flat_map(|names| names.split(','));
    names.map(recipe).collect()
}

fn make_targets(tree: &Tree<'_>, folder: &str, arguments: &[String]) -> Option<Recipe> {
    let folder = match values_of("-C --directory", arguments).first() {
        Some(other) => resolve(folder, other)?,
        None => folder.into(),
    };
    let file = match values_of("-f --file", arguments).first() {
        Some(file) => file,
        None => tree.first_of(&folder, make::FILES)?,
    };
    let mut words = operands("-C --directory -f --file", arguments);
    words.retain(|word| word.parse::<u32>().is_err());
    make::recipe(tree, &folder, file, &words)
}

fn just_recipes(tree: &Tree<'_>, folder: &str, arguments: &[String]) -> Option<Recipe> {
    // A flag could choose another justfile, or change a variable.
    if arguments.first()?.starts_with('-') {
        return None;
    }
    just::recipe(tree, folder, arguments)
}

/// A file that has not been read may be one.
fn is_shell_script(tree: &Tree<'_>, folder: &str, path: &str) -> bool {
    let is_tracked = resolve(folder, path).is_some_and(|path| tree.has("", &path));
    match tree.file(folder, path) {
        Some(text) => !text.starts_with("#!") || pattern!(r"^#!.*[ /](ba|z|da)?sh").is_match(text),
        None => is_tracked,
    }
}

fn shell_script(tree: &Tree<'_>, folder: &str, path: &str) -> Option<Recipe> {
    // The set-up makes this environment, and no other.
    if path.ends_with(".venv/bin/activate") {
        return Some(Recipe::new(folder, Vec::new()));
    }
    Some(Recipe::new(folder, vec![tree.file(folder, path)?.into()]))
}
