//! The formatter that a project holds its commits to.

use super::detection::Detected;
use super::stacks;
use super::tree::Tree;
use crate::text::pattern;

/// A manifest, the words that show its formatter in use, and the command that formats.
const FORMATTERS: [(&str, &str, &str); 6] = [
    ("Cargo.toml", "cargo fmt", "cargo fmt --all"),
    ("Cargo.toml", "rustfmt", "cargo fmt --all"),
    ("go.mod", "gofmt", "gofmt -w ."),
    ("mix.exs", "mix format", "mix format"),
    ("pyproject.toml", "ruff format", "ruff format"),
    ("pyproject.toml", "black --check", "black ."),
];

/// A formatter is proposed only where the checks or CI name it. Elsewhere it would rewrite files that no fix is about.
pub fn command(tree: &Tree<'_>, checks: &[Detected]) -> Option<String> {
    let mut at_top = checks
        .iter()
        .map(|found| &found.check)
        .filter(|check| check.folder.is_none());
    if let Some(check) =
        at_top.find(|check| check.required && check.command.contains("pre-commit run"))
    {
        return Some(check.command.clone());
    }
    let is_named = |words: &str| {
        let in_checks = checks.iter().map(|found| found.check.command.as_str());
        let is_ci = |path: &str| path.starts_with(".github/workflows/") || path == ".gitlab-ci.yml";
        let in_ci = tree.texts.iter().filter(|(path, _)| is_ci(path));
        let mut texts = in_checks.chain(in_ci.filter_map(|(_, text)| text.as_deref()));
        texts.any(|text| text.contains(words))
    };
    let mut commands: Vec<String> = Vec::new();
    for (manifest, words, command) in FORMATTERS {
        if tree.has("", manifest) && is_named(words) {
            commands.push(match stacks::python_runner(tree, "") {
                Some(runner) if manifest == "pyproject.toml" => format!("{runner} {command}"),
                _ => command.to_owned(),
            });
        }
    }
    commands.dedup();
    commands.extend(node_script(tree));
    (!commands.is_empty()).then(|| commands.join(" && "))
}

/// A script that only formats, in a package with another script that checks the format.
fn node_script(tree: &Tree<'_>) -> Option<String> {
    let manifest = tree.json("", "package.json");
    let scripts = manifest["scripts"].as_object()?;
    let only_formats = pattern!(r"^(prettier|biome format)\b[^;&|`$]*$");
    let writes = pattern!(r" (--write|-w)\b");
    let checks =
        pattern!(r"\b(prettier\b[^;&|]* (--check|-c|-l|--list-different)\b|biome (ci|check)\b)");
    let text = |name: &str| {
        scripts
            .get(name)
            .and_then(|script| script.as_str())
            .unwrap_or_default()
    };
    if !scripts.keys().any(|name| checks.is_match(text(name))) {
        return None;
    }
    let is_formatter = |name: &&String| {
        let has_companions = ["pre", "post"]
            .iter()
            .any(|start| scripts.contains_key(&format!("{start}{name}")));
        only_formats.is_match(text(name)) && writes.is_match(text(name)) && !has_companions
    };
    let name = scripts
        .keys()
        .filter(|name| pattern!(r"^[A-Za-z][A-Za-z:_-]*$").is_match(name))
        .find(is_formatter)?;
    Some(format!("{} run {name}", stacks::node_manager(tree, "")))
}
