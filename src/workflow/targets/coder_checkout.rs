//! The note of where a coder's unfinished work is.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::engine::Sha;
use crate::store::Journal;

/// `coder.json`: while this file exists, the checkout may hold work that is nowhere else.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CoderCheckout {
    pub from: Sha,
    pub checkout: PathBuf,
    /// The folder of the mirror whose objects the checkout borrows.
    pub mirror: PathBuf,
}

impl CoderCheckout {
    const FILE: &str = "coder";

    pub fn read(journal: &Journal) -> Result<Option<Self>> {
        journal.read(Self::FILE)
    }

    pub fn begin(&self, journal: &Journal) -> Result<()> {
        journal.write(Self::FILE, self)
    }

    pub fn end(journal: &Journal) -> Result<()> {
        journal.remove(Self::FILE)
    }
}
