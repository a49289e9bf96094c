//! The open pull requests and issues that have a label.

use serde_json::{Value, json};

use super::thread::{login, next_cursor, nodes, number_of, text};
use super::{ApiError, Client, CommentId, RepoName};
use crate::engine::Sha;

const QUERY: &str = "
query($owner: String!, $name: String!, $label: String!, $pulls: String, $issues: String) {
  repository(owner: $owner, name: $name) {
    pulls: pullRequests(first: 100, after: $pulls, states: OPEN, labels: [$label]) {
      pageInfo { hasNextPage endCursor }
      nodes { number url updatedAt author { __typename login } ...work }
    }
    issues(first: 100, after: $issues, states: OPEN, labels: [$label]) {
      pageInfo { hasNextPage endCursor }
      nodes {
        number url updatedAt author { __typename login } comments(last: 5) { ...latest }
        closedByPullRequestsReferences(first: 1) { nodes { ...work } }
      }
    }
  }
}
fragment work on PullRequest { headRefOid comments(last: 5) { ...latest } }
fragment latest on IssueCommentConnection { nodes { fullDatabaseId body } }";

const LABELLERS: &str = "
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issueOrPullRequest(number: $number) {
    ... on Issue { timelineItems(last: 100, itemTypes: LABELED_EVENT) { nodes { ...event } } }
    ... on PullRequest { timelineItems(last: 100, itemTypes: LABELED_EVENT) { nodes { ...event } } }
  } }
}
fragment event on LabeledEvent { label { name } actor { __typename login } }";

#[derive(Debug, Clone)]
pub struct Labelled {
    pub number: u32,
    pub is_pull: bool,
    pub url: String,
    pub author: Option<String>,
    pub updated_at: String,
    /// For an issue, that of its pull request.
    pub head: Option<Sha>,
    /// The last few, an issue's pull request's included.
    pub comments: Vec<(CommentId, String)>,
}

impl Labelled {
    /// How many of a thread's comments the query asks for.
    pub const COMMENTS: usize = 5;
}

fn labelled(node: &Value) -> Option<Labelled> {
    let is_pull = node["headRefOid"].is_string();
    let linked = &node["closedByPullRequestsReferences"]["nodes"][0];
    let comments = nodes(&node["comments"]).chain(nodes(&linked["comments"]));
    Some(Labelled {
        number: number_of(node)?,
        is_pull,
        url: text(&node["url"]),
        author: login(&node["author"]),
        updated_at: text(&node["updatedAt"]),
        head: node["headRefOid"]
            .as_str()
            .or(linked["headRefOid"].as_str())
            .map(Sha::new),
        comments: comments
            .filter_map(|comment| Some((CommentId::of(comment)?, text(&comment["body"]))))
            .collect(),
    })
}

impl Client {
    /// One request for each 100 of either kind.
    pub async fn labelled(&self, repo: &RepoName, label: &str) -> Result<Vec<Labelled>, ApiError> {
        let (mut variables, mut all) = (
            json!({"owner": repo.owner, "name": repo.name, "label": label}),
            Vec::new(),
        );
        loop {
            let (data, mut has_more) = (self.graphql(QUERY, variables.clone()).await?, false);
            for kind in ["pulls", "issues"] {
                let page = &data["repository"][kind];
                all.extend(nodes(page).filter_map(labelled));
                has_more |= next_cursor(page).is_some();
                // Past its last page, a list gives nothing more.
                if let Some(end) = page["pageInfo"]["endCursor"].as_str() {
                    variables[kind] = end.into();
                }
            }
            if !has_more {
                all.sort_by_key(|target| target.number);
                return Ok(all);
            }
        }
    }

    /// Who last put the label on; `None` for a deleted account.
    pub async fn labeller(
        &self,
        repo: &RepoName,
        number: u32,
        label: &str,
    ) -> Result<Option<String>, ApiError> {
        let data = self
            .graphql(
                LABELLERS,
                json!({"owner": repo.owner, "name": repo.name, "number": number}),
            )
            .await?;
        let events = nodes(&data["repository"]["issueOrPullRequest"]["timelineItems"]);
        Ok(events
            .filter(|event| text(&event["label"]["name"]).to_lowercase() == label.to_lowercase())
            .last()
            .and_then(|event| login(&event["actor"])))
    }
}
