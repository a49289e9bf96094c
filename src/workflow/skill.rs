//! Puts SKILL.md where an agent looks for skills.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use crate::error::{failure, usage};
use crate::git::Repository;
use crate::process::environment::variable;
use crate::store;
use crate::text::{decode_file, sha256};

const SKILL: &str = include_str!("../../SKILL.md");
/// Beside the skill: the hash of what we wrote, which tells an older copy from an edited one.
const STAMP: &str = ".installed";

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Host {
    Claude,
    Codex,
    Gemini,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Created,
    Updated,
    Unchanged,
}

impl Host {
    /// Its program, and the folder that holds its `skills`.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Claude => ("claude", ".claude"),
            Self::Codex => ("codex", ".agents"),
            Self::Gemini => ("gemini", ".gemini"),
        }
    }

    fn skill_file(self, root: &Path, for_user: bool) -> PathBuf {
        let moved = variable("CLAUDE_CONFIG_DIR").filter(|_| for_user && matches!(self, Self::Claude));
        moved.map_or_else(|| root.join(self.names().1), PathBuf::from).join("skills/agent-loop/SKILL.md")
    }
}

/// Nothing is written unless every file may be.
pub async fn install(named: &[Host], for_user: bool, dry_run: bool) -> Result<Vec<(PathBuf, Change)>> {
    let mut hosts = named.to_vec();
    if hosts.is_empty() {
        hosts.extend(
            [Host::Claude, Host::Codex, Host::Gemini].into_iter().filter(|host| which::which(host.names().0).is_ok()),
        );
    }
    if hosts.is_empty() {
        return Err(usage("none of claude, codex and gemini is on PATH", "name one with --agent"));
    }
    let root = match for_user {
        true => etcetera::home_dir().map_err(|_| failure("there is no home folder", "set HOME"))?,
        false => {
            let repository = Repository::discover(&std::env::current_dir()?).await?;
            repository
                .ok_or_else(|| usage("this is not a git repository", "run it in one, or add --user"))?
                .root()
                .into()
        }
    };
    let files = hosts.iter().map(|host| host.skill_file(&root, for_user));
    let changes: Vec<(PathBuf, Change)> =
        files.map(|file| Ok((file.clone(), change_to(&file)?))).collect::<Result<_>>()?;
    for (file, _) in changes.iter().filter(|_| !dry_run) {
        std::fs::create_dir_all(file.parent().unwrap_or(file))?;
        store::write(file, SKILL)?;
        store::write(&file.with_file_name(STAMP), sha256(SKILL))?;
    }
    Ok(changes)
}

fn change_to(file: &Path) -> Result<Change> {
    let text = |path: &Path| store::read(path).map(|bytes| bytes.map(|bytes| decode_file(&bytes)));
    match text(file)? {
        None => Ok(Change::Created),
        Some(text) if text == SKILL => Ok(Change::Unchanged),
        Some(older) if text(&file.with_file_name(STAMP))?.is_some_and(|hash| hash.trim() == sha256(&older)) => {
            Ok(Change::Updated)
        }
        Some(_) => Err(failure(
            format!("{} has been edited, so it is left as it is", file.display()),
            "move it away, and run this again",
        )),
    }
}
