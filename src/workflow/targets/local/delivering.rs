//! Puts a fix on the user's branch, or into their working tree.

use std::collections::HashSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Local;
use crate::engine::{Commits, Sha};
use crate::error::failure;
use crate::store;
use crate::text::{clip, list, one_line, shell_quote};
use crate::workflow::targets::common::{Delivery, TargetCommon};

/// `replayed.json`: the commits that stand for a fix on top of what the user committed meanwhile.
#[derive(Serialize, Deserialize)]
struct Replayed {
    fix: Sha,
    commits: Commits,
}

/// `unedited.json`: the working tree as it was before a fix to a `.gitignore` was made in it.
#[derive(Serialize, Deserialize)]
struct Unedited {
    fix: Sha,
    tree: Sha,
}

const REPLAYED: &str = "replayed";
const UNEDITED: &str = "unedited";

impl Local {
    pub(in crate::workflow::targets) async fn deliver(
        &mut self,
        commits: &Commits,
        tip: &Sha,
    ) -> Result<Delivery> {
        if self.is_working_tree() {
            return self.deliver_as_edits(commits, tip).await;
        }
        // A fix that cannot land is still there for the user to take.
        self.receive(&commits.to).await?;
        if self.branch().is_none() && self.repository.branch().await?.is_some() {
            return Ok(Delivery::Blocked("you switched to a branch".into()));
        }
        if *tip != commits.from {
            return self.replay(commits, tip).await;
        }
        Ok(match self.fast_forward(&commits.to).await {
            Ok(()) => Delivery::Landed(commits.to.clone()),
            Err(why) => Delivery::Blocked(why),
        })
    }

    async fn replay(&mut self, commits: &Commits, tip: &Sha) -> Result<Delivery> {
        let Commits { from, to } = commits;
        let mirror = self.common.mirror.clone();
        // A kill may have come between the fast-forward and the record.
        if let Some(earlier) = self.common.journal.read::<Replayed>(REPLAYED)?
            && earlier.fix == *to
            && mirror.is_ancestor(&earlier.commits.to, tip).await?
        {
            return Ok(Delivery::Replayed(tip.clone(), earlier.commits));
        }
        let is_amended = self.branch().is_some() && !mirror.is_ancestor(tip, from).await?;
        let goes_on = is_amended || mirror.is_ancestor(from, tip).await?;
        if !goes_on || !self.has_work_that_was_fixed(commits, tip).await? {
            return Ok(Delivery::Overtaken(
                "the branch moved while the coder worked".into(),
            ));
        }
        let identity = self.committer().await?;
        let Some(head) = mirror.replay(tip, from, to, &identity).await? else {
            return Ok(Delivery::Overtaken(
                "it conflicts with what you committed while the coder worked".into(),
            ));
        };
        if head == *tip {
            return Ok(Delivery::Landed(head));
        }
        let replayed = Replayed {
            fix: to.clone(),
            commits: Commits {
                from: tip.clone(),
                to: head.clone(),
            },
        };
        self.common.journal.write(REPLAYED, &replayed)?;
        self.receive(&head).await?;
        Ok(match self.fast_forward(&head).await {
            Ok(()) => Delivery::Replayed(head, replayed.commits),
            Err(why) => Delivery::Blocked(why),
        })
    }

    /// Doing this twice changes nothing, since a tree that has the fix merges with it to the same tree.
    async fn deliver_as_edits(&self, commits: &Commits, tip: &Sha) -> Result<Delivery> {
        if self.repository.branch().await? != self.opened_on {
            return Ok(Delivery::Blocked("you switched to another branch".into()));
        }
        let now = self.snapshot(tip).await?;
        if !self.has_work_that_was_fixed(commits, &now).await? {
            return Ok(Delivery::Overtaken(
                "the work that it fixes is no longer in your working tree".into(),
            ));
        }
        let mirror = &self.common.mirror;
        let Some(fixed) = mirror.with_edits(&now, &commits.from, &commits.to).await? else {
            return Ok(Delivery::Overtaken(
                "it conflicts with what you edited while the coder worked".into(),
            ));
        };
        let unedited = self.tree_before_ignore_edits(commits, &now).await?;
        if let Err(why) = self.edit_tree(&now, &fixed).await? {
            return Ok(Delivery::Blocked(why));
        }
        let after = self.snapshot(tip).await?;
        if let Some(unedited) = unedited
            && let Some(why) = self
                .take_back_if_exposing(commits, &unedited, &after)
                .await?
        {
            return Ok(Delivery::Blocked(why));
        }
        Ok(Delivery::Edited(after))
    }

    /// `None` unless the fix edits a `.gitignore`. After a kill, `now` may have those edits already.
    async fn tree_before_ignore_edits(&self, commits: &Commits, now: &Sha) -> Result<Option<Sha>> {
        let TargetCommon {
            mirror, journal, ..
        } = &self.common;
        let edits = mirror.changed_paths(&commits.from, &commits.to).await?;
        if !edits.iter().any(|(path, _)| path.ends_with(".gitignore")) {
            return Ok(None);
        }
        let earlier = journal.read::<Unedited>(UNEDITED)?;
        if let Some(earlier) = earlier.filter(|earlier| earlier.fix == commits.to) {
            return Ok(Some(earlier.tree));
        }
        let unedited = Unedited {
            fix: commits.to.clone(),
            tree: now.clone(),
        };
        journal.write(UNEDITED, &unedited)?;
        Ok(Some(unedited.tree))
    }

