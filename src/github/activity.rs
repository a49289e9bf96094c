//! Everything that a review bot can have written on a pull request, over any number of pages.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::thread::{login, next_cursor, nodes, text};
use super::{ApiError, Client, CommentId, Thread};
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
const LISTS: [&str; 3] = ["reviewThreads", "comments", "reviews"];

impl Client {
    /// One request for each 100 entries of its longest list.
    pub async fn activity(&self, pull: &Thread) -> Result<Activity, ApiError> {
        let (query, mut variables) = (format!("{ACTIVITY}{FRAGMENTS}"), pull.variables());
        LISTS.iter().for_each(|list| variables[list] = true.into());
        let mut activity = Activity::default();
        while LISTS.iter().any(|list| variables[list] == true) {
            let data = self.graphql(&query, variables.clone()).await?;
            let page = &data["repository"]["pullRequest"];
            for list in LISTS {
                // Taking a missing page for an empty one could make a pull request look clean.
                if variables[list] == true && !page[list]["nodes"].is_array() {
                    return Err(ApiError::Uncertain(format!("a page of {list} is missing")));
                }
                let cursor = next_cursor(&page[list]);
                variables[list] = cursor.is_some().into();
                variables[format!("{list}After")] = cursor.into();
            }
            activity.head = Sha::new(text(&page["headRefOid"]));
            activity.opened = time(&page["createdAt"]).unwrap_or_default();
            activity
                .thumbs_up
                .extend(nodes(&page["comments"]).chain([page]).flat_map(thumbs_up));
            activity
                .comments
                .extend(nodes(&page["comments"]).filter_map(post));
            activity
                .reviews
                .extend(nodes(&page["reviews"]).filter_map(review));
            for node in nodes(&page["reviewThreads"]) {
                activity.threads.extend(self.whole_thread(node).await?);
            }
        }
        Ok(activity)
    }

    async fn whole_thread(&self, node: &Value) -> Result<Option<bots::Thread>, ApiError> {
        let (id, first) = (text(&node["id"]), &node["comments"]);
        let mut posts: Vec<Post> = nodes(first).filter_map(post).collect();
        if let Some(cursor) = next_cursor(first) {
            posts.extend(self.posts_in_thread(&id, Some(cursor)).await?);
        }
        let mut posts = posts.into_iter();
        Ok(posts.next().map(|opening| bots::Thread {
            id,
            file: text(&node["path"]),
            line: node["line"]
                .as_u64()
                .or(node["originalLine"].as_u64())
                .and_then(|line| line.try_into().ok()),
            hunk: text(&first["nodes"][0]["diffHunk"]),
            is_resolved: node["isResolved"] == true,
            resolved_by: login(&node["resolvedBy"]),
            is_outdated: node["isOutdated"] == true,
            opening,
            replies: posts.collect(),
        }))
    }

    pub async fn posts_in_thread(
        &self,
        id: &str,
        mut after: Option<String>,
    ) -> Result<Vec<Post>, ApiError> {
        let mut posts = Vec::new();
        loop {
            let data = self
                .graphql(
                    &format!("{REPLIES}{FRAGMENTS}"),
                    json!({"id": id, "after": after}),
                )
                .await?;
            posts.extend(nodes(&data["node"]["comments"]).filter_map(post));
            after = next_cursor(&data["node"]["comments"]);
            if after.is_none() {
                return Ok(posts);
            }
        }
    }
}

fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

fn post(node: &Value) -> Option<Post> {
    Some(Post {
        id: CommentId::of(node)?.0,
        url: text(&node["url"]),
        author: login(&node["author"]),
        body: text(&node["body"]),
        created: time(&node["createdAt"]).unwrap_or_default(),
        edited: time(&node["lastEditedAt"]),
        commit: node["commit"]["oid"].as_str().map(Sha::new),
        state: None,
        mark: None,
    })
}

/// `None` for one that is not yet submitted.
fn review(node: &Value) -> Option<Post> {
    let state = match node["state"].as_str() {
        Some("PENDING") => return None,
        Some("APPROVED") => ReviewState::Approved,
        Some("CHANGES_REQUESTED") => ReviewState::ChangesRequested,
        Some("DISMISSED") => ReviewState::Dismissed,
        _ => ReviewState::Commented,
    };
    Some(Post {
        state: Some(state),
        ..post(node)?
    })
}

fn thumbs_up(node: &Value) -> impl Iterator<Item = (String, Timestamp)> {
    let groups = node["reactionGroups"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|group| group["content"] == "THUMBS_UP");
    let edges =
        groups.flat_map(|group| group["reactors"]["edges"].as_array().into_iter().flatten());
    edges.filter_map(|edge| login(&edge["node"]).zip(time(&edge["reactedAt"])))
}
