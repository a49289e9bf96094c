//! The tasks of a Rakefile. `rake -T` is never asked, since it runs the file.

use std::collections::BTreeMap;

use super::recipe::{OTHER_CODE, Recipe, Task, literals};
use crate::gate::detect::tree::Tree;
use crate::text::pattern;

/// What defines a ready-made task, the task's name unless it is given one, and what it amounts to.
const READY_MADE: [(&str, &str, &str); 7] = [
    ("Rake::TestTask.new", "test", "minitest"),
    ("Minitest::TestTask.create", "test", "minitest"),
    ("RSpec::Core::RakeTask.new", "spec", "rspec"),
    ("RuboCop::RakeTask.new", "rubocop", "rubocop"),
    ("standard/rake", "standard", "standardrb"),
    ("ExtensionTask.new", "compile", ""),
    ("Rails.application.load_tasks", "test", "rails test"),
];

pub fn recipe(tree: &Tree<'_>, folder: &str, names: &[&str]) -> Option<Recipe> {
    // A gem's task is judged by its name, as an unknown program is.
    let from_a_gem = |name: &str| Some(format!("{OTHER_CODE} {}", shell_words::quote(name)));
    Recipe::of_tasks(folder, &tasks(tree, folder), names, from_a_gem)
}

fn tasks(tree: &Tree<'_>, folder: &str) -> BTreeMap<String, Task> {
    let is_rake = |path: &&str| {
        pattern!(r"^(Rakefile|(rakelib|tasks|lib/tasks)/[^/]*\.rake)$").is_match(path)
    };
    let mut tasks = BTreeMap::new();
    for file in tree.below(folder).filter(is_rake) {
        parse(tree.text(folder, file), &mut tasks);
    }
    tasks
}

/// Indentation tells where a block ends.
fn parse(text: &str, tasks: &mut BTreeMap<String, Task>) {
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let is_code = |line: &&str| !line.trim().is_empty() && !line.trim().starts_with('#');
    let mut lines = text.lines().filter(is_code).peekable();
    let mut namespaces: Vec<(usize, String)> = Vec::new();
    while let Some(line) = lines.next() {
        let depth = indentation(line);
        namespaces.retain(|(outer, _)| *outer < depth);
        let prefix: String = namespaces
            .iter()
            .map(|(_, name)| format!("{name}:"))
            .collect();
        let line = line.trim();
        let (keyword, rest) = line.split_once([' ', '(']).unwrap_or((line, ""));
        let mut body = || {
            std::iter::from_fn(|| lines.next_if(|next| indentation(next) > depth))
                .collect::<Vec<_>>()
        };
        if let Some((marker, usual_name, script)) =
            READY_MADE.iter().find(|(marker, ..)| line.contains(marker))
        {
            let arguments = line.split_once(marker).map_or("", |(_, rest)| rest);
            let mut given = task_names(arguments.split(['{', '|']).next().unwrap_or_default());
            if given.is_empty() || *usual_name == "compile" {
                given = vec![(*usual_name).into()];
            }
            let options = literals(&body().join("\n")).join(" ");
            let task = tasks
                .entry(format!("{prefix}{}", given.remove(0)))
                .or_default();
            task.dependencies.extend(given);
            task.scripts.push(match *script {
                "rubocop" => format!("rubocop {options}"),
                script => script.into(),
            });
        } else if keyword == "namespace" {
            namespaces.extend(
                task_names(rest)
                    .into_iter()
                    .next()
                    .map(|name| (depth, name)),
            );
        } else if let "task" | "multitask" | "file" = keyword {
            let (heading, inline) = rest.split_once(" {").unwrap_or((rest, ""));
            let mut code = body();
            code.extend([inline].into_iter().filter(|inline| !inline.is_empty()));
            let mut given = task_names(heading).into_iter();
            let Some(name) = given.next() else { continue };
            let task = tasks.entry(format!("{prefix}{name}")).or_default();
            for dependency in given {
                if !prefix.is_empty() {
                    task.dependencies.push(format!("{prefix}{dependency}"));
                }
                task.dependencies.push(dependency);
            }
            for line in code {
                add_code(task, line.trim());
            }
        }
    }
}

fn add_code(task: &mut Task, line: &str) {
    let script = if line.contains("Rake::Task[") {
        task.dependencies.extend(task_names(line));
        return;
    } else if pattern!(r#"File\.(bin)?write|File\.open\(.*["'][wa]b?["']"#).is_match(line) {
        // It may rewrite a source file, as this command does.
        "sed -i".into()
    } else if let Some(found) = pattern!(r"(?-u)\b(sh|system|exec)[ (]|`|%x").find(line) {
        match literals(line).join(" ") {
            command if !command.is_empty() && !found.as_str().starts_with(['`', '%']) => command,
            _ => format!(
                "{OTHER_CODE}; {}",
                line[found.end()..].replace(['`', '{', '['], ";")
            ),
        }
    } else if line.starts_with("ENV[") || line.starts_with("puts") {
        return;
    } else {
        OTHER_CODE.into()
    };
    task.scripts.push(script);
}

/// The symbols, strings, keys and word lists in a piece of Ruby.
fn task_names(code: &str) -> Vec<String> {
    let name = pattern!(
        r#"%[wi][\[(]([^\])]*)|["']([^"' ,]+)["']|(?:^|[ \[(,>]):([A-Za-z0-9_]+)|([A-Za-z0-9_]+):(?: |$)"#
    );
    let groups = name
        .captures_iter(code)
        .filter_map(|found| found.iter().skip(1).flatten().next());
    groups
        .flat_map(|group| group.as_str().split_whitespace())
        .map(String::from)
        .collect()
}
