//! Listing and creating issues and pull requests. Nothing here searches, since search lags behind writes.

use http::Method;
use serde_json::{Value, json};
use url::form_urlencoded::Serializer;

use super::thread::{number_of, text};
use super::{ApiError, Client, RepoName, Thread};
use crate::engine::Sha;

const PAGE: usize = 100;

/// An issue or pull request, as a list shows it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listed {
    pub number: u32,
    /// What the sub-issue calls take.
    id: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    pub author: String,
    pub closed: bool,
    /// These three are a pull request's.
    pub merged: bool,
    pub head: Sha,
    pub base_branch: String,
}

impl Listed {
    fn read(reply: &Value) -> Result<Self, ApiError> {
        Ok(Self {
            number: number_of(reply)
                .ok_or_else(|| ApiError::Uncertain("its reply names no number".into()))?,
            id: reply["id"].as_u64().unwrap_or_default(),
            url: text(&reply["html_url"]),
            title: text(&reply["title"]),
            body: text(&reply["body"]),
            author: text(&reply["user"]["login"]),
            closed: reply["state"] == "closed",
            merged: reply["merged_at"].is_string(),
            head: Sha::new(text(&reply["head"]["sha"])),
            base_branch: text(&reply["base"]["ref"]),
        })
    }
}

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct NewPull {
    pub title: String,
    pub body: String,
    pub head: String,
    pub base: String,
}

impl Client {
    /// Every page of a list.
    pub(super) async fn list(
        &self,
        path: &str,
        filters: &[(&str, &str)],
    ) -> Result<Vec<Value>, ApiError> {
        let (query, mut all) = (
            Serializer::new(String::new())
                .extend_pairs(filters)
                .finish(),
            Vec::new(),
        );
        for page in 1.. {
            let Value::Array(entries) = self
                .rest(
                    Method::GET,
                    &format!("{path}?{query}&per_page={PAGE}&page={page}"),
                    None,
                )
                .await?
            else {
                return Err(ApiError::Uncertain("its reply is not a list".into()));
            };
            let is_last = entries.len() < PAGE;
            all.extend(entries);
            if is_last {
                break;
            }
        }
        Ok(all)
    }

    /// The issues that this account opened, oldest first: the open ones, or all that were touched `since`.
    pub async fn issues_by(
        &self,
        repo: &RepoName,
        creator: &str,
        since: Option<&str>,
    ) -> Result<Vec<Listed>, ApiError> {
        let mut filters = vec![("creator", creator), ("direction", "asc")];
        filters.extend(
            since
                .into_iter()
                .flat_map(|since| [("state", "all"), ("since", since)]),
        );
        let entries = self.list(&format!("repos/{repo}/issues"), &filters).await?;
        entries
            .iter()
            .filter(|entry| entry["pull_request"].is_null())
            .map(Listed::read)
            .collect()
    }

    /// What a thread would say of its repository, for when there is no thread yet.
    pub async fn repository(&self, repo: &RepoName) -> Result<Thread, ApiError> {
        let reply = self
            .rest(Method::GET, &format!("repos/{repo}"), None)
            .await?;
        let current_name = text(&reply["full_name"])
            .parse()
            .unwrap_or_else(|_| repo.clone());
        Ok(Thread {
            repo: RepoName {
                host: repo.host.clone(),
                ..current_name
            },
            url: text(&reply["html_url"]),
            clone_url: text(&reply["clone_url"]),
            default_branch: reply["default_branch"].as_str().map(Into::into),
            ..Thread::default()
        })
    }

    pub async fn create_issue(
        &self,
        repo: &RepoName,
        title: &str,
        body: &str,
    ) -> Result<Listed, ApiError> {
        let fields = json!({"title": title, "body": body});
        Listed::read(
            &self
                .rest(Method::POST, &format!("repos/{repo}/issues"), Some(fields))
                .await?,
        )
    }

    /// The API cannot delete an issue without admin rights.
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
        let fields = json!({"state": "closed", "state_reason": "not_planned", "body": body});
        self.rest(
            Method::PATCH,
            &format!("repos/{repo}/issues/{}", copy.number),
            Some(fields),
        )
        .await
        .map(drop)
    }

    pub async fn sub_issues(&self, repo: &RepoName, parent: u32) -> Result<Vec<Listed>, ApiError> {
        self.list(&format!("repos/{repo}/issues/{parent}/sub_issues"), &[])
            .await?
            .iter()
            .map(Listed::read)
            .collect()
    }

    pub async fn add_sub_issue(
        &self,
        repo: &RepoName,
        parent: u32,
        child: &Listed,
    ) -> Result<(), ApiError> {
        let path = format!("repos/{repo}/issues/{parent}/sub_issues");
        self.rest(Method::POST, &path, Some(json!({"sub_issue_id": child.id})))
            .await
            .map(drop)
    }

    pub async fn pull(&self, repo: &RepoName, number: u32) -> Result<Listed, ApiError> {
        Listed::read(
            &self
                .rest(Method::GET, &format!("repos/{repo}/pulls/{number}"), None)
                .await?,
        )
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
            .iter()
            .max_by_key(|entry| number_of(entry))
            .map(Listed::read)
            .transpose()
    }

    pub async fn create_pull(&self, repo: &RepoName, pull: &NewPull) -> Result<Listed, ApiError> {
        Listed::read(
            &self
                .rest(
                    Method::POST,
                    &format!("repos/{repo}/pulls"),
                    Some(json!(pull)),
                )
                .await?,
        )
    }
}
