//! One run in full, and what can be done to it now.

use std::rc::Rc;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::card::Line;
use super::excerpts::{Excerpts, excerpts};
use super::last_result::{Kind, LastResult};
use super::{RunIndex, no_such_run};
use crate::engine::{Remedy, StopReason};
use crate::report::page::markdown::{self, Node};
use crate::store::Journal;
use crate::workflow::session::live_log::{LiveLog, Output};
use crate::workflow::session::outbox::waiting_rulings;

#[derive(Serialize)]
pub struct Detail {
    #[serde(flatten)]
    line: Line,
    result: Option<Value>,
    discussion: Option<Value>,
    task: Option<Vec<Node>>,
    plan: Option<Vec<Node>>,
    /// Whether the rounds are about a plan, and so have no diff.
    is_plan: bool,
    #[serde(flatten)]
    excerpts: Excerpts,
    #[serde(flatten)]
    output: Output,
    decisions: Vec<&'static str>,
    actions: Vec<&'static str>,
    /// The rulings that could not be posted, and that the next run would post.
    waiting_rulings: Vec<String>,
}

impl RunIndex {
    pub async fn detail(self: &Rc<Self>, name: &str) -> Result<Detail> {
        let journal = self.journal(name)?;
        self.look_at(name).await;
        let last = LastResult::of(&journal).ok_or_else(|| no_such_run(name))?;
        let mut line = Line::of(&journal, &last, &self.outside_of(name));
        let edited_plan = last.edited_plan().filter(|_| !line.running);
        line.stale |= edited_plan.is_some();
        let waiting = waiting_in(&journal, &line);
        let whole = Some(last.result.clone()).filter(|result| !result.is_null());
        let (discussion, result) = match last.kind {
            Kind::Discussion => (whole, None),
            _ => (None, whole),
        };
        Ok(Detail {
            excerpts: excerpts(&last).await.unwrap_or_default(),
            task: last.about.task.as_deref().map(markdown::tree),
            plan: edited_plan
                .as_deref()
                .or(last.about.plan.as_deref())
                .map(markdown::tree),
            is_plan: last.about.is_plan || last.kind == Kind::Plan,
            decisions: decisions(&line, &last),
            actions: actions(&line, &last, !waiting.is_empty()),
            waiting_rulings: waiting,
            output: LiveLog::of(&journal).since(0),
            discussion,
            result,
            line,
        })
    }

    pub fn output(&self, name: &str, place: u64) -> Result<Output> {
        Ok(LiveLog::of(&self.journal(name)?).since(place))
    }
}

/// While the run works, what is in its outbox is on its way.
fn waiting_in(journal: &Journal, line: &Line) -> Vec<String> {
    let rulings = waiting_rulings(journal).unwrap_or_default();
    let rulings = rulings.iter().filter(|_| !line.running);
    rulings
        .map(|(ruling, _)| format!("{} {}", ruling.by, ruling.choice))
        .collect()
}

/// The choices that can be made now. Each is still checked against the ledger when it is made.
fn decisions(line: &Line, last: &LastResult) -> Vec<&'static str> {
    if line.running || line.gone || line.switched_away || last.address.is_none() {
        return Vec::new();
    }
    let result = &last.result;
    let has = |key: &str| result[key].as_array().is_some_and(|list| !list.is_empty());
    let reason = line.keys.stop_reason;
    let is_work = matches!(line.kind, Kind::Plan | Kind::Code);
    let awaits_decision = is_work && reason.is_some_and(StopReason::needs_a_decision);
    // A result of an earlier release does not say whether its review has ended.
    let has_ended = last.about.may_be_confirmed || last.about.task.is_none();
    let may_confirm = awaits_decision && has_ended && !line.stale;
    let is_at_limit = reason.is_some_and(StopReason::is_at_round_limit);
    let mut open = result["blocking_items"].as_array().into_iter().flatten();
    let offers = [
        ("dismiss", open.any(|item| item["needs_proof"] != true)),
        ("uphold", has("blocking_items") || has("follow_ups")),
        (
            "extend",
            is_at_limit && line.kind != Kind::Flow && !line.stale,
        ),
        ("skip_damaged", has("damage")),
        ("answer", result["question"].is_string()),
        ("revise", awaits_decision),
        ("confirm_plan", may_confirm && line.kind == Kind::Plan),
        ("confirm_final", may_confirm && line.kind == Kind::Code),
    ];
    offered(offers)
}

/// A flow has actions of its own.
fn actions(line: &Line, last: &LastResult, has_waiting_rulings: bool) -> Vec<&'static str> {
    let is_flow = line.kind == Kind::Flow;
    let is_damaged = last.result["damage"][0].is_object();
    let may_start = !is_flow && !line.running && !line.gone && !line.switched_away && !is_damaged;
    let would_get_further = match line.keys.stop_reason {
        None | Some(StopReason::ChangesRequested) => true,
        // A reply on the issue lets a deadlock, or an issue's question, go on.
        Some(_) if last.is_undecided_discussion() => true,
        Some(StopReason::Clarification) => line.kind == Kind::Issue,
        Some(reason) => matches!(
            reason.remedy(),
            Remedy::RerunAfterQuota | Remedy::RerunLater | Remedy::RerunNow
        ),
    };
    let has_work = would_get_further || line.stale || line.awaits_code() || has_waiting_rulings;
    offered([
        ("continue", may_start && has_work),
        (
            "fix",
            may_start && line.is_review_only() && line.open_items > 0,
        ),
        (
            "raise-budget",
            may_start && line.keys.stop_reason == Some(StopReason::Budget),
        ),
        ("stop", !is_flow && (line.running || line.resumes_by_itself)),
        ("withdraw", has_waiting_rulings),
        ("archive", !line.running && !line.archived),
        ("unarchive", line.archived),
    ])
}

fn offered<const N: usize>(offers: [(&'static str, bool); N]) -> Vec<&'static str> {
    let offers = offers.into_iter().filter(|(_, is_offered)| *is_offered);
    offers.map(|(name, _)| name).collect()
}
