//! What is under review, and where its ledger lives.

mod conversation;
mod local;
mod pull;
mod range;

use std::rc::Rc;

use anyhow::Result;

pub use conversation::{Conversation, github_remotes, open_thread};
pub use local::{Base, Local, LocalRange};
pub use pull::{ForkTrust, PullRequest};

use super::{Intent, Setup};
use crate::config::{Layers, Settings};
use crate::engine::{Commits, Mode, Sha, State};
use crate::git::{Identity, Mirror, Repository};
use crate::github::Reference;
use crate::ledger::History;
use crate::store::{Journal, Lock};

/// A target as the user names it.
#[derive(Debug, Clone)]
pub enum TargetName {
    Local(LocalRange),
    Pull(Reference, ForkTrust),
}

/// What all targets have.
pub struct Site {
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
    _lock: Option<Lock>,
}

/// Where the target stands now.
pub struct Observation {
    pub head: Sha,
    pub merge_base: Sha,
    pub history: History,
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
}

impl Target {
    /// Opens the target, and observes it for the first time.
    pub(super) async fn open(setup: &Setup, name: &TargetName, intent: Intent) -> Result<(Self, Observation)> {
        Ok(match name {
            TargetName::Local(range) => {
                let (local, observation) = Local::open(setup, range, intent).await?;
                (Self::Local(Box::new(local)), observation)
            }
            TargetName::Pull(reference, trust) => {
                let (pull, observation) = PullRequest::open(setup, reference, trust, intent).await?;
                (Self::Pull(Box::new(pull)), observation)
            }
        })
    }

    pub fn site(&self) -> &Site {
        match self {
            Self::Local(local) => &local.site,
            Self::Pull(pull) => &pull.site,
        }
    }

    pub(super) async fn observe(&mut self) -> Result<Observation> {
        match self {
            Self::Local(local) => local.observe().await,
            Self::Pull(pull) => pull.observe().await,
        }
    }

    /// Refuses a target on which no run may start, whatever its ledger says.
    pub(super) fn require_reviewable(&self) -> Result<()> {
        match self {
            Self::Local(local) => local.require_range(),
            Self::Pull(pull) => pull.require_open(),
        }
    }

    /// Refuses a target on which the work of this mode could not be put.
    /// Returns who commits, if the mode does.
    pub(super) async fn require_writable(&self, mode: Mode) -> Result<Identity> {
        match self {
            Self::Local(local) if mode.fixes() => local.require_clean().await,
            Self::Local(_) => Ok(Identity::default()),
            Self::Pull(pull) if mode.fixes() => pull.require_push_access().await,
            Self::Pull(pull) => pull.require_comment_access().map(|()| Identity::default()),
        }
    }

    pub(super) fn is_untrusted(&self, head: &Sha, state: &State) -> bool {
        matches!(self, Self::Pull(pull) if pull.is_untrusted(head, state))
    }

    /// What the change is meant to do, without its author's claims about it.
    pub(super) async fn task(&self) -> Result<Option<String>> {
        match self {
            Self::Local(_) => Ok(None),
            Self::Pull(pull) => pull.task().await.map(Some),
        }
    }

    /// Puts a fix on the branch, unless it is there already or no longer wanted.
    pub(super) async fn deliver(&mut self, commits: &Commits, is_wanted: bool) -> Result<Delivery> {
        let tip = match self {
            Self::Local(local) => local.tip().await?,
            Self::Pull(pull) => pull.tip().await?,
        };
        let has_landed = self.site().mirror.is_ancestor(&commits.to, &tip).await?;
        match self {
            _ if has_landed => Ok(Delivery::Landed(tip)),
            _ if !is_wanted => Ok(Delivery::Overtaken("its items were closed without it".into())),
            Self::Local(local) => local.deliver(commits, &tip).await,
            Self::Pull(pull) => pull.deliver(commits, &tip).await,
        }
    }
}
