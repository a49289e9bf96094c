//! Commits what a coder left, once it has been screened and has passed the hooks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::hooks::HookKind;
use super::screen;
use crate::config::CheckSpec;
use crate::engine::commit_message::CommitMessage;
use crate::engine::judge::leftovers::Unwanted;
use crate::engine::{Call, CheckStatus, Event, Response, Sha};
use crate::gate::{Finished, Runner};
use crate::git::{Checkout, OwnCommit};
use crate::seat::Seat;
use crate::store;
use crate::text::{clip, decode_file, inert_message, list, shell_quote, tail};
use crate::workflow::turn::check::with_progress;
use crate::workflow::turn::context::{RunResources, TaskContext};

/// Commits the work of a turn that began at `start`.
pub struct Committer<'a> {
    pub task_context: &'a TaskContext,
    pub coder: &'a Seat,
    pub checkout: &'a Checkout,
    pub start: &'a Sha,
    /// The files that the coder is known to have deleted.
    pub deleted: BTreeSet<String>,
}

/// The files whose edits are not committed, by the reason.
#[derive(Default)]
pub struct LeftOut(BTreeMap<Unwanted, BTreeSet<String>>);

pub struct Committed {
    /// The new head. `None` if the tree is as it was.
    pub commit: Option<Sha>,
    pub left_out: LeftOut,
}

/// Why the work may not be committed as it is.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the {hook} hook refused the fix\n{output}")]
    ByHook { hook: &'static str, output: String },
    #[error(
        "the fix points the submodule {0} at a commit that only the coder's checkout has\n\
         Change the submodule in its own repository first."
    )]
    UnknownSubmoduleCommit(String),
    #[error("the {hook} hook cannot find {missing}; install what hooks need with setup_command")]
    HookLacksSetUp { hook: &'static str, missing: String },
}

/// Files have gone from the checkout since the coder's reply.
#[derive(Debug, thiserror::Error)]
#[error("files went missing from the coder's checkout")]
pub struct Damaged;

impl LeftOut {
    fn add(&mut self, files: Vec<(PathBuf, Unwanted)>) {
        for (path, why) in files {
            self.0
                .entry(why)
                .or_default()
                .insert(path.display().to_string());
        }
    }

    fn describe(&self) -> Option<String> {
        let group = |(why, paths): (&Unwanted, &BTreeSet<String>)| {
            format!("{why}: {}", clip(&list(paths), 200))
        };
        let groups: Vec<String> = self.0.iter().map(group).collect();
        (!groups.is_empty()).then(|| format!("not committed, {}", groups.join("; ")))
    }
}

