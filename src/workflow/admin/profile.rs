//! A repository's verification profile: the checks in its settings file.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Serialize;

use super::agent_choice;
use crate::config::{
    CheckSpec, CommandSetting, FILE_NAME, Layer, Layers, NamedAgents, ProfileFile, SETUP_COMMAND,
    Settings, Suggestions,
};
use crate::error::{failure, usage};
use crate::gate::detect::{Detection, Kind, detect_in_working_tree};
use crate::gate::{GateOutcome, Runner, shell};
use crate::git::Repository;
use crate::process::{environment, scope};
use crate::store;
use crate::text::{closest, count, decode_file, list};
use crate::workflow::env::own_settings::{Part, Pending};
use crate::workflow::env::working_tree::WorkingTree;
use crate::workflow::turn::committing::hooks::has_hooks;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    /// Every check that was detected
    All,
    /// Only the tests among them
    Tests,
    /// No checks, and no more suggestions
    Skip,
}

impl Preset {
    /// The presets that differ from each other for this repository.
    pub fn offered(detection: &Detection) -> Vec<Self> {
        let all = detection.checks.len();
        let tests = Self::Tests.checks(detection).len();
        let mut offered = Vec::new();
        if all > 0 {
            offered.push(Self::All);
        }
        if tests > 0 && tests < all {
            offered.push(Self::Tests);
        }
        offered.push(Self::Skip);
        offered
    }

    pub fn checks(self, detection: &Detection) -> Vec<CheckSpec> {
        let is_in = |kind| self == Self::All || (self == Self::Tests && kind == Kind::Test);
        detection
            .checks
            .iter()
            .filter(|found| is_in(found.kind))
            .map(|found| found.check.clone())
            .collect()
    }
}

pub enum Change {
    /// These checks take the place of the gate.
    Start {
        checks: Vec<CheckSpec>,
        suggestions: Suggestions,
    },
    Set(CheckSpec),
    Remove(String),
    Skip,
    /// `None` removes the setting.
    Command(CommandSetting, Option<String>),
    Agents(NamedAgents),
}

impl Change {
    fn part(&self) -> Part {
        match self {
            Self::Start { .. }
            | Self::Set(_)
            | Self::Remove(_)
            | Self::Skip
            | Self::Command(..) => Part::Gate,
            Self::Agents(_) => Part::Agents,
        }
    }

    /// The new text of a settings file, from its text if there is one.
    fn applied_to(&self, text: Option<&str>) -> Result<String> {
        let mut file = ProfileFile::open(text)?;
        match self {
            Self::Start {
                checks,
                suggestions,
            } => {
                file.clear();
                file.suggest(suggestions);
                for check in checks {
                    file.set(check);
                }
            }
            Self::Set(check) => file.set(check),
            Self::Remove(name) => file.remove(name),
            Self::Skip => file.skip(),
            Self::Command(setting, command) => file.set_command(*setting, command.as_deref()),
            Self::Agents(agents) => file.name_agents(agents),
        }
        Ok(file.text())
    }
}

#[derive(Debug, Serialize)]
pub struct Profile {
    /// The source of settings that decides the gate.
    pub source: Option<String>,
    pub skipped: bool,
    pub checks: Vec<CheckSpec>,
    pub setup_command: Option<String>,
    pub format_command: Option<String>,
    pub commit_hooks: bool,
    pub copy_files: Vec<PathBuf>,
}

#[derive(Debug, Serialize)]
pub struct Edited {
    pub path: PathBuf,
    /// If git tracks the file, runs read it from their base.
    pub tracked: bool,
    pub dry_run: bool,
    #[serde(flatten)]
    pub profile: Profile,
    pub text: String,
}

impl Profile {
    fn of(layers: &Layers) -> Result<Self> {
        let settings = layers.settings()?;
        let checks = settings.gate_checks();
        Ok(Self {
            source: layers.gate_source().map(Into::into),
            skipped: checks.is_empty() && settings.checks.is_some(),
            checks,
            setup_command: settings.setup_command,
            format_command: settings.format_command,
            commit_hooks: settings.commit_hooks == Some(true),
            copy_files: settings.copy_files,
        })
    }
}

impl WorkingTree {
    pub fn profile(&self) -> Result<Profile> {
        Profile::of(&self.layers)
    }

