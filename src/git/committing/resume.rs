//! Takes up a coder's checkout again, whatever a kill or a cleaner has done to it since.

use std::path::PathBuf;

use anyhow::Result;

use crate::engine::Sha;
use crate::git::{Checkout, Mirror};
use crate::store;

/// An empty file that is as old as the checkout, so that a cleaner which goes by age takes it first.
const WITNESS: &str = "whole";

impl Checkout {
    /// Notes that the checkout has all its files now.
    pub fn mark_whole(&self) -> Result<()> {
        if self.note_file(WITNESS).exists() {
            return Ok(());
        }
        store::write(&self.note_file(WITNESS), "")
    }

    /// False if something has removed parts of the checkout that no coder has reason to touch.
    pub fn is_still_whole(&self) -> bool {
        let git_dir = self.git_dir();
        let parts = ["HEAD", "index", "config", "refs", "objects/info/alternates"];
        self.note_file(WITNESS).exists() && parts.iter().all(|part| git_dir.join(part).exists())
    }

    /// Makes `.git` anew around the files that are there. The coder's commits are kept if they can be read.
    pub async fn rebuild_git_dir(
        &self,
        mirror: &Mirror,
        start: &Sha,
        hidden: &[&str],
    ) -> Result<()> {
        self.restore(mirror, start, hidden).await?;
        let mut head = start.clone();
        if let Ok(Some(own)) = self.git.commit("HEAD").await
            && own != *start
            && mirror.copy_from(self.path(), &own).await.is_ok()
        {
            head = own;
        }
        let git_dir = self.git_dir();
        store::write(&git_dir.join("HEAD"), format!("{head}\n"))?;
        for folder in ["objects", "refs"] {
            store::remove_dir(&git_dir.join(folder))?;
        }
        for file in ["index", "packed-refs"] {
            store::remove_file(&git_dir.join(file))?;
        }
        self.restore(mirror, start, hidden).await?;
        self.git.write(["read-tree", head.as_str()]).run().await?;
        self.git
            .write(["update-index", "-q", "--refresh"])
            .answer()
            .await?;
        self.git.write(["sparse-checkout", "reapply"]).run().await
    }

    /// The files of `start` that are not in the tree, apart from the hidden ones.
    pub async fn missing_files(&self, start: &Sha) -> Result<Vec<PathBuf>> {
        let mut paths = self.differing_files(start, "--diff-filter=D").await?;
        // A file that is only out of the index is listed too.
        paths.retain(|path| self.path().join(path).symlink_metadata().is_err());
        Ok(paths)
    }

    /// The files in the tree that `start` lacks and git does not ignore.
    pub async fn new_files(&self, start: &Sha) -> Result<Vec<PathBuf>> {
        let added = self.differing_files(start, "--diff-filter=A").await?;
        let untracked = self
            .git
            .read(["ls-files", "-z", "--others", "--exclude-standard"]);
        Ok([added, untracked.paths().await?].concat())
    }

    async fn differing_files(&self, start: &Sha, filter: &str) -> Result<Vec<PathBuf>> {
        let listing = self
            .git
            .read(["diff-index", "-z", "--name-only", filter, start.as_str()]);
        listing.paths().await
    }
}
