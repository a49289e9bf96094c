//! Puts SKILL.md where an agent looks for skills.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::hook_settings::with_hooks;
use crate::error::{failure, usage};
use crate::git::Repository;
use crate::process::environment::variable;
use crate::store;
use crate::text::{decode_file, sha256};

const SKILL: &str = include_str!("../../../SKILL.md");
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

    /// In a repository, claude has a file for what is one person's own.
    fn hooks_file(self, root: &Path, for_user: bool) -> PathBuf {
        let folder = |moved_by: &str, usual: &str| {
            variable(moved_by)
                .filter(|_| for_user)
                .map_or_else(|| root.join(usual), PathBuf::from)
        };
        match self {
            Self::Claude if for_user => {
                folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json")
            }
            Self::Claude => root.join(".claude/settings.local.json"),
            Self::Codex => folder("CODEX_HOME", ".codex").join("hooks.json"),
            Self::Gemini => root.join(".gemini/settings.json"),
        }
    }

    fn skill_file(self, root: &Path, for_user: bool) -> PathBuf {
        let moved =
            variable("CLAUDE_CONFIG_DIR").filter(|_| for_user && matches!(self, Self::Claude));
        moved
            .map_or_else(|| root.join(self.names().1), PathBuf::from)
            .join("skills/agent-loop/SKILL.md")
    }
}

pub struct InstallRequest<'a> {
    pub agents: &'a [Host],
    pub for_user: bool,
    pub hooks: bool,
    pub dry_run: bool,
}

/// Nothing is written unless every file may be.
pub async fn install(
    InstallRequest {
        agents: named,
        for_user,
        hooks,
        dry_run,
    }: InstallRequest<'_>,
) -> Result<Vec<(PathBuf, Change)>> {
    let mut hosts = named.to_vec();
    if hosts.is_empty() {
        hosts.extend(
            [Host::Claude, Host::Codex, Host::Gemini]
                .into_iter()
                .filter(|host| which::which(host.names().0).is_ok()),
        );
    }
    if hosts.is_empty() {
        return Err(usage(
            "none of claude, codex and gemini is on PATH",
            "name one with --agent",
        ));
    }
    let root = match for_user {
        true => etcetera::home_dir().map_err(|_| failure("there is no home folder", "set HOME"))?,
        false => {
            let repository = Repository::discover(&std::env::current_dir()?).await?;
            repository
                .ok_or_else(|| {
                    usage(
                        "this is not a git repository",
                        "run it in one, or add --user",
                    )
                })?
                .root()
                .into()
        }
    };
    let files = hosts.iter().map(|host| host.skill_file(&root, for_user));
    let mut changes: Vec<(PathBuf, Change)> = files
        .map(|file| Ok((file.clone(), change_to(&file)?)))
        .collect::<Result<_>>()?;
    let hooked = hosts.iter().filter(|_| hooks).map(|host| {
        let file = host.hooks_file(&root, for_user);
        with_hooks(&file, *host).map(|(text, change)| (file, text, change))
    });
    let hooked: Vec<_> = hooked.collect::<Result<_>>()?;
    for (file, _) in changes.iter().filter(|_| !dry_run) {
        std::fs::create_dir_all(file.parent().unwrap_or(file))?;
        store::write(file, SKILL)?;
        store::write(&file.with_file_name(STAMP), sha256(SKILL))?;
    }
    for (file, text, change) in hooked {
        if !dry_run && change != Change::Unchanged {
            replace(&file, &text)?;
        }
        changes.push((file, change));
    }
    Ok(changes)
}

/// Through a link, if it is one, and as readable as it was.
fn replace(file: &Path, text: &str) -> Result<()> {
    let real = file.canonicalize().unwrap_or_else(|_| file.into());
    let permissions = real.metadata().map(|it| it.permissions()).ok();
    std::fs::create_dir_all(real.parent().unwrap_or(&real))?;
    store::write_atomically(&real, text.as_bytes())?;
    Ok(permissions
        .into_iter()
        .try_for_each(|permissions| std::fs::set_permissions(&real, permissions))?)
}

fn change_to(file: &Path) -> Result<Change> {
    let text = |path: &Path| store::read(path).map(|bytes| bytes.map(|bytes| decode_file(&bytes)));
    match text(file)? {
        None => Ok(Change::Created),
        Some(text) if text == SKILL => Ok(Change::Unchanged),
        Some(older)
            if text(&file.with_file_name(STAMP))?
                .is_some_and(|hash| hash.trim() == sha256(&older)) =>
        {
            Ok(Change::Updated)
        }
        Some(_) => Err(failure(
            format!("{} has been edited, so it is left as it is", file.display()),
            "move it away, and run this again",
        )),
    }
}
