//! Reads the workflow files, which say which checks a head should get and how those depend on each other.

use anyhow::{Context, Result};

use crate::engine::Sha;
use crate::engine::ci::triggers::{Proposal, Workflow};
use crate::engine::ci::{CiJob, Expected, JobGraph, LeftOut, Reported};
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
    let files = workflow_files(session, commit).await?;
    Ok(files
        .iter()
        .map(|(path, text)| Workflow::read(path, text, proposal))
        .collect())
}

/// The checks that count on a commit. Its workflow files are read only if they can change the answer.
pub async fn counted(
    session: &Session,
    reported: &Reported,
    left_out: &LeftOut<'_>,
) -> Result<Vec<CiJob>> {
    let commit = &reported.commit;
    if !reported.has_failure_and_cancellation() || !session.common().mirror.has(commit).await? {
        return Ok(reported.counted(left_out));
    }
    // The commit's own files describe the jobs that ran. They can turn a failure into a stall, never into a pass.
    let files = workflow_files(session, commit).await?;
    let graphs: Vec<JobGraph> = files
        .iter()
        .map(|(path, text)| JobGraph::read(path, text))
        .collect();
    let mut reported = reported.clone();
    reported.discount_summary_jobs(&graphs);
    Ok(reported.counted(left_out))
}

/// Each file's path and text.
async fn workflow_files(session: &Session, commit: &Sha) -> Result<Vec<(String, String)>> {
    let mirror = &session.common().mirror;
    let mut files = Vec::new();
    for path in mirror.paths(commit).await? {
        if pattern!(r"^\.github/workflows/[^/]+\.ya?ml$").is_match(&path) {
            let text = decode_file(&mirror.file(commit, &path).await?.unwrap_or_default());
            files.push((path, text));
        }
    }
    Ok(files)
}
