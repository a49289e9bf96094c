//! Reads, writes and removes files and folders, with errors that name the path.

use std::ffi::OsStr;
use std::fs::{DirBuilder, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};

use crate::error::failure;

/// A folder that only this user can enter, and that goes when it is dropped.
pub fn private_temporary_dir() -> Result<tempfile::TempDir> {
    tempfile::Builder::new()
        .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .tempdir()
        .context("cannot create a temporary folder")
}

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

/// Also removes read-only folders, such as tests and Go's module cache leave.
pub fn remove_dir(path: &Path) -> Result<()> {
    let removed = fs::remove_dir_all(path).or_else(|_| {
        make_folders_writable(path);
        fs::remove_dir_all(path)
    });
    absent_is_none(removed)
        .map(drop)
        .with_context(|| format!("cannot remove {}", path.display()))
}

/// Removes a folder so that a kill leaves all of it under its name, or none of it.
pub fn discard_dir(path: &Path) -> Result<()> {
    let discarded =
        PathBuf::from([path.as_os_str(), OsStr::new("discarded")].join(OsStr::new(".")));
    remove_dir(&discarded)?;
    absent_is_none(fs::rename(path, &discarded))
        .with_context(|| format!("cannot remove {}", path.display()))?;
    remove_dir(&discarded)
}

fn make_folders_writable(path: &Path) {
    if path.is_dir() && !path.is_symlink() {
        let _ = fs::set_permissions(path, Permissions::from_mode(0o700));
        for entry in entries(path) {
            make_folders_writable(&entry);
        }
    }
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