impl Committer<'_> {
    /// Commits work that goes on no branch as it is, so no hook runs.
    pub async fn draft(&self, message: &str) -> Result<Committed> {
        let mut left_out = LeftOut::default();
        let tree = self.stage(&mut left_out).await?;
        let mut commit = None;
        if tree != self.resources().mirror.tree(self.start).await? {
            let identity = &self.resources().identity;
            let made = self
                .checkout
                .commit_tree(&tree, &[self.start], identity, message)
                .await?;
            self.resources()
                .mirror
                .keep(self.checkout.path(), &made)
                .await?;
            commit = Some(made);
        }
        Ok(Committed { commit, left_out })
    }

    /// Commits a fix. The coder's own commits stay apart unless one of them holds what the last may not; `proposed` is the
    /// message for the edits that the coder did not commit. An error may be a [`Refusal`].
    pub async fn fix(&self, proposed: CommitMessage, call: &Call) -> Result<Committed> {
        let mut left_out = LeftOut::default();
        let tree = self.stage(&mut left_out).await?;
        if tree == self.resources().mirror.tree(self.start).await? {
            return Ok(Committed {
                commit: None,
                left_out,
            });
        }
        let own = self
            .checkout
            .own_commits(self.start, &self.resources().identity)
            .await?;
        let commit = async {
            self.require_known_submodule_commits().await?;
            let tree = self.pre_commit(self.start, tree, &mut left_out).await?;
            self.commit_all(&own, tree, proposed, call).await
        };
        let commit = commit.await;
        if commit.as_ref().is_err_and(|error| !error.is::<Damaged>()) {
            // The coder goes on from its own commits, and not from a refused one.
            let head = own.last().map_or(self.start, |commit| &commit.id);
            self.checkout.move_head(head).await?;
        }
        Ok(Committed {
            commit: Some(commit?),
            left_out,
        })
    }

    /// Commits what [`Self::draft`] has staged as a merge of these two sides. An error may be a [`Refusal`].
    pub async fn merge(
        &self,
        sides: [&Sha; 2],
        message: CommitMessage,
        call: &Call,
        left_out: &mut LeftOut,
    ) -> Result<Sha> {
        let commit = async {
            self.require_known_submodule_commits().await?;
            let staged = self.checkout.staged_tree().await?;
            let tree = self.pre_commit(sides[0], staged, left_out).await?;
            let message = self.final_text(message, call).await?;
            let identity = &self.resources().identity;
            let commit = self
                .checkout
                .commit_tree(&tree, &sides, identity, &message)
                .await?;
            self.hand_over(sides[0], commit).await
        };
        let commit = commit.await;
        if commit.as_ref().is_err_and(|error| !error.is::<Damaged>()) {
            self.checkout.move_head(self.start).await?;
        }
        commit
    }

    /// Tells the user, and in the coder's summary the reviewers, what was not committed.
    pub fn report(&self, left_out: &LeftOut, response: &mut Response) {
        if let Some(text) = left_out.describe() {
            let note = format!(
                "{text}; the files are in {}",
                self.checkout.path().display()
            );
            (self.resources().turn_runner.emit)(Event::Note(note));
            response.summary += &format!("\n\n({text})");
        }
    }

    fn resources(&self) -> &RunResources {
        &self.task_context.resources
    }

    /// Stages all that may be committed, and returns its tree.
    async fn stage(&self, left_out: &mut LeftOut) -> Result<String> {
        let Self {
            checkout, start, ..
        } = *self;
        let RunResources {
            mirror, identity, ..
        } = self.resources();
        if !checkout.is_still_whole() {
            return Err(Damaged.into());
        }
        checkout
            .restore(mirror, start, &self.coder.hidden_files())
            .await?;
        checkout.adopt(identity)?;
        checkout
            .restore_hidden_edits(&self.coder.hidden_files())
            .await?;
        left_out.add(checkout.stage_all(start, identity).await?);
        self.screened_tree(left_out).await
    }

    /// Takes secrets and droppings out of the index, and returns its tree.
    async fn screened_tree(&self, left_out: &mut LeftOut) -> Result<String> {
        let tree = self.checkout.staged_tree().await?;
        // A formatter or a hook may have run since the coder's reply, and time has passed.
        let missing = self.checkout.missing_files(self.start).await?;
        let mut names = missing
            .iter()
            .map(|path| path.to_string_lossy().into_owned());
        if !names.all(|name| self.deleted.contains(&name)) {
            return Err(Damaged.into());
        }
        let unwanted =
            screen::unwanted_files(self.resources(), self.checkout, self.start, &tree).await?;
        if unwanted.is_empty() {
            return Ok(tree);
        }
        let paths: Vec<PathBuf> = unwanted.iter().map(|(path, _)| path.clone()).collect();
        self.checkout.unstage(self.start, &paths).await?;
        left_out.add(unwanted);
        self.checkout.staged_tree().await
    }

    async fn commit_all(
        &self,
        own: &[OwnCommit],
        tree: String,
        proposed: CommitMessage,
        call: &Call,
    ) -> Result<Sha> {
        let identity = &self.resources().identity;
        let mut head = self.start.clone();
        let mut last_message = Some(proposed);
        if self.may_stay_apart(own, &tree).await? {
            for commit in own {
                let message = self
                    .final_text(CommitMessage::read(&commit.message), call)
                    .await?;
                let can_be_kept = commit.is_as_the_users
                    && commit.parents == [head.clone()]
                    && message == commit.message;
                head = if can_be_kept {
                    commit.id.clone()
                } else {
                    self.checkout
                        .commit_tree(&commit.tree, &[&head], identity, &message)
                        .await?
                };
            }
            last_message.take_if(|_| own.last().is_some_and(|commit| commit.tree == tree));
        } else {
            let messages = own
                .iter()
                .map(|commit| CommitMessage::read(&commit.message));
            last_message = Some(CommitMessage::folded(
                messages.chain(last_message).collect(),
            ));
        }
        if let Some(message) = last_message {
            let message = self.final_text(message, call).await?;
            head = self
                .checkout
                .commit_tree(&tree, &[&head], identity, &message)
                .await?;
        }
        self.hand_over(self.start, head).await
    }

    /// Whatever a commit holds stays in the history, even if a later one removes it.
    async fn may_stay_apart(&self, own: &[OwnCommit], tree: &str) -> Result<bool> {
        let Self {
            checkout, start, ..
        } = *self;
        if own.is_empty() {
            return Ok(true);
        }
        let changed_in_the_end = checkout.paths_changed(start, tree).await?;
        for commit in own {
            let changed = checkout.paths_changed(start, &commit.tree).await?;
            let unwanted =
                screen::unwanted_files(self.resources(), checkout, start, &commit.tree).await?;
            if commit.parents.len() != 1
                || !changed.is_subset(&changed_in_the_end)
                || !unwanted.is_empty()
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn require_known_submodule_commits(&self) -> Result<()> {
        let mirror = &self.resources().mirror;
        match self
            .checkout
            .unpublished_submodule(mirror, self.start)
            .await?
        {
            Some(path) => Err(Refusal::UnknownSubmoduleCommit(path).into()),
            None => Ok(()),
        }
    }

    /// Adds the trailers, disarms the text, and has the `commit-msg` hook check or edit it.
    async fn final_text(&self, mut message: CommitMessage, call: &Call) -> Result<String> {
        let RunResources {
            house_rules,
            gate_env,
            ..
        } = self.resources();
        house_rules.add_trailers(&mut message, call);
        let text = inert_message(&gate_env.secrets.scrub(&message.to_string()));
        let Some(hook) = house_rules.hooks.command(HookKind::CommitMsg) else {
            return Ok(text);
        };
        let file = self.checkout.note_file("COMMIT_EDITMSG");
        store::write(&file, text + "\n")?;
        let command = format!("{hook} {}", shell_quote(&file.to_string_lossy()));
        self.run_hook(HookKind::CommitMsg, &command).await?;
        let edited = decode_file(&store::read(&file)?.unwrap_or_default());
        Ok(edited.trim_end().to_owned())
    }

    /// Shows the hook all that is staged since `parent`. Returns the tree, which the hook may have changed.
    async fn pre_commit(
        &self,
        parent: &Sha,
        tree: String,
        left_out: &mut LeftOut,
    ) -> Result<String> {
        let Some(hook) = self
            .resources()
            .house_rules
            .hooks
            .command(HookKind::PreCommit)
        else {
            return Ok(tree);
        };
        self.checkout.move_head(parent).await?;
        if let Err(refusal) = self.run_hook(HookKind::PreCommit, hook).await {
            // A hook that corrects files fails, and expects to be run again on what it wrote.
            let corrected = self.stage(left_out).await?;
            if corrected == tree {
                return Err(refusal);
            }
            self.run_hook(HookKind::PreCommit, hook).await?;
        }
        self.screened_tree(left_out).await
    }

    /// Has the `pre-push` hook pass the commits from `from`, and copies them into the mirror.
    async fn hand_over(&self, from: &Sha, commit: Sha) -> Result<Sha> {
        let hooks = &self.resources().house_rules.hooks;
        self.checkout.move_head(&commit).await?;
        if let Some(hook) = hooks.command(HookKind::PrePush) {
            let branch = format!("refs/heads/{}", hooks.branch.as_deref().unwrap_or("HEAD"));
            let update = shell_quote(&format!("{branch} {commit} {branch} {from}"));
            // The hook may also upload LFS files, of which a fix has none.
            let command = format!(
                "export GIT_LFS_SKIP_PUSH=1; printf '%s\\n' {update} | {hook} origin origin"
            );
            self.run_hook(HookKind::PrePush, &command).await?;
        }
        self.resources()
            .mirror
            .keep(self.checkout.path(), &commit)
            .await?;
        Ok(commit)
    }

    async fn run_hook(&self, kind: HookKind, command: &str) -> Result<()> {
        let checkouts = &self.resources().gate_env.checkouts;
        let check = CheckSpec::new(kind.name(), command);
        if let Some(branch) = &self.resources().house_rules.hooks.branch {
            self.checkout.attach_head(branch).await?;
        }
        let run = async |runner: Runner<'_>| {
            checkouts.copy_files(self.checkout, &drop).await?;
            let mut runner = checkouts.isolated(runner, self.start).await?;
            runner.runtimes = None;
            runner
                .run(&check, self.checkout.path(), Path::new(""))
                .await
        };
        let Finished {
            part,
            output_tail,
            missing,
            ..
        } = with_progress(self.task_context, "Hook", kind.name(), run).await?;
        self.checkout.remove_copied_files()?;
        if part.status == CheckStatus::Passed {
            return Ok(());
        }
        if !missing.is_empty() && self.task_context.settings().setup_command.is_none() {
            let missing = clip(&list(missing), 200);
            return Err(Refusal::HookLacksSetUp {
                hook: kind.name(),
                missing,
            }
            .into());
        }
        let output = tail(&output_tail, 3_000).to_owned();
        Err(Refusal::ByHook {
            hook: kind.name(),
            output,
        }
        .into())
    }
}
