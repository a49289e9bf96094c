//! Reads an issue or pull request with its comments. This uses GraphQL, which alone tells who
//! edited a comment.

use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::reviews;
use super::rollup::{self, CommitChecks};
use super::rules::{MERGE_RULE_FIELDS, MergeRules};
use super::wire::{self, Actor, Connection, Named, Permission, ReviewVerdict, ThreadVariables};
use super::{ApiError, Client, Comment, CommentId, Pull, RepoName, Thread};
use crate::config::MergeMethod;
use crate::engine::ChangeRequest;

/// Labels, reviews, threads, checks, merge rules and linked issues come with the first page, so that reading costs one
/// request.
const QUERY: &str = "
query(
  $owner: String!, $name: String!, $number: Int!, $after: String, $first: Boolean!, $checks: Boolean!,
  $checksAfter: String, $suitesAfter: String
) {
  viewer { login }
  repository(owner: $owner, name: $name) {
    id nameWithOwner url viewerPermission defaultBranchRef { name }
    mergeCommitAllowed squashMergeAllowed rebaseMergeAllowed
    thread: issueOrPullRequest(number: $number) {
      __typename
      ... on Issue {
        ...issue
        comments(first: 100, after: $after) { ...page }
        closedByPullRequestsReferences(first: 10) @include(if: $first) { nodes { number closed isCrossRepository } }
      }
      ... on PullRequest {
        url title body closed locked createdAt merged headRefName headRefOid baseRefName baseRefOid
        isCrossRepository maintainerCanModify headRepository { url }
        comments(first: 100, after: $after) { ...page }
        ...mergeRules @include(if: $first)
        reviewThreads(last: 100) @include(if: $first) { nodes { ...reviewThread } }
        labels(first: 100) @include(if: $first) { nodes { name } }
        commits(last: 1) @include(if: $checks) { nodes { commit { ...rollup } } }
        reviews(last: 100) @include(if: $first) { nodes { ...post fullDatabaseId url } }
        latestOpinionatedReviews(first: 100, writersOnly: true) @include(if: $first) {
          nodes { state body url author { __typename login } }
        }
        closingIssuesReferences(first: 3) @include(if: $first) {
          nodes { ...issue repository { id } comments(first: 100) { ...page } }
        }
      }
    }
  }
}
fragment issue on Issue { ...post number url title closed locked }
fragment post on Comment { body createdAt lastEditedAt author { __typename login } editor { __typename login } }
fragment page on IssueCommentConnection {
  pageInfo { hasNextPage endCursor } nodes { ...post id fullDatabaseId url isMinimized }
}";

#[derive(Serialize)]
struct Variables<'a> {
    #[serde(flatten)]
    thread: ThreadVariables<'a>,
    after: Option<String>,
    first: bool,
    checks: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Page {
    viewer: Actor,
    repository: RepositoryNode,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RepositoryNode {
    id: String,
    name_with_owner: String,
    url: String,
    viewer_permission: Option<Permission>,
    default_branch_ref: Option<Named>,
    merge_commit_allowed: bool,
    squash_merge_allowed: bool,
    rebase_merge_allowed: bool,
    thread: Option<ThreadNode>,
}

/// An issue or a pull request.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ThreadNode {
    #[serde(rename = "__typename")]
    kind: ThreadKind,
    number: u32,
    url: String,
    title: String,
    body: String,
    author: Actor,
    editor: Actor,
    created_at: String,
    closed: bool,
    locked: bool,
    repository: RepositoryId,
    comments: Connection<CommentNode>,
    labels: Connection<Named>,
    commits: Connection<PullCommit>,
    reviews: Connection<CommentNode>,
    latest_opinionated_reviews: Connection<ReviewNode>,
    review_threads: Connection<reviews::ThreadNode>,
    base_ref: MergeRules,
    closing_issues_references: Connection<ThreadNode>,
    closed_by_pull_requests_references: Connection<ClosingPull>,
    /// The remaining fields, read as a [`Pull`] once `kind` is known. They have no safe defaults.
    #[serde(flatten)]
    pull_fields: Map<String, Value>,
}

