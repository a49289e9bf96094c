//! A commit's check runs and statuses, their logs, and starting a workflow.

use http::Method;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::rollup::{CommitChecks, FRAGMENTS};
use super::wire::{GitObject, InRepository, ThreadVariables};
use super::{ApiError, Client, Thread};
use crate::engine::Sha;
use crate::engine::ci::Reported;

/// Room for the failure, and for all that a job prints after it.
const LOG_END_BYTES: usize = 4 << 20;

const QUERY: &str = "
query($owner: String!, $name: String!, $number: Int!, $commit: GitObjectID!, $checksAfter: String, $suitesAfter: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) { closed headRefOid baseRef { target { oid } } }
    object(oid: $commit) { ...rollup }
  }
}";

/// The state of the pull request at a poll of its checks. A change in it ends the wait for CI.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tips {
    closed: bool,
    head: Option<Sha>,
    base: Option<Sha>,
}

#[derive(Serialize)]
struct Variables<'a> {
    #[serde(flatten)]
    pull: ThreadVariables<'a>,
    commit: &'a Sha,
    /// Left out of the first request.
    #[serde(flatten)]
    cursors: Option<&'a Cursors>,
}

/// Where each list goes on. `None` once a list has been read to its end.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Cursors {
    checks_after: Option<String>,
    suites_after: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RepositoryNode {
    pull_request: PullNode,
    object: CommitChecks,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PullNode {
    closed: bool,
    head_ref_oid: Option<Sha>,
    base_ref: BaseRef,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BaseRef {
    target: GitObject,
}

#[derive(Serialize)]
struct NewLabels<'a> {
    labels: [&'a str; 1],
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WorkflowRuns {
    workflow_runs: Vec<Option<IgnoredAny>>,
}

#[derive(Serialize)]
struct Dispatch<'a, I> {
    #[serde(rename = "ref")]
    branch: &'a str,
    inputs: I,
}

impl Client {
    /// One request for each 100 checks or suites.
    pub async fn checks(&self, pull: &Thread, commit: &Sha) -> Result<(Reported, Tips), ApiError> {
        let query = format!("{QUERY}{FRAGMENTS}");
        let mut reported = Reported {
            commit: commit.clone(),
            ..Reported::default()
        };
        let mut cursors: Option<Cursors> = None;
        loop {
            let variables = Variables {
                pull: pull.variables(),
                commit,
                cursors: cursors.as_ref(),
            };
            let data: InRepository<RepositoryNode> = self.graphql(&query, variables).await?;
            let page = data.repository.object;
            let mut next = Cursors {
                checks_after: None,
                suites_after: None,
            };
            if cursors
                .as_ref()
                .is_none_or(|sent| sent.checks_after.is_some())
            {
                reported.jobs.extend(page.jobs());
                next.checks_after = page.next_jobs_cursor();
            }
            if cursors
                .as_ref()
                .is_none_or(|sent| sent.suites_after.is_some())
            {
                reported.workflows.extend(page.workflows());
                next.suites_after = page.next_suites_cursor();
            }
            if next.checks_after.is_none() && next.suites_after.is_none() {
                let pull = data.repository.pull_request;
                let tips = Tips {
                    closed: pull.closed,
                    head: pull.head_ref_oid,
                    base: pull.base_ref.target.oid,
                };
                return Ok((reported, tips));
            }
            cursors = Some(next);
        }
    }

    /// The end of a job's log. `None` if the log cannot be downloaded, as when it has expired.
    pub async fn job_log(&self, pull: &Thread, job: u64) -> Option<String> {
        let path = format!("repos/{}/actions/jobs/{job}/logs", pull.repo);
        self.download_end(&path, LOG_END_BYTES).await
    }

    pub async fn add_label(&self, pull: &Thread, label: &str) -> Result<(), ApiError> {
        let path = format!("repos/{}/issues/{}/labels", pull.repo, pull.number);
        self.write(Method::POST, &path, NewLabels { labels: [label] })
            .await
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
        let runs: WorkflowRuns = self.get(&path).await?;
        Ok(matches!(runs.workflow_runs.first(), Some(Some(_))))
    }

    pub async fn dispatch(
        &self,
        pull: &Thread,
        workflow: &str,
        branch: &str,
        inputs: impl Serialize,
    ) -> Result<(), ApiError> {
        let path = format!(
            "repos/{}/actions/workflows/{workflow}/dispatches",
            pull.repo
        );
        self.write(Method::POST, &path, Dispatch { branch, inputs })
            .await
    }
}
