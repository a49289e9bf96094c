//! A task that is planned and then coded on a local branch. Each half has a journal and a ledger.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::common::{Claim, Observation, TaskSpec};
use super::local::{ImportedRange, Local, LocalParts, ledger_of};
use super::location::RunLocation;
use super::name::{Base, LocalRange, TargetName, WorkRef};
use super::plan_file::edit_of;
use super::range::Pinned;
use super::recorded_policy::for_plan;
use crate::config::{Layer, Layers};
use crate::engine::plan::Plan;
use crate::engine::{Choice, State, SubjectKind};
use crate::error::failure;
use crate::git::{Identity, Repository};
use crate::ledger;
use crate::process::environment;
use crate::store::Journal;
use crate::text::{shell_quote, trim};
use crate::workflow::env::command::{CommandEnv, Intent};

/// `work.json` in the branch's journal: the task that `status` and `decide` mean.
#[derive(Serialize, Deserialize)]
struct Latest {
    task: String,
    /// Set once `review` has run on the branch after this task.
    overtaken: bool,
}

const LATEST: &str = "work";
/// `flags.json` in the plan's journal.
const FLAGS: &str = "flags";
/// `untracked.json` in the code's journal: the files that were untracked before any code was written.
const UNTRACKED: &str = "untracked";

/// The settings that a task's commands have given as flags, so that a bare `work` goes on as it began.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct WorkFlags {
    pub shared: Value,
    /// The plan's own seats.
    pub plan: Value,
}

impl WorkFlags {
    /// These flags, layered over the flags that earlier commands gave for the task.
    pub async fn over_earlier(self, env: &CommandEnv, task: Option<&str>) -> Result<Self> {
        let location = RunLocation::find(env, &LocalRange::last_run()).await?;
        let journal = location.journal(env, &["plan", &task_on(env, &location, task)?]);
        let earlier: Self = journal.read(FLAGS)?.unwrap_or_default();
        Ok(Self {
            shared: layered([earlier.shared, self.shared]),
            plan: layered([earlier.plan, self.plan]),
        })
    }

    pub fn settings(&self, half: SubjectKind) -> Value {
        let own = match half {
            SubjectKind::Plan => self.plan.clone(),
            SubjectKind::Code => Value::Null,
        };
        layered([self.shared.clone(), own])
    }
}

fn layered(weakest_first: [Value; 2]) -> Value {
    Layers(weakest_first.map(Layer::from_flags).into()).tree()
}

fn task_on(env: &CommandEnv, location: &RunLocation, named: Option<&str>) -> Result<String> {
    let latest = location
        .journal(env, &[])
        .read::<Latest>(LATEST)?
        .map(|latest| latest.task);
    named
        .map(|task| trim(task).to_owned())
        .or(latest)
        .ok_or_else(|| {
            failure(
                "no task has been started on this branch",
                "start one with `agent-loop work TASK`",
            )
        })
}

pub struct Work {
    pub task: String,
    pub half: SubjectKind,
    pub plan_file: PathBuf,
    pub(super) local: Local,
    /// Set in the code half if `plan.md` is no longer the plan that was confirmed.
    has_late_edit: bool,
    task_spec: TaskSpec,
}

impl Work {
    pub(super) async fn open(
        env: &CommandEnv,
        name: &WorkRef,
        intent: Intent,
    ) -> Result<(Self, Observation)> {
        let mut range = LocalRange::typed(Some("HEAD"), false);
        let location = RunLocation::find(env, &range).await?;
        let task = task_on(env, &location, name.task.as_deref())?;
        let planning = location.journal(env, &["plan", &task]);
        let plan_state = ledger::file::read(&ledger_of(&planning))?.state();
        let plan = confirmed_plan(&plan_state);
        let half = half_to_open(name.half, plan.is_some(), &planning)?;
        if intent == Intent::Write {
            let latest = Latest {
                task: task.clone(),
                overtaken: false,
            };
            location.journal(env, &[]).write(LATEST, &latest)?;
        }

        let plan_file = planning.dir().join("plan.md");
        let mut task_spec = TaskSpec {
            task: Some(task.clone()),
            author_ids: plan_state.author_ids().cloned().collect(),
            ..TaskSpec::default()
        };
        let journal = match half {
            SubjectKind::Plan => planning,
            SubjectKind::Code => {
                task_spec.plan = plan;
                task_spec.spent = plan_state.charged();
                location.journal(env, &["code", &task])
            }
        };
        let has_late_edit = match &task_spec.plan {
            Some(plan) => edit_of(&plan_file, &plan.subject, &environment::secrets())?.is_some(),
            None => false,
        };
        if has_late_edit {
            task_spec.notes.push(format!(
                "{} was edited after its confirmation; the code follows the confirmed plan",
                plan_file.display()
            ));
        }

        // A plan is about the code as it is now. The code half keeps the base that it began with.
        if Pinned::read(&journal)?.is_some() {
            range.base = Base::OfLastRun;
        }
        let claim = Claim::take(env, location.name.clone(), journal, intent)?;
        let writes_code = intent == Intent::Write && half == SubjectKind::Code;
        if writes_code {
            note_untracked(&claim.journal, &location.repository).await?;
        }
        let commit = location.head.commit(&location.repository).await?;
        let imported =
            ImportedRange::import(env, &location, &claim.journal, &range, &commit).await?;
        let place_flags = location.place_flags();
        let steer_args = location.steer_args();
        let parts = LocalParts {
            claim,
            layers: imported.layers(env, Some(&location.repository)).await?,
            imported,
            repository: location.repository,
            head: location.head,
            loop_command: format!("agent-loop work{steer_args} {}", shell_quote(&task)),
            place_flags,
            steer_args,
        };
        let work = Self {
            task,
            half,
            plan_file,
            local: Local::new(env, parts)?,
            has_late_edit,
            task_spec,
        };
        let observation = work.with_task(work.local.observe_at(commit).await?);
        if writes_code {
            work.local.save_base()?;
        }
        Ok((work, observation))
    }

