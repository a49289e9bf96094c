//! The folder that the user stands in, for the commands that work there and on no change.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::command::CommandEnv;
use crate::config::{FILE_NAME, Layer, Layers, Settings};
use crate::engine::Event;
use crate::gate::Runtimes;
use crate::git::Repository;
use crate::store;
use crate::store::Dirs;

pub struct WorkingTree {
    pub env: CommandEnv,
    pub repository: Option<Repository>,
    /// The top of the repository, or the folder itself outside one.
    pub root: PathBuf,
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
        let file = store::read(&root.join(FILE_NAME))?;
        let own = file
            .iter()
            .map(|bytes| Layer::from_file(FILE_NAME, bytes))
            .collect::<Result<Vec<_>>>()?;
        let layers = env.layers_around(own);
        Ok(Self {
            settings: layers.settings()?,
            env,
            repository,
            root,
            file,
            layers,
        })
    }

    pub fn runtimes(&self) -> Runtimes {
        runtimes(
            &self.env.dirs,
            &self.settings,
            self.repository.as_ref().ok_or(self.root.as_path()),
        )
    }

    pub fn note(&self, text: String) {
        (self.env.emit)(Event::Note(text));
    }
}

/// One record for a clone of the user's, whether its tests run in it or in our checkouts. Without a
/// clone, some other folder stands for the project.
pub fn runtimes(dirs: &Dirs, settings: &Settings, project: Result<&Repository, &Path>) -> Runtimes {
    let identity = project.map_or_else(
        |folder| folder.to_string_lossy().into_owned(),
        Repository::identity,
    );
    let label = identity
        .trim_end_matches("/.git")
        .rsplit('/')
        .next()
        .unwrap_or_default();
    let home = settings
        .agent_memory_dir
        .as_ref()
        .and_then(|dir| std::path::absolute(dir).ok());
    Runtimes::at(
        home.unwrap_or_else(|| dirs.cache.clone())
            .join("tests")
            .join(store::folder_name(label, &[&identity])),
    )
}
