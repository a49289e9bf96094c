//! Makes commits in a checkout, as the user.

use std::collections::HashSet;

use anyhow::{Context, Result};

use super::{Checkout, Identity};
use crate::engine::Sha;
use crate::error::failure;
use crate::process::Supervision;
use crate::store;
use crate::text::inert_message;

pub struct Work {
    /// The new head; `None` if the tree is as it was.
    pub commit: Option<Sha>,
    /// The ignored files, filtered files and submodules whose edits were not committed.
    pub left_out: Vec<String>,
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

    /// Commits what the coder left.
    ///
    /// The coder's own commits stay, unless they rewrite history, hold an ignored file, name
    /// someone else, lack the user's signature or have a message on which GitHub would act. They
    /// are then squashed into our commit.
    pub async fn commit_work(
        &self,
        start: &Sha,
        identity: &Identity,
        message: &str,
    ) -> Result<Work> {
        let worktrees = self.flatten_nested_repositories(identity).await?;
        self.git
            .add_all_but(&worktrees)
            .config(&identity.config)
            .run()
            .await?;
        let mut left_out = self.drop_ignored_files(start, identity).await?;
        left_out.extend(self.drop_filtered_files(start, identity).await?);
        left_out.extend(self.edited_submodules().await?);
        let commit = self
            .commit_index(start, identity, message, left_out.is_empty())
            .await?;
        Ok(Work { commit, left_out })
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
        for paths in filtered.chunks(500) {
            self.git
                .write(["reset", "--quiet", start.as_str(), "--"])
                .args(paths)
                .env("GIT_LITERAL_PATHSPECS", "1")
                .run()
                .await?;
        }
        Ok(filtered)
    }

    async fn commit_index(
        &self,
        start: &Sha,
        identity: &Identity,
        message: &str,
        left_nothing_out: bool,
    ) -> Result<Option<Sha>> {
        let tree = self.git.write(["write-tree"]).text().await?;
        if tree == self.tree_of(start).await? {
            return Ok(None);
        }
        let head = self
            .git
            .commit("HEAD")
            .await?
            .unwrap_or_else(|| start.clone());
        let keeps_commits = head != *start
            && left_nothing_out
            && self.may_keep_commits(start, &head, identity).await?;
        let parent = if keeps_commits { &head } else { start };
        if keeps_commits && tree == self.tree_of(&head).await? {
            return Ok(Some(head));
        }
        self.commit_tree(&tree, &[parent], identity, message)
            .await
            .map(Some)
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

    async fn may_keep_commits(&self, start: &Sha, head: &Sha, identity: &Identity) -> Result<bool> {
        if !self.git.is_ancestor(start, head).await?
            || self.committed_a_copied_file(start, head).await?
        {
            return Ok(false);
        }
        let author = self
            .git
            .read(["var", "GIT_AUTHOR_IDENT"])
            .config(&identity.config)
            .text()
            .await?;
        let user = format!(
            "author {}",
            author.split_inclusive('>').next().unwrap_or_default()
        );
        let range = format!("{start}..{head}");
        let commits = self.git.read(["rev-list", &range]).text().await?;
        for commit in commits.lines() {
            let object = self.git.read(["cat-file", "commit", commit]).text().await?;
            let has_header = |wanted: &str| {
                object
                    .lines()
                    .take_while(|line| !line.is_empty())
                    .any(|line| line.starts_with(wanted))
            };
            let message = object.split_once("\n\n").map_or("", |(_, message)| message);
            if !has_header(&user)
                || (identity.signs() && !has_header("gpgsig"))
                || inert_message(message) != message
            {
                return Ok(false);
            }
        }
        // A file that one commit added and a later one removed would still be in the history.
        let ever_added = self
            .git
            .read([
                "log",
                "--format=",
                "--name-only",
                "--no-renames",
                "--diff-filter=A",
                &range,
            ])
            .text()
            .await?;
        let finally_added = self
            .git
            .read([
                "diff-tree",
                "-r",
                "--name-only",
                "--diff-filter=A",
                start.as_str(),
                head.as_str(),
            ])
            .text()
            .await?;
        let finally_added: HashSet<&str> = finally_added.lines().collect();
        Ok(ever_added
            .lines()
            .all(|path| path.is_empty() || finally_added.contains(path)))
    }

    /// Merges `theirs` into the checked-out commit. `None` on a conflict.
    pub async fn merge(
        &self,
        ours: &Sha,
        theirs: &Sha,
        identity: &Identity,
        message: &str,
    ) -> Result<Option<Sha>> {
        let merge = self.git.write([
            "merge",
            "--quiet",
            "--no-ff",
            "--no-commit",
            "--no-verify-signatures",
            theirs.as_str(),
        ]);
        if merge.config(&identity.config).answer().await?.is_none() {
            return Ok(None);
        }
        let tree = self.git.write(["write-tree"]).text().await?;
        self.commit_tree(&tree, &[ours, theirs], identity, message)
            .await
            .map(Some)
    }

    pub(super) async fn tree_of(&self, commit: &Sha) -> Result<String> {
        self.git
            .read(["rev-parse", &format!("{commit}^{{tree}}")])
            .text()
            .await
    }

    pub(super) async fn commit_tree(
        &self,
        tree: &str,
        parents: &[&Sha],
        identity: &Identity,
        message: &str,
    ) -> Result<Sha> {
        let signing = if identity.signs() {
            "-S"
        } else {
            "--no-gpg-sign"
        };
        let call = self.git.write(["commit-tree", signing, "-m", message]);
        let call = call
            .args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]))
            .args([tree])
            .config(&identity.config);
        // Signing may ask for a passphrase on the terminal.
        let commit = call.supervision(Supervision::Direct).text().await.map_err(|error| {
            failure(
                format!("cannot commit the fix: {error:#}"),
                "check your git identity and signing key, then run again; the coder's work is kept",
            )
        })?;
        self.git
            .write(["update-ref", "--no-deref", "HEAD", &commit])
            .run()
            .await
            .context("cannot move the checkout to the fix")?;
        Ok(Sha::new(commit))
    }
}
