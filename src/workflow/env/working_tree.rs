//! The user's current folder, for the commands that work there and review no change.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::command::CommandEnv;
use super::own_settings::UntrackedFile;
use crate::config::{FILE_NAME, Layer, Layers, Settings};
use crate::gate::Runtimes;
use crate::git::Repository;
use crate::store;
use crate::store::Dirs;

pub struct WorkingTree {
    pub env: CommandEnv,
    pub repository: Option<Repository>,
    /// The top of the repository, or the folder itself outside one.
    pub root: PathBuf,
    /// Where the settings file is, or would be written. An untracked one may be in another worktree.
    pub path: PathBuf,
    /// The settings file as it is on disk, committed or not.
    pub file: Option<Vec<u8>>,
    pub layers: Layers,
    pub settings: Settings,
}

impl WorkingTree {
    pub async fn open(env: CommandEnv) -> Result<Self> {
        // Tests can be run without git.
        let repository = Repository::discover(&env.dir)
            .await
            .unwrap_or_else(|error| {
                env.note(error.to_string());
                None
            });
        let root = repository
            .as_ref()
            .map_or(env.dir.as_path(), Repository::root)
            .to_owned();
        let mut path = root.join(FILE_NAME);
        if let Some(repository) = &repository
            && let Some(untracked) = UntrackedFile::find(repository).await?
        {
            path = untracked.path;
        }
        let file = store::read(&path)?;
        let repositorys_own = match &file {
            Some(bytes) => Some(Layer::from_file(FILE_NAME, bytes)?),
            None => None,
        };
        let layers = env.layers_around(repositorys_own);
        Ok(Self {
            settings: layers.settings()?,
            env,
            repository,
            root,
            path,
            file,
            layers,
        })
    }

    pub fn runtimes(&self) -> Runtimes {
        runtimes(
            &self.env.dirs,
            &self.settings,
            self.repository.as_ref(),
            &self.root,
        )
    }

    pub fn note(&self, text: String) {
        self.env.note(text);
    }
}

/// The recorded run times of a project's tests. A clone has one record, whether its tests run in the clone or in
/// our checkouts. If there is no clone, `folder` identifies the project.
pub fn runtimes(
    dirs: &Dirs,
    settings: &Settings,
    clone: Option<&Repository>,
    folder: &Path,
) -> Runtimes {
    let identity = match clone {
        Some(repository) => repository.identity(),
        None => folder.to_string_lossy().into_owned(),
    };
    let label = identity
        .trim_end_matches("/.git")
        .rsplit('/')
        .next()
        .unwrap_or_default();
    let home = settings
        .agent_memory_dir
        .as_ref()
        .and_then(|dir| std::path::absolute(dir).ok());
    let home = home.unwrap_or_else(|| dirs.cache.clone());
    Runtimes::at(
        home.join("tests")
            .join(store::folder_name(label, &[&identity])),
    )
}
