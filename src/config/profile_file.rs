//! Edits the checks and the agents in a settings file, and keeps everything else in it as it was.

use anyhow::{Context, Result};
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, Value, value};

use super::{CheckSpec, SeatSpec};

const CHECKS: &str = "checks";
const TITLE: &str =
    "# Settings for agent-loop. Once this file is committed, runs read it from the base branch.\n";
const AGENTS_EXAMPLE: &str = "
# Each run chooses among the installed agents, unless you name them.
# coder = \"claude\"
# reviewers = [\"codex\"]
";
const COPY_FILES_EXAMPLE: &str = "
# Ignored files that the tests need, copied from your checkout; never for a fork.
# copy_files = [\".env\"]
";
const ABOUT_CODER: &str = "\n# Who plans, codes and fixes.\n";
const ABOUT_REVIEWERS: &str = "\n# Who reviews. All must approve.\n";
const ABOUT_SETUP: &str =
    "\n# Runs in each new checkout, and again when the dependencies change.\n";
const ABOUT_FORMAT: &str = "\n# Runs before each fix is committed.\n";
const ABOUT_HOOKS: &str =
    "\n# Whether each fix must pass the repository's pre-commit, commit-msg and pre-push hooks.\n";
const ABOUT_CHECKS: &str = "\n\
# A change is ready only when every required check passes. A check may also have a
# `folder`, a `timeout` such as \"10m\", and `required = false`. Try them with `agent-loop profile run`.
";
const ABOUT_SKIPPING: &str =
    "\n# No checks, on purpose. `agent-loop profile set NAME COMMAND` adds a check.\n";

/// The settings that `init` proposes beside the checks.
#[derive(Debug, Clone, Default)]
pub struct Suggestions {
    pub setup_command: Option<String>,
    pub format_command: Option<String>,
    /// `None` where the repository has no hooks that could run.
    pub commit_hooks: Option<bool>,
}

/// A setting that `profile set` and `profile remove` take as they take a check.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CommandSetting {
    Setup,
    Format,
}

impl CommandSetting {
    pub fn named(name: &str) -> Option<Self> {
        let all = [Self::Setup, Self::Format];
        all.into_iter().find(|setting| setting.key() == name)
    }

    pub fn key(self) -> &'static str {
        match self {
            Self::Setup => super::SETUP_COMMAND,
            Self::Format => super::FORMAT_COMMAND,
        }
    }
}

/// The agents that the user has named in `init`.
#[derive(Debug, Clone, Default)]
pub struct NamedAgents {
    pub coder: Option<SeatSpec>,
    pub reviewers: Vec<SeatSpec>,
}

impl NamedAgents {
    pub fn is_empty(&self) -> bool {
        self.coder.is_none() && self.reviewers.is_empty()
    }
}

pub struct ProfileFile {
    /// Comments that belong to no key.
    head: String,
    document: DocumentMut,
}

