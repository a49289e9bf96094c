//! A task that is planned and then coded on a local branch. Each half has a journal and a ledger.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::local::{LocalRange, RunLocation, ledger_of};
use super::plan_file::edit_of;
use super::recorded_policy::for_plan;
use super::task_spec::TaskSpec;
use crate::config::{Layer, Layers};
use crate::engine::plan::Plan;
use crate::engine::{Choice, SubjectKind, Usage};
use crate::error::failure;
use crate::git::Repository;
use crate::ledger;
use crate::process::environment;
use crate::store::Journal;
use crate::text::trim;
use crate::workflow::env::command::{CommandEnv, Intent};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct WorkRef {
    /// With none, the branch's latest.
    pub task: Option<String>,
    /// With none, the half that the work has reached.
    pub half: Option<SubjectKind>,
}

/// `work.json` in the branch's journal: the task that `status` and `decide` mean.
#[derive(Serialize, Deserialize)]
struct Latest {
    task: String,
    /// `review` has run on the branch since.
    overtaken: bool,
}

const LATEST: &str = "work";
/// `flags.json` in the plan's journal.
const FLAGS: &str = "flags";
/// `untracked.json` in the code's journal: the files that lay about before any code was written.
const UNTRACKED: &str = "untracked";

/// The settings that a task's commands have given as flags, so that a bare `work` goes on as it began.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct WorkFlags {
    pub shared: Value,
    /// The plan's own seats.
    pub plan: Value,
}

impl WorkFlags {
    /// These, over those that the task was given before.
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
        layered([
            self.shared.clone(),
            if half == SubjectKind::Plan {
                self.plan.clone()
            } else {
                Value::Null
            },
        ])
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
    /// In the code half: `plan.md` is no longer the plan that was confirmed.
    has_late_edit: bool,
    pub(super) journal: Journal,
    pub(super) task_spec: TaskSpec,
}

impl Work {
    pub(super) fn find(
        env: &CommandEnv,
        location: &RunLocation,
        name: &WorkRef,
        intent: Intent,
    ) -> Result<Self> {
        let task = task_on(env, location, name.task.as_deref())?;
        let [planning, coding] = ["plan", "code"].map(|half| location.journal(env, &[half, &task]));
        let state = ledger::file::read(&ledger_of(&planning))?.state();
        let plan = match state.confirmation.as_ref().map(|decision| &decision.choice) {
            Some(Choice::Confirm { head, .. }) => {
                Plan::recorded(&state, head.as_str(), &for_plan(&state))
            }
            _ => None,
        };
        let half = match name.half {
            Some(SubjectKind::Code) if plan.is_none() => {
                return Err(failure(
                    "the plan is not confirmed, so there is no code yet",
                    "`agent-loop status` shows where it stands",
                ));
            }
            Some(half) => half,
            None if plan.is_some() && planning.outbox_files().is_empty() => SubjectKind::Code,
            None => SubjectKind::Plan,
        };
        if intent == Intent::Write {
            location.journal(env, &[]).write(
                LATEST,
                &Latest {
                    task: task.clone(),
                    overtaken: false,
                },
            )?;
        }
        let (plan, plan_file) = (
            plan.filter(|_| half == SubjectKind::Code),
            planning.dir().join("plan.md"),
        );
        let has_late_edit = match &plan {
            Some(plan) => edit_of(&plan_file, &plan.subject, &environment::secrets())?.is_some(),
            None => false,
        };
        let note = || {
            format!(
                "{} was edited after its confirmation; the code follows the confirmed plan",
                plan_file.display()
            )
        };
        let task_spec = TaskSpec {
            task: Some(task.clone()),
            plan,
            author_ids: state.author_ids().cloned().collect(),
            notes: Vec::from_iter(has_late_edit.then(note)),
            spent: if half == SubjectKind::Code {
                state.charged()
            } else {
                Usage::default()
            },
            ..TaskSpec::default()
        };
        let journal = if half == SubjectKind::Plan {
            planning
        } else {
            coding
        };
        Ok(Self {
            task,
            half,
            plan_file,
            has_late_edit,
            journal,
            task_spec,
        })
    }

    /// Lifting the coder's sandbox is asked for each time.
    pub fn keep_flags(&self, mut flags: WorkFlags) -> Result<()> {
        flags
            .shared
            .as_object_mut()
            .and_then(|shared| shared.remove("dangerous_agent_permissions"));
        self.journal.write(FLAGS, &flags)
    }

    /// The plan is confirmed, and can still be taken back.
    pub fn awaits_code(&self) -> Result<bool> {
        Ok(self.half == SubjectKind::Code
            && self.journal.outbox_files().is_empty()
            && ledger::file::read(&ledger_of(&self.journal))?
                .state()
                .rounds
                .is_empty())
    }

    /// Nobody should pay for code to a plan that they have just changed.
    pub(super) fn require_confirmed_plan(&self) -> Result<()> {
        if !self.has_late_edit || !self.awaits_code()? {
            return Ok(());
        }
        Err(failure(
            "the plan has been edited since it was confirmed",
            format!(
                "have the edit reviewed with `agent-loop decide --revise NOTE`, or delete {} to drop it",
                self.plan_file.display()
            ),
        ))
    }

    pub(super) async fn note_untracked(&self, repository: &Repository) -> Result<()> {
        if self.half == SubjectKind::Code && self.journal.read::<Vec<String>>(UNTRACKED)?.is_none()
        {
            self.journal
                .write(UNTRACKED, &repository.untracked_files().await?)?;
        }
        Ok(())
    }

    /// The edits and new files that could be part of the work, and are in no commit.
    pub async fn uncommitted_files(&self, repository: &Repository) -> Result<Vec<String>> {
        let earlier: HashSet<String> = self.journal.read(UNTRACKED)?.unwrap_or_default();
        let mut files = repository.modified_files().await?;
        files.extend(
            repository
                .untracked_files()
                .await?
                .into_iter()
                .filter(|file| !earlier.contains(file)),
        );
        Ok(files)
    }

    /// Whether the last thing done on this branch was `work`.
    pub(super) fn is_latest(branch: &Journal) -> Result<bool> {
        Ok(branch
            .read::<Latest>(LATEST)?
            .is_some_and(|latest| !latest.overtaken))
    }

    pub(super) fn overtake(branch: &Journal) -> Result<()> {
        let latest = branch
            .read::<Latest>(LATEST)?
            .filter(|latest| !latest.overtaken);
        latest.map_or(Ok(()), |latest| {
            branch.write(
                LATEST,
                &Latest {
                    overtaken: true,
                    ..latest
                },
            )
        })
    }
}
