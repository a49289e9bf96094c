//! A range of commits, or the working tree, in the user's repository. Its ledger is a file.
//!
//! `review` opens a [`Local`] by itself. The targets of `work` and of a flow each hold one.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use super::common::{Claim, Delivery, Observation, Range, TargetCommon, TaskSpec};
use super::location::{Head, RunLocation};
use super::name::{Base, LocalRange, TargetName};
use super::range::{Pinned, Resolver};
use crate::config::Layers;
use crate::engine::{Commits, Sha};
use crate::error::failure;
use crate::git::{Identity, Mirror, Repository};
use crate::process::environment::variable;
use crate::store::Journal;
use crate::text::{list, one_line, shell_join, shell_quote};
use crate::workflow::env::command::{CommandEnv, Intent};
use crate::{ledger, store};

/// How many of the user's modified files an error names.
const MOST_NAMED: usize = 5;

pub fn ledger_of(journal: &Journal) -> PathBuf {
    journal.dir().join("ledger.jsonl")
}

/// A range whose two ends have been copied into the mirror.
pub(super) struct ImportedRange {
    pub mirror: Mirror,
    pinned: Pinned,
}

impl ImportedRange {
    pub async fn import(
        env: &CommandEnv,
        location: &RunLocation,
        journal: &Journal,
        range: &LocalRange,
        head: &Sha,
    ) -> Result<Self> {
        let repository = &location.repository;
        let folder = store::folder_name("local", &[&repository.identity()]);
        let mirror = Mirror::open(&env.dirs.repositories().join(folder), Some(repository)).await?;
        let resolver = Resolver {
            repository,
            mirror: &mirror,
            journal,
            head,
        };
        resolver.import(head, "head").await?;
        let pinned = resolver.pin(range, &location.label).await?;
        repository.complete(&mirror, &[&pinned.tip]).await?;
        Ok(Self { mirror, pinned })
    }

    /// The settings at the base, with the untracked settings of `users_tree` if one is given.
    pub async fn layers(
        &self,
        env: &CommandEnv,
        users_tree: Option<&Repository>,
    ) -> Result<Layers> {
        env.layers(Some((&self.mirror, &self.pinned.tip)), users_tree)
            .await
    }
}

/// What each kind of local target gathers before it makes its [`Local`].
pub(super) struct LocalParts {
    pub claim: Claim,
    pub repository: Repository,
    pub head: Head,
    pub imported: ImportedRange,
    pub layers: Layers,
    pub steer_args: String,
    pub loop_command: String,
}

pub struct Local {
    pub(super) common: TargetCommon,
    pub(super) repository: Repository,
    head: Head,
    pinned: Pinned,
    /// Set if `review` found nothing between the base and the head when it opened the range.
    is_empty: bool,
    progress_log: Option<PathBuf>,
}

impl Local {
    pub(super) fn new(env: &CommandEnv, parts: LocalParts) -> Result<Self> {
        let ImportedRange { mirror, pinned } = parts.imported;
        let common = TargetCommon {
            name: parts.claim.name,
            steer_args: parts.steer_args,
            loop_command: parts.loop_command,
            journal: parts.claim.journal,
            mirror: Rc::new(mirror),
            repository: Some(parts.repository.clone()),
            base_tip: pinned.tip.clone(),
            settings: Rc::new(parts.layers.settings()?),
            layers: parts.layers,
            _lock: parts.claim.lock,
        };
        Ok(Self {
            common,
            repository: parts.repository,
            head: parts.head,
            pinned,
            is_empty: false,
            progress_log: env.progress_log.clone(),
        })
    }

