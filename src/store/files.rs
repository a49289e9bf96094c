//! Reads, writes and removes files and folders, with errors that name the path.

use std::fs::{DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};

use crate::error::failure;

/// Creates a folder, and any missing parents, that only the user can open.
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

/// After a crash or a power cut, the file has either its old content or all of the new.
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
