//! A run's line in the list.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::last_result::{Kind, LastResult, ResultKeys};
use super::outside::{Outside, Watched};
use crate::engine::flow::Awaited;
use crate::engine::{Remedy, Sha, StopReason};
use crate::store::Journal;
use crate::workflow::flow::as_json;
use crate::workflow::unattended::last_command::LastCommand;
use crate::workflow::unattended::timer;

/// `archived.json`: when the user put the run away. It comes back if it moves after that.
pub(super) const ARCHIVED: &str = "archived";

pub struct Card {
    pub name: String,
    pub updated_at: Timestamp,
    pub running: bool,
    /// The run's [`Line`], already serialized, since a list may have a thousand lines.
    pub json: String,
    pub(super) repository: Option<String>,
    pub(super) repository_keys: Vec<String>,
    pub(super) watched: Option<Watched>,
    pub(super) tip: Option<Sha>,
}

#[derive(Serialize)]
pub struct Line {
    name: String,
    dir: PathBuf,
    updated_at: Timestamp,
    #[serde(flatten)]
    pub(super) keys: ResultKeys,
    title: String,
    pub(super) kind: Kind,
    repository: Option<String>,
    url: Option<String>,
    /// The same for all stages of one task.
    task_key: String,
    pub(super) handed_on: bool,
    pub(super) open_items: usize,
    total_tokens: Value,
    cost_usd: Value,
    call_count: Value,
    unpriced_calls: Value,
    pub(super) running: bool,
    /// A timer or the flow goes on with the run at `resume_at`.
    pub(super) resumes_by_itself: bool,
    /// The branch has moved since the run last saw it.
    pub(super) stale: bool,
    /// The branch or its checkout is deleted, or the pull request or issue is closed.
    pub(super) gone: bool,
    /// The run is about a working tree or a detached head, and its checkout is now on another branch.
    pub(super) switched_away: bool,
    pub(super) archived: bool,
    needs_you: bool,
    flow: Option<Value>,
}

impl Card {
    pub(super) fn read(journal: &Journal, outside: &Outside) -> Option<Self> {
        let last = LastResult::of(journal)?;
        let line = Line::of(journal, &last, outside);
        Some(Self {
            json: serde_json::to_string(&line).ok()?,
            watched: Watched::of(&last),
            tip: last.tip(),
            name: line.name,
            updated_at: line.updated_at,
            running: line.running,
            repository: line.repository,
            repository_keys: last.about.repository_keys,
        })
    }
}

impl Line {
    pub(super) fn of(journal: &Journal, last: &LastResult, outside: &Outside) -> Self {
        let LastResult {
            about,
            result,
            flow,
            ..
        } = last;
        let totals = &result["usage"]["totals"];
        let thread = about.thread.as_ref();
        let folder = about.checkout.as_ref().unwrap_or(&last.dir).file_name();
        let repository = thread
            .map(|it| it.repo.to_string())
            .or(outside.repository.clone());
        let archived_at: Option<Timestamp> = journal.read(ARCHIVED).ok().flatten();
        let running = journal.holder().is_some();
        let mut line = Self {
            name: journal.name(),
            dir: last.dir.clone(),
            updated_at: last.updated_at,
            keys: last.keys.clone(),
            title: last.title(),
            kind: last.kind,
            repository: repository.or(folder.map(|name| name.to_string_lossy().into_owned())),
            url: thread.map(|it| it.url.clone()),
            task_key: about.task_key.clone().unwrap_or_else(|| journal.name()),
            handed_on: about.is_handed_on,
            open_items: result["blocking_items"].as_array().map_or(0, Vec::len),
            total_tokens: totals["total_tokens"].as_u64().unwrap_or(0).into(),
            cost_usd: totals["cost_usd"].clone(),
            call_count: totals["call_count"].clone(),
            unpriced_calls: totals["unpriced_calls"].clone(),
            running,
            resumes_by_itself: match flow {
                Some(flow) => flow.resume_at.is_some() && flow.awaited() == Awaited::Nobody,
                None => {
                    last.keys.stop_reason == Some(StopReason::Quota)
                        && is_resumed_for_the_user(journal)
                }
            },
            stale: !running && outside.has_moved_from(last),
            gone: outside.is_gone || thread.is_some_and(|it| it.is_closed),
            switched_away: last.needs_its_checkout()
                && outside.checked_out.is_some()
                && outside.checked_out != about.branch,
            archived: !running && archived_at.is_some_and(|time| time >= last.updated_at),
            needs_you: false,
            flow: flow.as_ref().map(|flow| as_json(flow, journal)),
        };
        line.needs_you = !line.archived && !line.gone && line.is_stuck(last);
        line
    }

    /// Whether the run is unfinished, and will not move without the user.
    fn is_stuck(&self, last: &LastResult) -> bool {
        if let Some(flow) = &last.flow {
            return flow.awaited() == Awaited::Person;
        }
        if self.running || self.resumes_by_itself {
            return false;
        }
        match self.keys.stop_reason.map(StopReason::remedy) {
            Some(Remedy::NotNeeded) if self.kind == Kind::Discussion => {
                last.is_undecided_discussion()
            }
            Some(Remedy::NotNeeded) => {
                self.awaits_code() || (self.open_items > 0 && self.is_review_only())
            }
            Some(_) | None => true,
        }
    }

    /// Whether this is a confirmed plan. Once its code has a run, that run stands for the task.
    pub(super) fn awaits_code(&self) -> bool {
        self.kind == Kind::Plan && self.handed_on
    }

    pub(super) fn is_review_only(&self) -> bool {
        self.keys.stop_reason == Some(StopReason::ReviewOnly)
    }
}

/// Whether a timer or `watch` goes on with a run that is out of quota.
fn is_resumed_for_the_user(journal: &Journal) -> bool {
    let timers = timer::list().unwrap_or_default();
    timers.iter().any(|timer| timer.run == journal.name())
        || LastCommand::read(journal).is_some_and(|last| last.is_watched)
}
