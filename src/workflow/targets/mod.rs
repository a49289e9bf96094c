//! What is under review, and where its ledger lives.

pub mod address;
pub mod coder_checkout;
mod conversation;
mod fetch;
mod flow;
mod issue;
mod local;
pub mod plan_file;
mod pull;
mod range;
pub mod recorded_policy;
mod task_spec;
mod work;

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, bail};
pub use conversation::{Connection, Conversation, github_remotes, journal_of};
pub use flow::{
    FlowRef, implementer_of, journal_of_flow, keep_settings, no_such_flow, read_flow, write_flow,
};
pub use issue::{Assignment, Issue, IssueRef, TASK_KEY};
pub use local::{Base, Local, LocalRange, ledger_of};
pub use pull::{ForkTrust, PullRequest};
use serde::{Deserialize, Serialize};
pub use task_spec::TaskSpec;
pub use work::{Work, WorkFlags, WorkRef};

use crate::config::{Layers, Settings};
use crate::engine::flow::Flow as LiveFlow;
use crate::engine::{Commits, Mode, Sha, State, SubjectKind};
use crate::error::{failure, unavailable};
use crate::git::{Identity, Mirror, Remote, Repository};
use crate::github::Reference;
use crate::ledger::{Flow, History};
use crate::store::{Journal, RunLock};
use crate::workflow::env::command::{CommandEnv, Intent};

/// A target as the user names it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TargetName {
    Issue(IssueRef),
    Work(WorkRef),
    Flow(FlowRef),
    Local(LocalRange),
    Pull(Reference, ForkTrust),
}

impl TargetName {
    pub fn default_rounds(&self) -> u32 {
        match self {
            Self::Local(_) | Self::Work(_) => 3,
            Self::Pull(..) | Self::Issue(_) => 10,
            // It has a limit of its own.
            Self::Flow(_) => u32::MAX,
        }
    }
}

/// What all targets have.
pub struct TargetCommon {
    pub name: String,
    /// What names it to `status` and `decide`, with a blank before; and the command that loops on it.
    pub steer_args: String,
    pub loop_command: String,
    pub journal: Journal,
    pub mirror: Rc<Mirror>,
    /// The user's checkout of this repository, if we are in one.
    pub repository: Option<Repository>,
    /// The tip of the base, from which settings, guidelines and scripts are taken.
    pub base_tip: Sha,
    pub layers: Layers,
    pub settings: Rc<Settings>,
    _lock: Option<RunLock>,
}

/// Where the target stands now.
pub struct Observation {
    /// `None` for a plan, which is in the ledger.
    pub range: Option<Range>,
    pub history: History,
    pub task_spec: TaskSpec,
}

pub struct Range {
    pub head: Sha,
    pub merge_base: Sha,
}

/// How a fix fared on its way to the branch.
pub enum Delivery {
    /// The branch is now at this head, which holds the fix.
    Landed(Sha),
    /// The branch has gone elsewhere.
    Overtaken(String),
    /// The user's own edits are in the way, for now.
    Blocked(String),
}

pub enum Target {
    Local(Box<Local>),
    Pull(Box<PullRequest>),
    Issue(Box<Issue>),
}

impl Target {
    /// Opens the target, and observes it for the first time.
    pub async fn open(
        env: &CommandEnv,
        name: &TargetName,
        intent: Intent,
    ) -> Result<(Self, Observation)> {
        Ok(match name {
            TargetName::Local(range) => {
                let (local, observation) = Local::open(env, range, intent).await?;
                (Self::Local(Box::new(local)), observation)
            }
            TargetName::Work(work) => {
                let (local, observation) = Local::open_work(env, work, intent).await?;
                (Self::Local(Box::new(local)), observation)
            }
            TargetName::Flow(flow) => {
                let (local, observation) = Local::open_flow(env, flow, intent).await?;
                (Self::Local(Box::new(local)), observation)
            }
            TargetName::Issue(name) => {
                let (issue, observation) = Issue::open(env, name, intent).await?;
                (Self::Issue(Box::new(issue)), observation)
            }
            TargetName::Pull(reference, trust) => {
                let (pull, observation) = PullRequest::open(env, reference, trust, intent).await?;
                (Self::Pull(Box::new(pull)), observation)
            }
        })
    }

    pub fn common(&self) -> &TargetCommon {
        match self {
            Self::Local(local) => &local.common,
            Self::Pull(pull) => &pull.common,
            Self::Issue(issue) => &issue.common,
        }
    }

    pub fn subject_kind(&self) -> SubjectKind {
        match self {
            Self::Local(local) => local.subject_kind(),
            Self::Pull(_) => SubjectKind::Code,
            Self::Issue(issue) => issue.subject_kind(),
        }
    }

    pub fn work(&self) -> Option<&Work> {
        if let Self::Local(local) = self {
            local.work.as_ref()
        } else {
            None
        }
    }

    pub fn flow(&self) -> Option<&LiveFlow> {
        if let Self::Local(local) = self {
            local.flow.as_ref()
        } else {
            None
        }
    }

    pub fn pull(&self) -> Option<&PullRequest> {
        if let Self::Pull(pull) = self {
            Some(pull)
        } else {
            None
        }
    }

    /// `None` for a target whose ledger is in comments.
    pub fn ledger_file(&self) -> Option<PathBuf> {
        if let Self::Local(local) = self {
            Some(local.ledger())
        } else {
            None
        }
    }

