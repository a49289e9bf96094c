//! A task in plain words becomes a scratch issue. The same words find the same issue, on any machine.

use anyhow::Result;

use super::pipeline::Execution;
use crate::config::{SeatSpec, Settings};
use crate::engine::containment::ContainmentMode;
use crate::engine::{Mode, State};
use crate::error::usage;
use crate::github::RepoName;
use crate::ledger::marker;
use crate::process::{environment, scope};
use crate::seat::{Roster, Wanted};
use crate::text::{clip, head, one_line, sha256, trim};
use crate::workflow::env::command::{CommandEnv, Intent};
use crate::workflow::pull::filing::{NewIssue, Registry};
use crate::workflow::run::preflight::working_seats;
use crate::workflow::targets::{Connection, TASK_KEY, journal_of};
use crate::workflow::turn::scripts::script_position;

const BEFORE_ANY_ISSUE: &str = "2008-01-01T00:00:00Z";

pub struct TaskRequest<'a> {
    pub text: &'a str,
    pub repo: Option<&'a RepoName>,
    pub base: Option<&'a str>,
    /// The mode of the run that follows.
    pub mode: Mode,
    /// Who codes once the plan is approved, if not the planner.
    pub implementer: Option<&'a SeatSpec>,
    /// What the run that follows goes on to.
    pub execution: Execution,
}

pub struct Task {
    pub key: String,
    /// `None` in a dry run that would file the issue.
    pub issue: Option<u32>,
}

pub fn require_words(text: &str) -> Result<&str> {
    let text = trim(text);
    if text.is_empty() {
        return Err(usage("the task is empty", "say what is to be done"));
    }
    Ok(text)
}

pub async fn find_or_file(
    env: &CommandEnv,
    request: TaskRequest<'_>,
    intent: Intent,
) -> Result<Task> {
    let text = require_words(request.text)?;
    let key = sha256(text);
    let secrets = environment::secrets().hiding(environment::home_path());
    let text = secrets.scrub(text);
    let first_line = text.lines().next().unwrap_or_default();
    let title = clip(&one_line(first_line.trim_start_matches('#')), 80);
    let issue = NewIssue {
        title,
        text,
        marker: marker::write(TASK_KEY, &key),
    };
    issue.require_fit()?;

    let Connection {
        client,
        repo,
        trusted_authors,
        ..
    } = &Connection::open(env, request.repo).await?;
    let name = format!("{repo} task {}", head(&key, 12));
    let _lock = env.lock(&journal_of(env, client, &name), &name, intent)?;
    let viewer = client.viewer().await?;
    let registry = |since| Registry {
        client,
        repo,
        creators: [&viewer].into_iter().chain(trusted_authors).collect(),
        since,
    };
    let is_open = registry(None).read().await?.find(&issue.marker).is_some();
    if !is_open {
        // Merging the task closes its issue, and a rerun must not do it all again.
        let ever_filed = registry(Some(BEFORE_ANY_ISSUE)).read().await?;
        if let Some(closed) = ever_filed.all(&issue.marker).last() {
            return Ok(Task {
                key,
                issue: Some(closed.number),
            });
        }
        let base_ref = format!("refs/tasks/{}", head(&key, 12));
        let prospect = Connection::open(env, request.repo)
            .await?
            .prospect(env, request.base, &base_ref)
            .await?;
        require_startable_run(&prospect.settings, request.mode).await?;
        if let Some(coder) = request.implementer {
            let with_implementer = Settings {
                coder: Some(coder.clone()),
                ..prospect.settings.clone()
            };
            require_startable_run(&with_implementer, request.mode).await?;
        }
        if request.execution.pushes() {
            prospect.require_push_access(&viewer).await?;
        }
    }
    let listed = match intent {
        Intent::Read => registry(None).read().await?.find(&issue.marker).cloned(),
        Intent::Write => registry(None).file_all(&[issue]).await?.pop(),
    };
    Ok(Task {
        key,
        issue: listed.map(|issue| issue.number),
    })
}

/// An issue cannot be deleted, so none is filed for a run that could not start.
async fn require_startable_run(settings: &Settings, mode: Mode) -> Result<()> {
    let wanted = if mode == Mode::Review {
        Wanted::Reviewers
    } else {
        Wanted::CoderToo
    };
    let roster = Roster::choose(settings, &State::default(), wanted).await?;
    // A script of the repository's is not on disk until the run checks it out.
    let seats = working_seats(&roster, mode)
        .into_iter()
        .filter(|seat| script_position(&seat.settings.command).is_none());
    for seat in seats {
        seat.require_installed()?;
    }
    if settings.containment().mode == ContainmentMode::Required {
        scope::admit(settings.containment(), drop).await?;
    }
    Ok(())
}