#[derive(Default, Deserialize)]
enum ThreadKind {
    PullRequest,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RepositoryId {
    id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PullCommit {
    commit: CommitChecks,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClosingPull {
    number: Option<u32>,
    closed: bool,
    is_cross_repository: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CommentNode {
    #[serde(deserialize_with = "wire::id")]
    full_database_id: Option<u64>,
    id: String,
    is_minimized: bool,
    url: String,
    body: String,
    created_at: String,
    last_edited_at: Option<String>,
    author: Actor,
    editor: Option<Actor>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ReviewNode {
    state: ReviewVerdict,
    body: String,
    url: String,
    author: Actor,
}

impl Page {
    /// Returns the thread and its node. The caller reads the comments and the closed issues from
    /// the node, since they may need more requests.
    fn into_thread(self, asked: &RepoName, number: u32) -> Result<(Thread, ThreadNode), ApiError> {
        let repository = self.repository;
        let Some(node) = repository.thread else {
            return Err(ApiError::Refused {
                status: StatusCode::NOT_FOUND,
                message: format!("{asked} has no number {number}"),
            });
        };
        let mut merge_methods = Vec::new();
        for (method, is_allowed) in [
            (MergeMethod::Merge, repository.merge_commit_allowed),
            (MergeMethod::Squash, repository.squash_merge_allowed),
            (MergeMethod::Rebase, repository.rebase_merge_allowed),
        ] {
            if is_allowed && node.base_ref.allow(method) {
                merge_methods.push(method);
            }
        }
        let of_repository = Thread {
            viewer: self.viewer.login().unwrap_or_default(),
            viewer_can_write: repository.viewer_permission.map(Permission::can_write),
            repo: asked.renamed_to(&repository.name_with_owner),
            repo_id: repository.id,
            clone_url: format!("{}.git", repository.url),
            default_branch: repository.default_branch_ref.map(|branch| branch.name),
            ..Thread::default()
        };
        let labels = node
            .labels
            .entries()
            .map(|label| label.map(|label| label.name.clone()).unwrap_or_default());
        let thread = Thread {
            number,
            pull: node.pull()?,
            labels: labels.collect(),
            checks: node
                .commits
                .first()
                .and_then(|last| last.commit.if_complete()),
            reviews: node
                .reviews
                .nodes()
                .filter_map(CommentNode::comment)
                .collect(),
            change_requests: node
                .latest_opinionated_reviews
                .nodes()
                .filter_map(ReviewNode::change_request)
                .collect(),
            open_threads: node
                .review_threads
                .nodes()
                .map(reviews::ThreadNode::review_thread)
                .filter(|thread| !thread.resolved)
                .collect(),
            merge_methods,
            closed_by: node
                .closed_by_pull_requests_references
                .nodes()
                .filter(|pull| !pull.closed && pull.is_cross_repository == Some(false))
                .filter_map(|pull| pull.number)
                .collect(),
            ..node.thread_beside(&of_repository)
        };
        Ok((thread, node))
    }
}

impl ThreadNode {
    fn pull(&self) -> Result<Option<Pull>, ApiError> {
        match self.kind {
            ThreadKind::PullRequest => {
                let fields = Value::Object(self.pull_fields.clone());
                Pull::deserialize(fields)
                    .map(Some)
                    .map_err(wire::unreadable)
            }
            ThreadKind::Other => Ok(None),
        }
    }

    /// This node's own fields, with the viewer and the repository of `other`.
    fn thread_beside(&self, other: &Thread) -> Thread {
        Thread {
            viewer: other.viewer.clone(),
            viewer_can_write: other.viewer_can_write,
            repo: other.repo.clone(),
            repo_id: self
                .repository
                .id
                .as_ref()
                .unwrap_or(&other.repo_id)
                .clone(),
            clone_url: other.clone_url.clone(),
            default_branch: other.default_branch.clone(),
            number: self.number,
            url: self.url.clone(),
            title: self.title.clone(),
            body: self.body.clone(),
            author: self.author.login(),
            editor: self.editor.login(),
            created_at: self.created_at.clone(),
            closed: self.closed,
            locked: self.locked,
            ..Thread::default()
        }
    }
}

impl CommentNode {
    fn comment(&self) -> Option<Comment> {
        let author = self.author.login();
        let editor = self.editor.as_ref().and_then(Actor::login);
        let was_edited = self.last_edited_at.is_some() || self.editor.is_some();
        Some(Comment {
            id: CommentId(self.full_database_id?),
            node_id: self.id.clone(),
            is_minimized: self.is_minimized,
            url: self.url.clone(),
            edited_by_another: was_edited && editor != author,
            author,
            created_at: self.created_at.clone(),
            body: self.body.clone(),
        })
    }
}

impl ReviewNode {
    fn change_request(&self) -> Option<ChangeRequest> {
        if self.state != ReviewVerdict::ChangesRequested {
            return None;
        }
        Some(ChangeRequest {
            author: self.author.login(),
            url: self.url.clone(),
            text: self.body.clone(),
        })
    }
}

impl Client {
    /// One request for each 100 comments. A pull request keeps only the comments and reviews whose
    /// body `keep` accepts.
    pub async fn thread(
        &self,
        repo: &RepoName,
        number: u32,
        keep: fn(&str) -> bool,
    ) -> Result<Thread, ApiError> {
        let page = self.page(repo, number, None).await?;
        let (mut thread, node) = page.into_thread(repo, number)?;
        self.read_comments(&mut thread, &node.comments, keep)
            .await?;
        thread.reviews.retain(|review| keep(&review.body));
        for issue_node in node.closing_issues_references.nodes() {
            let mut issue = issue_node.thread_beside(&thread);
            if issue.repo_id == thread.repo_id {
                self.read_comments(&mut issue, &issue_node.comments, keep)
                    .await?;
            }
            thread.closes.push(issue);
        }
        Ok(thread)
    }

    async fn page(
        &self,
        repo: &RepoName,
        number: u32,
        after: Option<String>,
    ) -> Result<Page, ApiError> {
        let is_first = after.is_none();
        let mut variables = Variables {
            thread: ThreadVariables::new(repo, number),
            after,
            first: is_first,
            checks: is_first,
        };
        let mut has_rules = true;
        loop {
            match self.graphql(&query(has_rules), &variables).await {
                // A token may be allowed to read the thread but not its checks, or not the rules.
                Err(error) if error.is_forbidden() && variables.checks => variables.checks = false,
                Err(error) if error.is_forbidden() && is_first && has_rules => has_rules = false,
                Err(ApiError::Unsupported(_)) if has_rules => has_rules = false,
                result => return result,
            }
        }
    }

    async fn read_comments(
        &self,
        thread: &mut Thread,
        first_page: &Connection<CommentNode>,
        keep: fn(&str) -> bool,
    ) -> Result<(), ApiError> {
        add_comments(thread, first_page, keep)?;
        let mut cursor = first_page.next_cursor();
        while cursor.is_some() {
            let page = self.page(&thread.repo, thread.number, cursor).await?;
            let comments = page.repository.thread.unwrap_or_default().comments;
            add_comments(thread, &comments, keep)?;
            cursor = comments.next_cursor();
        }
        Ok(())
    }
}

/// A server refuses a field that it does not know even where `@include` leaves the field out.
fn query(has_rules: bool) -> String {
    let rule_fields = if has_rules { MERGE_RULE_FIELDS } else { "url" };
    format!(
        "{QUERY}{}{}\nfragment mergeRules on PullRequest {{ {rule_fields} }}",
        rollup::FRAGMENTS,
        reviews::THREAD_FRAGMENT
    )
}

fn add_comments(
    thread: &mut Thread,
    page: &Connection<CommentNode>,
    keep: fn(&str) -> bool,
) -> Result<(), ApiError> {
    if page.is_missing() {
        return Err(ApiError::Uncertain("a page of comments is missing".into()));
    }
    let is_issue = thread.pull.is_none();
    for comment in page.nodes().filter_map(CommentNode::comment) {
        if is_issue || keep(&comment.body) {
            thread.comments.push(comment);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(node: Value) -> Result<Thread, ApiError> {
        let page: Page = wire::decode(json!({
            "viewer": {"login": "me"},
            "repository": {"viewerPermission": null, "defaultBranchRef": null, "thread": node},
        }))?;
        let (mut thread, node) = page.into_thread(&"acme/app".parse().unwrap(), 7)?;
        add_comments(&mut thread, &node.comments, |_| true)?;
        Ok(thread)
    }

    #[test]
    fn deleted_accounts_and_null_nodes_do_not_fail_a_thread() {
        let thread = read(json!({"__typename": "Issue", "author": null, "body": null, "comments": {"nodes": [
            null,
            {"fullDatabaseId": "1", "author": null, "editor": null, "lastEditedAt": null},
            {"fullDatabaseId": 2, "author": {"login": "me"}, "editor": null, "lastEditedAt": "2026-01-01T00:00:00Z"},
        ]}})).unwrap();
        let comments: Vec<_> = thread
            .comments
            .iter()
            .map(|comment| {
                (
                    comment.id.0,
                    comment.author.as_deref(),
                    comment.edited_by_another,
                )
            })
            .collect();
        assert_eq!(comments, [(1, None, false), (2, Some("me"), true)]);
        assert_eq!(thread.viewer_can_write, None);
        assert_eq!(thread.default_branch, None);
    }

    #[test]
    fn a_pull_request_may_lack_its_fork_but_not_its_base() {
        let pull = |base: Value| {
            read(json!({
                "__typename": "PullRequest", "merged": false, "headRefName": "fix", "baseRefName": "main",
                "baseRefOid": base, "isCrossRepository": true, "maintainerCanModify": false,
                "headRepository": null, "comments": {"nodes": []},
            }))
        };
        let thread = pull(json!("abc")).unwrap();
        assert_eq!(thread.pull.unwrap().head_clone_url(), None);
        assert!(thread.checks.is_none());
        assert!(matches!(pull(Value::Null), Err(ApiError::Uncertain(_))));
    }

    #[test]
    fn a_missing_thread_or_page_is_an_error() {
        assert!(read(Value::Null).unwrap_err().is_not_found());
        assert!(matches!(
            read(json!({"comments": null})),
            Err(ApiError::Uncertain(_))
        ));
    }
}
