//! The flags that name a target, and the set-up that opening one needs.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use serde_json::{Value, json};

use super::run::joined;
use crate::cli::invocation::command_line::CommandLine;
use crate::cli::invocation::lifecycle;
use crate::config::Layer;
use crate::engine::{Event, FlowId};
use crate::error::usage;
use crate::git::Repository;
use crate::github::{Reference, RepoName};
use crate::report::{Commands, Progress};
use crate::workflow::env::command::CommandEnv;
use crate::workflow::targets::{Base, FlowRef, ForkTrust, IssueRef, LocalRange, TargetName};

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
    /// Also count this account's records; repeatable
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
    /// `fallback_dir` stands in for `--workdir`.
    pub fn env(
        &self,
        settings: Value,
        fallback_dir: Option<&Path>,
        progress: &Rc<Progress>,
    ) -> Result<CommandEnv> {
        let AccessFlags {
            trusted_author,
            workdir,
            gh_cmd,
        } = &self.access;
        let dir = std::path::absolute(
            workdir
                .as_deref()
                .or(fallback_dir)
                .unwrap_or(Path::new(".")),
        )?;
        let flags = Layer::from_flags(joined(settings, json!({"trusted_authors": trusted_author})));
        let mut env = CommandEnv::new(dir, flags, command_line(), display(progress))?;
        env.gh_command = gh_cmd.clone().unwrap_or(env.gh_command);
        let needed = trusted_author
            .iter()
            .map(|login| ("trusted-author", login))
            .chain(gh_cmd.iter().map(|path| ("gh-cmd", path)));
        env.github_args = needed
            .map(|(flag, value)| format!(" --{flag} {}", shell_words::quote(value)))
            .collect();
        Ok(env)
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

/// For `status`, `verify` and `decide`.
#[derive(Debug, clap::Args)]
pub struct TargetFlags {
    /// A pull request: a number, a URL or OWNER/REPO#N [default: this branch's local run]
    #[arg(long, value_name = "PR")]
    pub pr: Option<Reference>,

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
    #[arg(long, value_name = "NAME", conflicts_with_all = ["pr", "uncommitted"])]
    branch: Option<String>,

    /// The base of a local range [default: that of its last run], or of an issue's work
    #[arg(long, value_name = "BASE", conflicts_with = "pr")]
    base: Option<String>,

    #[command(flatten)]
    pub github: GithubFlags,
}

impl TargetFlags {
    pub fn name(&self) -> Result<TargetName> {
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
            Some(reference) => Ok(TargetName::Pull(
                self.github.locate(reference)?,
                ForkTrust::None,
            )),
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
                    head: self.branch.clone(),
                    uncommitted: self.uncommitted,
                }))
            }
        }
    }
}

/// As typed, for whoever finds a lock taken.
pub fn command_line() -> String {
    format!(
        "agent-loop {}",
        shell_words::join(
            std::env::args_os()
                .skip(1)
                .map(|arg| arg.to_string_lossy().into_owned())
        )
    )
}

/// For a loop: itself, and itself with the coder let loose.
pub fn loop_commands(line: CommandLine) -> Commands {
    Commands {
        again: line.to_string(),
        ..Commands::all(&line.without(&["review-only", "triage"]).to_string())
    }
}

/// Shows a run's events.
pub fn display(progress: &Rc<Progress>) -> Rc<dyn Fn(Event)> {
    thread_local!(static SAID: RefCell<HashSet<String>> = RefCell::default());
    let progress = progress.clone();
    Rc::new(move |event| {
        if matches!(event, Event::TaskStarted { .. }) {
            lifecycle::task_started();
        }
        // Each stage of a command makes the same checks.
        if !matches!(&event, Event::Note(text) if !SAID.with_borrow_mut(|said| said.insert(text.clone())))
        {
            progress.show(event);
        }
    })
}

/// A folder as a path from the top of its checkout, since tests run in a checkout of ours.
pub async fn within_checkout(dir: &Path) -> Result<PathBuf> {
    if dir.is_relative()
        && !dir
            .components()
            .any(|part| part == std::path::Component::ParentDir)
    {
        return Ok(dir.to_owned());
    }
    let outside = || {
        usage(
            format!(
                "--test-workdir {} is not a folder of a git checkout",
                dir.display()
            ),
            "give it as a path from the top of the repository",
        )
    };
    let dir = dir.canonicalize().map_err(|_| outside())?;
    let repository = Repository::discover(&dir).await?.ok_or_else(outside)?;
    Ok(Path::new(".").join(dir.strip_prefix(repository.root()).map_err(|_| outside())?))
}
