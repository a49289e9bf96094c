//! Finds out which checks a head should get, before a wait for them.

use anyhow::{Context, Result};

use crate::engine::Sha;
use crate::engine::ci::triggers::{Proposal, Workflow};
use crate::engine::ci::{CiJob, Expected};
use crate::text::{decode_file, pattern};
use crate::workflow::session::Session;

/// `earlier_jobs` are those of the base's tip and of the previous head.
pub async fn read(session: &Session, earlier_jobs: Vec<CiJob>) -> Result<Expected> {
    let conversation = session.conversation()?;
    let pull = conversation
        .thread
        .pull
        .as_ref()
        .context("there is no pull request")?;
    let change = session.scope().change(session.subject()).await?;
    let head_branch = if pull.is_fork {
        None
    } else {
        Some(pull.head_branch.as_str())
    };
    let proposal = Proposal {
        base_branch: &pull.base_branch,
        head_branch,
        paths: change
            .files
            .iter()
            .flat_map(|file| [file.old_path(), &file.path])
            .collect(),
    };
    let required = conversation
        .client
        .required_of(&conversation.thread.repo, &pull.base_branch)
        .await?;
    Ok(Expected {
        required_checks: required.checks,
        required_workflows: required.workflows,
        earlier_jobs,
        workflows: workflows_at(session, &session.common().base_tip, &proposal).await?,
        is_managed: session.settings().managed_ci,
    })
}

/// Workflows are read from the base, so that a change cannot skip a check by editing its filter.
async fn workflows_at(
    session: &Session,
    commit: &Sha,
    proposal: &Proposal<'_>,
) -> Result<Vec<Workflow>> {
    let mirror = &session.common().mirror;
    let mut workflows = Vec::new();
    for path in mirror.paths(commit).await? {
        if pattern!(r"^\.github/workflows/[^/]+\.ya?ml$").is_match(&path) {
            let text = decode_file(&mirror.file(commit, &path).await?.unwrap_or_default());
            workflows.push(Workflow::read(&path, &text, proposal));
        }
    }
    Ok(workflows)
}
