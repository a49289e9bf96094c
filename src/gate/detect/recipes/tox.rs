//! The environments of tox. `tox -l` is never asked, since it loads the project's plugins.

use regex::Captures;
use serde_json::Value;

use super::ini;
use super::recipe::{OTHER_CODE, Recipe};
use crate::gate::detect::tree::Tree;
use crate::text::pattern;

/// The environment that runs the base commands with whichever Python is at hand.
pub const PLAIN_ENVIRONMENT: &str = "py";
const COMMAND_KEYS: [&str; 3] = ["commands_pre", "commands", "commands_post"];

pub fn recipe(tree: &Tree<'_>, folder: &str, environment: &str) -> Option<Recipe> {
    let pyproject = tree.toml(folder, "pyproject.toml");
    let in_pyproject = &pyproject["tool"]["tox"];
    let lines = if tree.has(folder, "tox.ini") {
        from_ini(tree.text(folder, "tox.ini"), environment)
    } else if let Some(text) = in_pyproject["legacy_tox_ini"].as_str() {
        from_ini(text, environment)
    } else if in_pyproject.is_object() {
        from_toml(in_pyproject, environment)
    } else {
        from_toml(&tree.toml(folder, "tox.toml"), environment)
    }?;
    Some(Recipe::new(
        folder,
        lines.iter().map(|line| substitute(line)).collect(),
    ))
}

fn from_ini(text: &str, environment: &str) -> Option<Vec<String>> {
    let sections = ini::parse(&text.replace("\\\n", " "));
    let own = sections.get(&format!("testenv:{environment}"));
    let mut is_defined = own.is_some() || environment == PLAIN_ENVIRONMENT;
    let mut lines = Vec::new();
    for key in COMMAND_KEYS {
        let mut sources = own.into_iter().chain(sections.get("testenv"));
        let value = sources.find_map(|section| section.get(key));
        for line in value.into_iter().flat_map(|value| value.lines()) {
            // The line refers to another section's commands.
            if line.starts_with("{[") {
                return None;
            }
            match pattern!(r"^([A-Za-z0-9!{},._-]+): +(.*)").captures(line) {
                Some(found) if applies(&found[1], environment) => {
                    is_defined = true;
                    lines.push(found[2].into());
                }
                Some(_) => {}
                None => lines.push(line.into()),
            }
        }
    }
    is_defined.then_some(lines)
}

/// A condition such as `lint,py-!cov` holds if all factors of one alternative do.
fn applies(condition: &str, environment: &str) -> bool {
    let has = |factor: &str| environment.split('-').any(|own| own == factor);
    condition.split(',').any(|alternative| {
        alternative
            .split('-')
            .all(|factor| match factor.strip_prefix('!') {
                Some(factor) => !has(factor),
                None => has(factor),
            })
    })
}

fn from_toml(settings: &Value, environment: &str) -> Option<Vec<String>> {
    let own = &settings["env"][environment];
    if own.is_null() && environment != PLAIN_ENVIRONMENT {
        return None;
    }
    let mut lines = Vec::new();
    for key in COMMAND_KEYS {
        let commands = own[key]
            .as_array()
            .or(settings["env_run_base"][key].as_array());
        for command in commands.into_iter().flatten() {
            let words = command.as_array()?.iter().filter_map(Value::as_str);
            lines.push(words.collect::<Vec<_>>().join(" "));
        }
    }
    Some(lines)
}

fn substitute(line: &str) -> String {
    let innermost = pattern!(r"\{([^{}:]*):?([^{}]*)\}");
    let once = |line: &str| {
        let value = |found: &Captures<'_>| match &found[1] {
            "posargs" => found[2].to_owned(),
            "envpython" | "env_python" => "python".into(),
            "toxinidir" | "tox_root" => ".".into(),
            "envbindir" | "env_bin_dir" => ".venv/bin".into(),
            _ => OTHER_CODE.into(),
        };
        innermost.replace_all(line, value).into_owned()
    };
    once(&once(line.trim_start_matches(['-', ' '])))
}
