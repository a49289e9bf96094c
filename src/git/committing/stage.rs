//! Stages what a coder left, without the files that git itself marks as not for a commit.

use std::collections::{BTreeSet, HashSet};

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
    pub path: String,
    pub blob: String,
    pub size: u64,
    /// Its path is new, and it has not merely moved there.
    pub is_new: bool,
}

/// One entry of git's `--raw` list of changes.
struct RawChange {
    path: String,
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
    ) -> Result<Vec<(String, Unwanted)>> {
        let worktrees = self.flatten_nested_repositories(identity).await?;
        self.git
            .add_all_but(&worktrees)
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

    /// Gives these paths the entries that they have in `start`, and leaves their files alone.
    pub async fn unstage(&self, start: &Sha, paths: &[String]) -> Result<()> {
        for paths in paths.chunks(500) {
            self.git
                .write(["reset", "--quiet", start.as_str(), "--"])
                .args(paths)
                .env("GIT_LITERAL_PATHSPECS", "1")
                .run()
                .await?;
        }
        Ok(())
    }

    /// The files whose content `tree` adds to that of `start`.
    pub async fn files_changed(&self, start: &Sha, tree: &str) -> Result<Vec<StagedFile>> {
        let mut changes = self.raw_changes(start, tree).await?;
        changes.retain(|change| {
            change.mode != SUBMODULE_MODE && !change.status.starts_with(['D', 'R'])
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

    pub async fn paths_changed(&self, start: &Sha, tree: &str) -> Result<BTreeSet<String>> {
        let listing = self
            .git
            .read(["diff-tree", "-r", "-z", "--name-only", start.as_str(), tree]);
        Ok(listing.fields().await?.into_iter().collect())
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
                return Ok(Some(change.path));
            }
        }
        Ok(None)
    }

    /// Only a file that moved unchanged counts as renamed.
    async fn raw_changes(&self, start: &Sha, tree: &str) -> Result<Vec<RawChange>> {
        let listing = self.git.read([
            "diff-tree",
            "-r",
            "-z",
            "--raw",
            "-M100%",
            start.as_str(),
            tree,
        ]);
        let mut fields = listing.fields().await?.into_iter();
        let mut changes = Vec::new();
        while let Some(summary) = fields.next() {
            let words: Vec<&str> = summary.split(' ').collect();
            let [_, mode, _, object, status] = words[..] else {
                anyhow::bail!("git diff-tree said `{summary}`");
            };
            // A rename has its old path first.
            let path = fields.nth(usize::from(status.starts_with('R')));
            changes.push(RawChange {
                path: path.unwrap_or_default(),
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
    async fn edited_submodules(&self) -> Result<Vec<String>> {
        if !self.path().join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let unstaged = self.git.read([
            "diff-files",
            "-z",
            "--name-only",
            "--ignore-submodules=untracked",
        ]);
        let mut paths = unstaged.fields().await?;
        paths.retain(|path| self.path().join(path).is_dir());
        Ok(paths)
    }

    /// Unstages changes to files that a filter such as LFS or git-crypt should have encoded. The
    /// user's filter is not set up here, so they would be committed raw.
    async fn drop_filtered_files(&self, start: &Sha, identity: &Identity) -> Result<Vec<String>> {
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
            for paths in list.fields().await?.chunks(500) {
                let answers = self
                    .git
                    .read(["check-attr", "-z", "filter", "--"])
                    .args(paths)
                    .fields()
                    .await?;
                for answer in answers.chunks_exact(3) {
                    if identity.filters.contains(&answer[2]) {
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
    async fn drop_ignored_files(&self, start: &Sha, identity: &Identity) -> Result<Vec<String>> {
        let added = self
            .git
            .read([
                "diff-index",
                "--cached",
                "-z",
                "--name-only",
                "--diff-filter=A",
                start.as_str(),
            ])
            .fields()
            .await?;
        if added.is_empty() {
            return Ok(Vec::new());
        }
        let mut ignored = self
            .git
            .read([
                "ls-files",
                "-z",
                "--cached",
                "--ignored",
                "--exclude-standard",
            ])
            .config(&identity.config)
            .fields()
            .await?;
        let added: HashSet<String> = added.into_iter().collect();
        ignored.retain(|path| added.contains(path));
        for paths in ignored.chunks(500) {
            self.git
                .write(["update-index", "--force-remove", "--"])
                .args(paths)
                .run()
                .await?;
        }
        Ok(ignored)
    }
}
