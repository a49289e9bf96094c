//! A commit's check runs and statuses, their logs, and starting a workflow.

use http::Method;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::thread::{login, next_cursor, nodes, text};
use super::{ApiError, Client, Thread};
use crate::engine::Sha;
use crate::engine::ci::{CiJob, JobKind, Progress, Reported, WorkflowRun};

/// Room for the failure, and for all that a job prints after it.
const LOG_END_BYTES: usize = 4 << 20;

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

const QUERY: &str = "
query($owner: String!, $name: String!, $number: Int!, $commit: GitObjectID!, $checksAfter: String, $suitesAfter: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) { closed headRefOid baseRef { target { oid } } }
    object(oid: $commit) { ...rollup }
  }
}";

/// What a poll also learns: if any of it changes, the wait is over.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tips {
    closed: bool,
    head: String,
    base: String,
}

fn contexts(commit: &Value) -> &Value {
    &commit["statusCheckRollup"]["contexts"]
}

fn id_of(node: &Value) -> Option<u64> {
    node["databaseId"]
        .as_u64()
        .or_else(|| node["databaseId"].as_str()?.parse().ok())
}

/// `None` unless this is all that is reported on the commit.
pub(super) fn whole(commit: &Value) -> Option<Reported> {
    let is_whole =
        next_cursor(contexts(commit)).is_none() && next_cursor(&commit["checkSuites"]).is_none();
    let reported = Reported {
        commit: Sha::new(commit["oid"].as_str()?),
        jobs: nodes(contexts(commit)).map(job).collect(),
        workflows: nodes(&commit["checkSuites"]).filter_map(workflow).collect(),
    };
    is_whole.then_some(reported)
}

fn workflow_run(suite: &Value) -> Option<WorkflowRun> {
    let run = &suite["workflowRun"];
    Some(WorkflowRun {
        id: id_of(run)?,
        event: text(&run["event"]),
        workflow: text(&run["workflow"]["name"]),
        file: run["file"]["path"].as_str().map(Into::into),
    })
}

fn state_of(node: &Value) -> &str {
    node["conclusion"]
        .as_str()
        .or(node["state"].as_str())
        .or(node["status"].as_str())
        .unwrap_or_default()
}

/// `since` is when it was queued.
fn progress(state: &str, since: &Value) -> Progress {
    let queued_for = || {
        Timestamp::now()
            .duration_since(since.as_str()?.parse().ok()?)
            .try_into()
            .ok()
    };
    match state {
        "SUCCESS" | "NEUTRAL" => Progress::Passed,
        "SKIPPED" => Progress::Skipped,
        "FAILURE" | "ERROR" | "TIMED_OUT" => Progress::Failed,
        "CANCELLED" | "STARTUP_FAILURE" | "STALE" | "ACTION_REQUIRED" => Progress::Aborted,
        "QUEUED" | "WAITING" | "REQUESTED" => Progress::Queued(queued_for()),
        // What we do not know must not pass.
        _ => Progress::Running,
    }
}

fn job(node: &Value) -> CiJob {
    let run = workflow_run(&node["checkSuite"]);
    let field = |keys: &[&str]| {
        keys.iter()
            .filter_map(|key| node[key].as_str())
            .collect::<Vec<_>>()
            .join("\n")
    };
    CiJob {
        name: field(&["name", "context"]),
        kind: if node["context"].is_string() {
            JobKind::Status
        } else {
            JobKind::CheckRun
        },
        progress: progress(state_of(node), &node["startedAt"]),
        url: field(&["detailsUrl", "targetUrl"]),
        summary: field(&["title", "summary", "description"]),
        log: id_of(node).filter(|_| run.is_some()),
        creator: login(&node["creator"]),
        run,
    }
}

/// `None` for another app's suite. GitHub makes one for every installed app, and many stay queued for ever.
fn workflow(suite: &Value) -> Option<CiJob> {
    let run = workflow_run(suite)?;
    let summary = match state_of(suite) {
        "ACTION_REQUIRED" | "WAITING" => "awaits approval".to_owned(),
        "STARTUP_FAILURE" => "failed to start".to_owned(),
        "FAILURE" => "failed outside any job of the pull request".to_owned(),
        other => other.to_lowercase().replace('_', " "),
    };
    Some(CiJob {
        name: run.workflow.clone(),
        kind: JobKind::Workflow,
        // Only a job's failure is the coder's to fix.
        progress: progress(state_of(suite), &suite["updatedAt"]).min(Progress::Aborted),
        url: text(&suite["workflowRun"]["url"]),
        summary,
        run: Some(run),
        ..CiJob::default()
    })
}

impl Client {
    /// One request for each 100 checks or suites.
    pub async fn checks(&self, pull: &Thread, commit: &Sha) -> Result<(Reported, Tips), ApiError> {
        let mut reported = Reported {
            commit: commit.clone(),
            ..Reported::default()
        };
        let mut variables = pull.variables();
        variables["commit"] = json!(commit);
        let mut wants_jobs = true;
        let mut wants_suites = true;
        loop {
            let data = self
                .graphql(&format!("{QUERY}{FRAGMENTS}"), variables.clone())
                .await?;
            let object = &data["repository"]["object"];
            if wants_jobs {
                reported.jobs.extend(nodes(contexts(object)).map(job));
                variables["checksAfter"] = next_cursor(contexts(object)).into();
                wants_jobs = variables["checksAfter"].is_string();
            }
            if wants_suites {
                reported
                    .workflows
                    .extend(nodes(&object["checkSuites"]).filter_map(workflow));
                variables["suitesAfter"] = next_cursor(&object["checkSuites"]).into();
                wants_suites = variables["suitesAfter"].is_string();
            }
            if !wants_jobs && !wants_suites {
                let pull = &data["repository"]["pullRequest"];
                let tips = Tips {
                    closed: pull["closed"] == true,
                    head: text(&pull["headRefOid"]),
                    base: text(&pull["baseRef"]["target"]["oid"]),
                };
                return Ok((reported, tips));
            }
        }
    }

    /// Its end. `None` if it cannot be had, as when it has expired.
    pub async fn job_log(&self, pull: &Thread, job: u64) -> Option<String> {
        self.download_end(
            &format!("repos/{}/actions/jobs/{job}/logs", pull.repo),
            LOG_END_BYTES,
        )
        .await
    }

    pub async fn add_label(&self, pull: &Thread, label: &str) -> Result<(), ApiError> {
        let path = format!("repos/{}/issues/{}/labels", pull.repo, pull.number);
        self.rest(Method::POST, &path, Some(json!({"labels": [label]})))
            .await
            .map(drop)
    }

    pub async fn was_dispatched(
        &self,
        pull: &Thread,
        workflow: &str,
        head: &Sha,
    ) -> Result<bool, ApiError> {
        let path = format!(
            "repos/{}/actions/workflows/{workflow}/runs?event=workflow_dispatch&head_sha={head}&per_page=1",
            pull.repo
        );
        Ok(self.rest(Method::GET, &path, None).await?["workflow_runs"][0].is_object())
    }

    pub async fn dispatch(
        &self,
        pull: &Thread,
        workflow: &str,
        branch: &str,
        inputs: &Value,
    ) -> Result<(), ApiError> {
        let path = format!(
            "repos/{}/actions/workflows/{workflow}/dispatches",
            pull.repo
        );
        self.rest(
            Method::POST,
            &path,
            Some(json!({"ref": branch, "inputs": inputs})),
        )
        .await
        .map(drop)
    }
}
