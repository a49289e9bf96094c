//! Reusable checkouts for readers, gates, reproductions and scripts.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Checkout, Leftovers, Mirror};
use crate::engine::Sha;
use crate::store::Lock;

/// Throwaway checkouts of one repository, shared by all runs and reused to save time.
pub struct Pool {
    dir: PathBuf,
    leftovers: Leftovers,
}

/// A checkout of a pool, locked for this process until the slot is dropped.
pub struct Slot {
    pub checkout: Checkout,
    _lock: Lock,
}

impl Pool {
    pub fn for_readers(home: &Path) -> Self {
        Self {
            dir: home.join("readers"),
            leftovers: Leftovers::Remove,
        }
    }

    pub fn for_gates(home: &Path) -> Self {
        Self {
            dir: home.join("gates"),
            leftovers: Leftovers::KeepIgnored,
        }
    }

    /// Separate from the gates' pool, since a reviewer's command could spoil reused build output.
    pub fn for_repros(home: &Path) -> Self {
        Self {
            dir: home.join("repros"),
            leftovers: Leftovers::KeepIgnored,
        }
    }

    /// Checkouts of the base, from which seats' scripts are run.
    pub fn for_scripts(home: &Path) -> Self {
        Self {
            dir: home.join("scripts"),
            leftovers: Leftovers::Remove,
        }
    }

    pub fn all(home: &Path) -> [Self; 4] {
        [
            Self::for_readers,
            Self::for_gates,
            Self::for_repros,
            Self::for_scripts,
        ]
        .map(|pool| pool(home))
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub async fn take(&self, mirror: &Mirror, commit: &Sha, hidden: &[&str]) -> Result<Slot> {
        let mut number = 1;
        let lock = loop {
            match Lock::try_take(&self.dir.join(format!("{number}.lock")))? {
                Some(lock) => break lock,
                None => number += 1,
            }
        };
        let checkout = Checkout::at(&self.dir.join(number.to_string()));
        checkout
            .reset(mirror, commit, hidden, self.leftovers)
            .await?;
        Ok(Slot {
            checkout,
            _lock: lock,
        })
    }
}
