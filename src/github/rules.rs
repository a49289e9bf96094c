//! What a branch's protection and rulesets require of a head, and of its merge.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::wire::Connection;
use super::{ApiError, Client, RepoName};
use crate::config::MergeMethod;
use crate::text::url_path;

const PAGE_SIZE: usize = 100;

/// The fields of a pull request that [`MergeRules`] reads. An older server does not have them all.
pub(super) const MERGE_RULE_FIELDS: &str = "
baseRef {
  refUpdateRule { requiresLinearHistory }
  rules(first: 100) { nodes { type parameters { ... on PullRequestParameters { allowedMergeMethods } } } }
}";

/// A base branch, with what its rules say of merging.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct MergeRules {
    ref_update_rule: ClassicRule,
    rules: Connection<RuleNode>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClassicRule {
    requires_linear_history: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RuleNode {
    #[serde(rename = "type")]
    kind: String,
    parameters: MergeParameters,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MergeParameters {
    allowed_merge_methods: Option<Vec<String>>,
}

impl MergeRules {
    pub fn allow(&self, method: MergeMethod) -> bool {
        let is_linear = self.ref_update_rule.requires_linear_history
            || (self.rules.nodes()).any(|rule| rule.kind == "REQUIRED_LINEAR_HISTORY");
        if is_linear && method == MergeMethod::Merge {
            return false;
        }
        let is_method = |name: &String| name.eq_ignore_ascii_case(method.as_str());
        self.rules
            .nodes()
            .filter_map(|rule| rule.parameters.allowed_merge_methods.as_ref())
            .all(|allowed| allowed.iter().any(is_method))
    }
}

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
        let branch = url_path(branch);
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
