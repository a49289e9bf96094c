//! The fake GitHub's checks, workflows and merges.

use std::sync::Arc;

use serde_json::{Value, json};

use super::github::actor;
use super::{Fault, GitHub, Hub};

/// The checks of a commit, by its `calc.py`: each a name and a state. `NAME by LOGIN` is a status.
type Checks = Arc<dyn Fn(&str, &Ci) -> Vec<(&'static str, &'static str)> + Send + Sync>;

#[derive(Default)]
pub struct Ci {
    checks: Option<Checks>,
    /// How often the checks alone were asked for.
    pub polls: usize,
    /// By the base's protection.
    pub required: Vec<&'static str>,
    /// Those of the base's rulesets, as REST lists them.
    pub rules: Vec<Value>,
    /// The check suites of every commit but the base's tip.
    pub suites: Vec<Value>,
    /// What differs from a pull request that can be merged.
    pub obstacles: Value,
    pub labels: Vec<Value>,
    /// The inputs of each.
    pub dispatches: Vec<Value>,
    /// The head and the method of each.
    pub merges: Vec<(String, String)>,
    pub(super) merged_onto: Option<String>,
}

/// The suite of the workflow that all check runs belong to.
pub fn suite(status: &str, conclusion: Option<&str>) -> Value {
    let run = json!({
        "databaseId": 4, "event": "pull_request", "url": "https://github.com/acme/app/actions/runs/4",
        "workflow": {"name": "CI"}, "file": {"path": ".github/workflows/ci.yml"},
    });
    json!({"status": status, "conclusion": conclusion, "workflowRun": run})
}

impl GitHub {
    pub fn set_checks(
        &self,
        checks: impl Fn(&str, &Ci) -> Vec<(&'static str, &'static str)> + Send + Sync + 'static,
    ) {
        self.hub().ci.checks = Some(Arc::new(checks));
    }

    pub(super) fn rollup(&self, hub: &Hub, commit: &str) -> Value {
        let source = || {
            String::from_utf8(
                self.origin
                    .command(
                        which::which("git").unwrap(),
                        &format!("show {commit}:calc.py"),
                    )
                    .output()
                    .unwrap()
                    .stdout,
            )
            .unwrap()
        };
        let node = |(name, state): (&str, &str)| match name.split_once(" by ") {
            Some((context, login)) => {
                json!({"context": context, "state": state, "creator": actor(Some(login))})
            }
            None => json!({
                "name": name, "status": state, "conclusion": (!["QUEUED", "IN_PROGRESS"].contains(&state)).then_some(state), "databaseId": 5,
                "detailsUrl": "https://github.com/acme/app/actions/runs/4/job/5", "checkSuite": suite("COMPLETED", None),
            }),
        };
        let nodes: Vec<Value> = hub
            .ci
            .checks
            .iter()
            .flat_map(|checks| checks(&source(), &hub.ci))
            .map(node)
            .collect();
        let suites = if commit == self.tip("main") {
            &[]
        } else {
            &hub.ci.suites[..]
        };
        json!({"oid": commit, "statusCheckRollup": {"contexts": {"nodes": nodes}}, "checkSuites": {"nodes": suites}})
    }

    pub(super) fn query_landing(
        &self,
        hub: &mut Hub,
        query: &str,
        variables: &Value,
    ) -> Option<Value> {
        if let Some(commit) = variables["commit"].as_str() {
            hub.ci.polls += 1;
            Some(
                json!({"object": self.rollup(hub, commit), "pullRequest": {"headRefOid": self.head(), "baseRef": {"target": {"oid": self.tip("main")}}}}),
            )
        } else if query.contains("mergeStateStatus") {
            let mut pull = json!({"mergeStateStatus": "CLEAN"});
            pull.as_object_mut()?
                .extend(hub.ci.obstacles.as_object().cloned().unwrap_or_default());
            Some(json!({"pullRequest": pull}))
        } else {
            None
        }
    }

    pub(super) fn route_landing(
        &self,
        hub: &mut Hub,
        method: &str,
        path: &[&str],
        query: &str,
        body: &Value,
    ) -> Option<Result<Value, Fault>> {
        Some(Ok(match (method, path) {
            ("GET", ["actions", "jobs", "5", "logs"]) => return Some(Err(Fault::Reply(302, format!("location: http://127.0.0.1:{}/log\r\n", hub.port), Value::Null))),
            ("GET", ["branches", "main"]) => json!({"protection": {"required_status_checks": {"contexts": hub.ci.required}}}),
            ("GET", ["rules", "branches", "main"]) => json!(hub.ci.rules),
            ("GET", ["log"]) => "2026-01-01T00:00:00.0Z add(1, 2) gave -1\n2026-01-01T00:00:01.0Z ##[error]Exit 1.\n2026-01-01T00:00:02.0Z Cleaning up".into(),
            ("GET", ["actions", "workflows", "ci.yml", "runs"]) => {
                let runs = hub.ci.dispatches.iter().filter(|inputs| query.contains(inputs["expected_head_sha"].as_str().unwrap()));
                json!({"workflow_runs": runs.collect::<Vec<_>>()})
            }
            ("POST", ["actions", "workflows", "ci.yml", "dispatches"]) => {
                hub.ci.dispatches.push(body["inputs"].clone());
                json!({})
            }
            ("POST", ["issues", _, "labels"]) => {
                hub.ci.labels.push(body["labels"][0].clone());
                json!({})
            }
            ("PUT", ["pulls", number, "merge"]) => return Some(self.merge(hub, number.parse().unwrap(), body)),
            _ => return None,
        }))
    }

    fn merge(&self, hub: &mut Hub, number: u64, body: &Value) -> Result<Value, Fault> {
        let head = self.tip(
            hub.issues
                .get(&number)
                .and_then(|pull| pull.branches.as_ref())
                .map_or("feature", |(head, _)| head),
        );
        if !hub.ci.merges.is_empty() || body["sha"] != head {
            return Err(Fault::status(if hub.ci.merges.is_empty() {
                409
            } else {
                405
            }));
        }
        hub.ci.merged_onto = Some(self.tip("main"));
        hub.pull = json!({"merged": true, "closed": true, "baseRefOid": hub.ci.merged_onto});
        hub.issues
            .values_mut()
            .for_each(|issue| (issue.closed, issue.merged) = (true, issue.branches.is_some()));
        self.origin
            .git(&format!("update-ref refs/pull/{number}/head {head}"));
        self.origin
            .git(&format!("update-ref refs/heads/main {head}"));
        hub.ci
            .merges
            .push((head, body["merge_method"].as_str().unwrap().into()));
        Ok(json!({"merged": true}))
    }
}
