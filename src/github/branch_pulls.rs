//! The pull requests whose head branch has a given name.

use serde::{Deserialize, Serialize};

use super::wire::{Actor, Connection, InRepository, RepoVariables};
use super::{ApiError, Client, RepoName};

const QUERY: &str = "
query($owner: String!, $name: String!, $branch: String!) {
  repository(owner: $owner, name: $name) {
    pullRequests(headRefName: $branch, first: 100, orderBy: {field: CREATED_AT, direction: DESC}) {
      nodes { number url closed isCrossRepository headRepositoryOwner { login } }
    }
  }
}";

#[derive(Debug, Clone)]
pub struct BranchPull {
    pub number: u32,
    pub url: String,
    pub closed: bool,
    /// The owner of the fork that has the branch. `None` for a branch of the repository itself.
    pub fork_owner: Option<String>,
}

#[derive(Serialize)]
struct Variables<'a> {
    #[serde(flatten)]
    repo: RepoVariables<'a>,
    branch: &'a str,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RepositoryNode {
    pull_requests: Connection<PullNode>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PullNode {
    number: Option<u32>,
    url: String,
    closed: bool,
    is_cross_repository: bool,
    head_repository_owner: Actor,
}

impl PullNode {
    fn branch_pull(&self) -> Option<BranchPull> {
        let owner = self.head_repository_owner.login().unwrap_or_default();
        Some(BranchPull {
            number: self.number?,
            url: self.url.clone(),
            closed: self.closed,
            fork_owner: self.is_cross_repository.then_some(owner),
        })
    }
}

impl Client {
    /// The newest 100, open or not, from the repository and from its forks. The newest comes first.
    pub async fn pulls_of_branch(
        &self,
        repo: &RepoName,
        branch: &str,
    ) -> Result<Vec<BranchPull>, ApiError> {
        let variables = Variables {
            repo: RepoVariables::new(repo),
            branch,
        };
        let data: InRepository<RepositoryNode> = self.graphql(QUERY, variables).await?;
        let pulls = data.repository.pull_requests;
        Ok(pulls.nodes().filter_map(PullNode::branch_pull).collect())
    }
}
