//! The recipes of a justfile, from what `just` says about it or else from its text.

use std::collections::{BTreeMap, BTreeSet};

use regex::Captures;
use serde_json::Value;

use super::recipe::{OTHER_CODE, Recipe, Task};
use crate::gate::detect::tree::{Tree, ancestors};
use crate::text::pattern;

pub const FILES: &str = "justfile Justfile JUSTFILE .justfile";

/// `words` are what follows `just` on the command line.
pub fn recipe(tree: &Tree<'_>, folder: &str, words: &[String]) -> Option<Recipe> {
    let (folder, file) =
        ancestors(folder).find_map(|folder| Some((folder, tree.first_of(folder, FILES)?)))?;
    let justfile = match &tree.just_dump {
        Some(dump) if folder.is_empty() => Justfile::from_dump(dump),
        _ => Justfile::from_text(tree.file(folder, file)?),
    };
    let (first, rest) = words.split_first()?;
    if justfile.needing_input.contains(first) {
        return None;
    }
    let more = rest
        .iter()
        .filter(|word| justfile.tasks.contains_key(*word));
    let names: Vec<&str> = more.chain([first]).map(String::as_str).collect();
    Recipe::of_tasks(folder, &justfile.tasks, &names, |_| None)
}

#[derive(Default)]
struct Justfile {
    tasks: BTreeMap<String, Task>,
    /// The recipes that need an argument or a confirmation.
    needing_input: BTreeSet<String>,
}

type Variables = BTreeMap<String, String>;

impl Justfile {
    fn from_dump(dump: &Value) -> Self {
        let entries = |key: &str| dump[key].as_object().into_iter().flatten();
        let items = |list: &'_ Value| list.as_array().cloned().unwrap_or_default();
        let text = |value: &Value| value.as_str().unwrap_or(OTHER_CODE).to_owned();
        let globals: Variables = entries("assignments")
            .map(|(name, assignment)| (name.clone(), text(&assignment["value"])))
            .collect();
        let mut justfile = Self::default();
        for (name, recipe) in entries("recipes") {
            let mut variables = globals.clone();
            for parameter in items(&recipe["parameters"]) {
                let default = parameter["default"].as_str().unwrap_or_default();
                variables.insert(text(&parameter["name"]), default.into());
                if parameter["default"].is_null() && parameter["kind"] != "star" {
                    justfile.needing_input.insert(name.clone());
                }
            }
            if recipe["attributes"].to_string().contains("\"confirm\"") {
                justfile.needing_input.insert(name.clone());
            }
            // A fragment is text, or an expression such as `[["variable", "name"]]`.
            let fragment = |fragment: &Value| match (fragment.as_str(), fragment[0][1].as_str()) {
                (Some(text), _) => text.to_owned(),
                (None, Some(name)) if fragment[0][0] == "variable" => format!("{{{{{name}}}}}"),
                _ => OTHER_CODE.into(),
            };
            let line = |line: &Value| items(line).iter().map(fragment).collect::<String>();
            let lines: Vec<String> = items(&recipe["body"]).iter().map(line).collect();
            let dependencies = items(&recipe["dependencies"]);
            let task = Task {
                dependencies: dependencies
                    .iter()
                    .map(|other| text(&other["recipe"]))
                    .collect(),
                scripts: scripts(&lines.join("\n"), &variables),
            };
            justfile.tasks.insert(name.clone(), task);
        }
        justfile
    }

    fn from_text(text: &str) -> Self {
        let assignment =
            pattern!(r#"(?m)^(?:export )?([A-Za-z0-9_-]+) *:= *["']([^"'\n]*)["'] *$"#);
        let globals: Variables = assignment
            .captures_iter(text)
            .map(|found| (found[1].into(), found[2].into()))
            .collect();
        // Attributes, the name, parameters whose defaults may hold colons, dependencies, the body.
        let definition = pattern!(
            r#"(?m)^((?:\[.*\n)*)@?([A-Za-z_][A-Za-z0-9_-]*)((?:"[^"\n]*"|'[^'\n]*'|[^:\n"'])*):([^=\n].*)?$((?:\n[ \t].*|\n$)*)"#
        );
        let parameter = pattern!(r#"([*+]?)\$?([A-Za-z0-9_-]+)(="[^"]*"|='[^']*'|=\S+)?"#);
        let dependency = pattern!(r"\( *([A-Za-z0-9_:-]+)[^)]*\)|([A-Za-z0-9_:-]+)");
        let mut justfile = Self::default();
        for found in definition.captures_iter(text) {
            let name = &found[2];
            let mut variables = globals.clone();
            for parameter in parameter.captures_iter(&found[3]) {
                let default = parameter.get(3).map(|default| default.as_str());
                if default.is_none() && &parameter[1] != "*" {
                    justfile.needing_input.insert(name.into());
                }
                let value = default.unwrap_or_default().trim_matches(['=', '"', '\'']);
                variables.insert(parameter[2].into(), value.into());
            }
            if found[1].contains("confirm") {
                justfile.needing_input.insert(name.into());
            }
            let after_colon = found.get(4).map_or("", |text| text.as_str());
            let dependencies = after_colon.split('#').next().unwrap_or_default();
            let dependencies = dependency
                .captures_iter(dependencies)
                .filter_map(|other| Some(other.get(1).or(other.get(2))?.as_str().to_owned()));
            // A recipe may be defined once for each system.
            let task = justfile.tasks.entry(name.into()).or_default();
            task.dependencies.extend(dependencies);
            task.scripts.extend(scripts(&found[5], &variables));
        }
        justfile
    }
}

/// A body with a `#!` line is one script. In any other, each line starts afresh.
fn scripts(body: &str, variables: &Variables) -> Vec<String> {
    let body = pattern!(r"\{\{(.*?)\}\}").replace_all(body, |found: &Captures<'_>| {
        variables
            .get(found[1].trim())
            .map_or(OTHER_CODE, String::as_str)
            .to_owned()
    });
    if body.trim_start().starts_with("#!") {
        return vec![body.into_owned()];
    }
    let body = body.replace("\\\n", " ");
    let lines = body
        .lines()
        .map(|line| line.trim_start_matches([' ', '\t', '@']));
    let script = |line: &str| match line.strip_prefix('-') {
        Some(command) => format!("{} || true", command.trim_start_matches('@')),
        None => line.into(),
    };
    lines.map(script).collect()
}
