//! Working trees for agents and gates. Each is a repository of its own that borrows the mirror's
//! objects, so it shares no refs or settings with the user's, and has no remote to push to.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Mirror;
use super::command::{Git, clear_stale_locks};
use crate::engine::Sha;
use crate::store;

pub struct Checkout {
    pub(super) git: Git,
}

impl Checkout {
    /// The checkout in this folder, as it is.
    pub fn at(dir: &Path) -> Self {
        Self {
            git: Git {
                dir: dir.to_owned(),
                git_dir: Some(dir.join(".git")),
            },
        }
    }

    pub fn path(&self) -> &Path {
        &self.git.dir
    }

    pub(super) fn git_dir(&self) -> PathBuf {
        self.path().join(".git")
    }

    /// Resets the files under `.git` that an agent, a test or a kill may have changed. The working
    /// tree stays as it is, except that copied files are removed.
    /// `hidden` are gitignore patterns for tracked files that are to be left out of the tree.
    pub fn restore(&self, mirror: &Mirror, commit: &Sha, hidden: &[&str]) -> Result<()> {
        let git_dir = self.git_dir();
        store::create_dir(&git_dir.join("refs"))?;
        clear_stale_locks(&git_dir)?;
        self.remove_copied_files()?;
        store::remove_dir(&git_dir.join("hooks"))?;
        store::remove_file(&git_dir.join("info/attributes"))?;
        let is_sha256 = commit.as_str().len() == 64;
        let format = if is_sha256 {
            "\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
        } else {
            ""
        };
        let config = format!(
            "[core]\n\tbare = false\n\tsparseCheckout = true\n\tsparseCheckoutCone = false\n{format}[gc]\n\tauto = 0\n"
        );
        store::write(&git_dir.join("config"), config)?;
        store::write(
            &git_dir.join("objects/info/alternates"),
            mirror.path().join("objects").as_os_str().as_bytes(),
        )?;
        let mut patterns = "/*\n".to_owned();
        for pattern in hidden {
            patterns += &format!("!{pattern}\n");
        }
        store::write(&git_dir.join("info/sparse-checkout"), patterns)?;
        match store::read(&mirror.path().join("shallow"))? {
            Some(shallow) => store::write(&git_dir.join("shallow"), shallow)?,
            None => store::remove_file(&git_dir.join("shallow"))?,
        }
        if !git_dir.join("HEAD").exists() {
            store::write(&git_dir.join("HEAD"), format!("{commit}\n"))?;
        }
        Ok(())
    }

    /// Makes the tree that of `commit`, touching only the files that differ.
    pub async fn reset(
        &self,
        mirror: &Mirror,
        commit: &Sha,
        hidden: &[&str],
        leftovers: Leftovers,
    ) -> Result<()> {
        let clean_flags = match leftovers {
            Leftovers::KeepIgnored => "-ffdq",
            Leftovers::Remove => "-ffdqx",
        };
        let attempt = async || {
            self.restore(mirror, commit, hidden)?;
            store::write(&self.git_dir().join("HEAD"), format!("{commit}\n"))?;
            self.git
                .write(["reset", "--quiet", "--hard", "--no-recurse-submodules"])
                .run()
                .await?;
            self.git.write(["clean", clean_flags]).run().await
        };
        if attempt().await.is_ok() {
            return Ok(());
        }
        // The checkout holds nothing of value, so a broken one is made afresh.
        store::remove_dir(self.path())?;
        attempt().await
    }

    /// The paths that git tracks here.
    pub async fn paths(&self) -> Result<Vec<String>> {
        self.git.read(["ls-files", "-z"]).fields().await
    }

    /// Whether the checkout holds anything uncommitted that git does not ignore.
    pub async fn has_edits(&self) -> Result<bool> {
        let status = self
            .git
            .read(["status", "--porcelain", "--untracked-files=normal"]);
        Ok(!status.bytes().await?.is_empty())
    }

    pub async fn discard_edits(&self) -> Result<()> {
        self.git
            .write(["reset", "--quiet", "--hard", "--no-recurse-submodules"])
            .run()
            .await?;
        self.git.write(["clean", "-ffdq"]).run().await
    }

    /// The path for a file of ours that lasts as long as the checkout and is outside its tree.
    pub fn note_file(&self, name: &str) -> PathBuf {
        self.git_dir().join("agent-loop").join(name)
    }

    /// Takes the hidden files out of a tree that is otherwise left as it is.
    pub async fn hide(&self) -> Result<()> {
        self.git.write(["sparse-checkout", "reapply"]).run().await
    }

    /// Whether the checkout holds edits or commits beyond `commit`. True if git cannot tell.
    pub async fn differs_from(&self, commit: &Sha) -> bool {
        let status = self.git.read(["status", "--porcelain"]).text().await;
        let head = self.git.commit("HEAD").await;
        let is_clean = status.is_ok_and(|status| status.is_empty());
        let is_at_commit = head.is_ok_and(|head| head.as_ref() == Some(commit));
        !(is_clean && is_at_commit)
    }
}

/// What happens to ignored files, such as build output, when a checkout is reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Leftovers {
    Remove,
    KeepIgnored,
}