    pub async fn detect(&self) -> Result<Detection> {
        let paths = self.require_repository()?.paths().await?;
        let read = async |path: &str| {
            let file = self.root.join(path);
            if file.is_file() {
                std::fs::read(file).ok()
            } else {
                None
            }
        };
        Ok(detect_in_working_tree(&self.root, &paths, read).await)
    }

    pub async fn suggestions(&self, detection: &Detection) -> Result<Suggestions> {
        // A Node project's hooks run its packages, which only a set-up installs.
        let can_run_hooks =
            detection.setup_command.is_some() || !self.root.join("package.json").exists();
        let has_hooks = can_run_hooks && has_hooks(self.require_repository()?).await?;
        Ok(Suggestions {
            setup_command: detection.setup_command.clone(),
            format_command: detection.format_command.clone(),
            commit_hooks: has_hooks.then_some(true),
        })
    }

    /// The checks in the file itself, whatever other sources say.
    pub fn own_checks(&self) -> Result<Vec<CheckSpec>> {
        let layers = self
            .file
            .iter()
            .map(|bytes| Layer::from_file(FILE_NAME, bytes))
            .collect::<Result<_>>()?;
        Ok(Layers(layers)
            .settings()
            .as_ref()
            .map(Settings::gate_checks)
            .unwrap_or_default())
    }

    /// Guards a change that would throw the file's checks away.
    pub fn require_no_checks(&self) -> Result<()> {
        match &self.own_checks()?[..] {
            [] => Ok(()),
            checks => Err(failure(
                format!(
                    "{FILE_NAME} already has {}: {}",
                    count(checks.len(), "check"),
                    list(names(checks))
                ),
                "change them with `agent-loop profile set` or `remove`, or give them up with --force",
            )),
        }
    }

    pub async fn edit(&self, changes: Vec<Change>, dry_run: bool) -> Result<Edited> {
        let repository = self.require_repository()?;
        let path = self.path.clone();
        let tracked = self.is_file_tracked(repository).await?;
        let mut vetted = Vec::new();
        let mut text = self.file.as_deref().map(decode_file);
        for change in changes {
            let change = self.vetted_change(change).await?;
            text = Some(change.applied_to(text.as_deref())?);
            vetted.push(change);
        }
        let text = text.unwrap_or_default();
        let written = Layer::from_file(FILE_NAME, text.as_bytes())?;
        let profile = Profile::of(&self.env.layers_around([written]))?;
        for change in &vetted {
            self.note_missing_programs(change, &profile);
        }
        if !dry_run {
            let dirs = &self.env.dirs;
            if self.file.is_none() {
                Pending::forget(dirs, repository, Part::Agents)?;
            }
            for change in &vetted {
                let mut trusted = text.clone();
                if tracked {
                    let before = Pending::trusted_text(dirs, repository, change.part()).await?;
                    trusted = change.applied_to(before.as_deref())?;
                }
                Pending::keep(dirs, repository, change.part(), trusted).await?;
            }
            // Writes through a symbolic link, and keeps the file's permissions.
            let real = path.canonicalize().unwrap_or_else(|_| path.clone());
            let permissions = real.metadata().map_or_else(
                |_| Permissions::from_mode(0o644),
                |metadata| metadata.permissions(),
            );
            store::write_atomically(&real, text.as_bytes())?;
            std::fs::set_permissions(&real, permissions)
                .with_context(|| format!("cannot write {}", real.display()))?;
            self.note_unmerged_edits(&text).await?;
        }
        Ok(Edited {
            path,
            tracked,
            dry_run,
            profile,
            text,
        })
    }

    /// An untracked settings file may be in another worktree.
    async fn is_file_tracked(&self, repository: &Repository) -> Result<bool> {
        Ok(self.path.parent() == Some(&self.root) && repository.tracks(FILE_NAME).await?)
    }

    /// Gives a note if runs on this machine do not use the gate in `text`, the settings file as it is on disk.
    pub async fn note_unmerged_edits(&self, text: &str) -> Result<()> {
        let Some(repository) = &self.repository else {
            return Ok(());
        };
        if !self.is_file_tracked(repository).await? {
            return Ok(());
        }
        let in_use = Pending::trusted_text(&self.env.dirs, repository, Part::Gate).await?;
        let gate_in = |text: &str| Layer::from_file(FILE_NAME, text.as_bytes());
        let Ok(in_use) = gate_in(&in_use.unwrap_or_default()) else {
            return Ok(());
        };
        let keys = gate_in(text)?.gate_keys_unlike(&in_use);
        if !keys.is_empty() {
            self.note(format!(
                "runs do not use this file's {} until it is merged, since git tracks the file and it was edited by \
                 hand. `agent-loop profile set` and `remove` count at once, and `agent-loop doctor` shows what runs use",
                list(keys)
            ));
        }
        Ok(())
    }

