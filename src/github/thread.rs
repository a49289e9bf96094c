//! An issue or pull request with its comments. It is read over GraphQL, which alone tells who
//! edited a comment.

use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ApiError, Client, RepoName, checks};
use crate::engine::ci::Reported;
use crate::engine::{ChangeRequest, Sha};

/// What else bears on the thread comes with its first page, so that reading costs one request.
const QUERY: &str = "
query(
  $owner: String!, $name: String!, $number: Int!, $after: String, $first: Boolean!, $checks: Boolean!,
  $checksAfter: String, $suitesAfter: String
) {
  viewer { login }
  repository(owner: $owner, name: $name) {
    id nameWithOwner url viewerPermission defaultBranchRef { name }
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
fragment page on IssueCommentConnection { pageInfo { hasNextPage endCursor } nodes { ...post fullDatabaseId url } }";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, Deserialize)]
pub struct CommentId(pub u64);

impl CommentId {
    pub(super) fn of(node: &Value) -> Option<Self> {
        node["fullDatabaseId"]
            .as_str()
            .and_then(|id| id.parse().ok())
            .or(node["fullDatabaseId"].as_u64())
            .map(Self)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Comment {
    pub id: CommentId,
    pub url: String,
    /// `name[bot]` for an app; `None` for a deleted account.
    pub author: Option<String>,
    pub edited_by_another: bool,
    /// RFC 3339, as GitHub wrote it.
    pub created_at: String,
    pub body: String,
}

#[derive(Debug, Clone, Default)]
pub struct Thread {
    /// The logged-in account.
    pub viewer: String,
    /// `None` for an app, whose rights GitHub does not report.
    pub viewer_can_write: Option<bool>,
    /// As it is called now, after any renaming.
    pub repo: RepoName,
    pub repo_id: String,
    pub clone_url: String,
    /// `None` in an empty repository.
    pub default_branch: Option<String>,
    pub number: u32,
    pub url: String,
    pub title: String,
    pub body: String,
    /// Only for an issue. The editor is the last who changed its body.
    pub author: Option<String>,
    pub editor: Option<String>,
    pub created_at: String,
    pub closed: bool,
    pub locked: bool,
    /// `None` for an issue.
    pub pull: Option<Pull>,
    pub comments: Vec<Comment>,
    /// A pull request's last 100 reviews.
    pub reviews: Vec<Comment>,
    /// `reviewDecision` would not tell: it is null where no approval is required.
    pub change_requests: Vec<ChangeRequest>,
    /// Only for a pull request.
    pub labels: Vec<String>,
    /// Those of what the API takes for its head, if they came whole.
    pub checks: Option<Reported>,
    /// The issues that a pull request closes. Those of another repository come without comments.
    pub closes: Vec<Thread>,
    /// The open pull requests from this repository's own branches that close an issue.
    pub closed_by: Vec<u32>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pull {
    pub merged: bool,
    #[serde(rename = "headRefName")]
    pub head_branch: String,
    /// It can trail a push.
    #[serde(rename = "headRefOid")]
    pub head: Option<Sha>,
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
        self.head_repository
            .as_ref()
            .map(|repository| format!("{}.git", repository.url))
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
        let current_name = text(&repository["nameWithOwner"])
            .parse()
            .unwrap_or_else(|_| asked.clone());
        let pull = (thread["__typename"] == "PullRequest")
            .then(|| Pull::deserialize(thread))
            .transpose();
        let repository = Self {
            viewer: text(&data["viewer"]["login"]),
            viewer_can_write: repository["viewerPermission"].as_str().map(can_write),
            repo: RepoName {
                host: asked.host.clone(),
                ..current_name
            },
            repo_id: text(&repository["id"]),
            clone_url: format!("{}.git", text(&repository["url"])),
            default_branch: repository["defaultBranchRef"]["name"]
                .as_str()
                .map(Into::into),
            ..Self::default()
        };
        let is_ours = |pull: &&Value| pull["closed"] != true && pull["isCrossRepository"] == false;
        Ok(Self {
            number,
            pull: pull.map_err(|error| {
                ApiError::Uncertain(format!("its reply lacks something: {error}"))
            })?,
            labels: nodes(&thread["labels"])
                .map(|label| text(&label["name"]))
                .collect(),
            checks: checks::whole(&thread["commits"]["nodes"][0]["commit"]),
            reviews: nodes(&thread["reviews"]).filter_map(comment).collect(),
            change_requests: nodes(&thread["latestOpinionatedReviews"])
                .filter_map(change_request)
                .collect(),
            closed_by: nodes(&thread["closedByPullRequestsReferences"])
                .filter(is_ours)
                .filter_map(number_of)
                .collect(),
            ..repository.sibling(thread)
        })
    }

    /// Another thread that was read along with this one.
    fn sibling(&self, node: &Value) -> Self {
        Self {
            viewer: self.viewer.clone(),
            viewer_can_write: self.viewer_can_write,
            repo: self.repo.clone(),
            repo_id: node["repository"]["id"]
                .as_str()
                .unwrap_or(&self.repo_id)
                .to_owned(),
            clone_url: self.clone_url.clone(),
            default_branch: self.default_branch.clone(),
            number: number_of(node).unwrap_or_default(),
            url: text(&node["url"]),
            title: text(&node["title"]),
            body: text(&node["body"]),
            author: login(&node["author"]),
            editor: login(&node["editor"]),
            created_at: text(&node["createdAt"]),
            closed: node["closed"] == true,
            locked: node["locked"] == true,
            ..Self::default()
        }
    }
}

impl Client {
    /// One request for each 100 comments. Of a pull request's, only those that `keep` wants are held.
    pub async fn thread(
        &self,
        repo: &RepoName,
        number: u32,
        keep: fn(&str) -> bool,
    ) -> Result<Thread, ApiError> {
        let data = self.page(repo, number, None).await?;
        let (mut thread, node) = (
            Thread::from_page(&data, repo, number)?,
            &data["repository"]["thread"],
        );
        self.read_comments(&mut thread, &node["comments"], keep)
            .await?;
        thread.reviews.retain(|review| keep(&review.body));
        for node in nodes(&node["closingIssuesReferences"]).filter(|node| node.is_object()) {
            let mut issue = thread.sibling(node);
            if issue.repo_id == thread.repo_id {
                self.read_comments(&mut issue, &node["comments"], keep)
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
    ) -> Result<Value, ApiError> {
        let (query, is_first) = (format!("{QUERY}{}", checks::FRAGMENTS), after.is_none());
        let mut variables = json!({"owner": repo.owner, "name": repo.name, "number": number, "first": is_first, "checks": is_first, "after": after});
        match self.graphql(&query, variables.clone()).await {
            // A token may be allowed the thread, and not its checks.
            Err(ApiError::Refused {
                status: StatusCode::FORBIDDEN,
                ..
            }) if is_first => {
                variables["checks"] = false.into();
                self.graphql(&query, variables).await
            }
            other => other,
        }
    }

    async fn read_comments(
        &self,
        thread: &mut Thread,
        first: &Value,
        keep: fn(&str) -> bool,
    ) -> Result<(), ApiError> {
        let (mut later, is_issue) = (None::<Value>, thread.pull.is_none());
        loop {
            let page = later
                .as_ref()
                .map_or(first, |data| &data["repository"]["thread"]["comments"]);
            if !page["nodes"].is_array() {
                return Err(ApiError::Uncertain("a page of comments is missing".into()));
            }
            thread.comments.extend(
                nodes(page)
                    .filter_map(comment)
                    .filter(|comment| is_issue || keep(&comment.body)),
            );
            match next_cursor(page) {
                Some(cursor) => {
                    later = Some(self.page(&thread.repo, thread.number, Some(cursor)).await?)
                }
                None => return Ok(()),
            }
        }
    }

    pub async fn viewer(&self) -> Result<String, ApiError> {
        Ok(text(
            &self
                .graphql("query { viewer { login } }", json!({}))
                .await?["viewer"]["login"],
        ))
    }

    /// `None` for an app, whose rights GitHub does not report.
    pub async fn viewer_can_write(&self, repo: &RepoName) -> Result<Option<bool>, ApiError> {
        let query = "query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) { viewerPermission } }";
        let data = self
            .graphql(query, json!({"owner": repo.owner, "name": repo.name}))
            .await?;
        Ok(data["repository"]["viewerPermission"]
            .as_str()
            .map(can_write))
    }

    pub async fn post_comment(&self, thread: &Thread, body: &str) -> Result<(), ApiError> {
        let path = format!("repos/{}/issues/{}/comments", thread.repo, thread.number);
        self.rest(Method::POST, &path, Some(json!({"body": body})))
            .await
            .map(drop)
    }

    pub async fn edit_comment(
        &self,
        thread: &Thread,
        comment: CommentId,
        body: &str,
    ) -> Result<(), ApiError> {
        let path = format!("repos/{}/issues/comments/{}", thread.repo, comment.0);
        self.rest(Method::PATCH, &path, Some(json!({"body": body})))
            .await
            .map(drop)
    }

    pub async fn delete_comment(
        &self,
        thread: &Thread,
        comment: CommentId,
    ) -> Result<(), ApiError> {
        match self
            .rest(
                Method::DELETE,
                &format!("repos/{}/issues/comments/{}", thread.repo, comment.0),
                None,
            )
            .await
        {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(()),
        }
    }

    /// `None` if our own token may not ask.
    pub async fn has_write_access(
        &self,
        repo: &RepoName,
        login: &str,
    ) -> Result<Option<bool>, ApiError> {
        let login: String = url::form_urlencoded::byte_serialize(login.as_bytes()).collect();
        match self
            .rest(
                Method::GET,
                &format!("repos/{repo}/collaborators/{login}/permission"),
                None,
            )
            .await
        {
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

pub(super) fn nodes(connection: &Value) -> impl Iterator<Item = &Value> {
    connection["nodes"].as_array().into_iter().flatten()
}

pub(super) fn number_of(node: &Value) -> Option<u32> {
    node["number"].as_u64()?.try_into().ok()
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

fn change_request(review: &Value) -> Option<ChangeRequest> {
    (review["state"] == "CHANGES_REQUESTED").then(|| ChangeRequest {
        author: login(&review["author"]),
        url: text(&review["url"]),
        text: text(&review["body"]),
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
        created_at: text(&node["createdAt"]),
        body: text(&node["body"]),
    })
}
