//! Stages what a coder left, without the files that git itself marks as not for a commit.

use std::collections::{BTreeSet, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::Result;

use super::Identity;
use crate::engine::Sha;
use crate::engine::judge::leftovers::Unwanted;
use crate::git::command::Git;
use crate::git::{Checkout, Mirror};
use crate::store;

const SUBMODULE_MODE: &str = "160000";

/// A regular file or a link that a tree adds or changes.
pub struct StagedFile {
    pub path: PathBuf,
    pub blob: String,
    pub size: u64,
    /// Its path is new, and it has not merely moved there.
    pub is_new: bool,
}

/// One entry of git's `--raw` list of changes.
struct RawChange {
    path: PathBuf,
    renamed_from: Option<PathBuf>,
    mode: String,
    object: String,
    status: String,
}

impl Checkout {
    /// Lets a coder commit as the user. Signing is off, since a sandbox may not reach the key.
    pub fn adopt(&self, identity: &Identity) -> Result<()> {
        store::write(&self.git_dir().join("info/exclude"), &identity.excludes)?;
        let mut settings = vec![("commit.gpgsign".to_owned(), "false".to_owned())];
        for key in ["user.name", "user.email", "core.excludesfile"] {
            if let Some(value) = identity.value(key) {
                settings.push((key.to_owned(), value.to_owned()));
            }
        }
        settings.extend_from_slice(&identity.lfs_filter);
        self.add_settings(&settings)
    }

    /// Stages everything. Returns the files whose edits git's own settings keep out.
    pub async fn stage_all(
        &self,
        start: &Sha,
        identity: &Identity,
    ) -> Result<Vec<(PathBuf, Unwanted)>> {
        let worktrees = self.flatten_nested_repositories(identity).await?;
        // The coder may have written a file that is hidden from its CLI.
        self.git
            .add_all_but(&worktrees)
            .config(&[("core.sparseCheckout".into(), "false".into())])
            .config(&identity.config)
            .run()
            .await?;
        let groups = [
            (
                self.drop_ignored_files(start, identity).await?,
                Unwanted::Ignored,
            ),
            (
                self.drop_filtered_files(start, identity).await?,
                Unwanted::Filtered,
            ),
            (self.edited_submodules().await?, Unwanted::InSubmodule),
        ];
        let mut left_out = Vec::new();
        for (paths, why) in groups {
            left_out.extend(paths.into_iter().map(|path| (path, why)));
        }
        Ok(left_out)
    }

    /// Gives these paths the entries that they have in `start`, and leaves their files alone. If one of them is where a
    /// file has moved to, that file keeps its old place, or it would be in neither.
    pub async fn unstage(&self, start: &Sha, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let changes = self.raw_changes(start, &self.staged_tree().await?).await?;
        let unstaged: HashSet<&PathBuf> = paths.iter().collect();
        let mut all = paths.to_vec();
        let mut new_names = HashSet::new();
        for change in changes
            .iter()
            .filter(|change| unstaged.contains(&change.path))
        {
            all.extend(change.renamed_from.clone());
            if change.status == "A" {
                new_names.insert(change.path.file_name());
            }
        }
        // git sees no likeness once a filter has encoded the file.
        let deleted = changes.iter().filter(|change| change.status == "D");
        let moved = deleted.filter(|change| new_names.contains(&change.path.file_name()));
        all.extend(moved.map(|change| change.path.clone()));
        self.git
            .write(["reset", "--quiet", start.as_str()])
            .run_on(&all)
            .await
    }

    /// The files whose content `tree` adds to that of `start`.
    pub async fn files_changed(&self, start: &Sha, tree: &str) -> Result<Vec<StagedFile>> {
        let mut changes = self.raw_changes(start, tree).await?;
        changes.retain(|change| {
            change.mode != SUBMODULE_MODE && !["D", "R100"].contains(&change.status.as_str())
        });
        let ids: Vec<&str> = changes
            .iter()
            .map(|change| change.object.as_str())
            .collect();
        let sizes = self.git.blob_sizes(&ids).await?;
        let file = |change: RawChange| StagedFile {
            size: sizes.get(&change.object).map_or(0, |size| *size as u64),
            is_new: change.status == "A",
            path: change.path,
            blob: change.object,
        };
        Ok(changes.into_iter().map(file).collect())
    }

    pub async fn paths_changed(&self, start: &Sha, tree: &str) -> Result<BTreeSet<PathBuf>> {
        let listing = self
            .git
            .read(["diff-tree", "-r", "-z", "--name-only", start.as_str(), tree]);
        Ok(listing.paths().await?.into_iter().collect())
    }

    /// A submodule that is staged at a commit which neither a mirror of ours nor the submodule's remote has.
    pub async fn unpublished_submodule(
        &self,
        mirror: &Mirror,
        start: &Sha,
    ) -> Result<Option<String>> {
        if !self.path().join(".gitmodules").exists() {
            return Ok(None);
        }
        let homes = store::entries(&Mirror::submodules_in(mirror.home()));
        for change in self.raw_changes(start, &self.staged_tree().await?).await? {
            if change.mode != SUBMODULE_MODE {
                continue;
            }
            let submodule = Self::at(&self.path().join(&change.path));
            let containing = ["for-each-ref", "--contains", &change.object, "refs/remotes"];
            let branches = submodule.git.read(containing).answer().await?;
            let mut is_published = branches.is_some_and(|names| !names.is_empty());
            for home in &homes {
                let git = Git::ours(home, &Mirror::path_in(home));
                is_published = is_published || git.commit(&change.object).await?.is_some();
            }
            if !is_published {
                return Ok(Some(change.path.display().to_string()));
            }
        }
        Ok(None)
    }

    async fn raw_changes(&self, start: &Sha, tree: &str) -> Result<Vec<RawChange>> {
        let listing = self.git.read([
            "diff-tree",
            "-r",
            "-z",
            "--raw",
            "-M30%",
            start.as_str(),
            tree,
        ]);
        let mut fields = listing.paths().await?.into_iter();
        let mut changes = Vec::new();
        while let Some(summary) = fields.next() {
            let summary = summary.to_string_lossy();
            let words: Vec<&str> = summary.split(' ').collect();
            let [_, mode, _, object, status] = words[..] else {
                anyhow::bail!("git diff-tree said `{summary}`");
            };
            let renamed_from = if status.starts_with('R') {
                fields.next()
            } else {
                None
            };
            changes.push(RawChange {
                path: fields.next().unwrap_or_default(),
                renamed_from,
                mode: mode.to_owned(),
                object: object.to_owned(),
                status: status.to_owned(),
            });
        }
        Ok(changes)
    }

    /// Turns repositories that the coder started into plain files. Returns the nested worktrees,
    /// which must not be added.
    async fn flatten_nested_repositories(&self, identity: &Identity) -> Result<Vec<String>> {
        loop {
            let nested = self.git.nested_repositories(&identity.config).await?;
            let git_dirs: Vec<_> = nested
                .iter()
                .map(|path| self.path().join(path).join(".git"))
                .filter(|dir| dir.is_dir())
                .collect();
            if git_dirs.is_empty() {
                return Ok(nested);
            }
            for dir in &git_dirs {
                store::remove_dir(dir)?;
            }
        }
    }

    /// With everything staged, only a submodule can still differ from the index.
    async fn edited_submodules(&self) -> Result<Vec<PathBuf>> {
        if !self.path().join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let unstaged = self.git.read([
            "diff-files",
            "-z",
            "--name-only",
            "--ignore-submodules=untracked",
        ]);
        let mut paths = unstaged.paths().await?;
        paths.retain(|path| self.path().join(path).is_dir());
        Ok(paths)
    }

    /// Unstages changes to files that a filter such as LFS or git-crypt should have encoded. The
    /// user's filter is not set up here, so they would be committed raw.
    async fn drop_filtered_files(&self, start: &Sha, identity: &Identity) -> Result<Vec<PathBuf>> {
        let filtered_among = async |statuses: &str| {
            // A file that only moved is already encoded.
            let list = self.git.read([
                "diff-index",
                "--cached",
                "-z",
                "--name-only",
                "-M100%",
                statuses,
                start.as_str(),
            ]);
            let mut filtered = Vec::new();
            for paths in list.paths().await?.chunks(500) {
                let answers = self
                    .git
                    .read(["check-attr", "-z", "filter", "--"])
                    .args(paths)
                    .paths()
                    .await?;
                for answer in answers.chunks_exact(3) {
                    let filter = answer[2].as_os_str().as_bytes();
                    if identity
                        .filters
                        .iter()
                        .any(|name| name.as_bytes() == filter)
                    {
                        filtered.push(answer[0].clone());
                    }
                }
            }
            anyhow::Ok(filtered)
        };
        if identity.filters.is_empty() || filtered_among("--diff-filter=AM").await?.is_empty() {
            return Ok(Vec::new());
        }
        // Deletions are unstaged too, since a deletion may be half of a move.
        let filtered = filtered_among("--diff-filter=AMD").await?;
        self.unstage(start, &filtered).await?;
        Ok(filtered)
    }

    /// Unstages new files that are ignored, and returns them.
    async fn drop_ignored_files(&self, start: &Sha, identity: &Identity) -> Result<Vec<PathBuf>> {
        let added = self.git.read([
            "diff-index",
            "--cached",
            "-z",
            "--name-only",
            "--diff-filter=A",
            start.as_str(),
        ]);
        let added: HashSet<PathBuf> = added.paths().await?.into_iter().collect();
        if added.is_empty() {
            return Ok(Vec::new());
        }
        let ignored = self.git.read([
            "ls-files",
            "-z",
            "--cached",
            "--ignored",
            "--exclude-standard",
        ]);
        let mut ignored = ignored.config(&identity.config).paths().await?;
        ignored.retain(|path| added.contains(path));
        self.unstage(start, &ignored).await?;
        Ok(ignored)
    }
}
