//! A range of commits, or the working tree, in the user's repository. Its ledger is a file.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::flow::task_spec_of;
use super::range::{Resolver, unknown_revision};
use super::work::{Work, WorkRef};
use super::{Delivery, FlowRef, Observation, Range, TargetCommon, TargetName};
use crate::engine::flow::Flow;
use crate::engine::{Commits, Sha, SubjectKind};
use crate::error::{failure, usage};
use crate::git::{Identity, Mirror, Repository};
use crate::store::Journal;
use crate::text::{list, one_line};
use crate::workflow::env::command::{CommandEnv, Intent};
use crate::{ledger, store};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LocalRange {
    pub base: Base,
    /// The `B` of `A..B`.
    pub head: Option<String>,
    /// It ends at the working tree.
    pub uncommitted: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Base {
    /// With none named: the default branch, or HEAD for the working tree.
    Typed(Option<String>),
    /// Whatever the last run was given.
    OfLastRun,
}

impl LocalRange {
    /// `BASE` or `A..B`.
    pub fn typed(range: Option<&str>, uncommitted: bool) -> Self {
        let ends = range.map(|range| {
            range
                .split_once("...")
                .or(range.split_once(".."))
                .unwrap_or((range, ""))
        });
        let base = ends.map(|(base, _)| if base.is_empty() { "HEAD" } else { base }.to_owned());
        let head = ends
            .map(|(_, head)| head)
            .filter(|head| !["", "HEAD", "@"].contains(head))
            .map(Into::into);
        Self {
            base: Base::Typed(base),
            head,
            uncommitted,
        }
    }

    pub fn last_run() -> Self {
        Self {
            base: Base::OfLastRun,
            head: None,
            uncommitted: false,
        }
    }
}

/// The base that a run began with. `HEAD~2` must not slide forward as our own fixes move HEAD.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Pinned {
    base: Option<String>,
    tip: Sha,
    /// The head that it began with, and our fixes.
    heads: Vec<Sha>,
}

pub(super) enum Head {
    Branch(String),
    Detached,
    /// A commit that is named outright, and that no branch of ours follows.
    Fixed(Sha),
    WorkingTree,
    /// The working tree as it was when a flow's round began. Its parent is the base.
    Snapshot(Sha),
}

pub struct Local {
    pub common: TargetCommon,
    pub work: Option<Work>,
    pub flow: Option<Flow>,
    pub(super) repository: Repository,
    pub(super) head: Head,
    pinned: Pinned,
    pub(super) is_empty: bool,
    progress_log: Option<PathBuf>,
}

/// Where in the user's repository a run takes place.
pub(super) struct RunLocation {
    repository: Repository,
    pub head: Head,
    /// What names the head to a command, if it is not the one that is checked out.
    other_head: Option<String>,
    label: String,
    owner: String,
    project: String,
    pub name: String,
}

impl RunLocation {
    pub async fn find(env: &CommandEnv, range: &LocalRange) -> Result<Self> {
        let repository = Repository::discover(&env.dir).await?.ok_or_else(|| {
            failure(
                format!("{} is not in a git repository", env.dir.display()),
                "run it inside a checkout, or name a pull request",
            )
        })?;
        let branch = repository.branch().await?;
        let head = match (range.uncommitted, &range.head) {
            (true, None) => Head::WorkingTree,
            (true, Some(_)) => {
                return Err(usage(
                    "--uncommitted ends at the working tree, not at a commit",
                    "give it a base alone",
                ));
            }
            (false, None) => branch.clone().map_or(Head::Detached, Head::Branch),
            (false, Some(name)) => named(&repository, name, branch.as_deref()).await?,
        };
        let other_head = match &head {
            Head::Branch(name) if branch.as_ref() != Some(name) => Some(name.clone()),
            Head::Fixed(commit) => Some(commit.to_string()),
            _ => None,
        };
        let label = match &head {
            Head::Branch(name) => name.clone(),
            Head::Detached => "the detached head".into(),
            Head::Fixed(commit) | Head::Snapshot(commit) => commit.short().into(),
            Head::WorkingTree => format!(
                "the working tree of {}",
                branch.as_deref().unwrap_or("the detached head")
            ),
        };
        let folder = repository
            .root()
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        // A branch belongs to the repository; a detached head or a tree, to one worktree.
        let owner = if matches!(head, Head::Branch(_)) {
            repository.identity()
        } else {
            repository.root().to_string_lossy().into_owned()
        };
        let project = PathBuf::from(owner.trim_end_matches("/.git"))
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        Ok(Self {
            name: format!("{label} in {folder}"),
            repository,
            head,
            other_head,
            label,
            owner,
            project,
        })
    }

