//! Everything that a review bot can have written on a pull request, over any number of pages.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::wire::{
    self, Actor, Connection, GitObject, InRepository, ReviewVerdict, ThreadVariables, WithPull,
};
use super::{ApiError, Client, Thread};
use crate::engine::bots::{Activity, Post, ReviewState};
use crate::engine::{Sha, bots};

const ACTIVITY: &str = "
query Activity(
  $owner: String!, $name: String!, $number: Int!, $reviewThreads: Boolean!, $comments: Boolean!, $reviews: Boolean!,
  $reviewThreadsAfter: String, $commentsAfter: String, $reviewsAfter: String
) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      createdAt headRefOid ...thumbs
      reviewThreads(first: 100, after: $reviewThreadsAfter) @include(if: $reviewThreads) {
        pageInfo { hasNextPage endCursor }
        nodes { id path line originalLine isResolved isOutdated resolvedBy { login } comments(first: 20) { ...replies } }
      }
      comments(first: 100, after: $commentsAfter) @include(if: $comments) {
        pageInfo { hasNextPage endCursor }
        nodes { ...post ...thumbs fullDatabaseId url }
      }
      reviews(first: 100, after: $reviewsAfter) @include(if: $reviews) {
        pageInfo { hasNextPage endCursor }
        nodes { ...post fullDatabaseId url state commit { oid } }
      }
    }
  }
}
fragment thumbs on Reactable {
  reactionGroups { content reactors(last: 10) { edges { reactedAt node { __typename ... on Actor { login } } } } }
}";
const REPLIES: &str = "
query Replies($id: ID!, $after: String) {
  node(id: $id) { ... on PullRequestReviewThread { comments(first: 100, after: $after) { ...replies } } }
}";
const FRAGMENTS: &str = "
fragment post on Comment { body createdAt lastEditedAt author { __typename login } }
fragment replies on PullRequestReviewCommentConnection {
  pageInfo { hasNextPage endCursor }
  nodes { ...post fullDatabaseId url diffHunk commit: originalCommit { oid } }
}";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ActivityVariables<'a> {
    #[serde(flatten)]
    pull: ThreadVariables<'a>,
    // Whether each list is still to be read.
    review_threads: bool,
    comments: bool,
    reviews: bool,
    /// Left out of the first request.
    #[serde(flatten)]
    cursors: Option<Cursors>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Cursors {
    review_threads_after: Option<String>,
    comments_after: Option<String>,
    reviews_after: Option<String>,
}

