//! Makes the trees and commits, which touches nothing of the user's.

use anyhow::Result;

use crate::engine::Sha;
use crate::git::{Identity, Mirror, Pool};

pub struct CommitSummary {
    pub id: Sha,
    pub author: String,
    pub message: String,
}

impl CommitSummary {
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

impl Mirror {
    /// The commits that `to` has and `from` lacks, oldest first.
    pub async fn commits_between(&self, from: &Sha, to: &Sha) -> Result<Vec<CommitSummary>> {
        let range = format!("{from}..{to}");
        let log = ["log", "-z", "--reverse", "--format=%H%n%an%n%B", &range];
        let summary = |entry: &String| {
            let mut parts = entry.splitn(3, '\n');
            Some(CommitSummary {
                id: Sha::new(parts.next()?),
                author: parts.next()?.to_owned(),
                message: parts.next()?.trim_end().to_owned(),
            })
        };
        let entries = self.git.read(log).fields().await?;
        Ok(entries.iter().filter_map(summary).collect())
    }

    pub async fn have_same_tree(&self, a: &Sha, b: &Sha) -> Result<bool> {
        Ok(a == b || self.tree(a).await? == self.tree(b).await?)
    }

    /// A commit whose tree is that of `onto` with the edits that lead from `from` to `to`. Its history means nothing.
    /// `None` on a conflict.
    pub async fn with_edits(&self, onto: &Sha, from: &Sha, to: &Sha) -> Result<Option<Sha>> {
        if self.have_same_tree(onto, from).await? {
            return Ok(Some(to.clone()));
        }
        // With `from` as the parent of both sides, an ordinary merge does it, in every version of git.
        let ours = self.with_parent(onto, from).await?;
        let theirs = self.with_parent(to, from).await?;
        let merge = self.marked_merge(&ours, &theirs).await?;
        Ok(merge.files.is_empty().then_some(merge.commit))
    }

    /// Makes the commits from `from` to `to` anew, on top of `onto`. `None` on a conflict.
    pub async fn replay(
        &self,
        onto: &Sha,
        from: &Sha,
        to: &Sha,
        identity: &Identity,
    ) -> Result<Option<Sha>> {
        let mut head = onto.clone();
        let mut parent = from.clone();
        for commit in self.commits_between(from, to).await? {
            let Some(content) = self.with_edits(&head, &parent, &commit.id).await? else {
                return Ok(None);
            };
            if !self.have_same_tree(&content, &head).await? {
                head = self
                    .commit_as(identity, &content, &head, &commit.message)
                    .await?;
            }
            parent = commit.id;
        }
        Ok(Some(head))
    }

    /// Commits the tree of `content` on top of `parent`, in the user's name and with their signature.
    pub async fn commit_as(
        &self,
        identity: &Identity,
        content: &Sha,
        parent: &Sha,
        message: &str,
    ) -> Result<Sha> {
        let slot = Pool::for_readers(self.home())
            .take(self, content, &[])
            .await?;
        let tree = self.tree(content).await?;
        let commit = slot
            .checkout
            .commit_tree(&tree, &[parent], identity, message)
            .await?;
        self.copy_from(slot.checkout.path(), &commit).await?;
        Ok(commit)
    }

    async fn with_parent(&self, content: &Sha, parent: &Sha) -> Result<Sha> {
        let _writing = self.write_lock().await?;
        let tree = format!("{content}^{{tree}}");
        let commit = self.git.write([
            "commit-tree",
            "--no-gpg-sign",
            "-m",
            "One side of a merge",
            "-p",
            parent.as_str(),
            &tree,
        ]);
        let commit = commit.with_fixed_identity().text().await?;
        self.list_files()?;
        Ok(Sha::new(commit))
    }
}
