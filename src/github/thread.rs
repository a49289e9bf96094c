//! An issue or pull request with its comments. It is read over GraphQL, which alone tells who
//! edited a comment.

use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ApiError, Client, RepoName};
use crate::engine::Sha;

const QUERY: &str = "
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  viewer { login }
  repository(owner: $owner, name: $name) {
    id nameWithOwner url viewerPermission
    thread: issueOrPullRequest(number: $number) {
      __typename
      ... on Issue { url title body closed locked comments(first: 100, after: $after) { ...page } }
      ... on PullRequest {
        url title body closed locked merged headRefName baseRefName baseRefOid
        isCrossRepository maintainerCanModify headRepository { url }
        comments(first: 100, after: $after) { ...page }
      }
    }
  }
}
fragment page on IssueCommentConnection {
  pageInfo { hasNextPage endCursor }
  nodes { fullDatabaseId url body lastEditedAt author { __typename login } editor { __typename login } }
}";

const LINKED_ISSUES: &str = "
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) { closingIssuesReferences(first: 3) { nodes { title body } } }
  }
}";

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, Deserialize)]
pub struct CommentId(pub u64);

impl CommentId {
    pub(super) fn of(node: &Value) -> Option<Self> {
        node["fullDatabaseId"].as_str().and_then(|id| id.parse().ok()).or(node["fullDatabaseId"].as_u64()).map(Self)
    }
}

#[derive(Debug, Clone)]
pub struct Comment {
    pub id: CommentId,
    pub url: String,
    /// `name[bot]` for an app; `None` for a deleted account.
    pub author: Option<String>,
    pub edited_by_another: bool,
    pub body: String,
}

#[derive(Debug, Clone)]
pub struct Thread {
    /// The logged-in account.
    pub viewer: String,
    /// `None` for an app, whose rights GitHub does not report.
    pub viewer_can_write: Option<bool>,
    /// As it is called now, after any renaming.
    pub repo: RepoName,
    pub repo_id: String,
    pub clone_url: String,
    pub number: u32,
    pub url: String,
    pub title: String,
    pub body: String,
    pub closed: bool,
    pub locked: bool,
    /// `None` for an issue.
    pub pull: Option<Pull>,
    pub comments: Vec<Comment>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pull {
    pub merged: bool,
    #[serde(rename = "headRefName")]
    pub head_branch: String,
    #[serde(rename = "baseRefName")]
    pub base_branch: String,
    #[serde(rename = "baseRefOid")]
    pub base: Sha,
    #[serde(rename = "isCrossRepository")]
    pub is_fork: bool,
    pub maintainer_can_modify: bool,
    head_repository: Option<Linked>,
}

#[derive(Debug, Clone, Deserialize)]
struct Linked {
    url: String,
}

impl Pull {
    /// `None` if the fork was deleted.
    pub fn head_clone_url(&self) -> Option<String> {
        self.head_repository.as_ref().map(|repository| format!("{}.git", repository.url))
    }
}

impl Thread {
    pub(super) fn variables(&self) -> Value {
        json!({"owner": self.repo.owner, "name": self.repo.name, "number": self.number})
    }

    fn from_page(data: &Value, asked: &RepoName, number: u32) -> Result<Self, ApiError> {
        let (repository, thread) = (&data["repository"], &data["repository"]["thread"]);
        if !thread.is_object() {
            return Err(ApiError::Refused {
                status: StatusCode::NOT_FOUND,
                message: format!("{asked} has no number {number}"),
            });
        }
        let current_name = text(&repository["nameWithOwner"]).parse().unwrap_or_else(|_| asked.clone());
        let pull = (thread["__typename"] == "PullRequest").then(|| Pull::deserialize(thread)).transpose();
        Ok(Self {
            viewer: text(&data["viewer"]["login"]),
            viewer_can_write: repository["viewerPermission"].as_str().map(can_write),
            repo: RepoName { host: asked.host.clone(), ..current_name },
            repo_id: text(&repository["id"]),
            clone_url: format!("{}.git", text(&repository["url"])),
            number,
            url: text(&thread["url"]),
            title: text(&thread["title"]),
            body: text(&thread["body"]),
            closed: thread["closed"] == true,
            locked: thread["locked"] == true,
            pull: pull.map_err(|error| ApiError::Uncertain(format!("its reply lacks something: {error}")))?,
            comments: Vec::new(),
        })
    }
}

impl Client {
    /// One request for each 100 comments. Of a pull request's, only those that `keep` wants are held.
    pub async fn thread(&self, repo: &RepoName, number: u32, keep: fn(&str) -> bool) -> Result<Thread, ApiError> {
        let page = |after: Option<String>| {
            self.graphql(QUERY, json!({"owner": repo.owner, "name": repo.name, "number": number, "after": after}))
        };
        let mut data = page(None).await?;
        let mut thread = Thread::from_page(&data, repo, number)?;
        loop {
            let comments = &data["repository"]["thread"]["comments"];
            let Some(nodes) = comments["nodes"].as_array() else {
                return Err(ApiError::Uncertain("a page of comments is missing".into()));
            };
            let is_issue = thread.pull.is_none();
            thread.comments.extend(nodes.iter().filter_map(comment).filter(|comment| is_issue || keep(&comment.body)));
            match next_cursor(comments) {
                Some(cursor) => data = page(Some(cursor)).await?,
                None => return Ok(thread),
            }
        }
    }

