//! Where the user's git looks for a repository's hooks.

use std::path::PathBuf;

use anyhow::Result;

use crate::git::Repository;

pub struct HooksFolder {
    pub path: PathBuf,
    /// The same from the top of the working tree, if the folder is part of the project and not of `.git`.
    pub in_tree: Option<PathBuf>,
}

impl Repository {
    pub async fn hooks_folder(&self) -> Result<HooksFolder> {
        let mut configured = self
            .git
            .config(&["--type=path"], r"^core\.hookspath$")
            .await?;
        // The last value is the one with which we switch hooks off for our own commands.
        configured.pop();
        let path = match configured.pop() {
            Some((_, folder)) => self.root().join(folder),
            None => self.common_dir.join("hooks"),
        };
        let in_tree = path
            .strip_prefix(self.root())
            .ok()
            .filter(|folder| !folder.starts_with(".git"));
        Ok(HooksFolder {
            in_tree: in_tree.map(|folder| folder.components().collect()),
            path,
        })
    }
}