#[derive(Serialize)]
struct RepliesVariables<'a> {
    id: &'a str,
    after: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PullNode {
    created_at: String,
    head_ref_oid: String,
    reaction_groups: Vec<Option<ReactionGroup>>,
    review_threads: Connection<ThreadNode>,
    comments: Connection<PostNode>,
    reviews: Connection<PostNode>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ThreadNode {
    id: String,
    path: String,
    line: Option<u32>,
    original_line: Option<u32>,
    is_resolved: bool,
    is_outdated: bool,
    resolved_by: Actor,
    comments: Connection<PostNode>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RepliesReply {
    node: ThreadNode,
}

/// A comment, an inline comment or a review.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PostNode {
    #[serde(deserialize_with = "wire::id")]
    full_database_id: Option<u64>,
    url: String,
    author: Actor,
    body: String,
    created_at: String,
    last_edited_at: String,
    commit: GitObject,
    diff_hunk: String,
    state: ReviewVerdict,
    reaction_groups: Vec<Option<ReactionGroup>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ReactionGroup {
    content: Reaction,
    reactors: Reactors,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Reaction {
    ThumbsUp,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reactors {
    edges: Vec<Option<ReactorEdge>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ReactorEdge {
    reacted_at: String,
    node: Actor,
}

impl ActivityVariables<'_> {
    fn wants_more(&self) -> bool {
        self.review_threads || self.comments || self.reviews
    }

    /// Moves on to the pages that follow `page`.
    fn advance(&mut self, page: &PullNode) -> Result<(), ApiError> {
        let cursors = Cursors {
            review_threads_after: cursor_after(
                &page.review_threads,
                "reviewThreads",
                self.review_threads,
            )?,
            comments_after: cursor_after(&page.comments, "comments", self.comments)?,
            reviews_after: cursor_after(&page.reviews, "reviews", self.reviews)?,
        };
        self.review_threads = cursors.review_threads_after.is_some();
        self.comments = cursors.comments_after.is_some();
        self.reviews = cursors.reviews_after.is_some();
        self.cursors = Some(cursors);
        Ok(())
    }
}

fn cursor_after<T>(
    page: &Connection<T>,
    list: &str,
    was_requested: bool,
) -> Result<Option<String>, ApiError> {
    // Taking a missing page for an empty one could make a pull request look clean.
    if was_requested && page.is_missing() {
        return Err(ApiError::Uncertain(format!("a page of {list} is missing")));
    }
    Ok(page.next_cursor())
}

impl Client {
    /// One request for each 100 entries of the pull request's longest list.
    pub async fn activity(&self, pull: &Thread) -> Result<Activity, ApiError> {
        let query = format!("{ACTIVITY}{FRAGMENTS}");
        let mut variables = ActivityVariables {
            pull: pull.variables(),
            review_threads: true,
            comments: true,
            reviews: true,
            cursors: None,
        };
        let mut activity = Activity::default();
        while variables.wants_more() {
            let data: InRepository<WithPull<PullNode>> = self.graphql(&query, &variables).await?;
            let page = data.repository.pull_request;
            variables.advance(&page)?;
            activity.head = Sha::new(page.head_ref_oid);
            activity.opened = page.created_at.parse().unwrap_or_default();
            for comment in page.comments.nodes() {
                activity
                    .thumbs_up
                    .extend(thumbs_up(&comment.reaction_groups));
                activity.comments.extend(comment.post());
            }
            activity.thumbs_up.extend(thumbs_up(&page.reaction_groups));
            activity
                .reviews
                .extend(page.reviews.nodes().filter_map(PostNode::review));
            for node in page.review_threads.nodes() {
                activity.threads.extend(self.whole_thread(node).await?);
            }
        }
        Ok(activity)
    }

    /// `None` for a thread with no readable comment.
    async fn whole_thread(&self, node: &ThreadNode) -> Result<Option<bots::Thread>, ApiError> {
        let mut posts: Vec<Post> = node.comments.nodes().filter_map(PostNode::post).collect();
        if let Some(cursor) = node.comments.next_cursor() {
            posts.extend(self.posts_in_thread(&node.id, Some(cursor)).await?);
        }
        let hunk = node.comments.first().map(|first| first.diff_hunk.clone());
        let mut posts = posts.into_iter();
        Ok(posts.next().map(|opening| bots::Thread {
            id: node.id.clone(),
            file: node.path.clone(),
            line: node.line.or(node.original_line),
            hunk: hunk.unwrap_or_default(),
            is_resolved: node.is_resolved,
            resolved_by: node.resolved_by.login(),
            is_outdated: node.is_outdated,
            opening,
            replies: posts.collect(),
        }))
    }

    pub async fn posts_in_thread(
        &self,
        id: &str,
        mut after: Option<String>,
    ) -> Result<Vec<Post>, ApiError> {
        let query = format!("{REPLIES}{FRAGMENTS}");
        let mut posts = Vec::new();
        loop {
            let data: RepliesReply = self.graphql(&query, RepliesVariables { id, after }).await?;
            let page = data.node.comments;
            posts.extend(page.nodes().filter_map(PostNode::post));
            after = page.next_cursor();
            if after.is_none() {
                return Ok(posts);
            }
        }
    }
}

impl PostNode {
    fn post(&self) -> Option<Post> {
        Some(Post {
            id: self.full_database_id?,
            url: self.url.clone(),
            author: self.author.login(),
            body: self.body.clone(),
            created: self.created_at.parse().unwrap_or_default(),
            edited: self.last_edited_at.parse().ok(),
            commit: self.commit.oid.clone(),
            state: None,
            mark: None,
        })
    }

    /// `None` for a review that is not yet submitted.
    fn review(&self) -> Option<Post> {
        let state = match self.state {
            ReviewVerdict::Pending => return None,
            ReviewVerdict::Approved => ReviewState::Approved,
            ReviewVerdict::ChangesRequested => ReviewState::ChangesRequested,
            ReviewVerdict::Dismissed => ReviewState::Dismissed,
            ReviewVerdict::Other => ReviewState::Commented,
        };
        Some(Post {
            state: Some(state),
            ..self.post()?
        })
    }
}

/// Who gave a thumbs-up, and when.
fn thumbs_up(groups: &[Option<ReactionGroup>]) -> impl Iterator<Item = (String, Timestamp)> {
    groups
        .iter()
        .flatten()
        .filter(|group| group.content == Reaction::ThumbsUp)
        .flat_map(|group| group.reactors.edges.iter().flatten())
        .filter_map(|edge| edge.node.login().zip(edge.reacted_at.parse().ok()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_unknown_review_state_or_reaction_is_no_approval() {
        let edges = json!([null, {"reactedAt": "2026-01-01T00:00:00Z", "node": {"login": "ann"}}]);
        let node: PostNode = wire::decode(json!({
            "fullDatabaseId": "3", "state": "ENDORSED", "author": null, "commit": null,
            "reactionGroups": [{"content": "SPARKLES", "reactors": {"edges": edges}}, {"content": "THUMBS_UP", "reactors": {"edges": edges}}],
        })).unwrap();
        assert_eq!(node.review().unwrap().state, Some(ReviewState::Commented));
        assert_eq!(thumbs_up(&node.reaction_groups).count(), 1);
    }

    #[test]
    fn a_requested_list_must_be_in_the_reply() {
        let pull = Thread::default();
        let mut variables = ActivityVariables {
            pull: pull.variables(),
            review_threads: false,
            comments: true,
            reviews: false,
            cursors: None,
        };
        assert!(variables.advance(&PullNode::default()).is_err());
        let page = wire::decode(
            json!({"comments": {"nodes": [], "pageInfo": {"hasNextPage": true, "endCursor": "c"}}}),
        );
        variables.advance(&page.unwrap()).unwrap();
        assert_eq!(
            json!(variables),
            json!({
                "owner": "", "name": "", "number": 0, "reviewThreads": false, "comments": true, "reviews": false,
                "reviewThreadsAfter": null, "commentsAfter": "c", "reviewsAfter": null,
            })
        );
    }
}
