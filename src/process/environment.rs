//! What a child's environment gains and loses.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::Path;
use std::process::Command;

use crate::text::{HomePath, Secrets};

/// Variables that would point git at another repository, as they do inside a git hook.
const GIT_LOCATION: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
];
pub const GITHUB_TOKENS: &[&str] = &[
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
];
pub const LEDGER_KEY: &str = "AGENT_LOOP_LEDGER_KEY";
/// With these variables a child could sign records, or act as the Actions job.
const OTHER_CREDENTIALS: &[&str] = &[
    LEDGER_KEY,
    "ACTIONS_RUNTIME_TOKEN",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
    "GITHUB_ENV",
    "GITHUB_PATH",
    "GITHUB_OUTPUT",
    "GITHUB_STEP_SUMMARY",
];

/// Changes to our own environment, in order.
#[derive(Clone, Default)]
pub struct Environment(Vec<(OsString, Option<OsString>)>);

impl Environment {
    /// For git, working on the repository that we name.
    pub fn for_git() -> Self {
        let mut environment = Self::default();
        environment.remove(GIT_LOCATION);
        environment
    }

    /// For agents and gates: no GitHub token under any name, and no login for `gh`.
    pub fn for_guest(empty_folder: &Path) -> Self {
        let mut environment = Self::for_git();
        environment
            .remove(GITHUB_TOKENS)
            .remove(OTHER_CREDENTIALS)
            .set("GH_CONFIG_DIR", empty_folder);
        for (name, value) in variables() {
            if is_github_token(&name, &value) {
                environment.remove(&[name.as_str()]);
                // git fails on a numbered setting with a part missing, so the whole list goes.
                if name.starts_with("GIT_CONFIG_") {
                    environment.remove(&["GIT_CONFIG_COUNT"]);
                }
            }
        }
        environment
    }

    /// Removes each of our variables that is not wanted.
    pub fn keeping(is_wanted: impl Fn(&str) -> bool) -> Self {
        let unwanted = std::env::vars_os()
            .map(|(name, _)| name)
            .filter(|name| !is_wanted(&name.to_string_lossy()));
        Self(unwanted.map(|name| (name, None)).collect())
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> &mut Self {
        self.0.push((name.into(), Some(value.into())));
        self
    }

    pub fn remove(&mut self, names: &[&str]) -> &mut Self {
        self.0.extend(names.iter().map(|name| (name.into(), None)));
        self
    }

    /// Adds changes that are made after these.
    pub fn extend(&mut self, later: &Self) -> &mut Self {
        self.0.extend_from_slice(&later.0);
        self
    }

    /// The words to put before a command that somebody else will start. Anybody can read them, so no value may be secret.
    pub(super) fn as_command(&self) -> Vec<OsString> {
        let final_values: BTreeMap<_, _> = self.0.iter().cloned().collect();
        let mut words = vec![OsString::from("env")];
        let mut assignments = Vec::new();
        for (name, value) in final_values {
            match value {
                Some(value) => assignments.push([name, value].join(OsStr::new("="))),
                None => words.extend(["-u".into(), name]),
            }
        }
        words.extend(assignments);
        words
    }

    pub(super) fn apply(&self, command: &mut Command) {
        for (name, value) in &self.0 {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }
}

/// Shows only the names, since values may be secret.
impl fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_list()
            .entries(self.0.iter().map(|(name, _)| name))
            .finish()
    }
}

/// Whether a variable holds a GitHub token, under its usual name or any other.
pub fn is_github_token(name: &str, value: &str) -> bool {
    let mut our_tokens = GITHUB_TOKENS.iter().filter_map(|name| variable(name));
    GITHUB_TOKENS.contains(&name)
        || our_tokens.any(|token| token.len() >= 8 && value.contains(&token))
        || ["ghp_", "gho_", "ghu_", "ghs_", "github_pat_"]
            .iter()
            .any(|prefix| value.starts_with(prefix))
}

/// Whether any pattern is this variable's name. A `*` at the end of a pattern stands for any text.
pub fn is_named_by(patterns: &[impl AsRef<str>], name: &str) -> bool {
    let mut patterns = patterns.iter().map(AsRef::as_ref);
    patterns.any(|pattern| match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == pattern,
    })
}

/// One of our own variables. A blank value counts as not set.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .filter(|value| !value.trim().is_empty())
}

/// The secrets among our own variables.
pub fn secrets() -> Secrets {
    Secrets::from_variables(variables())
}

/// The user's home, as `HOME` spells it and with its links resolved.
pub fn home_path() -> HomePath {
    let home = etcetera::home_dir().ok();
    let resolved = home.as_ref().and_then(|home| home.canonicalize().ok());
    HomePath::new(home.into_iter().chain(resolved))
}

/// All of our own variables that are text.
pub fn variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}
