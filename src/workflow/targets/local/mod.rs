//! A range of commits, or the working tree, in the user's repository. Its ledger is a file.
//!
//! `review` opens a [`Local`] by itself. The targets of `work` and of a flow each hold one.

mod delivering;
mod undoing;

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use tokio::sync::OnceCell;

use super::base_choice::BaseChoice;
use super::common::{Claim, Observation, Range, TargetCommon, TaskSpec};
use super::location::{Head, RunLocation, journal_of_head};
use super::name::{Base, LocalRange, TargetName};
use super::range::{Pinned, Resolver};
use crate::config::Layers;
use crate::engine::Sha;
use crate::error::failure;
use crate::git::{Identity, Mirror, Repository};
use crate::process::environment::variable;
use crate::store::Journal;
use crate::text::{list, shell_quote};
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
        let pinned = resolver.pin(range, location, env.keeps_base).await?;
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
    pub place_flags: Vec<(&'static str, String)>,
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
    /// For the working tree: the branch that was checked out when it was opened.
    opened_on: Option<String>,
    modified_files: OnceCell<Vec<String>>,
    /// The flags with which a later command means this head from any branch and any folder.
    pub(super) place_flags: Vec<(&'static str, String)>,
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
            opened_on: None,
            modified_files: OnceCell::new(),
            place_flags: parts.place_flags,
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
        let mut place_flags = location.place_flags();
        let loop_command = review_command(range, &imported.pinned, &location);
        // `A..B` names its own end.
        place_flags.retain(|(flag, _)| *flag != "branch" || range.head.is_none());
        let parts = LocalParts {
            claim,
            layers: imported.layers(env, Some(&location.repository)).await?,
            place_flags,
            steer_args: location.steer_args(),
            loop_command,
            imported,
            repository: location.repository,
            head: location.head,
        };
        let mut local = Self::new(env, parts)?;
        local.opened_on = location.lasting_head;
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
            uncommitted: self.is_working_tree(),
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

    pub fn is_working_tree(&self) -> bool {
        matches!(self.head, Head::WorkingTree)
    }

    /// The branch's earlier names, the latest first, each with its journal.
    pub async fn former_journals(&self, env: &CommandEnv) -> Result<Vec<(String, Journal)>> {
        let Some(branch) = self.branch() else {
            return Ok(Vec::new());
        };
        let owner = self.repository.identity();
        let with_journal = |name: String| {
            let journal = journal_of_head(env, &owner, &name, &[]);
            (name, journal)
        };
        let names = self.repository.former_names(branch).await?;
        Ok(names
            .into_iter()
            .filter(|name| name != branch)
            .map(with_journal)
            .collect())
    }

    pub fn base_choice(&self) -> &BaseChoice {
        &self.pinned.choice
    }

    /// Stores the working tree as a child of `commit`.
    async fn snapshot(&self, commit: &Sha) -> Result<Sha> {
        let own_file = self.progress_log.as_deref();
        self.repository
            .snapshot(commit, &self.common.mirror, own_file)
            .await
    }

    /// The tracked files whose edits the range leaves out, as they were when first asked for.
    pub async fn uncommitted_files(&self) -> Result<&[String]> {
        let find = async || {
            let is_checked_out = match &self.head {
                Head::Branch(name) => self.repository.branch().await?.as_ref() == Some(name),
                Head::Detached => true,
                Head::Fixed(_) | Head::WorkingTree => false,
            };
            if is_checked_out {
                self.repository.modified_files().await
            } else {
                Ok(Vec::new())
            }
        };
        Ok(self.modified_files.get_or_try_init(find).await?)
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
        let head = if self.is_working_tree() {
            history.notes.extend(self.notes_on_snapshot().await?);
            self.snapshot(&commit).await?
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
    pub(super) async fn require_fixable(&self) -> Result<Identity> {
        let mut in_the_way = self.uncommitted_files().await?.to_vec();
        if !in_the_way.is_empty() {
            let mirror = &self.common.mirror;
            let tip = self.tip().await?;
            let base = mirror.merge_base(&self.common.base_tip, &tip).await?;
            let changed = mirror
                .changed_paths(base.as_ref().unwrap_or(&tip), &tip)
                .await?;
            in_the_way.retain(|file| changed.iter().any(|(path, _)| path == file));
        }
        let hint = "commit or stash them; or use --review-only for the commits, or --uncommitted --fix for these edits";
        refuse_edits(&in_the_way, hint)?;
        self.committer().await
    }

    /// As [`Self::require_fixable`], for a change that may yet reach any file.
    pub(super) async fn require_clean(&self) -> Result<Identity> {
        refuse_edits(self.uncommitted_files().await?, "commit or stash them")?;
        self.committer().await
    }

    async fn committer(&self) -> Result<Identity> {
        let identity = Identity::of(Some(&self.repository)).await?;
        match &self.head {
            Head::Branch(_) | Head::Detached => identity.or_else(None).await,
            Head::WorkingTree => identity.for_drafts().await,
            Head::Fixed(commit) => Err(failure(
                format!(
                    "a fix would have no branch to go on: the range ends at {}",
                    commit.short()
                ),
                "end it at a branch, or use --review-only",
            )),
        }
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
}

fn refuse_edits(files: &[String], hint: &str) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    let named = list(files.iter().take(MOST_NAMED));
    let more = if files.len() > MOST_NAMED {
        ", …"
    } else {
        ""
    };
    let message = format!("the working tree has uncommitted changes: {named}{more}");
    Err(failure(message, hint))
}

/// The `review` command that opens this range again.
fn review_command(range: &LocalRange, pinned: &Pinned, location: &RunLocation) -> String {
    let mut command = "agent-loop review".to_owned();
    if range.uncommitted {
        command += " --uncommitted";
    }
    if let Some(base) = &pinned.base {
        command += &format!(" {}", shell_quote(base));
    }
    for (flag, value) in location.place_flags() {
        command += &format!(" --{flag} {}", shell_quote(&value));
    }
    command
}
