//! The ways of taking a fix back that make no commit.

use anyhow::Result;

use super::Local;
use super::delivering::reason_from_git;
use crate::engine::{Commits, Sha};
use crate::error::failure;

impl Local {
    /// Whether the branch can simply be moved back over these commits: they are its last, and are not pushed.
    pub async fn may_drop(&self, commits: &Commits) -> Result<bool> {
        if self.is_working_tree() || self.tip().await? != commits.to {
            return Ok(false);
        }
        let mirror = &self.common.mirror;
        let dropped = mirror.commits_between(&commits.from, &commits.to).await?;
        match dropped.first() {
            Some(oldest) => Ok(!self.repository.is_pushed(&oldest.id).await?),
            None => Ok(false),
        }
    }

    /// Returns the command that gets the commits back.
    pub async fn drop_commits(&self, commits: &Commits) -> Result<String> {
        let moved = self
            .repository
            .move_back(self.branch(), &commits.from)
            .await;
        moved.map_err(|error| in_the_way(&reason_from_git(&error)))?;
        self.command_to_take(commits).await
    }

    /// Edits the working tree from its snapshot `now` to `restored`. Returns the command that makes the edits again.
    pub async fn restore(&self, now: &Sha, restored: &Sha) -> Result<String> {
        let way_back = self.command_to_apply(restored, now, "").await?;
        let edited = self.edit_tree(now, restored).await?;
        edited.map_err(|why| in_the_way(&why))?;
        Ok(way_back)
    }
}

fn in_the_way(why: &str) -> anyhow::Error {
    failure(
        format!("nothing is undone, since work of yours is in the way: {why}"),
        "commit or stash that work, and run the command again",
    )
}