    /// `distinction` tells apart the runs that share a head; the first word of it is shown.
    pub fn journal(&self, env: &CommandEnv, distinction: &[&str]) -> Journal {
        let shown = format!(
            "{} {} {}",
            self.project,
            self.label,
            distinction.first().unwrap_or(&"")
        );
        let identity = [&[self.owner.as_str(), &self.label], distinction].concat();
        Journal::of(&env.dirs, &store::folder_name(&shown, &identity))
    }
}

pub fn ledger_of(journal: &Journal) -> PathBuf {
    journal.dir().join("ledger.jsonl")
}

impl Local {
    pub(super) async fn open(
        env: &CommandEnv,
        range: &LocalRange,
        intent: Intent,
    ) -> Result<(Self, Observation)> {
        let location = RunLocation::find(env, range).await?;
        let journal = location.journal(env, &[]);
        if range.base == Base::OfLastRun && range.head.is_none() && Work::is_latest(&journal)? {
            return Self::open_work(env, &WorkRef::default(), intent).await;
        }
        if range.base != Base::OfLastRun && intent == Intent::Write {
            Work::overtake(&journal)?;
        }
        Self::open_at(env, location, journal, range, None, intent).await
    }

    pub(super) async fn open_work(
        env: &CommandEnv,
        name: &WorkRef,
        intent: Intent,
    ) -> Result<(Self, Observation)> {
        let mut range = LocalRange::typed(Some("HEAD"), false);
        let location = RunLocation::find(env, &range).await?;
        let work = Work::find(env, &location, name, intent)?;
        // A plan is about the code as it is now; the code half keeps the base that it began with.
        if work.journal.read::<Pinned>("range")?.is_some() {
            range.base = Base::OfLastRun;
        }
        Self::open_at(
            env,
            location,
            work.journal.clone(),
            &range,
            Some(work),
            intent,
        )
        .await
    }

    pub(super) async fn open_at(
        env: &CommandEnv,
        RunLocation {
            repository,
            head,
            other_head,
            label,
            name,
            ..
        }: RunLocation,
        journal: Journal,
        range: &LocalRange,
        work: Option<Work>,
        intent: Intent,
    ) -> Result<(Self, Observation)> {
        let lock = env.lock(&journal, &name, intent)?;
        if let Some(work) = work.as_ref().filter(|_| intent == Intent::Write) {
            work.note_untracked(&repository).await?;
        }
        let commit = current_commit(&repository, &head).await?;
        let home = env
            .dirs
            .repositories()
            .join(store::folder_name("local", &[&repository.identity()]));
        let mirror = Mirror::open(&home, Some(&repository)).await?;
        let resolver = Resolver {
            repository: &repository,
            mirror: &mirror,
            refs: &refs_of(&journal),
            head: &commit,
        };
        resolver.import(&commit, "head").await?;
        let pinned = pin(&resolver, journal.read("range")?, range, &label).await?;

        repository.complete(&mirror, &[&pinned.tip]).await?;
        let users_tree = Some(&repository).filter(|_| !matches!(head, Head::Snapshot(_)));
        let layers = env.layers(Some((&mirror, &pinned.tip)), users_tree).await?;
        let typed = match (&pinned.base, &other_head) {
            (base, Some(end)) => Some(format!(
                "{}..{end}",
                base.clone().unwrap_or_else(|| pinned.tip.to_string())
            )),
            (base, None) => base.clone(),
        };
        let command: Vec<&str> = match &work {
            Some(work) => vec!["work", &work.task],
            None => ["review"]
                .into_iter()
                .chain(range.uncommitted.then_some("--uncommitted"))
                .chain(typed.as_deref())
                .collect(),
        };
        let common = TargetCommon {
            name,
            steer_args: match other_head {
                Some(name) => format!(" --branch {}", shell_words::quote(&name)),
                None if range.uncommitted => " --uncommitted".into(),
                None => String::new(),
            },
            loop_command: format!("agent-loop {}", shell_words::join(command)),
            journal,
            mirror: Rc::new(mirror),
            repository: Some(repository.clone()),
            base_tip: pinned.tip.clone(),
            settings: Rc::new(layers.settings()?),
            layers,
            _lock: lock,
        };
        let mut local = Self {
            common,
            repository,
            head,
            work,
            flow: None,
            pinned,
            is_empty: false,
            progress_log: env.progress_log.clone(),
        };
        let observation = local.observe_at(commit).await?;
        local.is_empty = local.work.is_none()
            && observation
                .range
                .as_ref()
                .is_some_and(|it| it.head == it.merge_base);
        if intent == Intent::Write && !local.is_empty && observation.range.is_some() {
            local.common.journal.write("range", &local.pinned)?;
        }
        Ok((local, observation))
    }

