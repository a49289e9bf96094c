//! The flags that name a target, and the set-up that opening one needs.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use crate::cli::invocation::context::{Invocation, typed_command};
use crate::config::{Layer, SettingsPatch};
use crate::engine::{Event, FlowId};
use crate::error::usage;
use crate::github::{Reference, RepoName};
use crate::text::shell_quote;
use crate::workflow::env::command::CommandEnv;
use crate::workflow::pull::branch;
use crate::workflow::session::summary::RunSummary;
use crate::workflow::targets::{
    Base, FlowRef, ForkTrust, IssueRef, LocalRange, TargetName, latest_local_run,
};

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "GitHub")]
pub struct GithubFlags {
    /// The repository [default: the checkout's remote]
    #[arg(long, value_name = "OWNER/REPO")]
    pub repo: Option<RepoName>,

    #[command(flatten)]
    pub access: AccessFlags,
}

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "GitHub")]
pub struct AccessFlags {
    /// Also count the reviews that this account has posted; repeatable
    #[arg(
        long,
        alias = "trusted-authors",
        value_name = "LOGIN",
        value_delimiter = ','
    )]
    trusted_author: Vec<String>,

    /// Your clone, for its remote, identity and own settings [default: the current folder]
    #[arg(long, value_name = "DIR")]
    workdir: Option<PathBuf>,

    /// The gh that is asked for a token
    #[arg(long, value_name = "PATH")]
    gh_cmd: Option<String>,
}

impl GithubFlags {
    /// `settings` come from the command's other flags. `fallback_dir` stands in for `--workdir`.
    pub fn env(
        &self,
        settings: Layer,
        fallback_dir: Option<&Path>,
        emit: Rc<dyn Fn(Event)>,
    ) -> Result<CommandEnv> {
        let AccessFlags {
            trusted_author,
            workdir,
            gh_cmd,
        } = &self.access;
        let dir = workdir
            .as_deref()
            .or(fallback_dir)
            .unwrap_or(Path::new("."));
        let own = SettingsPatch {
            trusted_authors: trusted_author.clone(),
            ..SettingsPatch::default()
        };
        let settings = settings.overridden_by(own.layer());
        let mut env = CommandEnv::new(std::path::absolute(dir)?, settings, typed_command(), emit)?;
        for login in trusted_author {
            env.github_args += &format!(" --trusted-author {}", shell_quote(login));
        }
        if let Some(path) = gh_cmd {
            env.gh_command.clone_from(path);
            env.github_args += &format!(" --gh-cmd {}", shell_quote(path));
        }
        Ok(env)
    }

    /// The pull request that was typed, else that of the current branch.
    pub async fn pull_or_current(
        &self,
        typed: Option<&Reference>,
        env: &CommandEnv,
    ) -> Result<Reference> {
        match typed {
            Some(reference) => Ok(reference.clone()),
            None => branch::current_pull(env, self.repo.as_ref()).await,
        }
    }

    pub fn locate(&self, reference: &Reference) -> Result<Reference> {
        match (&reference.repo, &self.repo) {
            (Some(own), Some(flag)) if !own.is_same(flag) => Err(usage(
                format!("--repo says {flag}, but the reference is to {own}"),
                "leave one of them out",
            )),
            (own, flag) => Ok(Reference {
                repo: own.clone().or(flag.clone()),
                number: reference.number,
            }),
        }
    }
}

/// Where a local loop runs. The commands that a result suggests have both flags.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Running")]
pub struct PlaceFlags {
    /// The branch to work on [default: the one that is checked out]
    #[arg(long, value_name = "NAME")]
    pub branch: Option<String>,

    /// Your checkout [default: the current folder]
    #[arg(long, value_name = "DIR")]
    workdir: Option<PathBuf>,
}

impl PlaceFlags {
    /// A local loop has none of the other flags.
    pub fn as_github_flags(&self) -> GithubFlags {
        GithubFlags {
            repo: None,
            access: AccessFlags {
                workdir: self.workdir.clone(),
                ..AccessFlags::default()
            },
        }
    }
}

/// For the commands that act on a run and start none.
#[derive(Debug, clap::Args)]
pub struct TargetFlags {
    /// A pull request: a number, a URL or OWNER/REPO#N; alone, this branch's [default: this branch's local run]
    #[arg(long, value_name = "PR", num_args = 0..=1)]
    pub pr: Option<Option<Reference>>,

    /// An issue: its plan and its discussion
    #[arg(long, value_name = "ISSUE", conflicts_with_all = ["pr", "uncommitted", "branch"])]
    pub issue: Option<Reference>,

    /// A flow, by its id
    #[arg(long, value_name = "ID", conflicts_with_all = ["pr", "issue", "uncommitted", "branch", "base", "repo"])]
    flow: Option<String>,

    /// The local run of `review --uncommitted`
    #[arg(long, conflicts_with = "pr")]
    uncommitted: bool,

    /// The local run of another branch
    #[arg(long, value_name = "NAME", conflicts_with = "pr")]
    branch: Option<String>,

    /// The base of a local range [default: that of its last run], or of an issue's work
    #[arg(long, value_name = "BASE", conflicts_with = "pr")]
    base: Option<String>,

    #[command(flatten)]
    pub github: GithubFlags,
}

impl TargetFlags {
    pub fn env(&self, settings: &SettingsPatch, invocation: &Invocation) -> Result<CommandEnv> {
        let emit = invocation.event_sink(&invocation.progress()?);
        let mut env = self.github.env(settings.layer(), None, emit)?;
        env.branch.clone_from(&self.branch);
        Ok(env)
    }

    /// Whether any flag says which run is meant, beyond the folder.
    pub fn names_a_run(&self) -> bool {
        let is_on_github = self.pr.is_some() || self.issue.is_some() || self.github.repo.is_some();
        let is_local = self.uncommitted || self.branch.is_some() || self.base.is_some();
        is_on_github || is_local || self.flow.is_some()
    }

    /// As [`Self::name`], but with no flag this is whichever ran last: the branch's run, or the working tree's.
    pub async fn name_or_latest(&self, env: &CommandEnv) -> Result<TargetName> {
        if self.names_a_run() {
            return self.name(env).await;
        }
        Ok(TargetName::Local(
            latest_local_run(env, RunSummary::FILE).await?,
        ))
    }

    pub async fn name(&self, env: &CommandEnv) -> Result<TargetName> {
        if let Some(id) = &self.flow {
            return Ok(TargetName::Flow(FlowRef {
                id: FlowId::new(id),
                snapshot: None,
            }));
        }
        if let Some(issue) = &self.issue {
            return Ok(TargetName::Issue(IssueRef {
                base: self.base.clone(),
                ..IssueRef::new(self.github.locate(issue)?)
            }));
        }
        match &self.pr {
            Some(typed) => {
                let reference = self.github.pull_or_current(typed.as_ref(), env).await?;
                Ok(TargetName::Pull(
                    self.github.locate(&reference)?,
                    ForkTrust::None,
                ))
            }
            None if self.github.repo.is_some() => Err(usage(
                "--repo names no run by itself",
                "add --pr N or --issue N",
            )),
            None => {
                let base = self
                    .base
                    .clone()
                    .map_or(Base::OfLastRun, |base| Base::Typed(Some(base)));
                Ok(TargetName::Local(LocalRange {
                    base,
                    // The two flags together are `BASE..NAME`. Alone, `--branch` goes by way of the environment.
                    head: self
                        .branch
                        .clone()
                        .filter(|_| self.base.is_some() && !self.uncommitted),
                    uncommitted: self.uncommitted,
                }))
            }
        }
    }
}
