//! The sessions of a noxfile. `nox -l` is never asked, since it runs the file.

use std::collections::BTreeMap;

use super::recipe::{OTHER_CODE, Recipe, Task, literals};
use crate::gate::detect::tree::Tree;
use crate::text::pattern;

struct Function<'a> {
    name: &'a str,
    decorators: &'a str,
    body: &'a str,
}

pub fn recipe(tree: &Tree<'_>, folder: &str, session: &str) -> Option<Recipe> {
    let functions = functions(tree.text(folder, "noxfile.py"));
    let start = find_session(&functions, session)?;
    let tasks: BTreeMap<String, Task> = functions
        .iter()
        .map(|function| (function.name.into(), task(function)))
        .collect();
    Recipe::of_tasks(folder, &tasks, &[start.name], |_| Some(String::new()))
}

/// Whether the session is run once for each of several versions of Python.
pub fn names_pythons(tree: &Tree<'_>, folder: &str, session: &str) -> bool {
    let functions = functions(tree.text(folder, "noxfile.py"));
    find_session(&functions, session).is_some_and(|found| found.decorators.contains("python="))
}

fn find_session<'f, 'a>(functions: &'f [Function<'a>], session: &str) -> Option<&'f Function<'a>> {
    functions.iter().find(|function| {
        let renamed = pattern!(r#"name *= *["']([^"']+)"#).captures(function.decorators);
        let name = renamed.as_ref().map_or(function.name, |found| &found[1]);
        function.decorators.contains("session") && name == session
    })
}

fn functions(text: &str) -> Vec<Function<'_>> {
    let function =
        pattern!(r"(?m)^((?:@.*\n(?:[ \t)\]].*\n)*)*)def ([A-Za-z0-9_]+)(.*(?:\n[ \t)#].*|\n$)*)");
    let found = function.captures_iter(text).map(|found| found.extract());
    found
        .map(|(_, [decorators, name, body])| Function {
            name,
            decorators,
            body,
        })
        .collect()
}

/// A function depends on the functions that it calls, and on the sessions that it requires or notifies.
fn task(function: &Function<'_>) -> Task {
    let call = pattern!(r#"notify\(["']([A-Za-z0-9_]+)|([A-Za-z0-9_]+)\("#);
    let called = call
        .captures_iter(function.body)
        .filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()));
    let run = pattern!(r"\.(?:run|run_always|run_install|check_call)\(((?:[^()]|\([^()]*\))*)");
    Task {
        dependencies: called
            .chain(literals(function.decorators))
            .map(String::from)
            .collect(),
        scripts: run
            .captures_iter(function.body)
            .map(|found| command(&found[1]))
            .collect(),
    }
}

fn command(arguments: &str) -> String {
    let keyword = pattern!(r", *\n? *[a-z_]+=");
    let positional = keyword.split(arguments).next().unwrap_or_default();
    let words = literals(positional);
    if positional.trim_start().starts_with(['"', '\'', '[']) {
        return shell_words::join(words);
    }
    // The program is in a variable. With `-m` it is Python, or a tool that starts it.
    match words.iter().position(|word| *word == "-m") {
        Some(flag) => shell_words::join(&words[flag + 1..]),
        None => format!("{OTHER_CODE} {}", shell_words::join(words)),
    }
}
