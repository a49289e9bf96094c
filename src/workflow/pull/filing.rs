//! Files issues exactly once. An issue is known by a marker in its body. It is looked for among the issues that the
//! trusted accounts created, since GitHub's search lags behind writes.

use anyhow::Result;

use crate::error::failure;
use crate::github::{ApiError, Client, Listed, RepoName};
use crate::ledger::BODY_LIMIT;
use crate::text::clip;
use crate::workflow::targets::Conversation;

const TITLE_LIMIT: usize = 256;

pub struct NewIssue {
    pub title: String,
    pub text: String,
    pub marker: String,
}

impl NewIssue {
    fn body(&self) -> String {
        format!("{}\n\n{}", self.text.trim_end(), self.marker)
    }

    /// Refuses an issue that is too long for GitHub. Its text is never cut to fit.
    pub fn require_fit(&self) -> Result<()> {
        for (part, length, limit) in [
            ("title", self.title.chars().count(), TITLE_LIMIT),
            ("body", self.body().chars().count(), BODY_LIMIT),
        ] {
            if length > limit {
                let message = format!(
                    "the {part} of \"{}\" has {length} characters, and the limit is {limit}",
                    clip(&self.title, 60)
                );
                return Err(failure(message, "shorten it; no issue was filed"));
            }
        }
        Ok(())
    }
}

pub struct Registry<'a> {
    pub client: &'a Client,
    pub repo: &'a RepoName,
    /// The accounts whose issues count, with the logged-in account first.
    pub creators: Vec<&'a String>,
    /// If set, also match issues closed since this time.
    pub since: Option<&'a str>,
}

impl<'a> Registry<'a> {
    /// The registry of the issues that are filed from this thread.
    pub fn of(
        Conversation {
            client,
            thread,
            trust,
            ..
        }: &'a Conversation,
    ) -> Self {
        let creators = [&trust.viewer]
            .into_iter()
            .chain(
                trust
                    .authors
                    .iter()
                    .filter(|author| **author != trust.viewer),
            )
            .collect();
        Self {
            client,
            repo: &thread.repo,
            creators,
            since: Some(&thread.created_at),
        }
    }

    pub async fn read(&self) -> Result<Filed> {
        let mut issues = Vec::new();
        for creator in &self.creators {
            match self.client.issues_by(self.repo, creator, self.since).await {
                // A trusted name need not be an account.
                Err(ApiError::Refused {
                    status: http::StatusCode::UNPROCESSABLE_ENTITY,
                    ..
                }) => {}
                listed => issues.extend(listed?),
            }
        }
        issues.sort_by_key(|issue| issue.number);
        Ok(Filed(issues))
    }

    /// The issue with this marker, filed now if `filed` lacks it.
    pub async fn file(&self, issue: &NewIssue, filed: &mut Filed) -> Result<Listed> {
        let mut pauses = Client::PAUSES.iter();
        loop {
            if let Some(found) = filed.find(&issue.marker) {
                return Ok(found.clone());
            }
            let created = self
                .client
                .create_issue(self.repo, &issue.title, &issue.body())
                .await;
            match (created, pauses.next()) {
                (Ok(created), _) => return Ok(created),
                (Err(ApiError::Uncertain(_)), Some(pause)) => {
                    tokio::time::sleep(*pause).await;
                    *filed = self.read().await?;
                }
                (Err(error), _) => return Err(error.into()),
            }
        }
    }

    /// Checks that every issue fits before it files any.
    pub async fn file_all(&self, issues: &[NewIssue]) -> Result<Vec<Listed>> {
        for issue in issues {
            issue.require_fit()?;
        }
        let mut filed = self.read().await?;
        let mut listed = Vec::new();
        for issue in issues {
            listed.push(self.file(issue, &mut filed).await?);
        }
        self.close_duplicates(issues.iter().map(|issue| issue.marker.as_str()).zip(listed))
            .await
    }

    /// An issue can be filed twice, by a race or by a write that landed late. Closes our later copies, and returns
    /// the earliest issue for each marker.
    pub async fn close_duplicates<'m>(
        &self,
        issues: impl Iterator<Item = (&'m str, Listed)>,
    ) -> Result<Vec<Listed>> {
        let filed = self.read().await?;
        let mut originals = Vec::new();
        for (marker, ours) in issues {
            let original = filed
                .find(marker)
                .filter(|first| first.number < ours.number)
                .cloned()
                .unwrap_or(ours);
            let is_copy = |issue: &&Listed| {
                issue.number != original.number
                    && !issue.closed
                    && issue.author == *self.creators[0]
            };
            for copy in filed.all(marker).filter(is_copy) {
                self.client.close_copy(self.repo, copy, &original).await?;
            }
            originals.push(original);
        }
        Ok(originals)
    }

    /// Links the children to their parent. If GitHub refuses, returns a note that says why.
    pub async fn link_as_sub_issues(
        &self,
        parent: u32,
        children: &[Listed],
    ) -> Result<Option<String>> {
        let link = async {
            let linked = self.client.sub_issues(self.repo, parent).await?;
            for child in children {
                if linked.iter().all(|issue| issue.number != child.number) {
                    self.client.add_sub_issue(self.repo, parent, child).await?;
                }
            }
            Ok(())
        };
        match link.await {
            Err(error @ ApiError::Refused { .. }) => Ok(Some(format!(
                "the new issues are not linked as sub-issues: {error}"
            ))),
            Err(error) => Err(error.into()),
            Ok(()) => Ok(None),
        }
    }
}

/// The issues that the trusted accounts have filed, oldest first.
pub struct Filed(Vec<Listed>);

impl Filed {
    pub fn find(&self, marker: &str) -> Option<&Listed> {
        self.0.iter().find(|issue| has_marker(issue, marker))
    }

    pub fn all<'a>(&'a self, marker: &'a str) -> impl Iterator<Item = &'a Listed> {
        self.0.iter().filter(move |issue| has_marker(issue, marker))
    }
}

fn has_marker(issue: &Listed, marker: &str) -> bool {
    issue.body.lines().any(|line| line.trim_end() == marker)
}
