//! A run's line in the list.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::engine::RoundState;
use crate::engine::flow::{Flow, Reason};
use crate::report::StopReason;
use crate::store::Journal;
use crate::workflow::discussion::KnownDiscussion;
use crate::workflow::session::summary::{RunSummary, RunView};
use crate::workflow::targets::read_flow;

pub struct Card {
    pub name: String,
    pub updated_at: Timestamp,
    pub running: bool,
    /// Kept as text, since a list is a thousand of them.
    pub json: String,
}

#[derive(Serialize)]
pub struct Line {
    name: String,
    dir: PathBuf,
    updated_at: Timestamp,
    #[serde(flatten)]
    gist: Gist,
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
struct Gist {
    target: String,
    state: Option<RoundState>,
    stop_reason: Option<StopReason>,
    message: String,
    round_number: u32,
    resume_at: Option<Timestamp>,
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
        let summary = || journal.read::<RunSummary>(RunSummary::FILE).ok().flatten();
        let (dir, mut updated_at, result) = match view {
            Some(view) => (view.address.dir.clone(), view.updated_at, &view.result),
            None => match (summary(), &flow) {
                (Some(summary), _) => (summary.dir.clone(), summary.updated_at, &json!(summary)),
                (None, Some(flow)) => (
                    flow.cwd.clone(),
                    flow.created_at,
                    &json!({"target": flow.title()}),
                ),
                (None, None) => {
                    let KnownDiscussion {
                        target,
                        dir,
                        updated_at,
                        stop_reason,
                        round_number,
                        command,
                        ..
                    } = KnownDiscussion::of(journal)?;
                    let message =
                        format!("A discussion, whose positions are on its issue: {command}");
                    (
                        dir,
                        updated_at,
                        &json!({"target": target, "stop_reason": stop_reason, "round_number": round_number, "message": message}),
                    )
                }
            },
        };
        let mut gist = Gist::deserialize(result).ok()?;
        let running = journal.holder().is_some();
        let mut needs_you = !running && gist.stop_reason.is_some_and(StopReason::needs_a_person);
        if let Some(flow) = &flow {
            updated_at = journal
                .changed_at("flow")
                .map_or(updated_at, |time| time.max(updated_at));
            gist.round_number = flow.rounds.len() as u32;
            gist.resume_at = flow.resume_at;
            needs_you = is_waiting_for_a_person(flow);
            gist.message = flow.state_detail.clone().unwrap_or(gist.message);
        }
        let totals = &result["usage"]["totals"];
        Some(Self {
            name: journal.name(),
            dir,
            updated_at,
            gist,
            open_items: result["blocking_items"].as_array().map_or(0, Vec::len),
            total_tokens: totals["total_tokens"].as_u64().unwrap_or(0).into(),
            cost_usd: totals["cost_usd"].clone(),
            running,
            needs_you,
            flow: flow.map(|flow| crate::workflow::flow::as_json(&flow, journal)),
        })
    }
}

fn is_waiting_for_a_person(flow: &Flow) -> bool {
    let goes_on_by_itself = flow.stop_reason == Some(Reason::Quota) && flow.resume_at.is_some();
    (flow.state.awaits_a_person() && !goes_on_by_itself)
        || flow.stop_reason == Some(Reason::ReviewerAsks)
}
