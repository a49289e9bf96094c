//! File locks. The kernel releases them when we die, so none is ever stale.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// `None` if somebody else holds the lock.
    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        let file = open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => {
                Err(error).with_context(|| format!("cannot lock {}", path.display()))
            }
        }
    }

    /// Waits until the lock is free.
    pub async fn take(path: &Path) -> Result<Self> {
        let file = open(path)?;
        let locking = tokio::task::spawn_blocking(move || file.lock().map(|()| file));
        Ok(Self(locking.await??))
    }

    /// Takes a shared lock. Others may share it too, but [`Lock::try_take`] fails meanwhile.
    pub fn share(path: &Path) -> Result<Self> {
        let file = open(path)?;
        file.lock_shared()?;
        Ok(Self(file))
    }

    /// Leaves a note for whoever finds the lock taken. The file's date then shows the last use.
    pub fn sign(&mut self, note: &str) -> Result<()> {
        self.0.set_len(0)?;
        Ok(self.0.write_all(note.as_bytes())?)
    }
}

/// Unlocks explicitly, since closing would leave the lock held by a child that is between fork and
/// exec.
impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

fn open(path: &Path) -> Result<File> {
    super::create_dir(path.parent().unwrap_or(path))?;
    File::options()
        .create(true)
        .append(true)
        .open(path)
        .with_context(|| format!("cannot open {}", path.display()))
}
