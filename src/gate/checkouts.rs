//! Makes a checkout of ours as fit for running tests as the user's own, and runs the gate in one.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use tokio::sync::OnceCell;

use super::isolation::Isolation;
use super::manifests::{file_name, is_lock_file};
use super::passes::Passes;
use super::{Finished, GateOutcome, Runner, set_up};
use crate::config::{SETUP_COMMAND, Settings};
use crate::engine::Sha;
use crate::git::{Checkout, Leftovers, Mirror, Pool, RefCopies, RefSource, Repository, Sources};
use crate::process::Environment;
use crate::store;

/// A commit to test, and the tip of the base that it is meant for.
#[derive(Clone, Copy)]
pub struct Revision<'a> {
    pub commit: &'a Sha,
    pub base_tip: &'a Sha,
}

/// All that a run's checkouts get beyond the files of their commit.
pub struct Checkouts {
    pub mirror: Rc<Mirror>,
    pub settings: Rc<Settings>,
    /// The user's checkout.
    pub repository: Option<Repository>,
    /// The files that are copied in from the user's checkout.
    pub copied: Vec<PathBuf>,
    pub sources: Sources,
    pub refs: RefSource,
    /// Found when a command is first to be run.
    pub isolation: OnceCell<Isolation>,
}

struct GateRun {
    outcome: GateOutcome,
    /// No submodule or LFS file was left out.
    is_whole: bool,
}

impl Checkouts {
    async fn isolation(&self, commit: &Sha) -> Result<&Isolation> {
        let repository = self.repository.as_ref();
        let find = || Isolation::find(repository, &self.mirror, commit, &self.settings);
        self.isolation.get_or_try_init(find).await
    }

    /// Refuses a gate that could not test this very commit. The set-up runs for that only if it may be the cause.
    pub async fn require_faithful(&self, runner: Runner<'_>, revision: Revision<'_>) -> Result<()> {
        let isolation = self.isolation(revision.commit).await?;
        isolation.require_contained_commands(&self.settings)?;
        let pool = Pool::for_gates(self.mirror.home());
        let may_leak = isolation.may_leak(pool.dir(), &self.settings);
        let may_fail = may_leak
            || isolation.needs_python_environment()
            || self
                .mirror
                .needs_filling(revision.commit, revision.base_tip)
                .await?;
        if !may_fail {
            return Ok(());
        }
        let slot = pool.take(&self.mirror, revision.commit, &[]).await?;
        // The run of the gate gives the notes.
        self.fill(&slot.checkout, revision, &drop).await?;
        if may_leak {
            self.copy_files(&slot.checkout, runner.note).await?;
            self.set_up(runner, &slot.checkout, revision.commit).await?;
            slot.checkout.remove_copied_files()?;
            isolation.require_contained(&slot.checkout).await?;
        }
        Ok(())
    }

    /// Adds refs, submodules, LFS files and a Python environment to a checkout that has just been reset. Returns
    /// whether nothing was left out.
    pub async fn fill(
        &self,
        checkout: &Checkout,
        revision: Revision<'_>,
        note: &dyn Fn(String),
    ) -> Result<bool> {
        let Revision { commit, base_tip } = revision;
        set_up::clear_other_set_up(checkout, &self.settings).await?;
        checkout.set_refs(&self.ref_copies(revision, note).await?)?;
        let filled = checkout
            .fill(&self.mirror, commit, base_tip, &self.sources)
            .await;
        self.make_python_environment(checkout, commit).await?;
        let omissions = filled?;
        let is_whole = omissions.is_empty();
        omissions.into_iter().for_each(note);
        Ok(is_whole)
    }

    /// The variables with which an agent's own test runs use the code in `checkout`.
    pub async fn environment(&self, checkout: &Checkout, commit: &Sha) -> Result<Environment> {
        Ok(self
            .isolation(commit)
            .await?
            .environment(checkout, checkout.path()))
    }

    /// Does nothing if the user's Python environment is as it was the last time.
    pub async fn make_python_environment(&self, checkout: &Checkout, commit: &Sha) -> Result<()> {
        let isolation = self.isolation(commit).await?;
        if isolation.make_python_environment(checkout).await? {
            set_up::forget(checkout)?;
        }
        Ok(())
    }

    pub async fn copy_files(&self, checkout: &Checkout, note: &dyn Fn(String)) -> Result<()> {
        let Some(repository) = &self.repository else {
            return Ok(());
        };
        for file in &self.copied {
            if !checkout
                .copy_in(file, &repository.root().join(file))
                .await?
            {
                note(format!(
                    "{} is not copied, since git would not ignore it in this commit",
                    file.display()
                ));
            }
        }
        Ok(())
    }

    /// The content of each file that is copied in, unless it is blank.
    pub fn copied_contents(&self) -> Vec<Vec<u8>> {
        self.copied_originals()
            .iter()
            .filter_map(|file| std::fs::read(file).ok())
            .filter(|content| !content.trim_ascii().is_empty())
            .collect()
    }

    /// The files that are copied in, where the user has them.
    fn copied_originals(&self) -> Vec<PathBuf> {
        let roots = self.repository.iter().map(Repository::root);
        roots
            .flat_map(|root| self.copied.iter().map(|file| root.join(file)))
            .collect()
    }

