//! Listing and creating issues and pull requests. Nothing here searches, since search lags behind
//! writes.

use http::Method;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::form_urlencoded::Serializer;

use super::{ApiError, Client, RepoName, Thread, wire};
use crate::engine::Sha;

const PAGE_SIZE: usize = 100;

/// An issue or pull request, as a list shows it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listed {
    pub number: u32,
    /// The database id, by which a sub-issue is linked.
    id: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    pub author: String,
    pub closed: bool,
    /// Set only for a pull request, as are `head` and `base_branch`.
    pub merged: bool,
    pub head: Sha,
    pub base_branch: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NewPull {
    pub title: String,
    pub body: String,
    pub head: String,
    pub base: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub draft: bool,
}

/// An issue or pull request, as REST sends it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct IssueReply {
    number: Option<u32>,
    #[serde(deserialize_with = "wire::id")]
    id: Option<u64>,
    html_url: String,
    title: String,
    body: String,
    user: User,
    state: IssueState,
    merged_at: Option<String>,
    head: Branch,
    base: Branch,
    /// Set on the pull requests in a list of issues.
    pull_request: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct User {
    login: String,
}

#[derive(Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum IssueState {
    Closed,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Branch {
    sha: String,
    #[serde(rename = "ref")]
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RepositoryReply {
    full_name: String,
    html_url: String,
    clone_url: String,
    default_branch: Option<String>,
}

#[derive(Serialize)]
struct NewIssue<'a> {
    title: &'a str,
    body: &'a str,
}

#[derive(Serialize)]
struct IssueUpdate<'a> {
    state: &'a str,
    state_reason: &'a str,
    body: &'a str,
}

#[derive(Serialize)]
struct NewSubIssue {
    sub_issue_id: u64,
}

impl IssueReply {
    fn into_listed(self) -> Result<Listed, ApiError> {
        let Some(number) = self.number else {
            return Err(ApiError::Uncertain("its reply names no number".into()));
        };
        Ok(Listed {
            number,
            id: self.id.unwrap_or_default(),
            url: self.html_url,
            title: self.title,
            body: self.body,
            author: self.user.login,
            closed: self.state == IssueState::Closed,
            merged: self.merged_at.is_some(),
            head: Sha::new(self.head.sha),
            base_branch: self.base.name,
        })
    }
}

impl Client {
    /// Every page of a list of issues or pull requests.
    async fn list(
        &self,
        path: &str,
        filters: &[(&str, &str)],
    ) -> Result<Vec<IssueReply>, ApiError> {
        let query = Serializer::new(String::new())
            .extend_pairs(filters)
            .finish();
        let mut all = Vec::new();
        for page in 1.. {
            let page_path = format!("{path}?{query}&per_page={PAGE_SIZE}&page={page}");
            let Value::Array(entries) = self.get(&page_path).await? else {
                return Err(ApiError::Uncertain("its reply is not a list".into()));
            };
            let is_last = entries.len() < PAGE_SIZE;
            for entry in entries {
                all.push(wire::decode(entry)?);
            }
            if is_last {
                break;
            }
        }
        Ok(all)
    }

    /// The issues that `creator` opened, oldest first: the open ones, or if `since` is set, all
    /// that were updated since then.
    pub async fn issues_by(
        &self,
        repo: &RepoName,
        creator: &str,
        since: Option<&str>,
    ) -> Result<Vec<Listed>, ApiError> {
        let mut filters = vec![("creator", creator), ("direction", "asc")];
        if let Some(since) = since {
            filters.extend([("state", "all"), ("since", since)]);
        }
        let entries = self.list(&format!("repos/{repo}/issues"), &filters).await?;
        entries
            .into_iter()
            .filter(|entry| entry.pull_request.is_none())
            .map(IssueReply::into_listed)
            .collect()
    }

    /// A [`Thread`] with only its repository's fields, for use before an issue exists.
    pub async fn repository(&self, repo: &RepoName) -> Result<Thread, ApiError> {
        let reply: RepositoryReply = self.get(&format!("repos/{repo}")).await?;
        Ok(Thread {
            repo: repo.renamed_to(&reply.full_name),
            url: reply.html_url,
            clone_url: reply.clone_url,
            default_branch: reply.default_branch,
            ..Thread::default()
        })
    }

    pub async fn create_issue(
        &self,
        repo: &RepoName,
        title: &str,
        body: &str,
    ) -> Result<Listed, ApiError> {
        let path = format!("repos/{repo}/issues");
        let issue: IssueReply = self.create(&path, NewIssue { title, body }).await?;
        issue.into_listed()
    }

    /// Closes a duplicate issue, since the API cannot delete one without admin rights.
    pub async fn close_copy(
        &self,
        repo: &RepoName,
        copy: &Listed,
        original: &Listed,
    ) -> Result<(), ApiError> {
        let body = format!(
            "Filed twice by an interrupted run. See #{}.",
            original.number
        );
        let update = IssueUpdate {
            state: "closed",
            state_reason: "not_planned",
            body: &body,
        };
        let path = format!("repos/{repo}/issues/{}", copy.number);
        self.write(Method::PATCH, &path, update).await
    }

    pub async fn sub_issues(&self, repo: &RepoName, parent: u32) -> Result<Vec<Listed>, ApiError> {
        let path = format!("repos/{repo}/issues/{parent}/sub_issues");
        let entries = self.list(&path, &[]).await?;
        entries.into_iter().map(IssueReply::into_listed).collect()
    }

    pub async fn add_sub_issue(
        &self,
        repo: &RepoName,
        parent: u32,
        child: &Listed,
    ) -> Result<(), ApiError> {
        let path = format!("repos/{repo}/issues/{parent}/sub_issues");
        let link = NewSubIssue {
            sub_issue_id: child.id,
        };
        self.write(Method::POST, &path, link).await
    }

    pub async fn issue(&self, repo: &RepoName, number: u32) -> Result<Listed, ApiError> {
        let issue: IssueReply = self.get(&format!("repos/{repo}/issues/{number}")).await?;
        issue.into_listed()
    }

    pub async fn pull(&self, repo: &RepoName, number: u32) -> Result<Listed, ApiError> {
        let pull: IssueReply = self.get(&format!("repos/{repo}/pulls/{number}")).await?;
        pull.into_listed()
    }

    /// The newest pull request from one of the repository's own branches, open or not.
    pub async fn pull_from(
        &self,
        repo: &RepoName,
        branch: &str,
    ) -> Result<Option<Listed>, ApiError> {
        let head = format!("{}:{branch}", repo.owner);
        let entries = self
            .list(
                &format!("repos/{repo}/pulls"),
                &[("state", "all"), ("head", &head)],
            )
            .await?;
        entries
            .into_iter()
            .max_by_key(|entry| entry.number)
            .map(IssueReply::into_listed)
            .transpose()
    }

    pub async fn create_pull(&self, repo: &RepoName, pull: &NewPull) -> Result<Listed, ApiError> {
        let created: IssueReply = self.create(&format!("repos/{repo}/pulls"), pull).await?;
        created.into_listed()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_issue_needs_only_its_number() {
        let read = |reply| wire::decode::<IssueReply>(reply)?.into_listed();
        let issue = read(
            json!({"number": 7, "user": null, "body": null, "merged_at": null, "state": "parked"}),
        )
        .unwrap();
        assert_eq!(issue.author, "");
        assert!(!issue.closed && !issue.merged);
        assert!(matches!(
            read(json!({"id": 1})),
            Err(ApiError::Uncertain(_))
        ));
    }
}
