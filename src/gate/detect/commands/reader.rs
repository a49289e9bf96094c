//! Follows a command through the recipes and scripts that it calls.

use std::collections::{BTreeMap, BTreeSet};

use regex::Captures;

use super::reading::{Clarity, Reading, Verifier};
use super::shell::{self, Command, Part, assignment};
use super::tools::{self, Effect};
use super::{runners, wrappers};
use crate::gate::detect::detection::Kind;
use crate::gate::detect::packages::Stack;
use crate::gate::detect::recipes::{Recipe, pre_commit};
use crate::gate::detect::tree::{Tree, ancestors, resolve};
use crate::gate::detect::words::{any_listed, listed, operands, strip_listed};
use crate::text::pattern;

/// Limits for a repository that is made to keep us busy. Reaching one refuses the command.
const MOST_DEPTH: usize = 16;
const MOST_COMMANDS: usize = 3000;
const MOST_WORDS: usize = 1000;
const LONGEST_VALUE: usize = 500;

const PYTHON_INSTALLERS: &str = "pip install, uv pip install, poetry install, pdm install";
/// Each Python package, and the words of a command that need it.
const PYTHON_PACKAGES: [(&str, &str); 7] = [
    ("tox", "tox"),
    ("nox", "nox"),
    ("pre-commit", "pre-commit"),
    ("prek", "prek"),
    ("coverage", "coverage"),
    ("pytest-cov", "--cov --cov-report"),
    ("pytest-xdist", "--numprocesses --dist"),
];

pub fn read(tree: &Tree<'_>, folder: &str, script: &str) -> Reading {
    let mut reader = Reader {
        tree,
        reading: Reading::default(),
        seen: BTreeSet::new(),
        owners: Vec::new(),
        depth: 0,
        commands: 0,
    };
    reader.script(folder, script);
    reader.reading
}

struct Reader<'t> {
    tree: &'t Tree<'t>,
    reading: Reading,
    /// Each script that has been read, with its folder.
    seen: BTreeSet<(String, String)>,
    /// The packages whose own runners, such as npm or tox, have led to the present command.
    owners: Vec<(String, Stack)>,
    depth: usize,
    commands: usize,
}

impl Reader<'_> {
    fn script(&mut self, folder: &str, text: &str) {
        if !self.seen.insert((folder.into(), text.into())) {
            return;
        }
        let mut folder = folder.to_owned();
        let mut outer_folders = Vec::new();
        let mut variables = BTreeMap::new();
        for part in shell::parse(text).parts {
            match part {
                Part::Open => outer_folders.push(folder.clone()),
                Part::Close => folder = outer_folders.pop().unwrap_or(folder),
                Part::Command(mut command) => {
                    self.commands += 1;
                    if self.commands > MOST_COMMANDS || command.words.len() > MOST_WORDS {
                        return self.reading.doubt(Clarity::Refused);
                    }
                    expand(&mut command.words, &mut variables);
                    self.command(&mut folder, &command);
                }
            }
        }
    }

    fn command(&mut self, folder: &mut String, command: &Command) {
        let words = wrappers::unwrap(&command.words);
        let is_endless = strip_listed("while true, while :", &command.words).is_some();
        if is_endless || self.overwrites_sources(folder, command, &words) {
            self.reading.doubt(Clarity::Refused);
        }
        let Some((program, arguments)) = words.split_first() else {
            return;
        };
        // A failure that is swallowed verifies nothing.
        if command.is_fallback && listed("true : echo", program) {
            self.reading.doubt(Clarity::Unclear);
        }
        self.note_python_needs(&command.words, &words);
        if let Some((_, arguments)) = strip_listed(PYTHON_INSTALLERS, &words) {
            self.reading.python_installs.push(arguments.to_vec());
            if !self.has_own_python() {
                self.reading.doubt(Clarity::Refused);
            }
        } else if program == "cd" {
            match arguments.first().and_then(|path| resolve(folder, path)) {
                Some(other) => *folder = other,
                None => self.reading.doubt(Clarity::Unclear),
            }
        } else if strip_listed("pre-commit run", &words).is_some() {
            self.pre_commit(folder);
        } else if let Some(recipes) = runners::recipes(self.tree, folder, &words) {
            if tools::has_harmful_flag(arguments) {
                self.reading.doubt(Clarity::Refused);
            }
            let owner = runners::stack(program).map(|stack| (folder.clone(), stack));
            let outer_owners = self.owners.len();
            self.owners.extend(owner);
            for recipe in recipes {
                self.recipe(recipe);
            }
            self.owners.truncate(outer_owners);
        } else {
            self.tool(folder, &words);
        }
    }

    fn recipe(&mut self, recipe: Option<Recipe>) {
        let Some(recipe) = recipe.filter(|_| self.depth < MOST_DEPTH) else {
            return self.reading.doubt(Clarity::Refused);
        };
        self.depth += 1;
        for script in &recipe.scripts {
            self.script(&recipe.folder, script);
        }
        self.depth -= 1;
    }

    fn tool(&mut self, folder: &str, words: &[String]) {
        self.reading.needs_ci_variable |= tools::watches_outside_ci(words);
        match tools::effect(words) {
            Effect::Verifies(_, _, "ruff check") if ruff_fixes(self.tree, folder, words) => {
                self.reading.doubt(Clarity::Refused);
            }
            Effect::Verifies(_, _, "flake8") if flake8_enters_venv(self.tree, folder, words) => {
                self.reading.doubt(Clarity::Unclear);
            }
            Effect::Verifies(stack, kind, tool) => {
                let package = tool.split(' ').next().unwrap_or(tool);
                let is_package = !listed("unittest python manage.py django django-admin", package);
                if stack == Stack::Python && is_package && !self.has_own_python() {
                    self.reading.python_tools.insert(package);
                }
                self.verifies(folder, stack, kind, tool);
            }
            Effect::Harmless => {}
            Effect::Unknown if !self.runs_publishing_code(folder, words) => {
                self.reading.doubt(Clarity::Unclear);
            }
            Effect::Unknown | Effect::Harmful => self.reading.doubt(Clarity::Refused),
        }
    }

    /// Its hooks may rewrite files: that is how they report a fault.
    fn pre_commit(&mut self, folder: &str) {
        let Some(hooks) = pre_commit::hooks(self.tree) else {
            return self.reading.doubt(Clarity::Refused);
        };
        self.verifies(folder, Stack::Python, Kind::Lint, "pre-commit");
        for hook in hooks {
            if publishes(&hook.entry) {
                self.reading.doubt(Clarity::Refused);
            }
            self.verifies(folder, Stack::Python, Kind::Lint, &hook.tool);
        }
    }

    fn verifies(&mut self, folder: &str, stack: Stack, kind: Kind, tool: &str) {
        let owners = self.owners.iter().cloned();
        for (folder, stack) in owners.chain([(folder.to_owned(), stack)]) {
            self.reading.verifiers.insert(Verifier {
                folder,
                stack,
                kind,
                tool: tool.into(),
            });
        }
    }

    /// tox and nox make environments of their own.
    fn has_own_python(&self) -> bool {
        self.owners.iter().any(|(_, stack)| *stack == Stack::Python)
    }

    fn note_python_needs(&mut self, typed: &[String], unwrapped: &[String]) {
        if self.has_own_python() {
            return;
        }
        if let Some((_, rest)) = strip_listed("uv run, uv sync", typed) {
            let flags = rest.len() - wrappers::after_flags(rest).len();
            self.reading.python_installs.push(rest[..flags].to_vec());
        }
        let up_to_program = &typed[..typed.len().saturating_sub(unwrapped.len() - 1)];
        let flags = unwrapped.iter().filter(|word| word.starts_with("--"));
        for word in up_to_program.iter().chain(flags) {
            let word = word.split('=').next().unwrap_or(word);
            let needed = PYTHON_PACKAGES
                .iter()
                .find(|(_, words)| listed(words, word));
            self.reading
                .python_tools
                .extend(needed.map(|(package, _)| package));
        }
    }

    fn overwrites_sources(&self, folder: &str, command: &Command, words: &[String]) -> bool {
        let mut paths: Vec<&str> = command.outputs.iter().map(String::as_str).collect();
        match words.first().map(String::as_str) {
            Some("rm" | "rimraf" | "mv" | "tee") => paths.extend(operands("", &words[1..])),
            Some("cp") => paths.extend(words.last().map(String::as_str)),
            _ => {}
        }
        paths.into_iter().any(|path| {
            tools::is_outside(path)
                || resolve(folder, path).is_some_and(|path| self.tree.has("", &path))
        })
    }

    /// Code in other languages is only searched.
    fn runs_publishing_code(&self, folder: &str, words: &[String]) -> bool {
        let mut paths = operands("", words).into_iter().take(3);
        paths.any(|path| publishes(path) || publishes(self.tree.text(folder, path)))
    }
}

