//! Reads the checks, statuses and workflow runs that GraphQL reports on a commit.

use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;

use super::wire::{self, Actor, Connection, Named};
use crate::engine::Sha;
use crate::engine::ci::{CiJob, JobKind, Progress, Reported, WorkflowRun};

pub(super) const FRAGMENTS: &str = "
fragment rollup on Commit {
  oid
  statusCheckRollup { contexts(first: 100, after: $checksAfter) {
    pageInfo { hasNextPage endCursor }
    nodes {
      ... on CheckRun { name status conclusion startedAt detailsUrl databaseId title summary checkSuite { ...run } }
      ... on StatusContext { context state description targetUrl creator { __typename login } }
    }
  } }
  checkSuites(first: 100, after: $suitesAfter) {
    pageInfo { hasNextPage endCursor }
    nodes { status conclusion updatedAt ...run }
  }
}
fragment run on CheckSuite { workflowRun { databaseId event url workflow { name } file { path } } }";

/// One page of the `rollup` fragment.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct CommitChecks {
    oid: Option<Sha>,
    status_check_rollup: Rollup,
    check_suites: Connection<Suite>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rollup {
    contexts: Connection<Check>,
}

/// A check run or a commit status.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Check {
    // The fields of a check run.
    name: Option<String>,
    status: Option<State>,
    conclusion: Option<State>,
    started_at: String,
    details_url: Option<String>,
    #[serde(deserialize_with = "wire::id")]
    database_id: Option<u64>,
    title: Option<String>,
    summary: Option<String>,
    check_suite: Suite,
    // The fields of a commit status.
    context: Option<String>,
    state: Option<State>,
    description: Option<String>,
    target_url: Option<String>,
    creator: Actor,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Suite {
    status: State,
    conclusion: Option<State>,
    updated_at: String,
    workflow_run: RunNode,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RunNode {
    #[serde(deserialize_with = "wire::id")]
    database_id: Option<u64>,
    event: String,
    url: String,
    workflow: Named,
    file: WorkflowFile,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WorkflowFile {
    path: Option<String>,
}

/// A status, state or conclusion. It keeps GitHub's word, since a summary shows even an unknown
/// word.
#[derive(Default, Deserialize)]
struct State(String);

impl State {
    fn progress(&self, queued_at: &str) -> Progress {
        match self.0.as_str() {
            "SUCCESS" | "NEUTRAL" => Progress::Passed,
            "SKIPPED" => Progress::Skipped,
            "FAILURE" | "ERROR" | "TIMED_OUT" => Progress::Failed,
            "CANCELLED" | "STARTUP_FAILURE" | "STALE" | "ACTION_REQUIRED" => Progress::Aborted,
            "QUEUED" | "WAITING" | "REQUESTED" => Progress::Queued(time_since(queued_at)),
            // An unknown word must not pass.
            _ => Progress::Running,
        }
    }

    fn workflow_summary(&self) -> String {
        match self.0.as_str() {
            "ACTION_REQUIRED" | "WAITING" => "awaits approval".to_owned(),
            "STARTUP_FAILURE" => "failed to start".to_owned(),
            "FAILURE" => "failed outside any job of the pull request".to_owned(),
            other => other.to_lowercase().replace('_', " "),
        }
    }
}

fn time_since(time: &str) -> Option<Duration> {
    let time = time.parse().ok()?;
    Timestamp::now().duration_since(time).try_into().ok()
}

impl CommitChecks {
    /// `None` unless this page holds all that is reported on the commit.
    pub fn if_complete(&self) -> Option<Reported> {
        if self.next_jobs_cursor().is_some() || self.next_suites_cursor().is_some() {
            return None;
        }
        Some(Reported {
            commit: self.oid.clone()?,
            jobs: self.jobs().collect(),
            workflows: self.workflows().collect(),
        })
    }

    /// A null check becomes a nameless job that is still running, so that it cannot pass unseen.
    pub fn jobs(&self) -> impl Iterator<Item = CiJob> {
        self.status_check_rollup
            .contexts
            .entries()
            .map(|check| match check {
                Some(check) => check.job(),
                None => Check::default().job(),
            })
    }

    pub fn workflows(&self) -> impl Iterator<Item = CiJob> {
        self.check_suites.nodes().filter_map(Suite::workflow)
    }

    pub fn next_jobs_cursor(&self) -> Option<String> {
        self.status_check_rollup.contexts.next_cursor()
    }

    pub fn next_suites_cursor(&self) -> Option<String> {
        self.check_suites.next_cursor()
    }
}

impl Check {
    fn job(&self) -> CiJob {
        let run = self.check_suite.run();
        let state = self
            .conclusion
            .as_ref()
            .or(self.state.as_ref())
            .or(self.status.as_ref());
        CiJob {
            name: join_lines(&[&self.name, &self.context]),
            kind: if self.context.is_some() {
                JobKind::Status
            } else {
                JobKind::CheckRun
            },
            progress: state.map_or(Progress::Running, |state| state.progress(&self.started_at)),
            url: join_lines(&[&self.details_url, &self.target_url]),
            summary: join_lines(&[&self.title, &self.summary, &self.description]),
            // Only a job of GitHub Actions has a log.
            log: if run.is_some() {
                self.database_id
            } else {
                None
            },
            creator: self.creator.login(),
            run,
        }
    }
}

fn join_lines(fields: &[&Option<String>]) -> String {
    let present: Vec<&str> = fields.iter().filter_map(|field| field.as_deref()).collect();
    present.join("\n")
}

impl Suite {
    fn run(&self) -> Option<WorkflowRun> {
        let run = &self.workflow_run;
        Some(WorkflowRun {
            id: run.database_id?,
            event: run.event.clone(),
            workflow: run.workflow.name.clone(),
            file: run.file.path.clone(),
        })
    }

    /// `None` for the suite of an app other than Actions. GitHub makes a suite for every installed
    /// app, and many stay queued for ever.
    fn workflow(&self) -> Option<CiJob> {
        let run = self.run()?;
        let state = self.conclusion.as_ref().unwrap_or(&self.status);
        Some(CiJob {
            name: run.workflow.clone(),
            kind: JobKind::Workflow,
            // Only a job's failure is the coder's to fix.
            progress: state.progress(&self.updated_at).min(Progress::Aborted),
            url: self.workflow_run.url.clone(),
            summary: state.workflow_summary(),
            run: Some(run),
            ..CiJob::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_withheld_check_or_an_unknown_conclusion_never_passes() {
        let commit: CommitChecks = wire::decode(json!({
            "oid": "abc",
            "statusCheckRollup": {"contexts": {"nodes": [
                null,
                {"name": "new", "status": "COMPLETED", "conclusion": "SPLENDID", "checkSuite": null},
                {"name": "test", "conclusion": "SUCCESS", "databaseId": "9", "checkSuite": {"workflowRun": {"databaseId": 4, "file": null}}},
            ]}},
            "checkSuites": {"nodes": [null, {"status": "QUEUED", "workflowRun": null}]},
        })).unwrap();
        let reported = commit.if_complete().unwrap();
        let jobs: Vec<_> = reported
            .jobs
            .into_iter()
            .map(|job| (job.progress, job.log))
            .collect();
        assert_eq!(
            jobs,
            [
                (Progress::Running, None),
                (Progress::Running, None),
                (Progress::Passed, Some(9))
            ]
        );
        assert!(reported.workflows.is_empty());
    }
}
