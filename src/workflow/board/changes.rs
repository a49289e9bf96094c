//! The diff of a run, or of one of its rounds.

use anyhow::Result;
use serde::Deserialize;

use super::commits::RunCommits;
use super::last_result::LastResult;
use super::{RunIndex, no_such_run};
use crate::error::missing;
use crate::process::environment;
use crate::report::page::diff::{Colours, PageDiff};

#[derive(Default)]
pub struct DiffRequest {
    /// If unset, the head that the run last saw.
    pub round: Option<u32>,
    pub since: Since,
    pub is_highlighted: bool,
}

#[derive(Default, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Since {
    #[default]
    Base,
    /// The head of the round before.
    Previous,
}

impl RunIndex {
    pub async fn diff(&self, name: &str, request: DiffRequest) -> Result<PageDiff> {
        let last = LastResult::of(&self.journal(name)?).ok_or_else(|| no_such_run(name))?;
        let no_diff = || {
            missing(
                "this run has no such diff",
                "its commits may have been cleaned away",
            )
        };
        let commits = RunCommits::open(&last).await?.ok_or_else(no_diff)?;
        let (from, to) = match (request.round, request.since) {
            (None, _) => (commits.base_of(None), commits.head()),
            (Some(round), Since::Base) => (commits.base_of(Some(round)), commits.head_of(round)),
            (Some(round), Since::Previous) => (commits.head_before(round), commits.head_of(round)),
        };
        let (from, to) = from.zip(to).ok_or_else(no_diff)?;
        if !commits.mirror.has(&from).await? || !commits.mirror.has(&to).await? {
            return Err(no_diff());
        }
        let diff = commits.mirror.diff(&from, &to, |_| false).await?;
        let colours = if request.is_highlighted {
            Colours::BySyntax
        } else {
            Colours::None
        };
        // Highlighting can take seconds, and the server has one thread for all else.
        let render = move || PageDiff::of(&diff, from, to, colours, &environment::secrets());
        Ok(tokio::task::spawn_blocking(render).await?)
    }
}
