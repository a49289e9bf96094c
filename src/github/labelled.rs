//! The open pull requests and issues that have a label.

use serde::{Deserialize, Serialize};

use super::wire::{
    self, Actor, Connection, InRepository, Named, RepoVariables, ReviewVerdict, ThreadVariables,
};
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
fragment work on PullRequest {
  number headRefOid comments(last: 5) { ...latest }
  latestOpinionatedReviews(first: 20, writersOnly: true) { nodes { state url } }
}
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
    /// For an issue, the head of the pull request that closes it.
    pub head: Option<Sha>,
    /// The pull request that closes an issue.
    pub linked_pull: Option<u32>,
    /// The URLs of the reviews that request changes to `head`.
    pub change_requests: Vec<String>,
    /// The last few comments. For an issue, also those of the pull request that closes it.
    pub comments: Vec<(CommentId, String)>,
}

impl Labelled {
    /// How many of a thread's comments the query asks for.
    pub const COMMENTS: usize = 5;
}

#[derive(Serialize)]
struct Variables<'a> {
    #[serde(flatten)]
    repo: RepoVariables<'a>,
    label: &'a str,
    #[serde(rename = "pulls", skip_serializing_if = "Option::is_none")]
    pulls_after: Option<String>,
    #[serde(rename = "issues", skip_serializing_if = "Option::is_none")]
    issues_after: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Lists {
    pulls: Connection<ThreadNode>,
    issues: Connection<ThreadNode>,
}

/// An issue or a pull request.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ThreadNode {
    number: Option<u32>,
    url: String,
    updated_at: String,
    author: Actor,
    head_ref_oid: Option<Sha>,
    comments: Connection<CommentNode>,
    latest_opinionated_reviews: Connection<ReviewNode>,
    closed_by_pull_requests_references: Connection<ThreadNode>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ReviewNode {
    state: ReviewVerdict,
    url: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CommentNode {
    #[serde(deserialize_with = "wire::id")]
    full_database_id: Option<u64>,
    body: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WithTimeline {
    issue_or_pull_request: Timeline,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Timeline {
    timeline_items: Connection<LabelEvent>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LabelEvent {
    label: Named,
    actor: Actor,
}

impl ThreadNode {
    fn labelled(&self) -> Option<Labelled> {
        let linked_pull = self.closed_by_pull_requests_references.first();
        let linked_head = linked_pull.and_then(|pull| pull.head_ref_oid.clone());
        let linked_comments = linked_pull
            .into_iter()
            .flat_map(|pull| pull.comments.nodes());
        let comments = self
            .comments
            .nodes()
            .chain(linked_comments)
            .filter_map(|comment| {
                Some((CommentId(comment.full_database_id?), comment.body.clone()))
            });
        let reviews = linked_pull
            .unwrap_or(self)
            .latest_opinionated_reviews
            .nodes();
        let change_requests = reviews
            .filter(|review| review.state == ReviewVerdict::ChangesRequested)
            .map(|review| review.url.clone());
        Some(Labelled {
            linked_pull: linked_pull.and_then(|pull| pull.number),
            change_requests: change_requests.collect(),
            number: self.number?,
            is_pull: self.head_ref_oid.is_some(),
            url: self.url.clone(),
            author: self.author.login(),
            updated_at: self.updated_at.clone(),
            head: self.head_ref_oid.clone().or(linked_head),
            comments: comments.collect(),
        })
    }
}

impl Client {
    /// One request for each 100 of either kind.
    pub async fn labelled(&self, repo: &RepoName, label: &str) -> Result<Vec<Labelled>, ApiError> {
        let mut variables = Variables {
            repo: RepoVariables::new(repo),
            label,
            pulls_after: None,
            issues_after: None,
        };
        let mut all = Vec::new();
        loop {
            let data: InRepository<Lists> = self.graphql(QUERY, &variables).await?;
            let Lists { pulls, issues } = data.repository;
            all.extend(pulls.nodes().filter_map(ThreadNode::labelled));
            all.extend(issues.nodes().filter_map(ThreadNode::labelled));
            // A finished list keeps its last cursor, after which it gives nothing more.
            variables.pulls_after = pulls.end_cursor().or(variables.pulls_after);
            variables.issues_after = issues.end_cursor().or(variables.issues_after);
            if pulls.next_cursor().is_none() && issues.next_cursor().is_none() {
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
        let data: InRepository<WithTimeline> = self
            .graphql(LABELLERS, ThreadVariables::new(repo, number))
            .await?;
        let events = data.repository.issue_or_pull_request.timeline_items;
        let last = events
            .nodes()
            .filter(|event| event.label.name.to_lowercase() == label.to_lowercase())
            .last();
        Ok(last.and_then(|event| event.actor.login()))
    }
}
