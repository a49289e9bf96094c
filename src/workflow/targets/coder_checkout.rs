//! The note of where a coder's unfinished work is.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::config::AgentSettings;
use crate::engine::Sha;
use crate::git::Mirror;
use crate::store::Journal;

/// `coder.json`: while this file exists, the checkout may hold work that is nowhere else.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CoderCheckout {
    pub from: Sha,
    pub checkout: PathBuf,
    /// The folder of the mirror whose objects the checkout borrows.
    pub mirror: PathBuf,
    /// As of the end of the coder's last call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left: Option<FilesLeft>,
}

/// The files that a coder deleted and added. Any other file that is gone later was lost.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct FilesLeft {
    pub deleted: BTreeSet<String>,
    pub added: BTreeSet<String>,
}

impl CoderCheckout {
    const FILE: &str = "coder";

    /// Where the coder with these settings works in this run.
    pub fn folder(journal: &Journal, mirror: &Mirror, coder: &AgentSettings) -> PathBuf {
        match coder.dir.as_ref().zip(mirror.home().file_name()) {
            Some((dir, repository)) => dir.join(repository).join(journal.name()),
            None => journal.coder_checkout(),
        }
    }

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
