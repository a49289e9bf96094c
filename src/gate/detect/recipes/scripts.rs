//! The scripts of `package.json` and `composer.json`.

use serde_json::Value;

use super::recipe::{OTHER_CODE, Recipe};
use crate::gate::detect::tree::Tree;

pub fn node_names(tree: &Tree<'_>, folder: &str) -> Vec<String> {
    let manifest = tree.json(folder, "package.json");
    let scripts = manifest["scripts"].as_object().into_iter().flatten();
    scripts.map(|(name, _)| name.clone()).collect()
}

/// The script with the arguments that are passed to it, and its `pre` and `post` scripts.
pub fn node(tree: &Tree<'_>, folder: &str, name: &str, passed: &[String]) -> Option<Recipe> {
    let manifest = tree.json(folder, "package.json");
    let script = |name: &str| manifest["scripts"][name].as_str().map(String::from);
    let mut main = script(name)?;
    if main == "wireit" {
        // Its tasks and their dependencies are in a format of its own.
        return None;
    }
    main = format!("{main} {}", shell_words::join(passed));
    let scripts = [
        script(&format!("pre{name}")),
        Some(main),
        script(&format!("post{name}")),
    ];
    Some(Recipe::new(folder, scripts.into_iter().flatten().collect()))
}

pub fn composer(tree: &Tree<'_>, folder: &str, name: &str) -> Option<Recipe> {
    let manifest = tree.json(folder, "composer.json");
    let lines: Vec<&str> = match &manifest["scripts"][name] {
        Value::String(line) => vec![line],
        lines => lines.as_array()?.iter().filter_map(Value::as_str).collect(),
    };
    let script = |line: &str| match line.split_once(' ').unwrap_or((line, "")) {
        ("@php", rest) => format!("php {rest}"),
        ("@composer", rest) => format!("composer {rest}"),
        ("@putenv" | "Composer\\Config::disableProcessTimeout", _) => String::new(),
        (callback, _) if callback.contains("::") => OTHER_CODE.into(),
        _ => match line.strip_prefix('@') {
            Some(other) => format!("composer run {other}"),
            None => line.into(),
        },
    };
    Some(Recipe::new(folder, lines.into_iter().map(script).collect()))
}