    /// Opens the target of `review`.
    pub(super) async fn open(
        env: &CommandEnv,
        location: RunLocation,
        range: &LocalRange,
        intent: Intent,
    ) -> Result<(Self, Observation)> {
        let claim = Claim::take(
            env,
            location.name.clone(),
            location.journal(env, &[]),
            intent,
        )?;
        let commit = location.head.commit(&location.repository).await?;
        let imported =
            ImportedRange::import(env, &location, &claim.journal, range, &commit).await?;
        let other_head = location.other_head.as_deref();
        let steer_args = match other_head {
            Some(name) => format!(" --branch {}", shell_quote(name)),
            None if range.uncommitted => " --uncommitted".into(),
            None => String::new(),
        };
        let parts = LocalParts {
            claim,
            layers: imported.layers(env, Some(&location.repository)).await?,
            steer_args,
            loop_command: review_command(range, &imported.pinned, other_head),
            imported,
            repository: location.repository,
            head: location.head,
        };
        let mut local = Self::new(env, parts)?;
        let observation = local.observe_at(commit).await?;
        let range = observation.range.as_ref();
        local.is_empty = range.is_some_and(|range| range.head == range.merge_base);
        if intent == Intent::Write && !local.is_empty {
            local.save_base()?;
        }
        Ok((local, observation))
    }

    /// Stores the base, so that the next run goes on from the same commit.
    pub(super) fn save_base(&self) -> Result<()> {
        self.pinned.save(&self.common.journal)
    }

    /// Names this run, whatever is checked out later and wherever its base has moved.
    pub(super) fn lasting_name(&self) -> TargetName {
        let head = match &self.head {
            Head::Branch(name) => Some(name.clone()),
            Head::Fixed(commit) => Some(commit.to_string()),
            Head::Detached | Head::WorkingTree => None,
        };
        TargetName::Local(LocalRange {
            base: Base::OfLastRun,
            head,
            uncommitted: matches!(self.head, Head::WorkingTree),
        })
    }

    pub(super) fn ledger(&self) -> PathBuf {
        ledger_of(&self.common.journal)
    }

    pub(super) async fn observe(&self) -> Result<Observation> {
        self.observe_at(self.tip().await?).await
    }

    /// The commit that the range ends at now, copied into the mirror.
    pub(super) async fn tip(&self) -> Result<Sha> {
        let commit = self.head.commit(&self.repository).await?;
        let resolver = Resolver {
            repository: &self.repository,
            mirror: &self.common.mirror,
            journal: &self.common.journal,
            head: &commit,
        };
        resolver.import(&commit, "head").await?;
        Ok(commit)
    }

    pub(super) async fn observe_at(&self, commit: Sha) -> Result<Observation> {
        let mirror = &self.common.mirror;
        let base_tip = &self.common.base_tip;
        let Some(merge_base) = mirror.merge_base(base_tip, &commit).await? else {
            let message = format!(
                "{} and the base {} have no history in common",
                commit.short(),
                base_tip.short()
            );
            return Err(failure(
                message,
                "name a base that this branch started from",
            ));
        };
        self.repository
            .complete(mirror, &[&merge_base, &commit])
            .await?;
        let mut history = ledger::file::read(&self.ledger())?;
        let head = if matches!(self.head, Head::WorkingTree) {
            history.notes.extend(self.notes_on_snapshot().await?);
            self.repository
                .snapshot(&commit, mirror, self.progress_log.as_deref())
                .await?
        } else {
            commit
        };
        Ok(Observation {
            range: Some(Range { head, merge_base }),
            history,
            task_spec: TaskSpec::default(),
        })
    }

    /// What a snapshot leaves out, which the user should know.
    pub(super) async fn notes_on_snapshot(&self) -> Result<Vec<String>> {
        let (nested, secret) = tokio::try_join!(
            self.repository.nested_repositories(),
            self.repository.new_secret_files()
        )?;
        let mut notes = Vec::new();
        if !nested.is_empty() {
            notes.push(format!(
                "repositories inside this one are not reviewed: {}",
                list(nested)
            ));
        }
        if !secret.is_empty() {
            notes.push(format!(
                "files that may hold secrets are neither sent nor reviewed: {}. Have git ignore them, or commit them to have them reviewed",
                list(secret)
            ));
        }
        Ok(notes)
    }

    pub(super) fn require_range(&self) -> Result<()> {
        if !self.is_empty {
            return Ok(());
        }
        let base = self.pinned.base.as_deref().unwrap_or("the default branch");
        let name = &self.common.name;
        Err(failure(
            format!("there is nothing to review: {name} has no commits beyond {base}"),
            "name an earlier base, as in `agent-loop review HEAD~1`, or review the working tree with --uncommitted",
        ))
    }

