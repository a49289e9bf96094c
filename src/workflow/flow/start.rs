//! Starts a flow on an implementer's conversation.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Flows;
use super::panes::src_among;
use super::spawn::folder;
use super::stored::as_json;
use crate::config::{FILE_NAME, Layer};
use crate::engine::flow::{BaseMode, Bookmarks, Flow, MOST_ROUNDS, Pace, ReviewerMode, Roles};
use crate::engine::{FlowId, Sha};
use crate::error::{failure, missing, usage};
use crate::git::Repository;
use crate::seat::pane::Engine;
use crate::workflow::env::command::Intent;
use crate::workflow::env::own_settings;
use crate::workflow::explain;
use crate::workflow::session::Session;
use crate::workflow::session::scope::base_of;
use crate::workflow::targets::{
    LocalRange, TargetName, journal_of_flow, keep_settings, write_flow,
};

const DEFAULT_ROUNDS: u32 = 5;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Start {
    pub implementer_path: PathBuf,
    pub preset: Option<String>,
    pub roles: Option<Roles>,
    pub base_mode: Option<BaseMode>,
    pub base_ref: Option<String>,
    pub mode: Option<Pace>,
    pub reviewer_mode: Option<ReviewerMode>,
    pub round_limit: Option<u32>,
    #[serde(default)]
    pub dry_run: bool,
}

/// A flow that is to have a new implementer.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    pub cwd: PathBuf,
    pub roles: Roles,
    pub base_mode: Option<BaseMode>,
    pub base_ref: Option<String>,
    pub reviewer_mode: Option<ReviewerMode>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checked {
    pub cwd: PathBuf,
    pub base_ref: Sha,
}

impl Flows {
    pub async fn start(&self, request: Start) -> Result<Value> {
        let env = &self.env;
        let roles = match (request.roles, &request.preset) {
            (Some(roles), _) => roles,
            (None, Some(name)) => self.preset(name)?,
            (None, None) => {
                return Err(usage(
                    "a flow needs `preset` or `roles`",
                    "GET /api/flows lists the presets",
                ));
            }
        };
        let conversation = env.homes.conversation(&request.implementer_path);
        let all_spawned = env.panes.all(&env.homes).await;
        let spawned = all_spawned.iter().rfind(|spawned| {
            conversation
                .as_ref()
                .is_some_and(|ours| spawned.holds(ours))
        });
        // claude writes nothing until it is first spoken to.
        let conversation = conversation
            .filter(|found| found.path.exists() || spawned.is_some())
            .ok_or_else(|| {
                let message = format!(
                    "{} is no transcript of {}",
                    request.implementer_path.display(),
                    Engine::choices()
                );
                missing(
                    message,
                    format!(
                        "give the full path of a .jsonl file under {}",
                        Engine::usual_folders()
                    ),
                )
            })?;
        let cwd = conversation
            .dir()
            .or(spawned.map(|spawned| spawned.cwd.clone()))
            .filter(|dir| dir.is_absolute() && dir.is_dir());
        let cwd = cwd.ok_or_else(|| {
            failure(
                "the conversation names no folder that exists",
                "start the implementer in a checkout",
            )
        })?;
        let repository = checkout_at(&cwd).await?;
        let base_mode = request.base_mode.unwrap_or_default();
        let named_base = request.base_ref.as_deref().filter(|name| !name.is_empty());
        let mut base_ref = self.base(&repository, &cwd, base_mode, named_base).await?;
        // An agent that we have started may have committed before its first flow does.
        if let Some(head_at_start) = spawned.and_then(|spawned| spawned.head.as_ref())
            && named_base.is_none()
            && !self.has_had_flow(&conversation.path)
            && repository
                .is_ancestor(head_at_start, &base_ref)
                .await
                .unwrap_or(false)
        {
            base_ref = head_at_start.clone();
        }
        let read_to = conversation
            .path
            .metadata()
            .map_or(0, |metadata| metadata.len());
        let flow = Flow {
            id: FlowId::new(format!("{:08x}", fastrand::u32(..))),
            project: repository
                .root()
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            cwd,
            src: src_among(&all_spawned, &conversation),
            implementer_path: conversation.path,
            roles,
            base_ref,
            base_mode,
            mode: request.mode.unwrap_or_default(),
            reviewer_mode: request.reviewer_mode.unwrap_or_default(),
            round_limit: request
                .round_limit
                .filter(|rounds| *rounds > 0)
                .unwrap_or(DEFAULT_ROUNDS)
                .min(MOST_ROUNDS),
            created_at: Timestamp::now(),
            bookmarks: Bookmarks {
                markers_from: read_to,
                answers_from: read_to,
                ..Bookmarks::default()
            },
            ..Flow::default()
        };
        env.check_roles(&flow).await?;
        let on_base = repository.file(&flow.base_ref, FILE_NAME).await?;
        let on_base = on_base
            .map(|bytes| Layer::from_file(FILE_NAME, &bytes))
            .transpose()?;
        let own = own_settings::read(&env.dirs, &repository, on_base.as_ref()).await?;
        // Nothing is awaited from here on, so two requests cannot both pass.
        self.require_only_flow(&flow)?;
        let journal = journal_of_flow(&env.dirs, &flow.id);
        let answer = as_json(&flow, &journal);
        if !request.dry_run {
            keep_settings(&journal, own)?;
            write_flow(&journal, &flow)?;
            self.start_running(journal, flow);
        }
        Ok(answer)
    }

