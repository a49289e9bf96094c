//! Picks the checks that count from all that GitHub reports on a commit.

use super::{CiJob, Progress, WorkflowRun};
use crate::engine::Sha;

/// Runs for these events answer a comment or a clock, and do not test the commit.
const UNRELATED_EVENTS: [&str; 5] = [
    "pull_request_review",
    "pull_request_review_comment",
    "issue_comment",
    "issues",
    "schedule",
];

#[derive(Debug, Clone, Default)]
pub struct Reported {
    pub commit: Sha,
    /// The commit's check runs and statuses, oldest first.
    pub jobs: Vec<CiJob>,
    /// Each Actions run as a whole. A run that awaits approval, failed to start or is between two
    /// jobs has no check run that says so.
    pub workflows: Vec<CiJob>,
}

/// The checks that are left out, since the user says so or they may be waiting for this very run.
pub struct LeftOut<'a> {
    pub names: &'a [String],
    /// The Actions run that we are part of.
    pub own_run: Option<u64>,
}

impl LeftOut<'_> {
    pub fn has_name(&self, name: &str) -> bool {
        name.starts_with("agent-loop") || self.names.iter().any(|ignored| ignored == name)
    }

    fn has(&self, job: &CiJob) -> bool {
        self.has_name(&job.name)
            || job
                .run
                .as_ref()
                .is_some_and(|run| Some(run.id) == self.own_run)
    }
}

impl Reported {
    /// One check of each name.
    pub fn counted(&self, left_out: &LeftOut<'_>) -> Vec<CiJob> {
        let jobs = self
            .jobs
            .iter()
            .filter(|job| !is_superseded(job, &self.jobs));
        let workflows = self
            .workflows
            .iter()
            .filter(|workflow| self.says_more_than_its_jobs(workflow));
        let mut counted: Vec<CiJob> = Vec::new();
        for job in jobs.chain(workflows).filter(|job| !left_out.has(job)) {
            match counted.iter_mut().find(|known| known.name == job.name) {
                Some(known) if known.progress < job.progress => *known = job.clone(),
                Some(_) => {}
                None => counted.push(job.clone()),
            }
        }
        counted
    }

    pub fn has_run_of(&self, workflow_file: &str) -> bool {
        self.workflows
            .iter()
            .flat_map(|workflow| &workflow.run)
            .any(|run| run.file.as_deref() == Some(workflow_file))
    }

    fn says_more_than_its_jobs(&self, workflow: &CiJob) -> bool {
        let Some(run) = &workflow.run else {
            return false;
        };
        if UNRELATED_EVENTS.contains(&run.event.as_str())
            || is_superseded(workflow, &self.workflows)
        {
            return false;
        }
        let mut own_jobs = self
            .jobs
            .iter()
            .filter(|job| job.run.as_ref().is_some_and(|other| other.id == run.id));
        match workflow.progress {
            Progress::Skipped | Progress::Passed => false,
            Progress::Running | Progress::Queued(_) => {
                !own_jobs.any(|job| job.progress.is_underway())
            }
            Progress::Aborted | Progress::Failed => {
                !own_jobs.any(|job| job.progress >= Progress::Aborted)
            }
        }
    }
}

/// A later run of the same workflow and event takes the place of an earlier one, unless it was skipped.
fn is_superseded(job: &CiJob, all: &[CiJob]) -> bool {
    let Some(run) = &job.run else { return false };
    let is_later = |other: &WorkflowRun| {
        other.id > run.id
            && other.event == run.event
            && other.workflow == run.workflow
            && other.file == run.file
    };
    let mut rivals = all
        .iter()
        .filter(|other| other.name == job.name && other.progress != Progress::Skipped);
    rivals.any(|other| other.run.as_ref().is_some_and(is_later))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(name: &str, run: u64, progress: Progress) -> CiJob {
        let run = WorkflowRun {
            id: run,
            event: "pull_request".into(),
            workflow: "CI".into(),
            file: None,
        };
        CiJob {
            name: name.into(),
            progress,
            run: Some(run),
            ..CiJob::default()
        }
    }

    #[test]
    fn a_workflow_counts_where_none_of_its_jobs_tells_its_state() {
        use Progress::{Aborted, Failed, Passed, Running};
        let counted = |jobs: &[CiJob], workflows: &[CiJob]| {
            let reported = Reported {
                jobs: jobs.into(),
                workflows: workflows.into(),
                ..Reported::default()
            };
            let counted = reported.counted(&LeftOut {
                names: &["flaky".into()],
                own_run: Some(9),
            });
            crate::text::list(
                counted
                    .iter()
                    .map(|job| format!("{} {:?}", job.name, job.progress)),
            )
        };
        assert_eq!(counted(&[], &[job("CI", 1, Aborted)]), "CI Aborted");
        assert_eq!(
            counted(&[job("build", 1, Passed)], &[job("CI", 1, Running)]),
            "build Passed, CI Running"
        );
        assert_eq!(
            counted(&[job("build", 1, Passed)], &[job("CI", 1, Aborted)]),
            "build Passed, CI Aborted"
        );
        assert_eq!(
            counted(&[job("build", 1, Passed)], &[job("CI", 1, Passed)]),
            "build Passed"
        );
        assert_eq!(
            counted(&[job("build", 1, Failed)], &[job("CI", 1, Aborted)]),
            "build Failed"
        );
        assert_eq!(
            counted(&[job("flaky", 1, Failed)], &[job("CI", 1, Aborted)]),
            ""
        );
        assert_eq!(
            counted(&[job("flaky", 1, Running)], &[job("CI", 1, Running)]),
            ""
        );
        assert_eq!(counted(&[], &[job("CI", 9, Running)]), "");
        assert_eq!(
            counted(
                &[job("build", 2, Passed)],
                &[job("CI", 1, Aborted), job("CI", 2, Passed)]
            ),
            "build Passed"
        );
    }
}