    /// Names this run, whatever is checked out later and wherever its base has moved.
    pub fn lasting_name(&self) -> TargetName {
        let range = |head, uncommitted| {
            TargetName::Local(LocalRange {
                base: Base::OfLastRun,
                head,
                uncommitted,
            })
        };
        match (&self.flow, &self.work, &self.head) {
            (Some(flow), ..) => TargetName::Flow(FlowRef {
                id: flow.id.clone(),
                snapshot: None,
            }),
            (_, Some(work), _) => TargetName::Work(WorkRef {
                task: Some(work.task.clone()),
                half: Some(work.half),
            }),
            (.., Head::Branch(name)) => range(Some(name.clone()), false),
            (.., Head::Fixed(commit) | Head::Snapshot(commit)) => {
                range(Some(commit.to_string()), false)
            }
            (.., head) => range(None, matches!(head, Head::WorkingTree)),
        }
    }

    pub fn ledger(&self) -> PathBuf {
        ledger_of(&self.common.journal)
    }

    pub(super) async fn observe(&self) -> Result<Observation> {
        self.observe_at(self.tip().await?).await
    }

    /// The commit that the range ends at now, copied into the mirror.
    pub(super) async fn tip(&self) -> Result<Sha> {
        let commit = current_commit(&self.repository, &self.head).await?;
        Resolver {
            repository: &self.repository,
            mirror: &self.common.mirror,
            refs: &refs_of(&self.common.journal),
            head: &commit,
        }
        .import(&commit, "head")
        .await?;
        Ok(commit)
    }

    async fn observe_at(&self, commit: Sha) -> Result<Observation> {
        let mirror = &self.common.mirror;
        let merge_base = mirror
            .merge_base(&self.common.base_tip, &commit)
            .await?
            .ok_or_else(|| {
                failure(
                    format!(
                        "{} and the base {} have no history in common",
                        commit.short(),
                        self.common.base_tip.short()
                    ),
                    "name a base that this branch started from",
                )
            })?;
        self.repository
            .complete(mirror, &[&merge_base, &commit])
            .await?;
        let mut history = ledger::file::read(&self.ledger())?;
        let task_spec = self
            .work
            .as_ref()
            .map(|work| work.task_spec.clone())
            .or(self.flow.as_ref().map(task_spec_of))
            .unwrap_or_default();
        if !matches!(self.head, Head::WorkingTree) {
            let range = (self.subject_kind() == SubjectKind::Code).then_some(Range {
                head: commit,
                merge_base,
            });
            return Ok(Observation {
                range,
                history,
                task_spec,
            });
        }
        history
            .notes
            .extend(self.note_on_nested_repositories().await?);
        let head = self
            .repository
            .snapshot(&commit, mirror, self.progress_log.as_deref())
            .await?;
        Ok(Observation {
            range: Some(Range { head, merge_base }),
            history,
            task_spec,
        })
    }

    /// A snapshot leaves them out.
    pub(super) async fn note_on_nested_repositories(&self) -> Result<Option<String>> {
        let nested = self.repository.nested_repositories().await?;
        Ok((!nested.is_empty()).then(|| {
            format!(
                "repositories inside this one are not reviewed: {}",
                list(nested)
            )
        }))
    }

    pub(super) fn subject_kind(&self) -> SubjectKind {
        self.work
            .as_ref()
            .map_or(SubjectKind::Code, |work| work.half)
    }

    pub(super) fn require_range(&self) -> Result<()> {
        if !self.is_empty {
            return Ok(());
        }
        let base = self.pinned.base.as_deref().unwrap_or("the default branch");
        let hint = "name an earlier base, as in `agent-loop review HEAD~1`, or review the working tree with --uncommitted";
        Err(failure(
            format!(
                "there is nothing to review: {} has no commits beyond {base}",
                self.common.name
            ),
            hint,
        ))
    }

    pub(super) async fn require_clean(&self) -> Result<Identity> {
        self.work
            .iter()
            .try_for_each(Work::require_confirmed_plan)?;
        let is_checked_out = match &self.head {
            Head::Branch(name) => self.repository.branch().await?.as_ref() == Some(name),
            Head::Detached | Head::WorkingTree => true,
            Head::Fixed(commit) | Head::Snapshot(commit) => {
                return Err(failure(
                    format!(
                        "a fix would have no branch to go on: the range ends at {}",
                        commit.short()
                    ),
                    "end it at a branch, or use --review-only",
                ));
            }
        };
        let modified = if is_checked_out {
            self.repository.modified_files().await?
        } else {
            Vec::new()
        };
        if !modified.is_empty() {
            let shown = format!(
                "{}{}",
                list(modified.iter().take(5)),
                if modified.len() > 5 { ", …" } else { "" }
            );
            let hint = match self.work {
                Some(_) => "commit or stash them",
                None => {
                    "commit or stash them; or use --review-only for the commits, or --uncommitted for these edits"
                }
            };
            return Err(failure(
                format!("the working tree has uncommitted changes: {shown}"),
                hint,
            ));
        }
        Identity::of(Some(&self.repository))
            .await?
            .or_else(None)
            .await
    }

