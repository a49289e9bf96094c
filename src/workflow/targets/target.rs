//! An open target of any kind. Where kinds differ, a method here matches every variant, so the compiler points to
//! each place that a new kind must answer.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::common::{Delivery, Observation, TargetCommon};
use super::conversation::Conversation;
use super::flow::FlowTarget;
use super::issue::Issue;
use super::local::Local;
use super::location::RunLocation;
use super::name::{Base, IssueRef, LocalRange, TargetName, WorkRef};
use super::pull::PullRequest;
use super::work::Work;
use crate::engine::flow::ReviewerMode;
use crate::engine::{Commits, FlowId, Mode, Sha, State, SubjectKind};
use crate::git::Identity;
use crate::ledger;
use crate::ledger::{Flow, History};
use crate::workflow::env::command::{CommandEnv, Intent};

pub enum Target {
    Local(Box<Local>),
    Work(Box<Work>),
    Flow(Box<FlowTarget>),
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
        match name {
            TargetName::Local(range) => Self::open_range(env, range, intent).await,
            TargetName::Work(name) => Self::open_work(env, name, intent).await,
            TargetName::Flow(name) => {
                let (flow, observation) = FlowTarget::open(env, name, intent).await?;
                Ok((Self::Flow(Box::new(flow)), observation))
            }
            TargetName::Issue(name) => {
                let (issue, observation) = Issue::open(env, name, intent).await?;
                Ok((Self::Issue(Box::new(issue)), observation))
            }
            TargetName::Pull(reference, trust) => {
                let (pull, observation) = PullRequest::open(env, reference, trust, intent).await?;
                Ok((Self::Pull(Box::new(pull)), observation))
            }
        }
    }

    /// The last run on a branch may have been `work`, in which case that is opened.
    async fn open_range(
        env: &CommandEnv,
        range: &LocalRange,
        intent: Intent,
    ) -> Result<(Self, Observation)> {
        let location = RunLocation::find(env, range).await?;
        let branch = location.journal(env, &[]);
        match range.base {
            Base::OfLastRun if range.head.is_none() && Work::is_latest(&branch)? => {
                return Self::open_work(env, &WorkRef::default(), intent).await;
            }
            Base::Typed(_) if intent == Intent::Write => Work::overtake(&branch)?,
            Base::OfLastRun | Base::Typed(_) => {}
        }
        let (local, observation) = Local::open(env, location, range, intent).await?;
        Ok((Self::Local(Box::new(local)), observation))
    }

    async fn open_work(
        env: &CommandEnv,
        name: &WorkRef,
        intent: Intent,
    ) -> Result<(Self, Observation)> {
        let (work, observation) = Work::open(env, name, intent).await?;
        Ok((Self::Work(Box::new(work)), observation))
    }

    pub fn common(&self) -> &TargetCommon {
        match self {
            Self::Local(local) => &local.common,
            Self::Work(work) => &work.local.common,
            Self::Flow(flow) => &flow.local.common,
            Self::Pull(pull) => &pull.common,
            Self::Issue(issue) => &issue.common,
        }
    }

    /// The range in the user's repository, for the kinds that have one.
    pub fn local(&self) -> Option<&Local> {
        match self {
            Self::Local(local) => Some(local),
            Self::Work(work) => Some(&work.local),
            Self::Flow(flow) => Some(&flow.local),
            Self::Pull(_) | Self::Issue(_) => None,
        }
    }

    pub fn work(&self) -> Option<&Work> {
        match self {
            Self::Work(work) => Some(work),
            Self::Local(_) | Self::Flow(_) | Self::Pull(_) | Self::Issue(_) => None,
        }
    }

    pub fn flow_id(&self) -> Option<&FlowId> {
        match self {
            Self::Flow(target) => Some(&target.flow.id),
            Self::Local(_) | Self::Work(_) | Self::Pull(_) | Self::Issue(_) => None,
        }
    }

    pub fn pull(&self) -> Option<&PullRequest> {
        match self {
            Self::Pull(pull) => Some(pull),
            Self::Local(_) | Self::Work(_) | Self::Flow(_) | Self::Issue(_) => None,
        }
    }

    pub fn issue(&self) -> Option<&Issue> {
        match self {
            Self::Issue(issue) => Some(issue),
            Self::Local(_) | Self::Work(_) | Self::Flow(_) | Self::Pull(_) => None,
        }
    }

    pub fn conversation(&self) -> Option<&Conversation> {
        match self {
            Self::Local(_) | Self::Work(_) | Self::Flow(_) => None,
            Self::Pull(pull) => Some(&pull.conversation),
            Self::Issue(issue) => Some(&issue.conversation),
        }
    }

    pub fn conversation_mut(&mut self) -> Result<&mut Conversation> {
        match self {
            Self::Local(_) | Self::Work(_) | Self::Flow(_) => bail!("a local run has no comments"),
            Self::Pull(pull) => Ok(&mut pull.conversation),
            Self::Issue(issue) => Ok(&mut issue.conversation),
        }
    }

    /// The branch that the base is the tip of, if one was named.
    pub async fn base_branch(&self) -> Result<Option<String>> {
        match self {
            Self::Local(local) => local.base_branch().await,
            Self::Work(work) => work.local.base_branch().await,
            Self::Flow(flow) => flow.local.base_branch().await,
            Self::Pull(pull) => {
                let described = pull.conversation.thread.pull.as_ref();
                Ok(described.map(|described| described.base_branch.clone()))
            }
            Self::Issue(issue) => Ok(Some(issue.base_branch.clone())),
        }
    }

    /// The branch that fixes go on.
    pub fn head_branch(&self) -> Option<String> {
        match self {
            Self::Local(_) | Self::Work(_) | Self::Flow(_) => {
                self.local()?.branch().map(Into::into)
            }
            Self::Pull(pull) => pull.branch().ok().map(Into::into),
            Self::Issue(issue) => Some(issue.branch()),
        }
    }

    pub fn subject_kind(&self) -> SubjectKind {
        match self {
            Self::Local(_) | Self::Flow(_) | Self::Pull(_) => SubjectKind::Code,
            Self::Work(work) => work.half,
            Self::Issue(issue) => issue.subject_kind(),
        }
    }

    /// Whether a person must confirm the result after the reviewers are done.
    pub fn needs_confirmation(&self) -> bool {
        match self {
            Self::Work(_) => true,
            Self::Local(_) | Self::Flow(_) | Self::Pull(_) | Self::Issue(_) => false,
        }
    }

    /// Whether the run writes the first plan or code itself, rather than finding it there.
    pub fn starts_from_a_task(&self) -> bool {
        match self {
            Self::Work(_) | Self::Issue(_) => true,
            Self::Local(_) | Self::Flow(_) | Self::Pull(_) => false,
        }
    }

    /// Whether an untracked file in the user's tree is the user's own. A flow's implementer writes in that tree too.
    pub fn trusts_untracked_files(&self) -> bool {
        match self {
            Self::Flow(_) => false,
            Self::Local(_) | Self::Work(_) | Self::Pull(_) | Self::Issue(_) => true,
        }
    }

    pub fn reviews_in_a_pane(&self) -> bool {
        match self {
            Self::Flow(target) => target.flow.reviewer_mode == ReviewerMode::Pane,
            Self::Local(_) | Self::Work(_) | Self::Pull(_) | Self::Issue(_) => false,
        }
    }

    pub fn is_from_fork(&self) -> bool {
        self.pull().is_some_and(PullRequest::is_from_fork)
    }

    pub fn is_untrusted(&self, head: &Sha, state: &State) -> bool {
        self.pull()
            .is_some_and(|pull| pull.is_untrusted(head, state))
    }

    /// `None` for a target whose ledger is in comments.
    pub fn ledger_file(&self) -> Option<PathBuf> {
        self.local().map(Local::ledger)
    }

    /// The ledger as it is now, without the rest of an observation.
    pub async fn read_history(&mut self) -> Result<History> {
        if let Some(file) = self.ledger_file() {
            return ledger::file::read(&file);
        }
        let (conversation, flow) = self.reread().await?;
        conversation.history(flow).await
    }

    /// A name that means this run whatever is checked out later. `typed` is the name under which it was opened.
    pub fn lasting_name(&self, typed: &TargetName) -> TargetName {
        match self {
            Self::Local(local) => local.lasting_name(),
            Self::Work(work) => work.lasting_name(),
            Self::Flow(flow) => flow.lasting_name(),
            Self::Pull(_) | Self::Issue(_) => match typed {
                TargetName::Issue(issue) => TargetName::Issue(IssueRef {
                    assignment: None,
                    ..issue.clone()
                }),
                other => other.clone(),
            },
        }
    }

    /// How the user gets a fix that could not be put on the branch.
    pub async fn command_to_take(&self, commits: &Commits) -> Result<String> {
        match self.local() {
            Some(local) => local.command_to_take(commits).await,
            None => Ok(self.common().mirror.how_to_take(&commits.to)),
        }
    }

    /// The flags with which a later command means this target from any branch and any folder. `typed` is the name under
    /// which it was opened.
    pub fn place_flags(&self, typed: &TargetName) -> Vec<(&'static str, String)> {
        let names_repository = match typed {
            TargetName::Pull(reference, _) | TargetName::Issue(IssueRef { reference, .. }) => {
                reference.repo.is_some()
            }
            TargetName::Local(_) | TargetName::Work(_) | TargetName::Flow(_) => false,
        };
        match (self.local(), self.conversation()) {
            (Some(local), _) => local.place_flags.clone(),
            (None, Some(conversation)) if !names_repository => {
                vec![("repo", conversation.repo_argument())]
            }
            (None, _) => Vec::new(),
        }
    }

    pub fn is_working_tree(&self) -> bool {
        self.local().is_some_and(Local::is_working_tree)
    }

    /// Whether earlier reviews of the same change may be carried here. A flow's user asks for each round, and the code
    /// of `work` or of an issue is new.
    pub fn takes_carried_reviews(&self) -> bool {
        match self {
            Self::Local(_) | Self::Pull(_) => true,
            Self::Work(_) | Self::Flow(_) | Self::Issue(_) => false,
        }
    }

    /// Reads the comments again. Returns them, and which of the ledger's flows this target's records are in.
    pub async fn reread(&mut self) -> Result<(&mut Conversation, Flow)> {
        let flow = if self.pull().is_some() {
            Flow::Pr
        } else {
            Flow::Plan
        };
        let conversation = self.conversation_mut()?;
        conversation.reread().await?;
        Ok((conversation, flow))
    }

    /// Starts the fetches that the next observation would otherwise wait for.
    pub fn look_ahead(&mut self) {
        match self {
            Self::Pull(pull) => pull.look_ahead(),
            Self::Local(_) | Self::Work(_) | Self::Flow(_) | Self::Issue(_) => {}
        }
    }

    pub async fn observe(&mut self) -> Result<Observation> {
        match self {
            Self::Local(local) => local.observe().await,
            Self::Work(work) => work.observe().await,
            Self::Flow(flow) => flow.observe().await,
            Self::Pull(pull) => pull.observe().await,
            Self::Issue(issue) => issue.observe().await,
        }
    }

    /// Refuses a target on which no run may start, whatever its ledger says.
    pub fn require_reviewable(&self) -> Result<()> {
        match self {
            Self::Local(local) => local.require_range(),
            Self::Work(_) | Self::Flow(_) => Ok(()),
            Self::Pull(pull) => pull.require_open(),
            Self::Issue(issue) => issue.require_open(),
        }
    }

    /// Refuses a target on which the work of this mode could not be put.
    /// Returns who commits, if the mode makes commits.
    pub async fn require_writable(&self, mode: Mode) -> Result<Identity> {
        let makes_commits = mode.fixes() && self.subject_kind() == SubjectKind::Code;
        if !makes_commits {
            if let Some(pull) = self.pull() {
                pull.require_comment_access()?;
            }
            return Ok(Identity::default());
        }
        match self {
            Self::Local(local) => local.require_fixable().await,
            Self::Work(work) => work.require_clean().await,
            Self::Flow(flow) => flow.local.require_clean().await,
            Self::Pull(pull) => pull.require_push_access().await,
            Self::Issue(issue) => issue.require_push_access().await,
        }
    }

    /// How the host, as the coder, gets its work to us.
    pub fn handover(&self, start: &Sha) -> Result<String> {
        Ok(match self {
            Self::Local(local) if local.is_working_tree() => {
                "Work in your own tree. Stage and commit nothing.".into()
            }
            Self::Local(_) | Self::Work(_) | Self::Flow(_) => {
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
            Self::Work(work) => work.local.tip().await?,
            Self::Flow(flow) => flow.local.tip().await?,
            Self::Pull(pull) => pull.tip().await?,
            Self::Issue(_) => bail!("an issue has no branch"),
        };
        if self.common().mirror.is_ancestor(&commits.to, &tip).await? {
            return Ok(Delivery::Landed(tip));
        }
        if !is_wanted {
            return Ok(Delivery::Overtaken(
                "its findings were closed without it".into(),
            ));
        }
        let common = self.common();
        if !common
            .mirror
            .recover(&commits.to, &common.journal.coder_checkout())
            .await?
        {
            return Ok(Delivery::Lost);
        }
        match self {
            Self::Local(local) => local.deliver(commits, &tip).await,
            Self::Work(work) => work.local.deliver(commits, &tip).await,
            Self::Flow(flow) => flow.local.deliver(commits, &tip).await,
            Self::Pull(pull) => pull.deliver(commits, &tip).await,
            Self::Issue(_) => bail!("an issue has no branch"),
        }
    }
}
