//! Inline review comments and their threads.

use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::thread::{login, next_cursor, text};
use super::{ApiError, Client, CommentId, Thread};
use crate::engine::Sha;

const THREADS: &str = "
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { id isResolved comments(first: 1) { nodes { fullDatabaseId body author { __typename login } } } }
      }
    }
  }
}";
const RESOLVE: &str =
    "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }";

/// It must sit on a line of the diff, or GitHub refuses the whole review.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct InlineComment {
    pub path: String,
    pub line: u32,
    pub body: String,
}

#[derive(Debug, Clone)]
pub struct ReviewThread {
    pub id: String,
    pub resolved: bool,
    /// Of its first comment, as are the author and the body.
    pub comment: Option<CommentId>,
    pub author: Option<String>,
    pub body: String,
}

impl Client {
    pub async fn review_threads(&self, pull: &Thread) -> Result<Vec<ReviewThread>, ApiError> {
        let (mut threads, mut variables) = (Vec::new(), pull.variables());
        loop {
            let data = self.graphql(THREADS, variables.clone()).await?;
            let page = &data["repository"]["pullRequest"]["reviewThreads"];
            threads.extend(page["nodes"].as_array().into_iter().flatten().map(|node| {
                let first = &node["comments"]["nodes"][0];
                ReviewThread {
                    id: text(&node["id"]),
                    resolved: node["isResolved"] == true,
                    comment: CommentId::of(first),
                    author: login(&first["author"]),
                    body: text(&first["body"]),
                }
            }));
            match next_cursor(page) {
                Some(cursor) => variables["after"] = cursor.into(),
                None => return Ok(threads),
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
        let comments: Vec<_> = comments
            .iter()
            .map(|it| json!({"path": it.path, "line": it.line, "side": "RIGHT", "body": it.body}))
            .collect();
        let review =
            json!({"commit_id": commit, "event": "COMMENT", "body": body, "comments": comments});
        self.rest(
            Method::POST,
            &format!("repos/{}/pulls/{}/reviews", pull.repo, pull.number),
            Some(review),
        )
        .await
        .map(drop)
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
        self.rest(Method::POST, &path, Some(json!({"body": body})))
            .await
            .map(drop)
    }

    pub async fn request_reviewer(&self, pull: &Thread, login: &str) -> Result<(), ApiError> {
        let path = format!(
            "repos/{}/pulls/{}/requested_reviewers",
            pull.repo, pull.number
        );
        self.rest(Method::POST, &path, Some(json!({"reviewers": [login]})))
            .await
            .map(drop)
    }

    pub async fn delete_inline_comment(
        &self,
        pull: &Thread,
        comment: CommentId,
    ) -> Result<(), ApiError> {
        self.rest(
            Method::DELETE,
            &format!("repos/{}/pulls/comments/{}", pull.repo, comment.0),
            None,
        )
        .await
        .map(drop)
    }

    pub async fn resolve_thread(&self, id: &str) -> Result<(), ApiError> {
        self.graphql(RESOLVE, json!({"id": id})).await.map(drop)
    }
}
