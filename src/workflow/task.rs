//! A task in plain words becomes a scratch issue. The same words find the same issue, on any machine.

use anyhow::Result;

use super::Intent;
use super::Setup;
use super::filing::{NewIssue, Registry};
use super::target::{Connection, journal_of};
use crate::error::usage;
use crate::github::RepoName;
use crate::ledger::marker;
use crate::text::{clip, head, one_line, sha256, trim};

pub struct Task {
    pub key: String,
    /// `None` in a dry run that would file it.
    pub issue: Option<u32>,
}

pub fn require_words(text: &str) -> Result<&str> {
    Some(trim(text)).filter(|text| !text.is_empty()).ok_or_else(|| usage("the task is empty", "say what is to be done"))
}

pub async fn find_or_file(setup: &Setup, repo: Option<&RepoName>, text: &str, intent: Intent) -> Result<Task> {
    let text = require_words(text)?;
    let (key, text) = (sha256(text), crate::process::environment::secrets().scrub(text));
    let title = clip(&one_line(text.lines().next().unwrap_or_default().trim_start_matches('#')), 80);
    let issue = NewIssue { title, text, marker: marker::write("AGENT_TASK_KEY", &key) };
    issue.require_fit()?;

    let Connection { client, repo, trusted_authors, .. } = Connection::open(setup, repo).await?;
    let name = format!("{repo} task {}", head(&key, 12));
    let _lock = setup.lock(&journal_of(setup, &client, &name), &name, intent)?;
    let viewer = client.viewer().await?;
    let registry = Registry {
        client: &client,
        repo: &repo,
        creators: [&viewer].into_iter().chain(&trusted_authors).collect(),
        since: None,
    };
    let listed = match intent {
        Intent::Read => registry.read().await?.find(&issue.marker).cloned(),
        Intent::Write => registry.file_all(&[issue]).await?.pop(),
    };
    Ok(Task { key, issue: listed.map(|issue| issue.number) })
}
