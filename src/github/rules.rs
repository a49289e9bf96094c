//! What a branch's protection and rulesets require of a head.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{ApiError, Client, RepoName};

const PAGE_SIZE: usize = 100;

#[derive(Debug, Clone, Default)]
pub struct Required {
    pub checks: Vec<String>,
    /// The paths of the required workflows' files.
    pub workflows: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Branch {
    protection: Option<Protection>,
}

#[derive(Deserialize)]
struct Protection {
    required_status_checks: Option<ProtectedChecks>,
}

#[derive(Deserialize)]
struct ProtectedChecks {
    #[serde(default)]
    contexts: Vec<String>,
}

#[derive(Deserialize)]
struct Rule {
    parameters: Option<Parameters>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Parameters {
    required_status_checks: Vec<RequiredCheck>,
    workflows: Vec<RequiredWorkflow>,
}

#[derive(Deserialize)]
struct RequiredCheck {
    context: String,
}

#[derive(Deserialize)]
struct RequiredWorkflow {
    path: String,
}

impl Client {
    /// Uses REST, since GraphQL shows protection differently to administrators, writers and apps.
    pub async fn required_of(&self, repo: &RepoName, branch: &str) -> Result<Required, ApiError> {
        let escape =
            |part: &str| url::form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>();
        let branch = branch.split('/').map(escape).collect::<Vec<_>>().join("/");
        let described: Branch = self
            .read_if_allowed(&format!("repos/{repo}/branches/{branch}"))
            .await?;
        let protected = described
            .protection
            .and_then(|protection| protection.required_status_checks);
        let mut required = Required {
            checks: protected.map(|checks| checks.contexts).unwrap_or_default(),
            workflows: Vec::new(),
        };
        for page in 1.. {
            let path =
                format!("repos/{repo}/rules/branches/{branch}?per_page={PAGE_SIZE}&page={page}");
            let rules: Vec<Rule> = self.read_if_allowed(&path).await?;
            let is_last = rules.len() < PAGE_SIZE;
            for parameters in rules.into_iter().filter_map(|rule| rule.parameters) {
                for check in parameters.required_status_checks {
                    required.checks.push(check.context);
                }
                for workflow in parameters.workflows {
                    required.workflows.push(workflow.path);
                }
            }
            if is_last {
                break;
            }
        }
        Ok(required)
    }

    /// A refusal gives the default: a free plan and an old server have no rulesets. A rule that we
    /// may not see still shows in the merge state, which is read before any merge. An empty reply
    /// is an error.
    async fn read_if_allowed<T: DeserializeOwned + Default>(
        &self,
        path: &str,
    ) -> Result<T, ApiError> {
        match self.get::<Value>(path).await {
            Ok(reply) => T::deserialize(reply)
                .map_err(|error| ApiError::Uncertain(format!("{path}: {error}"))),
            Err(ApiError::Refused { .. }) => Ok(T::default()),
            Err(error) => Err(error),
        }
    }
}