    pub async fn merge_command(&self, commit: &Sha) -> Result<String> {
        let branch = if let Head::Branch(name) = &self.head {
            Some(name.as_str())
        } else {
            None
        };
        self.repository.merge_command(branch, commit).await
    }

    pub(super) async fn deliver(&mut self, commits: &Commits, tip: &Sha) -> Result<Delivery> {
        let Commits { from, to } = commits;
        if !self.pinned.heads.contains(to) {
            self.pinned.heads.push(to.clone());
            self.common.journal.write("range", &self.pinned)?;
        }
        self.repository.receive(&self.common.mirror, to).await?;
        let branch = match &self.head {
            _ if tip != from => {
                return Ok(Delivery::Overtaken(
                    "the branch moved while the coder worked".into(),
                ));
            }
            Head::Branch(name) => Some(name.as_str()),
            _ if self.repository.branch().await?.is_some() => {
                return Ok(Delivery::Blocked("you switched to a branch".into()));
            }
            _ => None,
        };
        Ok(match self.repository.fast_forward(branch, to).await {
            Ok(()) => Delivery::Landed(to.clone()),
            Err(error) => Delivery::Blocked(
                one_line(
                    error
                        .to_string()
                        .split_once(": ")
                        .map_or("", |(_, why)| why),
                )
                .trim_start_matches("error: ")
                .to_owned(),
            ),
        })
    }
}

fn refs_of(journal: &Journal) -> String {
    format!("refs/runs/{}", journal.name())
}

/// The `B` of `A..B`.
async fn named(repository: &Repository, name: &str, branch: Option<&str>) -> Result<Head> {
    let Some(commit) = repository.commit(name).await? else {
        return Err(unknown_revision(repository, name).await);
    };
    Ok(
        if repository
            .commit(&format!("refs/heads/{name}"))
            .await?
            .as_ref()
            == Some(&commit)
            && !name.contains(['~', '^', '@'])
        {
            Head::Branch(name.to_owned())
        } else if repository.commit("HEAD").await?.as_ref() == Some(&commit) {
            branch.map_or(Head::Detached, |branch| Head::Branch(branch.to_owned()))
        } else {
            Head::Fixed(commit)
        },
    )
}

async fn current_commit(repository: &Repository, head: &Head) -> Result<Sha> {
    let revision = match head {
        Head::Fixed(commit) | Head::Snapshot(commit) => return Ok(commit.clone()),
        Head::Branch(name) => format!("refs/heads/{name}"),
        Head::Detached | Head::WorkingTree => "HEAD".into(),
    };
    repository.commit(&revision).await?.ok_or_else(|| {
        failure(
            "this branch has no commits",
            "make a first commit, so that there is something to compare with",
        )
    })
}

async fn pin(
    resolver: &Resolver<'_>,
    earlier: Option<Pinned>,
    range: &LocalRange,
    branch: &str,
) -> Result<Pinned> {
    let head = resolver.head;
    let base = match &range.base {
        Base::Typed(base) => base.clone(),
        Base::OfLastRun => earlier.as_ref().and_then(|earlier| earlier.base.clone()),
    };
    let moves_with_head = base.as_ref().is_some_and(|base| {
        ["HEAD", "@", branch].contains(&base.split(['~', '^']).next().unwrap_or(base))
    });
    let goes_on = |earlier: &Pinned| {
        earlier.base == base && (earlier.heads.contains(head) || range.base == Base::OfLastRun)
    };
    if let Some(earlier) = earlier.filter(|earlier| moves_with_head && goes_on(earlier)) {
        resolver.import(&earlier.tip, "base").await?;
        return Ok(earlier);
    }
    let tip = match (&base, &range.base) {
        (None, _) if range.uncommitted => head.clone(),
        // With no default branch there is still a status to give.
        (None, Base::OfLastRun) => resolver.base(None).await.unwrap_or_else(|_| head.clone()),
        _ => resolver.base(base.as_deref()).await?,
    };
    Ok(Pinned {
        base,
        tip,
        heads: vec![head.clone()],
    })
}
