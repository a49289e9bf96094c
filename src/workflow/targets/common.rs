//! What every kind of target has and returns.

use std::rc::Rc;

use anyhow::Result;

use crate::config::{Layers, Settings};
use crate::engine::plan::Plan;
use crate::engine::{Commits, Requirement, Sha, Usage};
use crate::error::{failure, unavailable};
use crate::git::{Mirror, Remote, Repository};
use crate::ledger::History;
use crate::store::{Journal, RunLock};
use crate::workflow::env::command::{CommandEnv, Intent};

/// A target's journal on this machine, locked if the command will write.
pub(super) struct Claim {
    pub name: String,
    pub journal: Journal,
    pub lock: Option<RunLock>,
}

impl Claim {
    pub fn take(env: &CommandEnv, name: String, journal: Journal, intent: Intent) -> Result<Self> {
        let lock = env.lock(&journal, &name, intent)?;
        Ok(Self {
            name,
            journal,
            lock,
        })
    }
}

/// What all targets have.
pub struct TargetCommon {
    pub name: String,
    /// The arguments that name the target to `status` and `decide`, with a leading blank.
    pub steer_args: String,
    /// The command that runs the loop on this target.
    pub loop_command: String,
    pub journal: Journal,
    pub mirror: Rc<Mirror>,
    /// The user's checkout of this repository, if we are in one.
    pub repository: Option<Repository>,
    /// The tip of the base. Settings, guidelines and scripts are read from this commit.
    pub base_tip: Sha,
    pub layers: Layers,
    pub settings: Rc<Settings>,
    pub(super) _lock: Option<RunLock>,
}

/// What the work is held to: the task, the maintainers' words, signed requirements and the plan.
#[derive(Debug, Clone, Default)]
pub struct TaskSpec {
    pub task: Option<String>,
    /// The pull request's title, with which its `task` begins.
    pub pull_title: String,
    /// Comments on the issue by people with write access, each with its author.
    pub remarks: Vec<(String, String)>,
    /// A person's note for this round's reviewer.
    pub guidance: Option<String>,
    pub requirements: Vec<Requirement>,
    pub plan: Option<Plan>,
    /// The host's subagents that wrote the plan.
    pub author_ids: Vec<String>,
    /// What the plan cost, which is part of the same run.
    pub spent: Usage,
    pub notes: Vec<String>,
}

/// Where the target stands now.
pub struct Observation {
    /// `None` if the subject is a plan, since a plan is read from the ledger.
    pub range: Option<Range>,
    pub history: History,
    pub task_spec: TaskSpec,
}

pub struct Range {
    pub head: Sha,
    pub merge_base: Sha,
}

/// The result of putting a fix on the branch.
pub enum Delivery {
    /// The branch is now at this head, which holds the fix.
    Landed(Sha),
    /// The same, but the fix is in these commits, on top of what the user committed meanwhile.
    Replayed(Sha, Commits),
    /// The working tree has the fix, and this is its snapshot.
    Edited(Sha),
    /// The fix no longer fits the branch, for this reason.
    Overtaken(String),
    /// The fix's commit was removed with the cache.
    Lost,
    /// The user's own edits are in the way, for now.
    Blocked(String),
}

pub(super) fn is_rejection(error: &anyhow::Error) -> bool {
    Remote::refused(error) || error.to_string().contains("[remote rejected]")
}

pub(super) fn push_failure(
    error: &anyhow::Error,
    branch: &str,
    how_to_take: &str,
) -> anyhow::Error {
    let message = format!("cannot push the fix to {branch}: {error:#}");
    let kept = format!("the fix is kept: {how_to_take}");
    if is_rejection(error) {
        failure(
            message,
            format!("check the branch's protection and the token's rights; {kept}"),
        )
    } else {
        unavailable(message, kept)
    }
}
