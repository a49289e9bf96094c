//! The hooks that make a host follow the loop while it makes a fix. They read only local state.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::{FILE_NAME, Layer, Layers};
use crate::engine::Sha;
use crate::git::Repository;
use crate::seat::host;
use crate::store;
use crate::store::{Dirs, Journal};
use crate::text::{digest, pattern};

/// A pending fix expires, so that an abandoned loop does not block pushes from a checkout for ever.
const LIFETIME: SignedDuration = SignedDuration::from_hours(12);
const SHELL_TOOLS: [&str; 2] = ["Bash", "run_shell_command"];
const EDIT_TOOLS: [&str; 7] = [
    "Edit",
    "Write",
    "MultiEdit",
    "NotebookEdit",
    "apply_patch",
    "write_file",
    "replace",
];

/// `hooks/NAME.json`: the fix that the host owes in one checkout.
#[derive(Serialize, Deserialize)]
pub struct PendingHostFix {
    pub run: PathBuf,
    pub request: String,
    pub since: Timestamp,
    pub branch: String,
    pub has_profile: bool,
    /// The command that verifies the commit and prints the cycle's summary.
    pub command: String,
    /// The commit that may be pushed.
    pub verified: Option<Sha>,
    /// A summary that the user may not have seen.
    pub untold: Option<String>,
}

impl PendingHostFix {
    fn folder(dirs: &Dirs) -> PathBuf {
        dirs.state.join("hooks")
    }

    fn file(dirs: &Dirs, root: &Path) -> PathBuf {
        Self::folder(dirs).join(format!("{}.json", digest(&[&root.to_string_lossy()])))
    }

    pub fn of(dirs: &Dirs, root: &Path) -> Result<Option<Self>> {
        store::read_json(&Self::file(dirs, root))
    }

    pub fn save(&self, dirs: &Dirs, root: &Path) -> Result<()> {
        store::write_json(&Self::file(dirs, root), self)
    }

    pub fn remove(dirs: &Dirs, root: &Path) -> Result<()> {
        store::remove_file(&Self::file(dirs, root))
    }

    fn is_still_awaited(&self) -> bool {
        Timestamp::now().duration_since(self.since) < LIFETIME
            && host::waiting(&Journal::at(self.run.clone()))
                .iter()
                .any(|request| request.saved.key == self.request)
    }
}

/// What an agent tells its hooks. claude, codex and gemini agree on these keys.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Call {
    hook_event_name: String,
    tool_name: String,
    tool_input: Value,
    cwd: Option<PathBuf>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Response {
    Silence,
    /// Stops the tool call, and gives the agent this reason.
    Block(String),
    /// Shows this text to the user.
    Show(String),
}

enum Trigger {
    Push,
    Edit(Option<PathBuf>),
    TurnEnd,
}

impl Call {
    fn trigger(&self) -> Option<Trigger> {
        let tool = self.tool_name.as_str();
        let input = &self.tool_input;
        match self.hook_event_name.as_str() {
            "Stop" | "AfterAgent" => Some(Trigger::TurnEnd),
            "PreToolUse" | "BeforeTool" if SHELL_TOOLS.contains(&tool) => {
                pushes(input["command"].as_str()?).then_some(Trigger::Push)
            }
            "PreToolUse" | "BeforeTool" if EDIT_TOOLS.contains(&tool) => Some(Trigger::Edit(
                input["file_path"]
                    .as_str()
                    .or(input["notebook_path"].as_str())
                    .map(Into::into),
            )),
            _ => None,
        }
    }
}

/// Whether a line of shell runs `git push`, and does not merely mention it.
fn pushes(command: &str) -> bool {
    let bare = pattern!(r#"'[^']*'|"(?:[^"\\]|\\.)*""#).replace_all(command, "x");
    pattern!(concat!(
        r"(?:^|[;&|(\n`{])\s*(?:(?:\w+=\S*|env|command|exec|time|then|do)\s+)*(?:\S*/)?git",
        r"(?:\s+(?:-[Cc]\s+\S+|-\S+))*\s+push(?:$|[\s;&|)])"
    ))
    .is_match(&bare)
}

pub async fn respond(call: &Call) -> Result<Response> {
    let dirs = Dirs::from_environment()?;
    // This check comes first because it is cheap, and hooks mostly run while no loop is waiting.
    if store::entries(&PendingHostFix::folder(&dirs)).is_empty() {
        return Ok(Response::Silence);
    }
    let Some(trigger) = call.trigger() else {
        return Ok(Response::Silence);
    };
    let cwd = call.cwd.clone().map_or_else(std::env::current_dir, Ok)?;
    let Some(repository) = Repository::discover(&cwd).await? else {
        return Ok(Response::Silence);
    };
    let root = repository.root();
    let Some(mut pending) =
        PendingHostFix::of(&dirs, root)?.filter(PendingHostFix::is_still_awaited)
    else {
        return Ok(Response::Silence);
    };
    if repository
        .branch()
        .await?
        .is_some_and(|branch| branch.trim_start_matches("refs/heads/") != pending.branch)
    {
        return Ok(Response::Silence);
    }
    match trigger {
        Trigger::Push => before_push(&pending, &repository).await,
        Trigger::Edit(file) => before_edit(&pending, root, file.map(|file| cwd.join(file))),
        Trigger::TurnEnd => match pending.untold.take() {
            Some(summary) => {
                pending.save(&dirs, root)?;
                Ok(Response::Show(summary))
            }
            None => Ok(Response::Silence),
        },
    }
}

/// Only the commit that was verified may be pushed.
async fn before_push(pending: &PendingHostFix, repository: &Repository) -> Result<Response> {
    if pending.verified.is_some() && pending.verified == repository.commit("HEAD").await? {
        return Ok(Response::Silence);
    }
    Ok(Response::Block(format!(
        "A review loop is waiting for this fix, and this commit has no cycle summary. Commit, run `{}`, show the user what it prints, and push if it passed.",
        pending.command
    )))
}

/// Until the user has said how to verify a fix, the settings file is the only file in the checkout that may be edited.
fn before_edit(pending: &PendingHostFix, root: &Path, file: Option<PathBuf>) -> Result<Response> {
    if pending.has_profile || has_own_profile(root)? {
        return Ok(Response::Silence);
    }
    if file.is_some_and(|file| !file.starts_with(root) || file == root.join(FILE_NAME)) {
        return Ok(Response::Silence);
    }
    Ok(Response::Block(
        "A review loop is waiting for this fix, and nothing says how to verify it. Ask the user, then run `agent-loop init` to choose checks, or `agent-loop profile skip` to have none.".into(),
    ))
}

/// Whether the checkout's settings file names checks. The user may have chosen them after the request was made.
fn has_own_profile(root: &Path) -> Result<bool> {
    let Some(bytes) = store::read(&root.join(FILE_NAME))? else {
        return Ok(false);
    };
    let settings = Layers(vec![Layer::from_file(FILE_NAME, &bytes)?]).settings()?;
    Ok(settings.checks.is_some() || settings.test_command.is_some())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_push_is_told_from_talk_of_one() {
        for command in [
            "git push",
            "git commit -am 'a; b' && git -C \"my app\" push -u origin x",
            "A=1 /usr/bin/git push;",
        ] {
            assert!(super::pushes(command), "{command}");
        }
        for command in [
            "git stash push",
            "echo git push",
            "git commit -m 'then; git push'",
            "git push-all",
        ] {
            assert!(!super::pushes(command), "{command}");
        }
    }
}