    /// Takes the fix back if it has brought ignored files of the user's into the snapshot, and says so.
    async fn take_back_if_exposing(
        &self,
        commits: &Commits,
        unedited: &Sha,
        after: &Sha,
    ) -> Result<Option<String>> {
        let mirror = &self.common.mirror;
        let fixed = mirror
            .with_edits(unedited, &commits.from, &commits.to)
            .await?;
        let fixed = fixed.as_ref().unwrap_or(unedited);
        let mut exposed = mirror.changed_paths(fixed, after).await?;
        exposed.retain(|(_, status)| status == "A");
        if exposed.is_empty() {
            return Ok(None);
        }
        let files = clip(&list(exposed.iter().map(|(path, _)| path)), 300);
        if let Err(why) = self.edit_tree(fixed, unedited).await? {
            return Err(failure(
                format!(
                    "the fix has made git stop ignoring {files}, and cannot be taken back: {why}"
                ),
                "ignore those files again, so that they are not sent to the reviewers, and run this again",
            ));
        }
        Ok(Some(format!(
            "git would no longer ignore {files}, which would then be sent to the reviewers"
        )))
    }

    /// Makes the edits that lead from `from` to `to`. The inner error is git's reason for making none.
    pub(super) async fn edit_tree(&self, from: &Sha, to: &Sha) -> Result<Result<(), String>> {
        let patch = self.patch(from, to).await?;
        if patch.is_empty() {
            return Ok(Ok(()));
        }
        let changed = self.common.mirror.changed_paths(from, to).await?;
        let paths: Vec<String> = changed.into_iter().map(|(path, _)| path).collect();
        let applied = self.repository.apply(&patch, &paths).await;
        Ok(applied.map_err(|error| reason_from_git(&error)))
    }

    async fn patch(&self, from: &Sha, to: &Sha) -> Result<Vec<u8>> {
        let patch = self.common.mirror.patch(from, to).await?;
        patch.ok_or_else(|| {
            failure(
                "the fix is too large to be made as edits",
                "commit your work, and review the branch",
            )
        })
    }

    /// Saves the edits from `from` to `to` as a patch, and returns the command that applies it.
    pub(super) async fn command_to_apply(
        &self,
        from: &Sha,
        to: &Sha,
        options: &str,
    ) -> Result<String> {
        let name = format!("patches/{}.patch", to.short());
        let file = self.common.journal.dir().join(name);
        store::write_atomically(&file, &self.patch(from, to).await?)?;
        Ok(format!(
            "git -C {} apply{options} {}",
            shell_quote(&self.repository.root().to_string_lossy()),
            shell_quote(&file.to_string_lossy())
        ))
    }

    /// How the user gets a fix that could not be delivered.
    pub(in crate::workflow::targets) async fn command_to_take(
        &self,
        commits: &Commits,
    ) -> Result<String> {
        let Commits { from, to } = commits;
        if self.is_working_tree() {
            return self.command_to_apply(from, to, " --reject").await;
        }
        self.git_command(&format!("merge --no-overwrite-ignore {to}"))
            .await
    }

    /// What the user types to run git with these arguments on the run's branch.
    pub async fn git_command(&self, arguments: &str) -> Result<String> {
        self.repository.command_on(self.branch(), arguments).await
    }

    /// Whether `now` still has the work that the fix is about. It does not once the user has stashed or reset that work.
    async fn has_work_that_was_fixed(&self, commits: &Commits, now: &Sha) -> Result<bool> {
        let mirror = &self.common.mirror;
        let Some(base) = mirror
            .merge_base(&self.common.base_tip, &commits.from)
            .await?
        else {
            return Ok(false);
        };
        let paths = async |from: &Sha, to: &Sha| {
            let changed = mirror.changed_paths(from, to).await?;
            anyhow::Ok(
                changed
                    .into_iter()
                    .map(|(path, _)| path)
                    .collect::<HashSet<String>>(),
            )
        };
        let reviewed = paths(&base, &commits.from).await?;
        let fixed = paths(&commits.from, &commits.to).await?;
        let still_changed = paths(&base, now).await?;
        // A fix that is there already may have taken a file back to its base.
        let unlike_the_fix = paths(&commits.to, now).await?;
        let is_gone =
            |path: &String| !still_changed.contains(path) && unlike_the_fix.contains(path);
        let is_all_gone = !reviewed.is_empty() && reviewed.iter().all(is_gone);
        Ok(!is_all_gone && !reviewed.intersection(&fixed).any(is_gone))
    }

    /// Copies a commit of ours into the user's repository. A base such as `HEAD~2` stays where it is once the commit
    /// is the head.
    async fn receive(&mut self, commit: &Sha) -> Result<()> {
        if !self.pinned.heads.contains(commit) {
            self.pinned.heads.push(commit.clone());
            self.save_base()?;
        }
        self.repository.receive(&self.common.mirror, commit).await
    }

    async fn fast_forward(&self, commit: &Sha) -> Result<(), String> {
        let moved = self.repository.fast_forward(self.branch(), commit).await;
        moved.map_err(|error| reason_from_git(&error))
    }
}

/// What git said, without the name of the command that failed.
pub(super) fn reason_from_git(error: &anyhow::Error) -> String {
    let message = error.to_string();
    let reason = message.split_once(": ").map_or("", |(_, reason)| reason);
    one_line(reason).trim_start_matches("error: ").to_owned()
}