    /// Runs the set-up command if it is due. Returns its result if it failed.
    pub async fn set_up(
        &self,
        runner: Runner<'_>,
        checkout: &Checkout,
        commit: &Sha,
    ) -> Result<Option<Finished>> {
        let finished = set_up::run(self.isolated(runner, commit).await?, checkout, commit).await?;
        Ok(finished.filter(|finished| finished.part.fails_the_gate()))
    }

    /// The runner, for commands in a checkout of ours.
    pub async fn isolated<'a>(&'a self, runner: Runner<'a>, commit: &Sha) -> Result<Runner<'a>> {
        Ok(Runner {
            isolation: Some(self.isolation(commit).await?),
            ..runner
        })
    }

    /// Runs the gate in a checkout of the pool, unless it has passed on the same tree with the same refs.
    pub async fn run_gate(
        &self,
        runner: Runner<'_>,
        revision: Revision<'_>,
    ) -> Result<GateOutcome> {
        let pool = Pool::for_gates(self.mirror.home());
        let refs = self.ref_copies(revision, runner.note).await?;
        let passes = Passes::of(&pool, &self.settings, &self.copied_originals(), &refs);
        let tree = self.mirror.tree(revision.commit).await?;
        if let Some(pass) = passes.find(&tree) {
            return Ok(pass);
        }
        let slot = pool.take(&self.mirror, revision.commit, &[]).await?;
        let mut run = self.run_in(&slot.checkout, runner, revision).await?;
        // A cleaner may have removed a part of what an earlier set-up installed.
        let has_old_set_up = self.settings.setup_command.is_some()
            && run
                .outcome
                .checks
                .iter()
                .all(|check| check.part.name != SETUP_COMMAND);
        if has_old_set_up && run.outcome.lacks_something() {
            store::discard_dir(slot.checkout.path())?;
            slot.checkout
                .reset(&self.mirror, revision.commit, &[], Leftovers::Remove)
                .await?;
            let before = run.outcome.parts();
            run = self.run_in(&slot.checkout, runner, revision).await?;
            run.outcome.mark_flaky(&before);
        }
        let GateRun {
            mut outcome,
            is_whole,
        } = run;
        // A set-up that passed is no part of the result, since it does not run every time.
        outcome
            .checks
            .retain(|check| check.part.name != SETUP_COMMAND || check.part.fails_the_gate());
        if is_whole {
            passes.keep(&tree, &outcome)?;
        }
        Ok(outcome)
    }

    /// Runs the gate whatever has passed before. The outcome begins with the set-up, if that was due.
    pub async fn try_gate(
        &self,
        runner: Runner<'_>,
        revision: Revision<'_>,
    ) -> Result<GateOutcome> {
        let pool = Pool::for_gates(self.mirror.home());
        let slot = pool.take(&self.mirror, revision.commit, &[]).await?;
        Ok(self.run_in(&slot.checkout, runner, revision).await?.outcome)
    }

    async fn run_in(
        &self,
        checkout: &Checkout,
        runner: Runner<'_>,
        revision: Revision<'_>,
    ) -> Result<GateRun> {
        let unfit = |error| GateRun {
            outcome: GateOutcome::unfit_checkout(&error),
            is_whole: false,
        };
        let isolation = self.isolation(revision.commit).await?;
        if let Err(error) = isolation.require_contained_commands(&self.settings) {
            return Ok(unfit(error));
        }
        let is_whole = match self.fill(checkout, revision, runner.note).await {
            Ok(is_whole) => is_whole,
            Err(error) => return Ok(unfit(error)),
        };
        self.copy_files(checkout, runner.note).await?;
        let runner = self.isolated(runner, revision.commit).await?;
        let mut outcome = GateOutcome::default();
        if let Some(mut finished) = set_up::run(runner, checkout, revision.commit).await? {
            let rewritten = self.changes_rewritten(checkout, revision).await?;
            if !rewritten.is_empty() {
                finished.note_rewritten(&rewritten);
            }
            outcome.checks.push(finished);
        }
        if outcome.passed() {
            outcome
                .checks
                .extend(runner.run_on_commit(checkout, revision.commit).await?);
        }
        checkout.remove_copied_files()?;
        // This comes last, since a check may make links too.
        match isolation.require_contained(checkout).await {
            Ok(()) => Ok(GateRun { outcome, is_whole }),
            Err(error) => Ok(unfit(error)),
        }
    }

    /// The files of the change that are no longer as it has them, so that the checks would not see the change.
    async fn changes_rewritten(
        &self,
        checkout: &Checkout,
        revision: Revision<'_>,
    ) -> Result<Vec<PathBuf>> {
        let mut rewritten = checkout.rewritten_files(revision.commit).await?;
        rewritten.retain(|path| !is_lock_file(file_name(&path.to_string_lossy())));
        if rewritten.is_empty() {
            return Ok(rewritten);
        }
        let merge_base = self
            .mirror
            .merge_base(revision.base_tip, revision.commit)
            .await?;
        let base = merge_base.as_ref().unwrap_or(revision.base_tip);
        let changed = self.mirror.changed_paths(base, revision.commit).await?;
        rewritten.retain(|path| {
            changed
                .iter()
                .any(|(changed, _)| *changed == path.to_string_lossy())
        });
        Ok(rewritten)
    }

    async fn ref_copies(&self, revision: Revision<'_>, note: &dyn Fn(String)) -> Result<RefCopies> {
        let Revision { commit, base_tip } = revision;
        self.refs.copies(&self.mirror, commit, base_tip, note).await
    }
}