fn publishes(code: &str) -> bool {
    pattern!(
        r#"(?-u)\b(git["', \[]+(push|tag|commit)|(npm|yarn|pnpm|cargo|poetry|uv)["', \[]+publish|twine["', \[]+upload|(gem|docker)["', \[]+push|sudo)\b"#
    )
    .is_match(code)
}

/// `fix = true` in ruff's configuration does what `--fix` does.
fn ruff_fixes(tree: &Tree<'_>, folder: &str, words: &[String]) -> bool {
    let is_set = |folder: &str| {
        ["pyproject.toml", "ruff.toml", ".ruff.toml"]
            .iter()
            .any(|name| pattern!(r"(?m)^fix *= *true").is_match(tree.text(folder, name)))
    };
    !any_listed("--no-fix --diff", words) && ancestors(folder).any(is_set)
}

/// Unlike other linters, flake8 does not skip the set-up's `.venv` by itself.
fn flake8_enters_venv(tree: &Tree<'_>, folder: &str, words: &[String]) -> bool {
    let paths = operands("", &words[1..]);
    let is_excluded = [".flake8", "setup.cfg", "tox.ini"]
        .iter()
        .any(|name| tree.text(folder, name).contains(".venv"));
    (paths.is_empty() || paths.contains(&".")) && !is_excluded
}

/// Puts in the variables that the script has set, and notes those that this command sets.
fn expand(words: &mut Vec<String>, variables: &mut BTreeMap<String, String>) {
    let variable = pattern!(r"\$\{?([A-Za-z_][A-Za-z0-9_]*)\}?");
    let mut expanded = Vec::new();
    for word in words.iter() {
        let text = variable.replace_all(word, |found: &Captures<'_>| {
            variables
                .get(&found[1])
                .map_or(&found[0], String::as_str)
                .to_owned()
        });
        if let Some((name, value)) = assignment(&text) {
            if value.len() <= LONGEST_VALUE {
                variables.insert(name.into(), value.into());
            }
            expanded.push(text.into_owned());
        } else if text == *word {
            expanded.push(word.clone());
        } else {
            expanded.extend(text.split_whitespace().map(String::from));
        }
    }
    *words = expanded;
}
