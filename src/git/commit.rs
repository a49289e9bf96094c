//! Makes commits in a checkout, as the user.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};

use super::command::{Config, Git};
use super::{Checkout, Repository};
use crate::engine::Sha;
use crate::error::failure;
use crate::process::Supervision;
use crate::store;
use crate::text::inert_message;

/// Who commits, how they sign, and what they ignore.
#[derive(Debug, Clone, Default)]
pub struct Identity {
    config: Config,
    /// The user's `.git/info/exclude`.
    excludes: Vec<u8>,
    /// The filters, such as `lfs`, through which their own commits go.
    filters: Vec<String>,
}

impl Identity {
    /// As git would commit in the user's repository; without one, as it would anywhere.
    pub async fn of(repository: Option<&Repository>) -> Result<Self> {
        let git = repository.map_or_else(
            || Git::at(Path::new("/")),
            |repository| repository.git.clone(),
        );
        let keys = r"^(user|author|committer|gpg)\.|^commit\.gpgsign$|^core\.(excludesfile|autocrlf|eol)$|^filter\..*\.(clean|process)$";
        let (filters, config): (Config, Config) = git
            .config(&[], keys)
            .await?
            .into_iter()
            .partition(|(key, _)| key.starts_with("filter."));
        let excludes = repository
            .map(|repository| store::read(&repository.common_dir.join("info/exclude")))
            .transpose()?;
        let filters = filters
            .iter()
            .filter_map(|(key, _)| {
                Some(key.strip_prefix("filter.")?.rsplit_once('.')?.0.to_owned())
            })
            .collect();
        Ok(Self {
            config,
            excludes: excludes.flatten().unwrap_or_default(),
            filters,
        })
    }

    /// Fails if git would not know whom to name. With a `fallback`, that name and address step in.
    pub async fn or_else(mut self, fallback: Option<(String, String)>) -> Result<Self> {
        let known = Git::at(Path::new("/"))
            .read(["var", "GIT_COMMITTER_IDENT"])
            .config(&self.config)
            .answer()
            .await?
            .is_some();
        match fallback {
            _ if known => {}
            Some((name, email)) => self
                .config
                .extend([("user.name".into(), name), ("user.email".into(), email)]),
            None => {
                let hint = "set `git config --global user.name NAME` and `user.email ADDRESS`, or use --review-only";
                return Err(failure(
                    "git does not know who you are, so no fix could be committed",
                    hint,
                ));
            }
        }
        Ok(self)
    }

    pub fn name(&self) -> Option<&str> {
        self.value("user.name")
    }

    fn value(&self, key: &str) -> Option<&str> {
        self.config
            .iter()
            .rfind(|(name, _)| name == key)
            .map(|(_, value)| value.as_str())
    }

    fn signs(&self) -> bool {
        self.value("commit.gpgsign").is_some_and(|value| {
            ["true", "yes", "on", "1"].contains(&value.to_lowercase().as_str())
        })
    }
}

pub struct Work {
    /// The new head; `None` if the tree is as it was.
    pub commit: Option<Sha>,
    /// Ignored and filtered files.
    pub left_out: Vec<String>,
}

impl Checkout {
    /// Lets a coder commit as the user. It does not sign: a sandbox may not reach the key.
    pub fn adopt(&self, identity: &Identity) -> Result<()> {
        store::write(&self.git_dir().join("info/exclude"), &identity.excludes)?;
        let mut config = store::read(&self.git_dir().join("config"))?.unwrap_or_default();
        for key in ["user.name", "user.email", "core.excludesfile"] {
            if let (Some(value), Some((section, name))) = (identity.value(key), key.split_once('.'))
            {
                let value = value
                    .replace('\\', "\\\\")
                    .replace('"', "\\\"")
                    .replace('\n', " ");
                config.extend(format!("[{section}]\n\t{name} = \"{value}\"\n").bytes());
            }
        }
        config.extend(b"[commit]\n\tgpgsign = false\n");
        store::write(&self.git_dir().join("config"), config)
    }

    /// Commits what the coder left.
    ///
    /// The coder's own commits stay, unless they rewrite history, hold an ignored file, name someone
    /// else, lack the user's signature or have a message that acts. They are then folded into ours.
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
        let left_out = [
            self.drop_ignored_files(start, identity).await?,
            self.drop_filtered_files(start, identity).await?,
        ]
        .concat();
        let commit = self
            .commit_index(start, identity, message, left_out.is_empty())
            .await?;
        Ok(Work { commit, left_out })
    }

    /// A repository that the coder started becomes plain files. Returns its scratch worktrees.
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
            git_dirs.iter().try_for_each(|dir| store::remove_dir(dir))?;
        }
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
                filtered.extend(
                    answers
                        .chunks_exact(3)
                        .filter(|it| identity.filters.contains(&it[2]))
                        .map(|it| it[0].clone()),
                );
            }
            anyhow::Ok(filtered)
        };
        if identity.filters.is_empty() || filtered_among("--diff-filter=AM").await?.is_empty() {
            return Ok(Vec::new());
        }
        // Deletions too, since one may be half of a move.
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
        is_whole: bool,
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
        let keeps_commits =
            head != *start && is_whole && self.is_presentable(start, &head, identity).await?;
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

    async fn is_presentable(&self, start: &Sha, head: &Sha, identity: &Identity) -> Result<bool> {
        if !self.git.is_ancestor(start, head).await? || self.committed_a_loan(start, head).await? {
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
        for commit in self
            .git
            .read(["rev-list", &format!("{start}..{head}")])
            .text()
            .await?
            .lines()
        {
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
        let passing_files = self
            .git
            .read([
                "log",
                "--format=",
                "--name-only",
                "--no-renames",
                "--diff-filter=A",
                &format!("{start}..{head}"),
            ])
            .text()
            .await?;
        let lasting_files = self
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
        let lasting_files: HashSet<&str> = lasting_files.lines().collect();
        Ok(passing_files
            .lines()
            .all(|path| path.is_empty() || lasting_files.contains(path)))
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
        let call = self.git.write([
            "commit-tree",
            if identity.signs() {
                "-S"
            } else {
                "--no-gpg-sign"
            },
            "-m",
            message,
        ]);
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