impl ProfileFile {
    /// From the file's text, if there is a file.
    pub fn open(text: Option<&str>) -> Result<Self> {
        let preamble = [TITLE, AGENTS_EXAMPLE, COPY_FILES_EXAMPLE].concat();
        let text = text.unwrap_or(&preamble);
        let document: DocumentMut = text.parse().context("the settings are not TOML")?;
        // Comments alone would count as the document's end, and end up below whatever is added.
        if document.is_empty() {
            return Ok(Self {
                head: text.into(),
                document: DocumentMut::new(),
            });
        }
        Ok(Self {
            head: String::new(),
            document,
        })
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.head, self.document)
    }

    /// Adds the check, or changes the one of its name where it stands.
    pub fn set(&mut self, check: &CheckSpec) {
        let mut checks = self.take_checks();
        let known = checks
            .iter()
            .position(|table| is_called(table, &check.name));
        let place = known.unwrap_or_else(|| {
            let mut table = Table::new();
            table.decor_mut().set_prefix(if checks.is_empty() {
                ABOUT_CHECKS
            } else {
                "\n"
            });
            checks.push(table);
            checks.len() - 1
        });
        let fields: [(&str, Option<Value>); 5] = [
            ("name", Some(check.name.as_str().into())),
            ("command", Some(check.command.as_str().into())),
            (
                "folder",
                check
                    .folder
                    .as_ref()
                    .map(|folder| folder.to_string_lossy().as_ref().into()),
            ),
            (
                "timeout",
                check.timeout.map(|timeout| timeout.to_string().into()),
            ),
            ("required", (!check.required).then(|| false.into())),
        ];
        if let Some(table) = checks.get_mut(place) {
            for (key, new) in fields {
                replace(table, key, new);
            }
        }
        self.document.insert(CHECKS, Item::ArrayOfTables(checks));
    }

    pub fn remove(&mut self, name: &str) {
        if name == super::TEST_COMMAND {
            return self.remove_key(name);
        }
        let mut checks = self.take_checks();
        checks.retain(|table| !is_called(table, name));
        self.document.insert(CHECKS, Item::ArrayOfTables(checks));
    }

    /// Removes the whole gate.
    pub fn clear(&mut self) {
        self.take_checks();
        self.remove_key(super::TEST_COMMAND);
    }

    /// Says that there is to be no gate.
    pub fn skip(&mut self) {
        self.clear();
        self.add_key(CHECKS, Array::new().into(), ABOUT_SKIPPING);
    }

    /// Leaves each of these settings that the file has already.
    pub fn suggest(&mut self, suggestions: &Suggestions) {
        let Suggestions {
            setup_command,
            format_command,
            commit_hooks,
        } = suggestions;
        let settings = [
            (
                super::SETUP_COMMAND,
                setup_command.as_deref().map(Value::from),
                ABOUT_SETUP,
            ),
            (
                super::FORMAT_COMMAND,
                format_command.as_deref().map(Value::from),
                ABOUT_FORMAT,
            ),
            ("commit_hooks", commit_hooks.map(Value::from), ABOUT_HOOKS),
        ];
        for (key, value, comment) in settings {
            if let Some(value) = value
                && !self.document.contains_key(key)
            {
                self.add_key(key, value, comment);
            }
        }
    }

    /// `None` removes the setting.
    pub fn set_command(&mut self, setting: CommandSetting, command: Option<&str>) {
        let about = match setting {
            CommandSetting::Setup => ABOUT_SETUP,
            CommandSetting::Format => ABOUT_FORMAT,
        };
        match command {
            Some(command) => self.set_key(setting.key(), command.into(), about),
            None => self.remove_key(setting.key()),
        }
    }

    /// Leaves the coder or the reviewers as they are, if `agents` names none.
    pub fn name_agents(&mut self, agents: &NamedAgents) {
        self.head = self.head.replace(AGENTS_EXAMPLE, "");
        if let Some(coder) = &agents.coder {
            self.set_key("coder", coder.to_string().into(), ABOUT_CODER);
        }
        if !agents.reviewers.is_empty() {
            let names = agents.reviewers.iter().map(ToString::to_string);
            self.set_key("reviewers", names.collect(), ABOUT_REVIEWERS);
        }
    }

    /// A key that is there already keeps its own comments.
    fn set_key(&mut self, key: &str, new: Value, comment: &str) {
        if self.document.contains_key(key) {
            replace(&mut self.document, key, Some(new));
        } else {
            self.add_key(key, new, comment);
        }
    }

    /// Removes the checks and returns them as tables, even if they were written inline.
    fn take_checks(&mut self) -> ArrayOfTables {
        let checks = self
            .document
            .get(CHECKS)
            .cloned()
            .and_then(|item| item.into_array_of_tables().ok());
        self.remove_key(CHECKS);
        checks.unwrap_or_default()
    }

    fn add_key(&mut self, key: &str, new: Value, comment: &str) {
        self.document.insert(key, value(new));
        if let Some(mut key) = self.document.key_mut(key) {
            key.leaf_decor_mut().set_prefix(comment);
        }
    }

    /// The comments above a removed key may be about anything, so they move to the top of the file.
    fn remove_key(&mut self, key: &str) {
        let Some((key, _)) = self.document.remove_entry(key) else {
            return;
        };
        let above = key
            .leaf_decor()
            .prefix()
            .and_then(|text| text.as_str())
            .unwrap_or_default();
        let mut comments = above;
        for ours in [ABOUT_SKIPPING, ABOUT_SETUP, ABOUT_FORMAT] {
            comments = comments.trim_end_matches(ours);
        }
        if comments.contains('#') {
            self.head.push_str(comments);
        }
    }
}

fn is_called(table: &Table, name: &str) -> bool {
    table.get("name").and_then(Item::as_str) == Some(name)
}

/// Keeps the comments around the value.
fn replace(table: &mut Table, key: &str, new: Option<Value>) {
    match (table.get_mut(key).and_then(Item::as_value_mut), new) {
        (Some(old), Some(mut new)) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        (None, Some(new)) => {
            table.insert(key, value(new));
        }
        (_, None) => {
            table.remove(key);
        }
    }
}
