//! Files of the user's, such as `.env`, that a checkout has for a while.
//!
//! [`Checkout::restore`] takes them back. That comes before every commit and every reuse, so neither a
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
use crate::engine::Sha;
use crate::store;

const LOANS: &str = "loans.json";

#[derive(Default, Serialize, Deserialize)]
struct CopiedFiles {
    out: BTreeSet<PathBuf>,
    returned: BTreeSet<PathBuf>,
}

impl Checkout {
    /// Copies `source` to `path`. Refuses if the commit tracks that path, keeps it from being ignored,
    /// or leads it elsewhere by a link.
    pub async fn lend(&self, path: &Path, source: &Path) -> Result<bool> {
        let Some(place) = self.place_of(path) else {
            return Ok(false);
        };
        if !self.ignores(path).await? {
            // The user may ignore it by a file of their own, which this checkout has not got.
            let exclude = self.git_dir().join("info/exclude");
            let line = format!("\n/{}\n", globset::escape(&path.to_string_lossy()));
            store::write(
                &exclude,
                [store::read(&exclude)?.unwrap_or_default(), line.into()].concat(),
            )?;
            if !self.ignores(path).await? {
                return Ok(false);
            }
        }
        let mut copied_files = self.copied_files();
        copied_files.out.insert(path.to_owned());
        store::write_json(&self.memo(LOANS), &copied_files)?;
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
        copy()
            .with_context(|| format!("cannot copy {}", source.display()))
            .map(|()| true)
    }

    pub fn remove_copied_files(&self) -> Result<()> {
        let mut copied_files = self.copied_files();
        if copied_files.out.is_empty() {
            return Ok(());
        }
        let places = copied_files
            .out
            .iter()
            .filter_map(|path| self.place_of(path));
        places
            .filter(|place| place.is_file())
            .try_for_each(|place| store::remove_file(&place))?;
        copied_files.returned.append(&mut copied_files.out);
        store::write_json(&self.memo(LOANS), &copied_files)
    }

    /// Whether the coder committed a lent file on its way from `start` to `head`.
    pub(super) async fn committed_a_loan(&self, start: &Sha, head: &Sha) -> Result<bool> {
        let lent = self.copied_files().returned;
        if lent.is_empty() {
            return Ok(false);
        }
        let touching = self
            .git
            .read([
                "rev-list",
                "--full-history",
                &format!("{start}..{head}"),
                "--",
            ])
            .args(lent);
        Ok(!touching
            .env("GIT_LITERAL_PATHSPECS", "1")
            .bytes()
            .await?
            .is_empty())
    }

    fn copied_files(&self) -> CopiedFiles {
        store::read_json(&self.memo(LOANS))
            .ok()
            .flatten()
            .unwrap_or_default()
    }

    async fn ignores(&self, path: &Path) -> Result<bool> {
        Ok(self
            .git
            .read(["check-ignore", "--quiet", "--"])
            .args([path])
            .answer()
            .await?
            .is_some())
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
        (is_plain && !folders.any(|folder| self.path().join(folder).is_symlink()))
            .then(|| self.path().join(path))
    }
}
