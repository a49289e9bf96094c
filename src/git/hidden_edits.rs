//! A coder's edits to the files that are hidden from its CLI.
//!
//! The coder may write such a file, and it is committed. But it may still hold the change's hooks, so it must be out of
//! the tree whenever the CLI starts again.

use std::path::PathBuf;

use anyhow::Result;

use super::Checkout;
use crate::store;

const FOLDER: &str = "hidden-edits";

impl Checkout {
    /// The tracked files that match these gitignore patterns.
    pub async fn hidden_paths(&self, hidden: &[&str]) -> Result<Vec<String>> {
        if hidden.is_empty() {
            return Ok(Vec::new());
        }
        let matching = self.git.read(["ls-files", "-z", "--cached", "--ignored"]);
        matching.args(as_options(hidden)).fields().await
    }

    /// Moves the files that match these gitignore patterns out of the tree. Ignored files are the user's, and stay.
    pub async fn set_hidden_edits_aside(&self, hidden: &[&str]) -> Result<()> {
        let matching = self
            .git
            .read(["ls-files", "-z", "--cached", "--others", "--ignored"]);
        let mut paths = matching.args(as_options(hidden)).paths().await?;
        paths.retain(|path| self.path().join(path).symlink_metadata().is_ok());
        if paths.is_empty() {
            return Ok(());
        }
        let listing = self.git.read([
            "ls-files",
            "-z",
            "--cached",
            "--others",
            "--exclude-standard",
        ]);
        let not_ignored = listing.paths().await?;
        paths.retain(|path| not_ignored.contains(path));
        for path in &paths {
            move_file(self.path().join(path), self.note_file(FOLDER).join(path))?;
        }
        // Or git would take the moved files for deleted.
        self.git.write(["sparse-checkout", "reapply"]).run().await
    }

    /// Puts back the files that were set aside, unless the coder has written them again, and has git look at them all.
    pub async fn restore_hidden_edits(&self, hidden: &[&str]) -> Result<()> {
        let aside = self.note_file(FOLDER);
        let mut unvisited = store::entries(&aside);
        while let Some(entry) = unvisited.pop() {
            let in_tree = self.path().join(entry.strip_prefix(&aside)?);
            if entry.is_dir() && !entry.is_symlink() {
                unvisited.extend(store::entries(&entry));
            } else if in_tree.symlink_metadata().is_err() {
                move_file(entry, in_tree)?;
            }
        }
        self.forget_hidden_edits()?;
        let mut written = self.hidden_paths(hidden).await?;
        written.retain(|path| self.path().join(path).symlink_metadata().is_ok());
        if written.is_empty() {
            return Ok(());
        }
        let unskip = self.git.write(["update-index", "--no-skip-worktree", "--"]);
        unskip.args(written).run().await
    }

    pub fn forget_hidden_edits(&self) -> Result<()> {
        store::remove_dir(&self.note_file(FOLDER))
    }
}

fn as_options(patterns: &[&str]) -> impl Iterator<Item = String> {
    patterns
        .iter()
        .map(|pattern| format!("--exclude={pattern}"))
}

fn move_file(from: PathBuf, to: PathBuf) -> Result<()> {
    if let Some(folder) = to.parent() {
        std::fs::create_dir_all(folder)?;
    }
    Ok(std::fs::rename(from, to)?)
}