    /// Refuses a range on which no fix could be put, and returns who commits.
    pub(super) async fn require_clean(&self) -> Result<Identity> {
        let hint = "commit or stash them; or use --review-only for the commits, or --uncommitted for these edits";
        self.require_clean_or(hint).await
    }

    /// `hint` tells the user what to do about uncommitted changes.
    pub(super) async fn require_clean_or(&self, hint: &str) -> Result<Identity> {
        let is_checked_out = match &self.head {
            Head::Branch(name) => self.repository.branch().await?.as_ref() == Some(name),
            Head::Detached | Head::WorkingTree => true,
            Head::Fixed(commit) => {
                return Err(failure(
                    format!(
                        "a fix would have no branch to go on: the range ends at {}",
                        commit.short()
                    ),
                    "end it at a branch, or use --review-only",
                ));
            }
        };
        if is_checked_out {
            let modified = self.repository.modified_files().await?;
            if !modified.is_empty() {
                let named = list(modified.iter().take(MOST_NAMED));
                let more = if modified.len() > MOST_NAMED {
                    ", …"
                } else {
                    ""
                };
                let message = format!("the working tree has uncommitted changes: {named}{more}");
                return Err(failure(message, hint));
            }
        }
        let identity = Identity::of(Some(&self.repository)).await?;
        identity.or_else(None).await
    }

    /// The branch that was named as the base, without `origin/`. `None` for a tag, a commit or the default branch.
    pub(super) async fn base_branch(&self) -> Result<Option<String>> {
        let Some(typed) = &self.pinned.base else {
            return Ok(variable("GITHUB_BASE_REF"));
        };
        let name = typed.strip_prefix("origin/").unwrap_or(typed);
        if name == "HEAD" || name.contains(['~', '^', ':']) || name == "@" || name.contains("@{") {
            return Ok(None);
        }
        let repository = &self.repository;
        let local = repository.commit(&format!("refs/heads/{name}")).await?;
        let remote = repository
            .commit(&format!("refs/remotes/origin/{name}"))
            .await?;
        // A base that the clone does not know was fetched from its origin.
        let is_branch = local.or(remote).is_some() || repository.commit(typed).await?.is_none();
        Ok(is_branch.then(|| name.to_owned()))
    }

    pub(super) fn branch(&self) -> Option<&str> {
        match &self.head {
            Head::Branch(name) => Some(name),
            Head::Detached | Head::Fixed(_) | Head::WorkingTree => None,
        }
    }

    pub(super) async fn merge_command(&self, commit: &Sha) -> Result<String> {
        self.repository.merge_command(self.branch(), commit).await
    }

    pub(super) async fn deliver(&mut self, commits: &Commits, tip: &Sha) -> Result<Delivery> {
        let Commits { from, to } = commits;
        if !self.pinned.heads.contains(to) {
            self.pinned.heads.push(to.clone());
            self.save_base()?;
        }
        self.repository.receive(&self.common.mirror, to).await?;
        if tip != from {
            return Ok(Delivery::Overtaken(
                "the branch moved while the coder worked".into(),
            ));
        }
        if self.branch().is_none() && self.repository.branch().await?.is_some() {
            return Ok(Delivery::Blocked("you switched to a branch".into()));
        }
        match self.repository.fast_forward(self.branch(), to).await {
            Ok(()) => Ok(Delivery::Landed(to.clone())),
            Err(error) => Ok(Delivery::Blocked(reason_from_git(&error))),
        }
    }
}

/// The `review` command that opens this range again.
fn review_command(range: &LocalRange, pinned: &Pinned, other_head: Option<&str>) -> String {
    let mut words = vec!["review".to_owned()];
    if range.uncommitted {
        words.push("--uncommitted".into());
    }
    match (&pinned.base, other_head) {
        (Some(base), Some(end)) => words.push(format!("{base}..{end}")),
        (None, Some(end)) => words.push(format!("{}..{end}", pinned.tip)),
        (Some(base), None) => words.push(base.clone()),
        (None, None) => {}
    }
    format!("agent-loop {}", shell_join(words))
}

/// What git said, without the name of the command that failed.
fn reason_from_git(error: &anyhow::Error) -> String {
    let message = error.to_string();
    let reason = message.split_once(": ").map_or("", |(_, reason)| reason);
    one_line(reason).trim_start_matches("error: ").to_owned()
}
