//! Puts SKILL.md where an agent looks for skills.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use clap::ValueEnum;
use clap::builder::PossibleValue;

pub use super::file_change::Change;
use super::hook_settings::with_hooks;
use crate::error::{failure, usage};
use crate::git::Repository;
use crate::process::environment::variable;
use crate::seat::vendor::{SkillSupport, VENDORS, Vendor};
use crate::store;
use crate::text::{decode_file, list_with, sha256};

const SKILL: &str = include_str!("../../../SKILL.md");
/// A file beside the skill with the hash of what we wrote, which tells an older copy from an edited copy.
const STAMP: &str = ".installed";

/// A vendor whose CLI can load the skill.
#[derive(Clone, Copy)]
pub struct Host {
    vendor: &'static Vendor,
    skills: &'static SkillSupport,
}

static HOSTS: LazyLock<Vec<Host>> =
    LazyLock::new(|| VENDORS.iter().copied().filter_map(Host::of).collect());

impl ValueEnum for Host {
    fn value_variants<'a>() -> &'a [Self] {
        &HOSTS
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.vendor.name))
    }
}

impl Host {
    fn of(vendor: &'static Vendor) -> Option<Self> {
        let skills = vendor.skills.as_ref()?;
        Some(Self { vendor, skills })
    }

    fn settings_folder(self, root: &Path, for_user: bool) -> PathBuf {
        if for_user && let Some(moved) = self.vendor.home_variable.and_then(variable) {
            return moved.into();
        }
        root.join(self.skills.settings_folder)
    }

    fn hooks_file(self, root: &Path, for_user: bool) -> PathBuf {
        let name = if for_user {
            self.skills.user_hooks_file
        } else {
            self.skills.repository_hooks_file
        };
        self.settings_folder(root, for_user).join(name)
    }

    fn skill_file(self, root: &Path, for_user: bool) -> PathBuf {
        let folder = match self.skills.skills_folder {
            Some(folder) => root.join(folder),
            None => self.settings_folder(root, for_user),
        };
        folder.join("skills/agent-loop/SKILL.md")
    }
}

pub struct InstallRequest<'a> {
    pub agents: &'a [Host],
    pub for_user: bool,
    pub hooks: bool,
    pub dry_run: bool,
}

/// Nothing is written unless every file may be.
pub async fn install(request: InstallRequest<'_>) -> Result<Vec<(PathBuf, Change)>> {
    let InstallRequest {
        agents,
        for_user,
        hooks,
        dry_run,
    } = request;
    let hosts = if agents.is_empty() {
        hosts_on_path()?
    } else {
        agents.to_vec()
    };
    let root = root_folder(for_user).await?;
    let mut changes = Vec::new();
    for host in &hosts {
        let file = host.skill_file(&root, for_user);
        let change = change_to(&file)?;
        changes.push((file, change));
    }
    let mut hook_edits = Vec::new();
    if hooks {
        for host in &hosts {
            let file = host.hooks_file(&root, for_user);
            let (text, change) = with_hooks(&file, host.skills.hooks)?;
            hook_edits.push((file, text, change));
        }
    }

    if !dry_run {
        for (file, _) in &changes {
            std::fs::create_dir_all(file.parent().unwrap_or(file))?;
            store::write(file, SKILL)?;
            store::write(&file.with_file_name(STAMP), sha256(SKILL))?;
        }
    }
    for (file, text, change) in hook_edits {
        if !dry_run && change != Change::Unchanged {
            replace(&file, &text)?;
        }
        changes.push((file, change));
    }
    Ok(changes)
}

/// The agents on PATH that have no copy of the skill, in this repository or in the user's home.
pub async fn untaught_agents() -> Vec<&'static str> {
    let mut hosts = hosts_on_path().unwrap_or_default();
    for for_user in [false, true] {
        if let Ok(root) = root_folder(for_user).await {
            hosts.retain(|host| !host.skill_file(&root, for_user).exists());
        }
    }
    hosts.iter().map(|host| host.vendor.name).collect()
}

fn hosts_on_path() -> Result<Vec<Host>> {
    let mut hosts = HOSTS.clone();
    hosts.retain(|host| which::which(host.vendor.program).is_ok());
    if hosts.is_empty() {
        let programs = list_with("and", HOSTS.iter().map(|host| host.vendor.program));
        return Err(usage(
            format!("none of {programs} is on PATH"),
            "name one with --agent, as in `agent-loop skill install --agent claude`",
        ));
    }
    Ok(hosts)
}

async fn root_folder(for_user: bool) -> Result<PathBuf> {
    if for_user {
        return etcetera::home_dir().map_err(|_| failure("there is no home folder", "set HOME"));
    }
    match Repository::discover(&std::env::current_dir()?).await? {
        Some(repository) => Ok(repository.root().into()),
        None => Err(usage(
            "this is not a git repository",
            "run it in one, or add --user",
        )),
    }
}

/// Writes through a symbolic link, and keeps the file's permissions.
fn replace(file: &Path, text: &str) -> Result<()> {
    let real = file.canonicalize().unwrap_or_else(|_| file.into());
    let old_metadata = real.metadata();
    std::fs::create_dir_all(real.parent().unwrap_or(&real))?;
    store::write_atomically(&real, text.as_bytes())?;
    if let Ok(metadata) = old_metadata {
        std::fs::set_permissions(&real, metadata.permissions())?;
    }
    Ok(())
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
