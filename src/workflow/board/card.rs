//! A run's line in the list.

use std::borrow::Cow;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::engine::RoundState;
use crate::engine::flow::{Flow, Reason};
use crate::report::StopReason;
use crate::store::Journal;
use crate::workflow::discussion::KnownDiscussion;
use crate::workflow::flow::as_json;
use crate::workflow::session::summary::{RunSummary, RunView};
use crate::workflow::targets::read_flow;

pub struct Card {
    pub name: String,
    pub updated_at: Timestamp,
    pub running: bool,
    /// The run's [`Line`], already serialized, since a list may have a thousand lines.
    pub json: String,
}

#[derive(Serialize)]
pub struct Line {
    name: String,
    dir: PathBuf,
    updated_at: Timestamp,
    #[serde(flatten)]
    keys: ResultKeys,
    open_items: usize,
    total_tokens: Value,
    cost_usd: Value,
    running: bool,
    needs_you: bool,
    flow: Option<Value>,
}

/// The keys that a line has in common with a result.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct ResultKeys {
    target: String,
    state: Option<RoundState>,
    stop_reason: Option<StopReason>,
    message: String,
    round_number: u32,
    resume_at: Option<Timestamp>,
}

/// What a run last reported.
struct LastResult<'a> {
    dir: PathBuf,
    updated_at: Timestamp,
    result: Cow<'a, Value>,
}

impl<'a> LastResult<'a> {
    /// Takes the fullest source that the journal has: a view, a summary, a flow or a discussion.
    fn of(journal: &Journal, view: Option<&'a RunView>, flow: Option<&Flow>) -> Option<Self> {
        if let Some(view) = view {
            return Some(Self {
                dir: view.address.dir.clone(),
                updated_at: view.updated_at,
                result: Cow::Borrowed(&view.result),
            });
        }
        if let Some(summary) = RunSummary::read(journal) {
            return Some(Self {
                result: Cow::Owned(json!(summary)),
                dir: summary.dir,
                updated_at: summary.updated_at,
            });
        }
        if let Some(flow) = flow {
            return Some(Self {
                dir: flow.cwd.clone(),
                updated_at: flow.created_at,
                result: Cow::Owned(json!({"target": flow.title()})),
            });
        }
        let discussion = KnownDiscussion::of(journal)?;
        let result = json!({
            "target": discussion.target,
            "stop_reason": discussion.stop_reason,
            "round_number": discussion.round_number,
            "message": format!("A discussion, whose positions are on its issue: {}", discussion.command),
        });
        Some(Self {
            dir: discussion.dir,
            updated_at: discussion.updated_at,
            result: Cow::Owned(result),
        })
    }
}

impl Card {
    pub fn read(journal: &Journal) -> Option<Self> {
        let line = Line::of(journal, RunView::read(journal).as_ref())?;
        Some(Self {
            json: serde_json::to_string(&line).ok()?,
            name: line.name,
            updated_at: line.updated_at,
            running: line.running,
        })
    }
}

impl Line {
    /// `None` for a folder in which no run has got as far as a result.
    pub fn of(journal: &Journal, view: Option<&RunView>) -> Option<Self> {
        let flow = read_flow(journal).ok().flatten();
        let LastResult {
            dir,
            mut updated_at,
            result,
        } = LastResult::of(journal, view, flow.as_ref())?;
        let mut keys = ResultKeys::deserialize(result.as_ref()).ok()?;
        let running = journal.holder().is_some();
        let mut needs_you = !running && keys.stop_reason.is_some_and(StopReason::needs_a_person);
        if let Some(flow) = &flow {
            updated_at = journal
                .changed_at("flow")
                .map_or(updated_at, |time| time.max(updated_at));
            keys.round_number = flow.rounds.len() as u32;
            keys.resume_at = flow.resume_at;
            needs_you = is_waiting_for_a_person(flow);
            keys.message = flow.state_detail.clone().unwrap_or(keys.message);
        }
        let totals = &result["usage"]["totals"];
        Some(Self {
            name: journal.name(),
            dir,
            updated_at,
            keys,
            open_items: result["blocking_items"].as_array().map_or(0, Vec::len),
            total_tokens: totals["total_tokens"].as_u64().unwrap_or(0).into(),
            cost_usd: totals["cost_usd"].clone(),
            running,
            needs_you,
            flow: flow.map(|flow| as_json(&flow, journal)),
        })
    }
}

fn is_waiting_for_a_person(flow: &Flow) -> bool {
    let goes_on_by_itself = flow.stop_reason == Some(Reason::Quota) && flow.resume_at.is_some();
    (flow.state.awaits_a_person() && !goes_on_by_itself)
        || flow.stop_reason == Some(Reason::ReviewerAsks)
}
