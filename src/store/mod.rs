//! What we keep on this machine: folders, locks, atomic files and each run's journal.

mod journal;
mod lock;
mod watch;

use std::fs::{DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;
pub use journal::{Journal, Queued, RunLock};
pub use lock::Lock;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub use watch::{Changes, Watch};

use crate::error::failure;
use crate::text::{digest, head};

/// The version of every JSON file written through [`write_json`].
const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Clone)]
pub struct Dirs {
    /// What must survive: ledgers, journals, the coder's checkout, logs.
    pub state: PathBuf,
    /// What can be made again.
    pub cache: PathBuf,
    pub user_settings: Option<PathBuf>,
}

impl Dirs {
    pub fn from_environment() -> Result<Self> {
        let xdg = etcetera::base_strategy::Xdg::new().ok();
        let user_settings = xdg
            .as_ref()
            .map(|xdg| xdg.config_dir().join("agent-loop/config.toml"));
        if let Some(root) = std::env::var_os("AGENT_LOOP_STATE_DIR").filter(|root| !root.is_empty())
        {
            return Ok(Self {
                user_settings,
                ..Self::under(&std::path::absolute(root)?)
            });
        }
        let (state, cache) = xdg
            .and_then(|xdg| Some((xdg.state_dir()?, xdg.cache_dir())))
            .ok_or_else(|| {
                failure(
                    "there is no home folder to keep state in",
                    "set HOME or AGENT_LOOP_STATE_DIR",
                )
            })?;
        Ok(Self {
            state: state.join("agent-loop"),
            cache: cache.join("agent-loop"),
            user_settings,
        })
    }

    pub fn under(root: &Path) -> Self {
        Self {
            state: root.to_owned(),
            cache: root.join("cache"),
            user_settings: None,
        }
    }

    pub fn runs(&self) -> PathBuf {
        self.state.join("runs")
    }

    /// A folder for each detached run.
    pub fn jobs(&self) -> PathBuf {
        self.state.join("jobs")
    }

    /// A file for each agent that was spawned in tmux, and a folder for what it was given.
    pub fn panes(&self) -> PathBuf {
        self.state.join("panes")
    }

    pub fn repositories(&self) -> PathBuf {
        self.cache.join("repositories")
    }
}

/// A folder name that a person can recognise, made unique by a hash of `identity`.
pub fn folder_name(label: &str, identity: &[&str]) -> String {
    format!("{}-{}", slug(label), &digest(identity)[..10])
}

/// Lower-case words joined by dashes.
pub fn slug(label: &str) -> String {
    let words: Vec<&str> = label
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    head(&words.join("-"), 60).to_lowercase()
}

/// Creates a folder, and any missing parents, for the user alone.
pub fn create_dir(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .map_err(|error| {
            failure(
                format!("cannot create {}: {error}", path.display()),
                "check its permissions, or set AGENT_LOOP_STATE_DIR to another folder",
            )
        })
}

pub fn remove_dir(path: &Path) -> Result<()> {
    absent_is_none(fs::remove_dir_all(path))
        .map(drop)
        .with_context(|| format!("cannot remove {}", path.display()))
}

pub fn remove_file(path: &Path) -> Result<()> {
    absent_is_none(fs::remove_file(path))
        .map(drop)
        .with_context(|| format!("cannot remove {}", path.display()))
}

pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    absent_is_none(fs::read(path)).with_context(|| format!("cannot read {}", path.display()))
}

/// The entries of a folder, sorted; none if it is not there.
pub fn entries(dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir(dir)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

fn absent_is_none<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Writes a file whose loss in a crash would not matter.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    create_dir(path.parent().unwrap_or(path))?;
    fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

/// After a crash or a power cut, the file is either as it was or as it should be.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let dir = path.parent().unwrap_or(path);
    create_dir(dir)?;
    let write = || -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(dir)?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    data: T,
}

pub fn write_json(path: &Path, data: &impl Serialize) -> Result<()> {
    write_atomically(
        path,
        &serde_json::to_vec(&Versioned {
            version: FORMAT_VERSION,
            data,
        })?,
    )
}

/// As [`write_json`], for a copy of what is kept elsewhere: readers see it whole, and nobody waits for the disk.
pub fn publish_json(path: &Path, data: &impl Serialize) -> Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(&serde_json::to_vec(&Versioned {
        version: FORMAT_VERSION,
        data,
    })?)?;
    file.persist(path)
        .map(drop)
        .with_context(|| format!("cannot write {}", path.display()))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = read(path)? else {
        return Ok(None);
    };
    let damaged = |error| {
        failure(
            format!("{} is damaged: {error}", path.display()),
            "delete that file and run again; it holds no verdict",
        )
    };
    let file: Versioned<serde_json::Value> = serde_json::from_slice(&bytes).map_err(damaged)?;
    if file.version > FORMAT_VERSION {
        return Err(failure(
            format!("{} was written by a newer agent-loop", path.display()),
            "upgrade agent-loop",
        ));
    }
    serde_json::from_value(file.data).map_err(damaged)
}
