//! Working trees for agents and gates. Each is a repository of its own that borrows the mirror's
//! objects, so it shares no refs or settings with the user's, and has no remote to push to.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Mirror;
use super::command::{Git, clear_stale_locks};
use crate::engine::Sha;
use crate::store;
use crate::store::Lock;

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

    /// Puts back what a guest, or a kill, may have changed under `.git`. The files stay as they are,
    /// but for those that were lent.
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
        store::write(
            &git_dir.join("info/sparse-checkout"),
            hidden.iter().fold("/*\n".to_owned(), |all, pattern| {
                format!("{all}!{pattern}\n")
            }),
        )?;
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
        let attempt = async || {
            self.restore(mirror, commit, hidden)?;
            store::write(&self.git_dir().join("HEAD"), format!("{commit}\n"))?;
            self.git
                .write(["reset", "--quiet", "--hard", "--no-recurse-submodules"])
                .run()
                .await?;
            self.git
                .write([
                    "clean",
                    if leftovers == Leftovers::KeepIgnored {
                        "-ffdq"
                    } else {
                        "-ffdqx"
                    },
                ])
                .run()
                .await
        };
        if attempt().await.is_ok() {
            return Ok(());
        }
        // Whatever was done to it, it holds nothing of value.
        store::remove_dir(self.path())?;
        attempt().await
    }

    /// The paths that git tracks here.
    pub async fn paths(&self) -> Result<Vec<String>> {
        self.git.read(["ls-files", "-z"]).fields().await
    }

    /// Whether it holds anything uncommitted that git does not ignore.
    pub async fn has_edits(&self) -> Result<bool> {
        Ok(!self
            .git
            .read(["status", "--porcelain", "--untracked-files=normal"])
            .bytes()
            .await?
            .is_empty())
    }

    pub async fn discard_edits(&self) -> Result<()> {
        self.git
            .write(["reset", "--quiet", "--hard", "--no-recurse-submodules"])
            .run()
            .await?;
        self.git.write(["clean", "-ffdq"]).run().await
    }

    /// A place for a note of ours, which lasts as long as the checkout and is no part of its tree.
    pub fn memo(&self, name: &str) -> PathBuf {
        self.git_dir().join("agent-loop").join(name)
    }

    /// Takes the hidden files out of a tree that is otherwise left as it is.
    pub async fn hide(&self) -> Result<()> {
        self.git.write(["sparse-checkout", "reapply"]).run().await
    }

    /// Whether it holds edits or commits beyond `commit`. In doubt, it does.
    pub async fn differs_from(&self, commit: &Sha) -> bool {
        let status = self.git.read(["status", "--porcelain"]).text().await;
        !matches!((status, self.git.commit("HEAD").await), (Ok(status), Ok(Some(head))) if status.is_empty() && head == *commit)
    }
}

/// What happens to ignored files, such as build output, when a checkout is reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Leftovers {
    Remove,
    KeepIgnored,
}

/// Throwaway checkouts of one repository, shared by all runs and warm from their last use.
pub struct Pool {
    dir: PathBuf,
    leftovers: Leftovers,
}

/// A checkout that is ours until this is dropped.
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

    /// Apart from the gates', since a reviewer's command could spoil the build output that they reuse.
    pub fn for_repros(home: &Path) -> Self {
        Self {
            dir: home.join("repros"),
            leftovers: Leftovers::KeepIgnored,
        }
    }

    /// For the base, from which seats' scripts are run.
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
