//! The targets of a Makefile. `make` is never asked, since even `make -n` runs the project's code.

use std::collections::BTreeMap;

use super::recipe::{OTHER_CODE, Recipe, Task};
use crate::gate::detect::tree::{Tree, resolve};
use crate::text::pattern;

pub const FILES: &str = "GNUmakefile makefile Makefile";
const BUILT_IN: [(&str, &str); 6] = [
    ("MAKE", "make"),
    ("RM", "rm"),
    ("CC", "cc"),
    ("CXX", "c++"),
    ("AR", "ar"),
    ("CURDIR", "."),
];
const MOST_FILES: usize = 20;
const MOST_DEPTH: usize = 10;
/// Variables that double each other would otherwise grow without end.
const MOST_EXPANSIONS: usize = 20_000;
const LONGEST_EXPANSION: usize = 20_000;

/// `words` are the targets and the `NAME=value` settings of the command line.
pub fn recipe(tree: &Tree<'_>, folder: &str, file: &str, words: &[&str]) -> Option<Recipe> {
    let mut makefile = Makefile::default();
    makefile
        .variables
        .extend(BUILT_IN.map(|(name, value)| (name.into(), value.into())));
    let mut files = vec![file.to_owned()];
    for _ in 0..MOST_FILES {
        let Some(file) = files.pop() else { break };
        let included = makefile.parse(tree.file(folder, &file)?);
        // A file that is not in the repository is generated, as lists of headers are.
        let is_tracked =
            |file: &String| resolve(folder, file).is_some_and(|path| tree.has("", &path));
        files.extend(included.into_iter().filter(is_tracked));
    }
    let mut targets = Vec::new();
    for word in words {
        if let Some((name, value)) = word.split_once('=') {
            makefile.variables.insert(name.into(), value.into());
        } else {
            targets.push((*word).to_owned());
        }
    }
    if targets.is_empty() {
        targets.push(makefile.default_target()?);
    }
    let tasks = makefile.tasks();
    if !files.is_empty() || makefile.expansions > MOST_EXPANSIONS {
        return None;
    }
    let by_pattern = |name: &str| {
        let matching = tasks.iter().filter(|(target, _)| {
            target
                .split_once('%')
                .is_some_and(|(start, end)| name.starts_with(start) && name.ends_with(end))
        });
        let lines = matching.flat_map(|(_, task)| task.scripts.iter().cloned());
        Some(lines.collect::<Vec<_>>().join("\n"))
    };
    let targets: Vec<&str> = targets.iter().map(String::as_str).collect();
    Recipe::of_tasks(folder, &tasks, &targets, by_pattern)
}

/// Both branches of every conditional are read.
#[derive(Default)]
struct Makefile {
    variables: BTreeMap<String, String>,
    rules: Vec<Rule>,
    expansions: usize,
}

struct Rule {
    targets: String,
    prerequisites: String,
    lines: Vec<String>,
}

