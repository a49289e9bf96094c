//! What a task runs, whatever format it was written in.

use std::collections::{BTreeMap, BTreeSet};

/// Stands for code that is not shell, and that we have not understood.
pub const OTHER_CODE: &str = "$other_code";

/// The shell scripts of a task and of all its dependencies. Each starts in the folder.
pub struct Recipe {
    pub folder: String,
    pub scripts: Vec<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Task {
    pub dependencies: Vec<String>,
    pub scripts: Vec<String>,
}

impl Recipe {
    pub fn new(folder: &str, scripts: Vec<String>) -> Self {
        Self {
            folder: folder.into(),
            scripts,
        }
    }

    /// `None` if a named task is not defined. `undefined` gives the script of a dependency that is
    /// not, or `None` if that leaves the recipe unreadable.
    pub fn of_tasks(
        folder: &str,
        tasks: &BTreeMap<String, Task>,
        names: &[&str],
        undefined: impl Fn(&str) -> Option<String>,
    ) -> Option<Self> {
        if names.iter().any(|name| !tasks.contains_key(*name)) {
            return None;
        }
        let mut scripts = Vec::new();
        let mut seen = BTreeSet::new();
        let mut waiting = names.to_vec();
        while let Some(name) = waiting.pop() {
            if !seen.insert(name) {
                continue;
            }
            match tasks.get(name) {
                Some(task) => {
                    scripts.extend(task.scripts.iter().cloned());
                    waiting.extend(task.dependencies.iter().map(String::as_str));
                }
                None => scripts.push(undefined(name)?),
            }
        }
        Some(Self::new(folder, scripts))
    }
}

/// The string literals in a piece of Python or Ruby.
pub fn literals(code: &str) -> Vec<&str> {
    let found = crate::text::pattern!(r#""[^"\n]*"|'[^'\n]*'"#).find_iter(code);
    found
        .map(|literal| &code[literal.start() + 1..literal.end() - 1])
        .collect()
}
