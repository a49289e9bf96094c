//! `command.json`: the command that last worked on a run, so that the page can go on with the run as it was started.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::process::Command;

use super::pause::Pause;
use crate::error::failure;
use crate::process::environment::LEDGER_KEY;
use crate::store::{self, Journal};
use crate::text::one_line;
use crate::workflow::session::summary::{RunSummary, RunView};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LastCommand {
    /// Its arguments name the run's branch and folder.
    pub started: Pause,
    /// The arguments that have the coder answer the findings, where the command itself only reviews.
    pub fix_args: Vec<String>,
    /// `watch` started the command, and comes back to the run by itself.
    pub is_watched: bool,
}

/// Which command the page goes on with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Going {
    AsStarted,
    WithFixes,
    /// As the result of a run whose budget is spent suggests.
    WithMoreBudget,
}

impl LastCommand {
    fn file(journal: &Journal) -> PathBuf {
        journal.dir().join("command.json")
    }

    pub fn read(journal: &Journal) -> Option<Self> {
        store::read_json(&Self::file(journal)).ok()?
    }

    /// No verdict depends on the file, so a failure is passed over.
    pub fn save(&self, journal: &Journal) {
        let _ = store::publish_json(&Self::file(journal), self);
    }
}

/// Starts the run's command in the background, and returns once its first task has begun or it has ended. Returns what
/// the command has printed by then.
pub async fn go_on(journal: &Journal, going: Going) -> Result<Value> {
    let mut command = Command::new(std::env::current_exe()?);
    let mut continues = OsString::from("--continues=");
    continues.push(journal.dir());
    command.arg(continues);
    let args = match LastCommand::read(journal) {
        Some(LastCommand {
            started, fix_args, ..
        }) => {
            if started.missing_secrets().contains(&LEDGER_KEY) {
                return Err(failure(
                    format!(
                        "the run was started with {LEDGER_KEY}, which the server does not have"
                    ),
                    "start the server with that variable",
                ));
            }
            started.restore_in(&mut command);
            match going {
                Going::AsStarted => started.args,
                Going::WithFixes => fix_args,
                Going::WithMoreBudget => args_of_next_command(journal)?,
            }
        }
        None => suggested_args(journal, going, &mut command)?,
    };
    let (name, rest) = args.split_first().context("the run has no command")?;
    command
        .args(["--json", name, "--now", "--detach"])
        .args(rest);
    let output = command.stdin(Stdio::null()).output().await?;
    let printed: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    if let Some(error) = printed["error"].as_str() {
        return Err(failure(error, printed["hint"].as_str().unwrap_or_default()));
    }
    if printed.is_null() {
        let said = one_line(&String::from_utf8_lossy(&output.stderr));
        return Err(failure("the run could not be started", said));
    }
    Ok(printed)
}

/// An earlier release kept only the command that it suggested, and the folder to run it in.
fn suggested_args(journal: &Journal, going: Going, command: &mut Command) -> Result<Vec<String>> {
    let summary = RunSummary::read(journal).ok_or_else(|| {
        failure(
            "this run has left no command to go on with",
            "start it again",
        )
    })?;
    command.current_dir(&summary.dir);
    match going {
        Going::AsStarted => args_of(&summary.commands.again),
        Going::WithFixes => args_of(&summary.commands.fix),
        Going::WithMoreBudget => args_of_next_command(journal),
    }
}

fn args_of_next_command(journal: &Journal) -> Result<Vec<String>> {
    let result = RunView::read(journal)
        .map(|view| view.result)
        .unwrap_or_default();
    match result["next_command"].as_str() {
        Some(line) if result["stop_reason"] == "budget" => args_of(line),
        _ => Err(failure(
            "this run has not spent its budget",
            "continue it as it is",
        )),
    }
}

fn args_of(line: &str) -> Result<Vec<String>> {
    let mut words: Vec<String> = shell_words::split(line)?.into_iter().skip(1).collect();
    words.retain(|word| !["--json", "--now", "--detach", "--interactive"].contains(&word.as_str()));
    Ok(words)
}