impl Makefile {
    /// Returns the files that the text includes.
    fn parse(&mut self, text: &str) -> Vec<String> {
        let setting = pattern!(r"^(?:(?:export|override) +)?([A-Za-z0-9_.-]+)[ \t]*([:?+!]*)=(.*)");
        let text = text.replace("\\\n", " ");
        let mut included = Vec::new();
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            if let Some(command) = line.strip_prefix('\t')
                && let Some(rule) = self.rules.last_mut()
            {
                rule.lines.push(command.into());
                continue;
            }
            let line = line.split('#').next().unwrap_or_default().trim();
            let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
            if first == "define" {
                let body = lines.by_ref().take_while(|line| line.trim() != "endef");
                let name = rest.trim_end_matches([' ', '=', ':']);
                self.variables
                    .insert(name.into(), body.collect::<Vec<_>>().join("\n"));
            } else if let "include" | "-include" | "sinclude" = first {
                included.extend(self.expand(rest, 0).split_whitespace().map(String::from));
            } else if let Some(found) = setting.captures(line) {
                self.assign(&found[1], &found[2], found[3].trim());
            } else if let Some((targets, rest)) = line.split_once(':') {
                let (prerequisites, command) = rest.split_once(';').unwrap_or((rest, ""));
                self.rules.push(Rule {
                    targets: targets.into(),
                    prerequisites: prerequisites.trim_start_matches(':').into(),
                    lines: vec![command.into()],
                });
            }
        }
        included
    }

    fn assign(&mut self, name: &str, operator: &str, value: &str) {
        let value = match (operator, self.variables.get(name)) {
            ("?", Some(_)) => return,
            ("+", Some(old)) if old.len() < LONGEST_EXPANSION => format!("{old} {value}"),
            ("!", _) => format!("$(shell {value})"),
            _ => value.into(),
        };
        self.variables.insert(name.into(), value);
    }

    fn default_target(&self) -> Option<String> {
        if let Some(goal) = self.variables.get(".DEFAULT_GOAL") {
            return Some(goal.clone());
        }
        let mut targets = self
            .rules
            .iter()
            .flat_map(|rule| rule.targets.split_whitespace());
        targets
            .find(|target| !target.starts_with('.'))
            .map(Into::into)
    }

    fn tasks(&mut self) -> BTreeMap<String, Task> {
        let mut tasks: BTreeMap<String, Task> = BTreeMap::new();
        for rule in std::mem::take(&mut self.rules) {
            let prerequisites = self.expand(&rule.prerequisites, 0);
            let scripts: Vec<String> = rule.lines.iter().map(|line| self.script(line)).collect();
            for target in self.expand(&rule.targets, 0).split_whitespace() {
                self.expansions += 1;
                if self.expansions > MOST_EXPANSIONS {
                    return tasks;
                }
                let task = tasks.entry(target.into()).or_default();
                task.dependencies
                    .extend(prerequisites.split_whitespace().map(String::from));
                task.scripts.extend(scripts.iter().cloned());
            }
        }
        tasks
    }

    fn script(&mut self, line: &str) -> String {
        let expanded = self.expand(line, 0);
        let lines = expanded.lines().map(|line| {
            let command = line.trim_start_matches(['@', '+', ' ', '\t']);
            match command.strip_prefix('-') {
                Some(command) => format!("{} || true", command.trim_start_matches('@')),
                None => command.into(),
            }
        });
        lines.collect::<Vec<_>>().join("\n")
    }

    fn expand(&mut self, text: &str, depth: usize) -> String {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            self.expansions += 1;
            if depth > MOST_DEPTH
                || self.expansions > MOST_EXPANSIONS
                || expanded.len() > LONGEST_EXPANSION
            {
                return format!("{expanded} {OTHER_CODE}");
            }
            expanded.push_str(before);
            if let Some((reference, after)) = bracketed(after) {
                expanded += &self.reference(reference, depth + 1);
                rest = after;
            } else {
                // `$$` is the shell's dollar. `$@` and its kin become a variable of the shell's.
                expanded.push_str(if after.starts_with('$') { "$" } else { "$_" });
                rest = after.strip_prefix(|_| true).unwrap_or_default();
            }
        }
        expanded + rest
    }

    fn reference(&mut self, reference: &str, depth: usize) -> String {
        let (function, arguments) = reference.split_once(' ').unwrap_or(("", reference));
        match function {
            "" | "call" => {
                let name = arguments.split([',', ':']).next().unwrap_or_default();
                match self.variables.get(name.trim()).cloned() {
                    Some(value) => self.expand(&value, depth),
                    None => String::new(),
                }
            }
            "info" | "warning" | "error" => String::new(),
            "shell" => format!("$({})", self.expand(arguments, depth)),
            "foreach" => {
                let body = arguments.splitn(3, ',').last().unwrap_or_default();
                format!("{OTHER_CODE} ; {}", self.expand(body, depth))
            }
            // Whatever the function picks is among its arguments.
            _ => format!(
                "{OTHER_CODE} {}",
                self.expand(arguments, depth).replace(',', " ")
            ),
        }
    }
}

/// The text inside the brackets that this text starts with, and the text after them.
fn bracketed(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix(['(', '{'])?;
    let mut open = 1;
    for (index, c) in inside.char_indices() {
        match c {
            '(' | '{' => open += 1,
            ')' | '}' if open == 1 => return Some((&inside[..index], &inside[index + 1..])),
            ')' | '}' => open -= 1,
            _ => {}
        }
    }
    None
}