    pub(super) async fn observe(&self) -> Result<Observation> {
        Ok(self.with_task(self.local.observe().await?))
    }

    /// Adds the task to an observation of the branch. The plan half reviews no commits.
    fn with_task(&self, of_branch: Observation) -> Observation {
        let range = match self.half {
            SubjectKind::Code => of_branch.range,
            SubjectKind::Plan => None,
        };
        Observation {
            range,
            history: of_branch.history,
            task_spec: self.task_spec.clone(),
        }
    }

    pub(super) fn lasting_name(&self) -> TargetName {
        TargetName::Work(WorkRef {
            task: Some(self.task.clone()),
            half: Some(self.half),
        })
    }

    fn journal(&self) -> &Journal {
        &self.local.common.journal
    }

    /// Stores the flags for the task's next command. Lifting the coder's sandbox is left out, since the user must
    /// ask for that each time.
    pub fn keep_flags(&self, mut flags: WorkFlags) -> Result<()> {
        if let Some(shared) = flags.shared.as_object_mut() {
            shared.remove("dangerous_agent_permissions");
        }
        self.journal().write(FLAGS, &flags)
    }

    /// Whether the plan is confirmed and no code is recorded yet. Until then the confirmation can be taken back.
    pub fn awaits_code(&self) -> Result<bool> {
        if self.half == SubjectKind::Plan || !self.journal().outbox_files().is_empty() {
            return Ok(false);
        }
        let history = ledger::file::read(&self.local.ledger())?;
        Ok(history.state().rounds.is_empty())
    }

    /// Refuses a branch on which no code could be put, and returns who commits.
    pub(super) async fn require_clean(&self) -> Result<Identity> {
        // Nobody should pay for code to a plan that they have just changed.
        if self.has_late_edit && self.awaits_code()? {
            let hint = format!(
                "have the edit reviewed with `agent-loop decide --revise NOTE`, or delete {} to drop it",
                self.plan_file.display()
            );
            return Err(failure(
                "the plan has been edited since it was confirmed",
                hint,
            ));
        }
        self.local.require_clean().await
    }

    /// The edits and new files that could be part of the work, and are in no commit.
    pub async fn uncommitted_files(&self) -> Result<Vec<String>> {
        let repository = &self.local.repository;
        let earlier: HashSet<String> = self.journal().read(UNTRACKED)?.unwrap_or_default();
        let mut files = repository.modified_files().await?;
        let untracked = repository.untracked_files().await?;
        files.extend(untracked.into_iter().filter(|file| !earlier.contains(file)));
        Ok(files)
    }

    /// Whether the last command that ran on this branch was `work`.
    pub(super) fn is_latest(branch: &Journal) -> Result<bool> {
        let latest = branch.read::<Latest>(LATEST)?;
        Ok(latest.is_some_and(|latest| !latest.overtaken))
    }

    /// Notes that `review` has run on the branch, so that `status` and `decide` no longer mean the task.
    pub(super) fn overtake(branch: &Journal) -> Result<()> {
        if let Some(mut latest) = branch.read::<Latest>(LATEST)?
            && !latest.overtaken
        {
            latest.overtaken = true;
            branch.write(LATEST, &latest)?;
        }
        Ok(())
    }
}

fn confirmed_plan(state: &State) -> Option<Plan> {
    match &state.confirmation.as_ref()?.choice {
        Choice::Confirm { head, .. } => Plan::recorded(state, head.as_str(), &for_plan(state)),
        _ => None,
    }
}

/// The half that was named, or else the half that the work has reached.
fn half_to_open(
    named: Option<SubjectKind>,
    is_confirmed: bool,
    planning: &Journal,
) -> Result<SubjectKind> {
    match named {
        Some(SubjectKind::Code) if !is_confirmed => Err(failure(
            "the plan is not confirmed, so there is no code yet",
            "`agent-loop status` shows where it stands",
        )),
        Some(half) => Ok(half),
        None if is_confirmed && planning.outbox_files().is_empty() => Ok(SubjectKind::Code),
        None => Ok(SubjectKind::Plan),
    }
}

async fn note_untracked(coding: &Journal, repository: &Repository) -> Result<()> {
    if coding.read::<Vec<String>>(UNTRACKED)?.is_none() {
        coding.write(UNTRACKED, &repository.untracked_files().await?)?;
    }
    Ok(())
}
