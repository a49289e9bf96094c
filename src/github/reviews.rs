//! Inline review comments and their threads.

use http::Method;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::wire::{self, Actor, CommentBody, Connection, InRepository, ThreadVariables, WithPull};
use super::{ApiError, Client, CommentId, ReviewThread, Thread};
use crate::engine::Sha;

const THREADS: &str = "
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { ...reviewThread }
      }
    }
  }
}";
pub(super) const THREAD_FRAGMENT: &str = "
fragment reviewThread on PullRequestReviewThread {
  id isResolved path line comments(first: 1) { nodes { fullDatabaseId url body author { __typename login } } }
}";
const RESOLVE: &str =
    "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }";

/// An inline comment must sit on a line of the diff, or GitHub refuses the whole review.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct InlineComment {
    pub path: String,
    pub line: u32,
    pub body: String,
}

#[derive(Serialize)]
struct ThreadsVariables<'a> {
    #[serde(flatten)]
    pull: ThreadVariables<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<String>,
}

#[derive(Serialize)]
struct ResolveVariables<'a> {
    id: &'a str,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PullNode {
    review_threads: Connection<ThreadNode>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ThreadNode {
    id: String,
    is_resolved: bool,
    path: String,
    line: Option<u32>,
    comments: Connection<CommentNode>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CommentNode {
    #[serde(deserialize_with = "wire::id")]
    full_database_id: Option<u64>,
    url: String,
    body: String,
    author: Actor,
}

#[derive(Serialize)]
struct NewReview<'a> {
    commit_id: &'a Sha,
    event: &'a str,
    body: &'a str,
    comments: Vec<NewReviewComment<'a>>,
}

#[derive(Serialize)]
struct NewReviewComment<'a> {
    #[serde(flatten)]
    comment: &'a InlineComment,
    side: &'a str,
}

#[derive(Serialize)]
struct ReviewRequest<'a> {
    reviewers: [&'a str; 1],
}

impl ThreadNode {
    pub(super) fn review_thread(&self) -> ReviewThread {
        let first = self.comments.first();
        ReviewThread {
            id: self.id.clone(),
            resolved: self.is_resolved,
            file: self.path.clone(),
            line: self.line,
            url: first.map(|first| first.url.clone()).unwrap_or_default(),
            comment: first
                .and_then(|first| first.full_database_id)
                .map(CommentId),
            author: first.and_then(|first| first.author.login()),
            body: first.map(|first| first.body.clone()).unwrap_or_default(),
        }
    }
}

impl Client {
    pub async fn review_threads(&self, pull: &Thread) -> Result<Vec<ReviewThread>, ApiError> {
        let query = format!("{THREADS}{THREAD_FRAGMENT}");
        let mut threads = Vec::new();
        let mut variables = ThreadsVariables {
            pull: pull.variables(),
            after: None,
        };
        loop {
            let data: InRepository<WithPull<PullNode>> = self.graphql(&query, &variables).await?;
            let page = data.repository.pull_request.review_threads;
            for node in page.entries() {
                threads.push(node.map(ThreadNode::review_thread).unwrap_or_default());
            }
            variables.after = page.next_cursor();
            if variables.after.is_none() {
                return Ok(threads);
            }
        }
    }

    /// A plain comment review, since an author may not approve or block their own pull request.
    pub async fn post_review(
        &self,
        pull: &Thread,
        commit: &Sha,
        body: &str,
        comments: &[InlineComment],
    ) -> Result<(), ApiError> {
        let comments = comments.iter().map(|comment| NewReviewComment {
            comment,
            side: "RIGHT",
        });
        let review = NewReview {
            commit_id: commit,
            event: "COMMENT",
            body,
            comments: comments.collect(),
        };
        let path = format!("repos/{}/pulls/{}/reviews", pull.repo, pull.number);
        self.write(Method::POST, &path, review).await
    }

    /// `to` is the comment that opened the thread.
    pub async fn reply_in_thread(
        &self,
        pull: &Thread,
        to: CommentId,
        body: &str,
    ) -> Result<(), ApiError> {
        let path = format!(
            "repos/{}/pulls/{}/comments/{}/replies",
            pull.repo, pull.number, to.0
        );
        self.write(Method::POST, &path, CommentBody { body }).await
    }

    pub async fn request_reviewer(&self, pull: &Thread, login: &str) -> Result<(), ApiError> {
        let path = format!(
            "repos/{}/pulls/{}/requested_reviewers",
            pull.repo, pull.number
        );
        self.write(Method::POST, &path, ReviewRequest { reviewers: [login] })
            .await
    }

    pub async fn delete_inline_comment(
        &self,
        pull: &Thread,
        comment: CommentId,
    ) -> Result<(), ApiError> {
        let path = format!("repos/{}/pulls/comments/{}", pull.repo, comment.0);
        self.delete(&path).await
    }

    pub async fn resolve_thread(&self, id: &str) -> Result<(), ApiError> {
        self.graphql::<IgnoredAny>(RESOLVE, ResolveVariables { id })
            .await?;
        Ok(())
    }
}
