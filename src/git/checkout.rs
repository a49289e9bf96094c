//! Working trees for agents and gates. Each is a repository of its own that borrows the mirror's
//! objects, so it shares no refs or settings with the user's, and has no remote to push to.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;

use super::Mirror;
use super::command::{Git, NOTES, clear_stale_locks};
use crate::engine::Sha;
use crate::store;

/// The kernel dates files by a coarse clock, which trails the true one by up to a tick.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(20);

/// These also hold for the git commands of agents and checks, whatever the user's defaults are.
const SETTINGS: [(&str, &str); 9] = [
    ("core.bare", "false"),
    ("core.sparseCheckout", "true"),
    ("core.sparseCheckoutCone", "false"),
    ("core.splitIndex", "false"),
    ("core.ignoreStat", "false"),
    ("index.skipHash", "false"),
    ("index.sparse", "false"),
    ("gc.auto", "0"),
    ("submodule.active", "."),
];

pub struct Checkout {
    pub(super) git: Git,
}

impl Checkout {
    /// The checkout in this folder, as it is.
    pub fn at(dir: &Path) -> Self {
        Self {
            git: Git::ours(dir, &dir.join(".git")),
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
    pub async fn restore(&self, mirror: &Mirror, commit: &Sha, hidden: &[&str]) -> Result<()> {
        let git_dir = self.git_dir();
        store::create_dir(&git_dir.join("refs"))?;
        clear_stale_locks(&git_dir)?;
        self.remove_copied_files()?;
        store::remove_dir(&git_dir.join("hooks"))?;
        store::remove_file(&git_dir.join("info/attributes"))?;
        let mut settings = mirror.tree_settings().await?.clone();
        settings.extend(SETTINGS.map(|(key, value)| (key.into(), value.into())));
        if commit.as_str().len() == 64 {
            settings.push(("core.repositoryformatversion".into(), "1".into()));
            settings.push(("extensions.objectformat".into(), "sha256".into()));
        }
        store::remove_file(&git_dir.join("config"))?;
        self.add_settings(&settings)?;
        self.add_settings(&file_system_settings(&git_dir))?;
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
            self.restore(mirror, commit, hidden).await?;
            if leftovers == Leftovers::KeepIgnored {
                self.outwait_caches().await?;
            }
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
        store::discard_dir(self.path())?;
        attempt().await
    }

    /// Python and others reuse what they compiled while a file has the same size and the same second as its date.
    /// So no file may change in the second in which git last wrote here, if anything could have been compiled since.
    async fn outwait_caches(&self) -> Result<()> {
        let written = self.git_dir().join("index").metadata();
        let Ok(written) = written.and_then(|metadata| metadata.modified()) else {
            return Ok(());
        };
        let second = written.duration_since(UNIX_EPOCH)?.as_secs();
        let safe_from = UNIX_EPOCH + Duration::from_secs(second + 1) + FILE_CLOCK_LAG;
        if !self.ignored_paths().await?.is_empty()
            && let Ok(wait) = safe_from.duration_since(SystemTime::now())
        {
            // The limit is for a clock that has been set back.
            tokio::time::sleep(wait.min(Duration::from_secs(2))).await;
        }
        Ok(())
    }

    /// The ignored files, and with a final slash the folders that hold nothing else.
    pub async fn ignored_paths(&self) -> Result<BTreeSet<String>> {
        let listing = self.git.read([
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
        ]);
        Ok(listing.fields().await?.into_iter().collect())
    }

    pub async fn remove_ignored(&self) -> Result<()> {
        self.remove_ignored_among(&self.ignored_paths().await?)
            .await
    }

    /// Removes those of `paths` that are still ignored. A link is removed, and not what it leads to.
    pub async fn remove_ignored_among(&self, paths: &BTreeSet<String>) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        for path in self.ignored_paths().await?.intersection(paths) {
            match path.strip_suffix('/') {
                Some(folder) => store::remove_dir(&self.path().join(folder))?,
                None => store::remove_file(&self.path().join(path))?,
            }
        }
        Ok(())
    }

    /// The paths that git tracks here.
    pub async fn paths(&self) -> Result<Vec<String>> {
        self.git.read(["ls-files", "-z"]).fields().await
    }

    /// Whether the checkout holds anything uncommitted that git does not ignore. Edits within a submodule do
    /// not count, since no commit of ours could hold them.
    pub async fn has_edits(&self) -> Result<bool> {
        let status = self.git.read([
            "status",
            "--porcelain",
            "--untracked-files=normal",
            "--ignore-submodules=dirty",
        ]);
        Ok(!status.bytes().await?.is_empty())
    }

    /// The files of `commit` whose content is no longer that of the commit.
    pub async fn rewritten_files(&self, commit: &Sha) -> Result<Vec<PathBuf>> {
        let by_content = [
            ("core.fileMode", "false"),
            ("diff.autoRefreshIndex", "true"),
        ];
        let diff = self.git.write([
            "diff",
            "-z",
            "--name-only",
            "--no-renames",
            "--diff-filter=a",
            "--ignore-submodules=untracked",
            commit.as_str(),
            "--",
        ]);
        diff.config(&by_content.map(|(key, value)| (key.into(), value.into())))
            .paths()
            .await
    }

    /// Gives these files the content that they have in `commit`.
    pub async fn put_back(&self, commit: &Sha, paths: &[PathBuf]) -> Result<()> {
        let checkout = self.git.write(["checkout", "--quiet", commit.as_str()]);
        checkout.run_on(paths).await
    }

    /// Adds to git's settings here, until the next [`Checkout::restore`].
    pub(super) fn add_settings(&self, settings: &[(String, String)]) -> Result<()> {
        let file = self.git_dir().join("config");
        let mut config = store::read(&file)?.unwrap_or_default();
        for (key, value) in settings {
            let Some((section, name)) = key.rsplit_once('.') else {
                continue;
            };
            let value = value
                .replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('\n', " ");
            config.extend(format!("[{section}]\n\t{name} = \"{value}\"\n").bytes());
        }
        store::write(&file, config)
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
        self.git_dir().join(NOTES).join(name)
    }

    /// The head, if the checkout holds no edits beyond it.
    pub async fn unedited_head(&self) -> Result<Option<Sha>> {
        if self.has_edits().await? {
            return Ok(None);
        }
        self.git.commit("HEAD").await
    }

    /// Whether the checkout holds edits or commits beyond `commit`. True if git cannot tell.
    pub async fn differs_from(&self, commit: &Sha) -> bool {
        let head = self.unedited_head().await;
        !head.is_ok_and(|head| head.as_ref() == Some(commit))
    }
}

/// The settings that `git init` would choose for this file system. Our checkouts are made without `git init`.
/// The checkout's `config` file must exist already.
fn file_system_settings(git_dir: &Path) -> Vec<(String, String)> {
    let mut settings = Vec::new();
    // git's own test: whether the settings file is found under another spelling.
    if git_dir.join("CoNfIg").exists() {
        settings.push(("core.ignoreCase".into(), "true".into()));
    }
    // Apple's file systems take both Unicode forms of a name such as "é" for one name.
    if cfg!(target_os = "macos") {
        settings.push(("core.precomposeUnicode".into(), "true".into()));
    }
    settings
}

/// What happens to ignored files, such as build output, when a checkout is reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Leftovers {
    Remove,
    KeepIgnored,
}