    /// A colleague or CI may have what this machine lacks, so that is no error.
    fn note_missing_programs(&self, change: &Change, profile: &Profile) {
        let commands = match (change, &profile.setup_command) {
            // The set-up may install the programs of the checks.
            (Change::Start { .. }, Some(command)) => &[CheckSpec::new(SETUP_COMMAND, command)],
            (Change::Start { checks, .. }, None) => checks.as_slice(),
            (Change::Set(check), _) => std::slice::from_ref(check),
            (Change::Remove(_) | Change::Skip | Change::Command(..) | Change::Agents(_), _) => &[],
        };
        for missing in commands
            .iter()
            .filter_map(|check| shell::require_installed(check).err())
        {
            self.note(missing.to_string());
        }
    }

    async fn vetted_change(&self, change: Change) -> Result<Change> {
        Ok(match change {
            Change::Start {
                checks,
                suggestions,
            } => {
                let mut vetted = Vec::new();
                for check in checks {
                    vetted.push(self.vetted(check).await?);
                }
                Change::Start {
                    checks: vetted,
                    suggestions,
                }
            }
            Change::Set(check) => Change::Set(self.vetted(check).await?),
            Change::Remove(name) => Change::Remove(find(&self.own_checks()?, &name)?.name.clone()),
            Change::Skip => Change::Skip,
            Change::Command(setting, command) => {
                if let Some(command) = &command {
                    shell::require_valid(&CheckSpec::new(setting.key(), command)).await?;
                }
                Change::Command(setting, command)
            }
            Change::Agents(agents) => {
                agent_choice::require_known(&self.settings, &agents)?;
                Change::Agents(agents)
            }
        })
    }

    async fn vetted(&self, mut check: CheckSpec) -> Result<CheckSpec> {
        check.validate()?;
        shell::require_valid(&check).await?;
        let folder = self.settings.folder_of(&check);
        if !self.root.join(&folder).is_dir() {
            return Err(usage(
                format!("the repository has no folder {}", folder.display()),
                "give --folder as a path from the top of the repository",
            ));
        }
        Ok(check)
    }

    /// The checks of these names, or all of them.
    pub fn select(&self, names: &[String]) -> Result<Vec<CheckSpec>> {
        match self.settings.gate_checks() {
            all if all.is_empty() => Err(failure(
                "there are no checks to run",
                "`agent-loop init` sets them up",
            )),
            all if names.is_empty() => Ok(all),
            all => names.iter().map(|name| find(&all, name).cloned()).collect(),
        }
    }

    /// Runs the checks in the user's own tree. The set-up command is not run there.
    pub async fn run_checks(
        &self,
        checks: &[CheckSpec],
        watch: &dyn Fn(&CheckSpec, &[u8]),
    ) -> Result<GateOutcome> {
        scope::admit(self.settings.containment(), |text| self.note(text)).await?;
        let logs = tempfile::tempdir()?;
        let runner = Runner {
            settings: &self.settings,
            secrets: &environment::secrets(),
            logs: logs.path(),
            runtimes: Some(&self.runtimes()),
            isolation: None,
            note: &|text| self.note(text),
            watch,
        };
        runner.run_all(checks, &self.root).await
    }

    fn require_repository(&self) -> Result<&Repository> {
        self.repository.as_ref().ok_or_else(|| {
            failure(
                format!("{} is not in a git repository", self.root.display()),
                "run it in your project's checkout",
            )
        })
    }
}

fn names(checks: &[CheckSpec]) -> impl Iterator<Item = &str> {
    checks.iter().map(|check| check.name.as_str())
}

fn find<'a>(checks: &'a [CheckSpec], name: &str) -> Result<&'a CheckSpec> {
    checks
        .iter()
        .find(|check| check.name == name)
        .ok_or_else(|| {
            let hint = closest(name, names(checks)).map_or_else(
                || "`agent-loop profile` lists the checks".into(),
                |meant| format!("did you mean `{meant}`?"),
            );
            usage(format!("there is no check called `{name}`"), hint)
        })
}
