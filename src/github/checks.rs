//! A commit's check runs and statuses, their logs, and starting a workflow.

use http::Method;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::thread::{login, next_cursor, nodes, text};
use super::{ApiError, Client, Thread};
use crate::engine::Sha;
use crate::engine::ci::{Job, Progress};

/// Room for the failure, and for all that a job prints after it.
const LOG_END_BYTES: usize = 4 << 20;

pub(super) const FRAGMENTS: &str = "
fragment rollup on Commit {
  oid
  statusCheckRollup { contexts(first: 100, after: $checksAfter) {
    pageInfo { hasNextPage endCursor }
    nodes {
      ... on CheckRun {
        name status conclusion startedAt detailsUrl databaseId title summary
        checkSuite { workflowRun { databaseId event workflow { name } } }
      }
      ... on StatusContext { context state description targetUrl creator { __typename login } }
    }
  } }
}";

const QUERY: &str = "
query($owner: String!, $name: String!, $number: Int!, $commit: GitObjectID!, $checksAfter: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) { closed headRefOid baseRef { target { oid } } }
    object(oid: $commit) { ...rollup }
  }
}";

#[derive(Debug, Clone, Default)]
pub struct Checks {
    pub commit: Sha,
    /// Oldest first, each with the Actions run that it is part of.
    pub jobs: Vec<(Job, Option<WorkflowRun>)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WorkflowRun {
    pub id: u64,
    /// A later run of the same workflow and event takes the place of an earlier one.
    pub kind: String,
}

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
    node["databaseId"].as_u64().or_else(|| node["databaseId"].as_str()?.parse().ok())
}

impl Checks {
    /// `None` unless this is all of them.
    pub(super) fn whole(commit: &Value) -> Option<Self> {
        let checks =
            Self { commit: Sha::new(commit["oid"].as_str()?), jobs: nodes(contexts(commit)).map(job).collect() };
        next_cursor(contexts(commit)).is_none().then_some(checks)
    }
}

fn job(node: &Value) -> (Job, Option<WorkflowRun>) {
    let run = &node["checkSuite"]["workflowRun"];
    let run = id_of(run).map(|id| WorkflowRun { id, kind: format!("{} {}", run["workflow"]["name"], run["event"]) });
    let field = |keys: &[&str]| keys.iter().filter_map(|key| node[key].as_str()).collect::<Vec<_>>().join("\n");
    let queued_for = || Timestamp::now().duration_since(node["startedAt"].as_str()?.parse().ok()?).try_into().ok();
    let progress = match node["conclusion"].as_str().or(node["state"].as_str()).or(node["status"].as_str()) {
        Some("SUCCESS" | "NEUTRAL") => Progress::Passed,
        Some("SKIPPED") => Progress::Skipped,
        Some("FAILURE" | "ERROR" | "TIMED_OUT") => Progress::Failed,
        Some("CANCELLED" | "STARTUP_FAILURE" | "STALE" | "ACTION_REQUIRED") => Progress::Aborted,
        Some("QUEUED" | "WAITING" | "REQUESTED") => Progress::Queued(queued_for()),
        // What we do not know must not pass.
        _ => Progress::Running,
    };
    let job = Job {
        name: field(&["name", "context"]),
        progress,
        url: field(&["detailsUrl", "targetUrl"]),
        summary: field(&["title", "summary", "description"]),
        log: id_of(node).filter(|_| run.is_some()),
        creator: login(&node["creator"]),
    };
    (job, run)
}

impl Client {
    /// One request for each 100 checks.
    pub async fn checks(&self, pull: &Thread, commit: &Sha) -> Result<(Checks, Tips), ApiError> {
        let (mut checks, mut variables) = (Checks { commit: commit.clone(), jobs: Vec::new() }, pull.variables());
        variables["commit"] = json!(commit);
        loop {
            let data = self.graphql(&format!("{QUERY}{FRAGMENTS}"), variables.clone()).await?;
            let (page, pull) = (contexts(&data["repository"]["object"]), &data["repository"]["pullRequest"]);
            checks.jobs.extend(nodes(page).map(job));
            let Some(cursor) = next_cursor(page) else {
                let (head, base) = (text(&pull["headRefOid"]), text(&pull["baseRef"]["target"]["oid"]));
                return Ok((checks, Tips { closed: pull["closed"] == true, head, base }));
            };
            variables["checksAfter"] = cursor.into();
        }
    }

    /// The checks that the base's protection requires; none where we may not see its rules.
    pub async fn required_checks(&self, pull: &Thread) -> Result<Vec<String>, ApiError> {
        let query = "query($owner: String!, $name: String!, $number: Int!) { repository(owner: $owner, name: $name) {
            pullRequest(number: $number) { baseRef { branchProtectionRule { requiredStatusCheckContexts } } } } }";
        let data = match self.graphql(query, pull.variables()).await {
            Err(ApiError::Refused { .. }) => Value::Null,
            other => other?,
        };
        let names =
            &data["repository"]["pullRequest"]["baseRef"]["branchProtectionRule"]["requiredStatusCheckContexts"];
        Ok(names.as_array().into_iter().flatten().map(text).collect())
    }

    /// Its end. `None` if it cannot be had, as when it has expired.
    pub async fn job_log(&self, pull: &Thread, job: u64) -> Option<String> {
        self.download_end(&format!("repos/{}/actions/jobs/{job}/logs", pull.repo), LOG_END_BYTES).await
    }

    pub async fn add_label(&self, pull: &Thread, label: &str) -> Result<(), ApiError> {
        let path = format!("repos/{}/issues/{}/labels", pull.repo, pull.number);
        self.rest(Method::POST, &path, Some(json!({"labels": [label]}))).await.map(drop)
    }

    pub async fn was_dispatched(&self, pull: &Thread, workflow: &str, head: &Sha) -> Result<bool, ApiError> {
        let path = format!(
            "repos/{}/actions/workflows/{workflow}/runs?event=workflow_dispatch&head_sha={head}&per_page=1",
            pull.repo
        );
        Ok(self.rest(Method::GET, &path, None).await?["workflow_runs"][0].is_object())
    }

    pub async fn dispatch(&self, pull: &Thread, workflow: &str, branch: &str, inputs: &Value) -> Result<(), ApiError> {
        let path = format!("repos/{}/actions/workflows/{workflow}/dispatches", pull.repo);
        self.rest(Method::POST, &path, Some(json!({"ref": branch, "inputs": inputs}))).await.map(drop)
    }
}
