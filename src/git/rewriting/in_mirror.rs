//! Makes the trees and commits, which touches nothing of the user's.

use anyhow::Result;

use crate::engine::Sha;
use crate::git::command::GitCommand;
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

    /// A commit on top of `onto` in which these files are as in `source`, or absent if they are absent there.
    pub async fn with_files_of(&self, onto: &Sha, source: &Sha, paths: &[String]) -> Result<Sha> {
        let folder = tempfile::tempdir()?;
        let index = folder.path().join("index");
        let tree = {
            let _writing = self.write_lock().await?;
            let in_index = |call: GitCommand| call.env("GIT_INDEX_FILE", &index);
            in_index(self.git.write(["read-tree", onto.as_str()]))
                .run()
                .await?;
            // With mode 0, a line of `--index-info` removes its path.
            let absent = "0".repeat(onto.as_str().len());
            let mut entries: Vec<String> = paths
                .iter()
                .map(|path| format!("0 {absent}\t{path}"))
                .collect();
            let mut listing = self
                .git
                .read(["ls-tree", "-r", "-z", source.as_str()])
                .fields()
                .await?;
            listing.retain(|entry| {
                entry
                    .split_once('\t')
                    .is_some_and(|(_, path)| paths.iter().any(|it| it == path))
            });
            entries.extend(listing);
            let update =
                in_index(
                    self.git
                        .write(["update-index", "-z", "--replace", "--index-info"]),
                );
            update.bytes_for(entries.join("\0") + "\0").await?;
            in_index(self.git.write(["write-tree"])).text().await?
        };
        self.with_parent(&Sha::new(tree), onto).await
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
