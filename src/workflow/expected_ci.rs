//! Finds out which checks a head should get, before a wait for them.

use anyhow::{Context, Result};

use super::Session;
use crate::engine::Sha;
use crate::engine::ci::triggers::{self, Proposal, Workflow};
use crate::engine::ci::{Job, JobKind, LeftOut, Reported};
use crate::github::Required;
use crate::text::{decode_file, pattern};

/// It is read once for each head.
#[derive(Clone, Default)]
pub(super) struct Expected {
    required: Required,
    /// The checks of the base's tip and of the previous head whose workflow does not filter this head out.
    usual: Vec<String>,
    /// Some of those are check runs, and not statuses.
    has_usual_runs: bool,
    /// The names of the base's workflows that this head starts.
    started: Vec<String>,
}

impl Expected {
    pub fn required(&self, reported: &Reported, left_out: &LeftOut<'_>) -> Vec<String> {
        let missing_workflows = self.required.workflows.iter().filter(|file| !reported.has_run_of(file));
        self.required.checks.iter().chain(missing_workflows).filter(|name| !left_out.has_name(name)).cloned().collect()
    }

    /// A workflow for pull requests alone leaves no check on the base, so where nothing at all has run,
    /// the workflows are expected by their own names.
    pub fn usual(&self, reported: &Reported, left_out: &LeftOut<'_>) -> Vec<String> {
        let mut names = self.usual.clone();
        if !self.has_usual_runs && !reported.has_any_run() {
            names.extend_from_slice(&self.started);
        }
        names.retain(|name| !left_out.has_name(name));
        names
    }
}

impl Session {
    /// `earlier_jobs` are those of the base's tip and of the previous head.
    pub(super) async fn expected_checks(&self, earlier_jobs: &[Job]) -> Result<Expected> {
        let conversation = self.conversation()?;
        let pull = conversation.thread.pull.as_ref().context("there is no pull request")?;
        let change = self.scope.change(&self.subject).await?;
        let proposal = Proposal {
            base_branch: &pull.base_branch,
            head_branch: (!pull.is_fork).then_some(&pull.head_branch),
            paths: change.files.iter().flat_map(|file| [file.old_path(), &file.path]).collect(),
        };
        let workflows = self.workflows_at(&self.site().base_tip, &proposal).await?;
        let is_usual = |job: &&Job| job.kind != JobKind::Workflow && !triggers::is_filtered_out(job, &workflows);
        // With managed CI, the status that it leaves is required instead.
        let is_started = |workflow: &&Workflow| workflow.is_started == Some(true) && !self.settings().managed_ci;
        Ok(Expected {
            required: conversation.client.required_of(&conversation.thread.repo, &pull.base_branch).await?,
            usual: earlier_jobs.iter().filter(is_usual).map(|job| job.name.clone()).collect(),
            has_usual_runs: earlier_jobs.iter().filter(is_usual).any(|job| job.kind == JobKind::CheckRun),
            started: workflows.iter().filter(is_started).map(|workflow| workflow.name.clone()).collect(),
        })
    }

    /// From the base, so that a change cannot excuse itself by editing a filter.
    async fn workflows_at(&self, commit: &Sha, proposal: &Proposal<'_>) -> Result<Vec<Workflow>> {
        let mirror = &self.site().mirror;
        let mut workflows = Vec::new();
        for path in mirror.paths(commit).await? {
            if pattern!(r"^\.github/workflows/[^/]+\.ya?ml$").is_match(&path) {
                let text = decode_file(&mirror.file(commit, &path).await?.unwrap_or_default());
                workflows.push(Workflow::read(&path, &text, proposal));
            }
        }
        Ok(workflows)
    }
}
