//! What a command knows before it has opened a target.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use super::own_settings;
use crate::config::{FILE_NAME, Layer, Layers};
use crate::engine::{Event, Sha};
use crate::git::{Mirror, Repository};
use crate::process::environment::variable;
use crate::seat::CancelToken;
use crate::store;
use crate::store::{Dirs, Journal, RunLock};

/// Whether a command will write to the target. A command that writes takes the target's lock before it reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Read,
    Write,
}

#[derive(Clone)]
pub struct CommandEnv {
    pub dirs: Dirs,
    /// Where the user's checkout is looked for.
    pub dir: PathBuf,
    /// The branch that a local command is about, if not the one that is checked out there.
    pub branch: Option<String>,
    pub gh_command: String,
    /// The flags that any later command needs to see the same ledger, with a blank before each.
    pub github_args: String,
    /// The command as it was typed. It is shown to another command that finds the lock taken.
    pub command_line: String,
    pub progress_log: Option<PathBuf>,
    pub emit: Rc<dyn Fn(Event)>,
    /// Ask agents that are remembered to be out of quota.
    pub ignores_cool_downs: bool,
    /// The command goes on with an earlier one, so a base such as `HEAD~1` means what it meant then.
    pub keeps_base: bool,
    /// The command only takes in a reply that the host has handed in, and calls no agent.
    pub only_collects: bool,
    pub cancel_token: CancelToken,
    /// Settings that are weaker than all other sources.
    pub defaults: Option<Layer>,
    /// The user's settings file, which is weaker than the repository's.
    pub users_own: Option<Layer>,
    /// Variables and flags, which are stronger than the repository's file. Weakest first.
    pub stronger: Vec<Layer>,
}

impl CommandEnv {
    pub fn new(
        dir: PathBuf,
        flags: Layer,
        command_line: String,
        emit: Rc<dyn Fn(Event)>,
    ) -> Result<Self> {
        let dirs = Dirs::from_environment()?;
        let mut users_own = None;
        if let Some(path) = &dirs.user_settings
            && let Some(bytes) = store::read(path)?
        {
            users_own = Some(Layer::from_file(&path.display().to_string(), &bytes)?);
        }
        let stronger = vec![Layer::from_variables(variable)?, flags];
        Ok(Self {
            dirs,
            dir,
            branch: None,
            gh_command: "gh".into(),
            github_args: String::new(),
            progress_log: None,
            command_line,
            emit,
            ignores_cool_downs: false,
            keeps_base: false,
            only_collects: false,
            cancel_token: CancelToken::default(),
            defaults: None,
            users_own,
            stronger,
        })
    }

    pub fn note(&self, text: impl Into<String>) {
        (self.emit)(Event::Note(text.into()));
    }

    /// Everything but the repository's own file.
    pub fn own_layers(&self) -> Layers {
        self.layers_around([])
    }

    /// Every source of settings, with the repository's `files` in their place.
    pub fn layers_around(&self, files: impl IntoIterator<Item = Layer>) -> Layers {
        let weaker = self.defaults.iter().chain(&self.users_own).cloned();
        Layers(
            weaker
                .chain(files)
                .chain(self.stronger.iter().cloned())
                .collect(),
        )
    }

    /// The repository's file is read from the base, never from the change under review. The user's own
    /// settings for the repository come after it.
    pub async fn layers(
        &self,
        base: Option<(&Mirror, &Sha)>,
        repository: Option<&Repository>,
    ) -> Result<Layers> {
        let mut layers = Vec::new();
        if let Some((mirror, base)) = base
            && let Some(bytes) = mirror.file(base, FILE_NAME).await?
        {
            layers.push(Layer::from_file(
                &format!("{FILE_NAME} of the base, {}", base.short()),
                &bytes,
            )?);
        }
        if let Some(repository) = repository {
            layers.extend(own_settings::read(&self.dirs, repository, layers.first()).await?);
        }
        Ok(self.layers_around(layers))
    }

    pub fn lock(&self, journal: &Journal, target: &str, intent: Intent) -> Result<Option<RunLock>> {
        match intent {
            Intent::Write => Ok(Some(journal.lock(target, &self.command_line)?)),
            Intent::Read => Ok(None),
        }
    }
}
