//! Makes commits in a checkout, and reads those that a coder made there.

use anyhow::{Context, Result};

use super::Identity;
use crate::engine::Sha;
use crate::error::failure;
use crate::git::command::{Git, Owner};
use crate::git::{Checkout, Mirror};
use crate::process::Supervision;
use crate::store;

/// A commit that was made in the checkout since the turn began.
pub struct OwnCommit {
    pub id: Sha,
    pub tree: String,
    pub parents: Vec<Sha>,
    pub message: String,
    /// It names the user as its author, and is signed if the user signs.
    pub is_as_the_users: bool,
}

impl Checkout {
    /// The commits from `start` to the head, oldest first. None if the coder rewrote history.
    pub async fn own_commits(&self, start: &Sha, identity: &Identity) -> Result<Vec<OwnCommit>> {
        let head = self.git.commit("HEAD").await?;
        let Some(head) = head.filter(|head| head != start) else {
            return Ok(Vec::new());
        };
        if !self.git.is_ancestor(start, &head).await? {
            return Ok(Vec::new());
        }
        let author = self.git.read(["var", "GIT_AUTHOR_IDENT"]);
        let author = author.config(&identity.config).text().await?;
        let user = author.split_inclusive('>').next().unwrap_or_default();
        let range = format!("{start}..{head}");
        let ids = self
            .git
            .read(["rev-list", "--reverse", "--first-parent", &range]);
        let mut commits = Vec::new();
        for id in ids.text().await?.lines() {
            let object = self.git.read(["cat-file", "commit", id]).text().await?;
            let (headers, message) = object.split_once("\n\n").unwrap_or((&object, ""));
            let values = |name: &'static str| {
                headers
                    .lines()
                    .filter_map(move |line| line.strip_prefix(name))
            };
            let is_signed = values("gpgsig").next().is_some();
            commits.push(OwnCommit {
                id: Sha::new(id),
                tree: values("tree ").collect(),
                parents: values("parent ").map(Sha::new).collect(),
                message: message.to_owned(),
                is_as_the_users: values("author ").any(|author| author.starts_with(user))
                    && (is_signed || !identity.signs()),
            });
        }
        Ok(commits)
    }

    /// The tree that is staged.
    pub async fn staged_tree(&self) -> Result<String> {
        self.git.write(["write-tree"]).text().await
    }

    /// Moves the head, and leaves the index and the files as they are.
    pub async fn move_head(&self, commit: &Sha) -> Result<()> {
        let update = self
            .git
            .write(["update-ref", "--no-deref", "HEAD", commit.as_str()]);
        update
            .run()
            .await
            .context("cannot move the checkout's head")
    }

    /// Puts the head on a branch of this name, until it is next moved.
    pub async fn attach_head(&self, branch: &str) -> Result<()> {
        let name = format!("refs/heads/{branch}");
        let head = self
            .git
            .commit("HEAD")
            .await?
            .context("the checkout has no head")?;
        store::write(&self.git_dir().join(&name), format!("{head}\n"))?;
        store::write(&self.git_dir().join("HEAD"), format!("ref: {name}\n"))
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
            theirs.as_str(),
        ]);
        if merge.config(&identity.config).answer().await?.is_none() {
            return Ok(None);
        }
        let tree = self.staged_tree().await?;
        self.commit_tree(&tree, &[ours, theirs], identity, message)
            .await
            .map(Some)
    }

    /// Makes a commit as the user, and moves the head to it.
    pub async fn commit_tree(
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
        // The program that signs may read git's settings for itself.
        let git = Git {
            owner: Owner::User,
            ..self.git.clone()
        };
        let call = git.write(["commit-tree", signing, "-m", message]);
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
        let commit = Sha::new(commit);
        self.move_head(&commit).await?;
        Ok(commit)
    }
}

impl Mirror {
    /// The messages of the latest commits up to `head`, newest first, without merges and those that `base` has.
    pub async fn messages(
        &self,
        head: &Sha,
        base: Option<&Sha>,
        most: usize,
    ) -> Result<Vec<String>> {
        let limit = format!("--max-count={most}");
        let log = self.git.read([
            "log",
            "-z",
            "--no-merges",
            "--format=%B",
            &limit,
            head.as_str(),
        ]);
        log.args(base.map(|base| format!("^{base}"))).fields().await
    }
}
