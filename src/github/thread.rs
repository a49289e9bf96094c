//! An issue or pull request with its comments.

use serde::{Deserialize, Serialize};

use super::RepoName;
use super::wire::ThreadVariables;
use crate::config::MergeMethod;
use crate::engine::ci::Reported;
use crate::engine::{ChangeRequest, Sha};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommentId(pub u64);

#[derive(Debug, Clone, Default)]
pub struct Comment {
    pub id: CommentId,
    /// The id by which GraphQL knows the comment.
    pub node_id: String,
    pub url: String,
    /// `name[bot]` for an app; `None` for a deleted account.
    pub author: Option<String>,
    pub edited_by_another: bool,
    pub is_minimized: bool,
    /// RFC 3339, as GitHub wrote it.
    pub created_at: String,
    pub body: String,
}

/// A thread of inline comments. All but `id`, `resolved` and the place are of its first comment.
#[derive(Debug, Clone, Default)]
pub struct ReviewThread {
    pub id: String,
    pub resolved: bool,
    pub file: String,
    /// `None` once the line is gone.
    pub line: Option<u32>,
    pub comment: Option<CommentId>,
    pub url: String,
    pub author: Option<String>,
    pub body: String,
}

#[derive(Debug, Clone, Default)]
pub struct Thread {
    /// The logged-in account.
    pub viewer: String,
    /// `None` for an app, whose rights GitHub does not report.
    pub viewer_can_write: Option<bool>,
    /// The repository's current name, after any renaming.
    pub repo: RepoName,
    pub repo_id: String,
    pub clone_url: String,
    /// `None` in an empty repository.
    pub default_branch: Option<String>,
    pub number: u32,
    pub url: String,
    pub title: String,
    pub body: String,
    /// Set only for an issue, as is `editor`: the last account that changed the body.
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
    /// Read from the reviews, since `reviewDecision` is null where no approval is required.
    pub change_requests: Vec<ChangeRequest>,
    /// The unresolved ones among a pull request's last 100 review threads.
    pub open_threads: Vec<ReviewThread>,
    /// The ways in which a pull request may be merged.
    pub merge_methods: Vec<MergeMethod>,
    /// Only for a pull request.
    pub labels: Vec<String>,
    /// The checks of the last commit that the API knows, if they fitted on one page.
    pub checks: Option<Reported>,
    /// The issues that a pull request closes. Issues of another repository come without comments.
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
    /// The API may still report the previous head just after a push.
    #[serde(rename = "headRefOid")]
    pub head: Option<Sha>,
    #[serde(rename = "baseRefName")]
    pub base_branch: String,
    #[serde(rename = "baseRefOid")]
    pub base: Sha,
    #[serde(rename = "isCrossRepository")]
    pub is_fork: bool,
    pub maintainer_can_modify: bool,
    head_repository: Option<HeadRepository>,
}

#[derive(Debug, Clone, Deserialize)]
struct HeadRepository {
    url: String,
}

impl Comment {
    /// The author, unless that is an app or a deleted account.
    pub fn person(&self) -> Option<&str> {
        let author = self.author.as_deref();
        author.filter(|login| !login.ends_with("[bot]"))
    }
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
    /// The address of the repository's own page.
    pub fn repository_url(&self) -> &str {
        self.url.rsplitn(3, '/').last().unwrap_or_default()
    }

    /// The allowed methods, in the order in which they are chosen. If one is `wanted`, no other is.
    pub fn merge_methods_for(&self, wanted: Option<MergeMethod>) -> Vec<MergeMethod> {
        let mut methods = self.merge_methods.clone();
        methods.retain(|method| wanted.is_none_or(|wanted| wanted == *method));
        methods
    }

    pub(super) fn variables(&self) -> ThreadVariables<'_> {
        ThreadVariables::new(&self.repo, self.number)
    }
}