    /// The title and text of the issues that a pull request closes.
    pub async fn linked_issues(&self, thread: &Thread) -> Result<Vec<(String, String)>, ApiError> {
        let data = self.graphql(LINKED_ISSUES, thread.variables()).await?;
        let issues =
            data["repository"]["pullRequest"]["closingIssuesReferences"]["nodes"].as_array().into_iter().flatten();
        Ok(issues.map(|issue| (text(&issue["title"]), text(&issue["body"]))).collect())
    }

    pub async fn viewer(&self) -> Result<String, ApiError> {
        Ok(text(&self.graphql("query { viewer { login } }", json!({})).await?["viewer"]["login"]))
    }

    /// `None` for an app, whose rights GitHub does not report.
    pub async fn viewer_can_write(&self, repo: &RepoName) -> Result<Option<bool>, ApiError> {
        let query =
            "query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) { viewerPermission } }";
        let data = self.graphql(query, json!({"owner": repo.owner, "name": repo.name})).await?;
        Ok(data["repository"]["viewerPermission"].as_str().map(can_write))
    }

    pub async fn post_comment(&self, thread: &Thread, body: &str) -> Result<(), ApiError> {
        let path = format!("repos/{}/issues/{}/comments", thread.repo, thread.number);
        self.rest(Method::POST, &path, Some(json!({"body": body}))).await.map(drop)
    }

    pub async fn delete_comment(&self, thread: &Thread, comment: CommentId) -> Result<(), ApiError> {
        match self.rest(Method::DELETE, &format!("repos/{}/issues/comments/{}", thread.repo, comment.0), None).await {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(()),
        }
    }

    /// `None` if our own token may not ask.
    pub async fn has_write_access(&self, repo: &RepoName, login: &str) -> Result<Option<bool>, ApiError> {
        let login: String = url::form_urlencoded::byte_serialize(login.as_bytes()).collect();
        match self.rest(Method::GET, &format!("repos/{repo}/collaborators/{login}/permission"), None).await {
            Ok(reply) => Ok(Some(reply["permission"].as_str().is_some_and(can_write))),
            Err(error) if error.is_not_found() => Ok(Some(false)),
            Err(ApiError::Refused { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

fn can_write(permission: &str) -> bool {
    ["write", "maintain", "admin"].contains(&permission.to_lowercase().as_str())
}

pub(super) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub(super) fn next_cursor(connection: &Value) -> Option<String> {
    connection["pageInfo"]["endCursor"]
        .as_str()
        .filter(|_| connection["pageInfo"]["hasNextPage"] == true)
        .map(Into::into)
}

/// GraphQL drops the `[bot]` of an app, and a person could hold the bare name.
pub(super) fn login(actor: &Value) -> Option<String> {
    let login = actor["login"].as_str()?;
    Some(if actor["__typename"] == "Bot" {
        format!("{}[bot]", login.trim_end_matches("[bot]"))
    } else {
        login.to_owned()
    })
}

fn comment(node: &Value) -> Option<Comment> {
    let author = login(&node["author"]);
    let was_edited = !node["lastEditedAt"].is_null() || !node["editor"].is_null();
    Some(Comment {
        id: CommentId::of(node)?,
        url: text(&node["url"]),
        edited_by_another: was_edited && login(&node["editor"]) != author,
        author,
        body: text(&node["body"]),
    })
}