    /// Makes the checks of [`Self::start`] that need no implementer, so that none is set to work in vain.
    pub async fn check(&self, request: Check) -> Result<Checked> {
        let cwd = folder(&request.cwd)?;
        let repository = checkout_at(&cwd).await?;
        let named_base = request.base_ref.as_deref().filter(|name| !name.is_empty());
        let base_mode = request.base_mode.unwrap_or_default();
        let flow = Flow {
            base_ref: self.base(&repository, &cwd, base_mode, named_base).await?,
            cwd,
            roles: request.roles,
            reviewer_mode: request.reviewer_mode.unwrap_or_default(),
            ..Flow::default()
        };
        self.env.check_roles(&flow).await?;
        Ok(Checked {
            cwd: flow.cwd,
            base_ref: flow.base_ref,
        })
    }

    async fn base(
        &self,
        repository: &Repository,
        cwd: &Path,
        mode: BaseMode,
        named: Option<&str>,
    ) -> Result<Sha> {
        match named {
            Some(name) => named_commit(repository, name, cwd).await,
            None if mode == BaseMode::MergeBase => self.merge_base(cwd).await,
            None => named_commit(repository, "HEAD", cwd).await,
        }
    }

    /// The base that `review` would take.
    async fn merge_base(&self, dir: &Path) -> Result<Sha> {
        let branch = TargetName::Local(LocalRange::typed(None, false));
        let session = Session::open(
            self.env.command_env(dir, Rc::new(drop))?,
            &branch,
            Intent::Read,
        )
        .await;
        let session = session.map_err(|error| {
            failure(
                explain(&error).message,
                "name the base yourself, with baseRef or --base",
            )
        })?;
        Ok(base_of(session.subject()).clone())
    }
}

async fn checkout_at(cwd: &Path) -> Result<Repository> {
    Repository::discover(cwd).await?.ok_or_else(|| {
        failure(
            format!("{} is not in a git repository", cwd.display()),
            "start the implementer in a checkout",
        )
    })
}

async fn named_commit(repository: &Repository, name: &str, cwd: &Path) -> Result<Sha> {
    // git would read a name that starts with a dash as an option.
    if !name.starts_with('-')
        && let Some(commit) = repository.commit(name).await?
    {
        return Ok(commit);
    }
    Err(failure(
        format!("`{name}` is not a commit in {}", cwd.display()),
        "name a base that exists; a new repository needs a first commit",
    ))
}
