//! Files of the user's, such as `.env`, that are copied into a checkout for a while.
//!
//! [`Checkout::restore`] removes them. It runs before every commit and every reuse, so neither a
//! fix nor a fork's checkout can hold one.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Checkout;
use crate::store;

const LIST_FILE: &str = "loans.json";

#[derive(Default, Serialize, Deserialize)]
struct CopiedFiles {
    #[serde(rename = "out")]
    present: BTreeSet<PathBuf>,
}

impl Checkout {
    /// Copies `source` to `path`. Returns false, and copies nothing, if the commit tracks that
    /// path, keeps it from being ignored, or has a symbolic link among its folders.
    pub async fn copy_in(&self, path: &Path, source: &Path) -> Result<bool> {
        let Some(place) = self.place_of(path) else {
            return Ok(false);
        };
        if !self.ignores(path).await? {
            // The user may ignore the path in an exclude file that this checkout lacks.
            let exclude = self.git_dir().join("info/exclude");
            let line = format!("\n/{}\n", globset::escape(&path.to_string_lossy()));
            let mut patterns = store::read(&exclude)?.unwrap_or_default();
            patterns.extend(line.bytes());
            store::write(&exclude, patterns)?;
            if !self.ignores(path).await? {
                return Ok(false);
            }
        }
        let mut copied_files = self.copied_files();
        copied_files.present.insert(path.to_owned());
        store::write_json(&self.note_file(LIST_FILE), &copied_files)?;
        store::create_dir(place.parent().unwrap_or(&place))?;
        store::remove_file(&place)?;
        let copy = || -> io::Result<()> {
            let mode = fs::metadata(source)?.permissions().mode();
            File::options()
                .write(true)
                .create_new(true)
                .mode(mode)
                .open(&place)?
                .write_all(&fs::read(source)?)
        };
        copy().with_context(|| format!("cannot copy {}", source.display()))?;
        Ok(true)
    }

    pub fn remove_copied_files(&self) -> Result<()> {
        let mut copied_files = self.copied_files();
        if copied_files.present.is_empty() {
            return Ok(());
        }
        for path in &copied_files.present {
            if let Some(place) = self.place_of(path)
                && place.is_file()
            {
                store::remove_file(&place)?;
            }
        }
        copied_files.present.clear();
        store::write_json(&self.note_file(LIST_FILE), &copied_files)
    }

    fn copied_files(&self) -> CopiedFiles {
        store::read_json(&self.note_file(LIST_FILE))
            .ok()
            .flatten()
            .unwrap_or_default()
    }

    async fn ignores(&self, path: &Path) -> Result<bool> {
        let ask = self
            .git
            .read(["check-ignore", "--quiet", "--"])
            .args([path]);
        Ok(ask.answer().await?.is_some())
    }

    /// `None` for a path that leaves the checkout.
    fn place_of(&self, path: &Path) -> Option<PathBuf> {
        let is_plain = path
            .components()
            .all(|part| matches!(part, Component::Normal(_)));
        let mut folders = path
            .ancestors()
            .skip(1)
            .filter(|folder| !folder.as_os_str().is_empty());
        if !is_plain || folders.any(|folder| self.path().join(folder).is_symlink()) {
            return None;
        }
        Some(self.path().join(path))
    }
}
