//! The checks that make up the gate.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::{CheckSpec, Settings};
use crate::error::usage;
use crate::text::{pattern, shell_quote};

/// What `test_command` is called among the checks.
pub const TEST_COMMAND: &str = "test_command";
/// What `setup_command` is called among their results.
pub const SETUP_COMMAND: &str = "setup_command";
/// What `format_command` is called when it runs.
pub const FORMAT_COMMAND: &str = "format_command";

impl CheckSpec {
    pub fn new(name: impl Into<String>, command: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            command: command.into(),
            folder: None,
            timeout: None,
            required: true,
        }
    }

    /// Also normalises the path of the check's folder.
    pub fn validate(&mut self) -> Result<()> {
        if self.name.trim().is_empty() || self.command.trim().is_empty() {
            let message = format!(
                "a check has an empty name or command: name = {:?}, command = {:?}",
                self.name, self.command
            );
            return Err(usage(message, "give it both, or remove it"));
        }
        if [TEST_COMMAND, SETUP_COMMAND].contains(&self.name.as_str()) {
            return Err(usage(
                format!("a check cannot be called `{}`, as a setting is", self.name),
                "rename it",
            ));
        }
        self.folder = within_repository(
            &format!("the folder of check `{}`,", self.name),
            self.folder.as_deref(),
        )?;
        Ok(())
    }

    /// The check as a shell command that can be chained with others.
    pub fn as_shell(&self) -> String {
        let command = self.command.trim();
        let grouped = match command {
            _ if command.contains(['#', '\n']) => format!("({command}\n)"),
            _ if pattern!(r"[;&|]|^(cd|exit|exec|export) ").is_match(command) => {
                format!("({command})")
            }
            _ => command.to_owned(),
        };
        let placed = match &self.folder {
            Some(folder) => format!(
                "(cd {} && {grouped})",
                shell_quote(&folder.to_string_lossy())
            ),
            None => grouped,
        };
        if self.required {
            placed
        } else {
            format!("({placed} || true)")
        }
    }
}

impl Settings {
    /// The checks in the order in which they run. Their folders are relative to `test_workdir`.
    pub fn gate_checks(&self) -> Vec<CheckSpec> {
        let plain = self
            .test_command
            .iter()
            .map(|command| CheckSpec::new(TEST_COMMAND, command));
        plain.chain(self.checks.iter().flatten().cloned()).collect()
    }

    /// The whole gate as one command, which is how the ledger knows it.
    pub fn gate_command(&self) -> Option<String> {
        match &self.gate_checks()[..] {
            [] => None,
            [only] if only.required && only.folder.is_none() => Some(only.command.clone()),
            checks => Some(
                checks
                    .iter()
                    .map(CheckSpec::as_shell)
                    .collect::<Vec<_>>()
                    .join(" && "),
            ),
        }
    }

    /// Where a check runs, from the top of the repository.
    pub fn folder_of(&self, check: &CheckSpec) -> PathBuf {
        self.test_workdir.iter().chain(&check.folder).collect()
    }

    pub fn timeout_of(&self, check: &CheckSpec) -> Duration {
        check.timeout.unwrap_or(self.test_timeout).as_limit()
    }

    /// The longest that any one test command may run.
    pub fn test_ceiling(&self) -> Duration {
        self.checks
            .iter()
            .flatten()
            .map(|check| self.timeout_of(check))
            .fold(self.test_timeout.as_limit(), Ord::max)
    }

    /// Refuses what could not work, and gives each value one spelling.
    pub(super) fn settle_gate(&mut self) -> Result<()> {
        // An empty command switches off the command that a weaker source sets.
        let is_empty = |command: &String| command.trim().is_empty();
        if self.test_command.as_ref().is_some_and(is_empty) {
            self.test_command = None;
            self.checks.get_or_insert_default();
        }
        self.setup_command.take_if(|command| is_empty(command));
        self.format_command.take_if(|command| is_empty(command));
        self.test_workdir = within_repository("test_workdir", self.test_workdir.as_deref())?;
        for file in &mut self.copy_files {
            *file = within_repository("the copy_files entry", Some(file))?
                .filter(|file| !file.starts_with(".git"))
                .ok_or_else(|| {
                    usage(
                        format!("copy_files cannot hold `{}`", file.display()),
                        "name files, such as .env",
                    )
                })?;
        }
        let mut names = Vec::new();
        for check in self.checks.iter_mut().flatten() {
            check.validate()?;
            if names.contains(&check.name) {
                return Err(usage(
                    format!("two checks are called `{}`", check.name),
                    "rename one of them",
                ));
            }
            names.push(check.name.clone());
        }
        Ok(())
    }
}

/// Normalises a path within the repository. `None` is the top folder.
fn within_repository(what: &str, path: Option<&Path>) -> Result<Option<PathBuf>> {
    let path: PathBuf = path
        .iter()
        .flat_map(|path| path.components())
        .filter(|part| *part != Component::CurDir)
        .collect();
    if !path
        .components()
        .all(|part| matches!(part, Component::Normal(_)))
    {
        return Err(usage(
            format!("{what} {} is not inside the repository", path.display()),
            "give it as a path from the top of the repository",
        ));
    }
    Ok(Some(path).filter(|path| !path.as_os_str().is_empty()))
}