    /// The ledger as it is now, without the rest of an observation.
    pub async fn read_history(&mut self) -> Result<History> {
        if let Some(file) = self.ledger_file() {
            return crate::ledger::file::read(&file);
        }
        let (conversation, flow) = self.reread().await?;
        conversation.history(flow).await
    }

    /// A name that means this run whatever is checked out later. `typed` is the name under which it was opened.
    pub fn lasting_name(&self, typed: &TargetName) -> TargetName {
        match (self, typed) {
            (Self::Local(local), _) => local.lasting_name(),
            (_, TargetName::Issue(issue)) => TargetName::Issue(IssueRef {
                assignment: None,
                ..issue.clone()
            }),
            (_, name) => name.clone(),
        }
    }

    /// How the user gets a fix that could not be put on the branch.
    pub async fn command_to_take(&self, commit: &Sha) -> Result<String> {
        match self {
            Self::Local(local) => local.merge_command(commit).await,
            Self::Pull(_) | Self::Issue(_) => Ok(self.common().mirror.how_to_take(commit)),
        }
    }

    pub fn issue(&self) -> Option<&Issue> {
        if let Self::Issue(issue) = self {
            Some(issue)
        } else {
            None
        }
    }

    pub fn conversation(&self) -> Option<&Conversation> {
        match self {
            Self::Local(_) => None,
            Self::Pull(pull) => Some(&pull.conversation),
            Self::Issue(issue) => Some(&issue.conversation),
        }
    }

    /// Reads the comments again, and returns them with the flow that is our ledger among them.
    pub async fn reread(&mut self) -> Result<(&mut Conversation, Flow)> {
        let (conversation, flow) = match self {
            Self::Local(_) => bail!("a local run has no comments"),
            Self::Pull(pull) => (&mut pull.conversation, Flow::Pr),
            Self::Issue(issue) => (&mut issue.conversation, Flow::Plan),
        };
        conversation.reread().await?;
        Ok((conversation, flow))
    }

    /// Starts what the next observation need not wait for.
    pub fn look_ahead(&mut self) {
        if let Self::Pull(pull) = self {
            pull.look_ahead();
        }
    }

    pub async fn observe(&mut self) -> Result<Observation> {
        match self {
            Self::Local(local) => local.observe().await,
            Self::Pull(pull) => pull.observe().await,
            Self::Issue(issue) => issue.observe().await,
        }
    }

    /// Refuses a target on which no run may start, whatever its ledger says.
    pub fn require_reviewable(&self) -> Result<()> {
        match self {
            Self::Local(local) => local.require_range(),
            Self::Pull(pull) => pull.require_open(),
            Self::Issue(issue) => issue.require_open(),
        }
    }

    /// Refuses a target on which the work of this mode could not be put.
    /// Returns who commits, if the mode does.
    pub async fn require_writable(&self, mode: Mode) -> Result<Identity> {
        let commits = mode.fixes() && self.subject_kind() == SubjectKind::Code;
        match self {
            Self::Local(local) if commits => local.require_clean().await,
            Self::Issue(issue) if commits => issue.require_push_access().await,
            Self::Local(_) | Self::Issue(_) => Ok(Identity::default()),
            Self::Pull(pull) if commits => pull.require_push_access().await,
            Self::Pull(pull) => pull.require_comment_access().map(|()| Identity::default()),
        }
    }

    pub fn is_untrusted(&self, head: &Sha, state: &State) -> bool {
        matches!(self, Self::Pull(pull) if pull.is_untrusted(head, state))
    }

    /// How the host, as the coder, gets its work to us.
    pub fn handover(&self, start: &Sha) -> Result<String> {
        Ok(match self {
            Self::Local(_) => {
                "Work in your own tree, and commit everything on the branch that is checked out."
                    .into()
            }
            Self::Pull(pull) => format!(
                "Work in your own clone, on the branch `{}` of {}. Commit and push, never with force.",
                pull.branch()?,
                pull.conversation.thread.url
            ),
            Self::Issue(issue) => format!(
                "Work in your own clone. Start the branch `{}` from {start}, commit, and push it under that name. The pull request is opened for you.",
                issue.branch()
            ),
        })
    }

    /// Puts a fix on the branch, unless it is there already or no longer wanted.
    pub async fn deliver(&mut self, commits: &Commits, is_wanted: bool) -> Result<Delivery> {
        let tip = match self {
            Self::Local(local) => local.tip().await?,
            Self::Pull(pull) => pull.tip().await?,
            Self::Issue(_) => bail!("an issue has no branch"),
        };
        let has_landed = self.common().mirror.is_ancestor(&commits.to, &tip).await?;
        match self {
            _ if has_landed => Ok(Delivery::Landed(tip)),
            _ if !is_wanted => Ok(Delivery::Overtaken(
                "its items were closed without it".into(),
            )),
            Self::Local(local) => local.deliver(commits, &tip).await,
            Self::Pull(pull) => pull.deliver(commits, &tip).await,
            Self::Issue(_) => bail!("an issue has no branch"),
        }
    }
}

fn is_rejection(error: &anyhow::Error) -> bool {
    Remote::refused(error) || error.to_string().contains("[remote rejected]")
}

fn push_failure(error: &anyhow::Error, branch: &str, how_to_take: &str) -> anyhow::Error {
    let (message, kept) = (
        format!("cannot push the fix to {branch}: {error:#}"),
        format!("the fix is kept: {how_to_take}"),
    );
    if is_rejection(error) {
        failure(
            message,
            format!("check the branch's protection and the token's rights; {kept}"),
        )
    } else {
        unavailable(message, kept)
    }
}
