//! File locks. The kernel releases them when we die, so none is ever stale.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// `None` if somebody else holds it.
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

    /// Waits for its turn.
    pub async fn take(path: &Path) -> Result<Self> {
        let file = open(path)?;
        Ok(Self(
            tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await??,
        ))
    }

    /// Held beside any number of other sharers; keeps [`Lock::try_take`] out.
    pub fn share(path: &Path) -> Result<Self> {
        let file = open(path)?;
        file.lock_shared()?;
        Ok(Self(file))
    }

    /// Leaves a note for whoever finds the lock taken. It also dates the lock's last use.
    pub fn sign(&mut self, note: &str) -> Result<()> {
        self.0.set_len(0)?;
        Ok(self.0.write_all(note.as_bytes())?)
    }
}

/// Closing alone would leave it held by a child that is between fork and exec.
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
