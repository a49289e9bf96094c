//! The names of targets: what a command line gives, and what a journal stores to open a run again.

use serde::{Deserialize, Serialize};

use crate::engine::plan::Plan;
use crate::engine::{FlowId, Sha, SubjectKind};
use crate::github::Reference;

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
    pub fn is_on_github(&self) -> bool {
        match self {
            Self::Pull(..) | Self::Issue(_) => true,
            Self::Local(_) | Self::Work(_) | Self::Flow(_) => false,
        }
    }

    pub fn default_rounds(&self) -> u32 {
        match self {
            Self::Local(_) | Self::Work(_) => 3,
            Self::Pull(..) | Self::Issue(_) => 10,
            // A flow has a round limit of its own.
            Self::Flow(_) => u32::MAX,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LocalRange {
    pub base: Base,
    /// The `B` of `A..B`.
    pub head: Option<String>,
    /// The range ends at the working tree.
    pub uncommitted: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Base {
    /// If no base is named, it is the default branch, or HEAD for the working tree.
    Typed(Option<String>),
    /// Whatever the last run was given.
    OfLastRun,
}

impl LocalRange {
    /// `BASE` or `A..B`.
    pub fn typed(range: Option<&str>, uncommitted: bool) -> Self {
        let Some(range) = range else {
            return Self {
                base: Base::Typed(None),
                head: None,
                uncommitted,
            };
        };
        let ends = range.split_once("...").or(range.split_once(".."));
        let (base, head) = ends.unwrap_or((range, ""));
        let base = if base.is_empty() { "HEAD" } else { base };
        let head = match head {
            "" | "HEAD" | "@" => None,
            name => Some(name.to_owned()),
        };
        Self {
            base: Base::Typed(Some(base.to_owned())),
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

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct WorkRef {
    /// If unset, the latest task on the branch.
    pub task: Option<String>,
    /// If unset, the half that the work has reached.
    pub half: Option<SubjectKind>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FlowRef {
    pub id: FlowId,
    /// If unset, the working tree is snapshotted when the target is opened.
    pub snapshot: Option<Sha>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ForkTrust {
    #[default]
    None,
    /// The head that the run finds.
    Current,
    /// A commit id, or the start of one.
    Head(String),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct IssueRef {
    pub reference: Reference,
    /// The branch that the work starts from, if not the default one.
    pub base: Option<String>,
    /// If set, the run writes the issue's first code. Otherwise it writes the issue's plan.
    pub assignment: Option<Assignment>,
    /// If set, an issue that was closed by its merged pull request counts as done, not as an error.
    #[serde(default)]
    pub may_be_done: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Assignment {
    pub plan: Option<Plan>,
    /// The issue of which this one is a phase or a stage.
    pub parent: Option<u32>,
    /// Parts of the issue were split into other issues, so the pull request must not close it.
    pub is_partial: bool,
}

impl IssueRef {
    pub fn new(reference: Reference) -> Self {
        Self {
            reference,
            base: None,
            assignment: None,
            may_be_done: false,
        }
    }
}
