//! One run in full, and a person's ruling on it.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::card::Line;
use super::excerpts::excerpts;
use super::{RunIndex, no_such_run};
use crate::engine::{ItemId, SubjectKind};
use crate::error::failure;
use crate::report::Excerpt;
use crate::report::{Outcome, StopReason};
use crate::workflow::env::command::Intent;
use crate::workflow::session::Session;
use crate::workflow::session::live_log::{LiveLog, Output};
use crate::workflow::session::summary::RunView;
use crate::workflow::steer::decide::DecideRequest;
use crate::workflow::targets::TargetName;

#[derive(Serialize)]
pub struct Detail {
    #[serde(flatten)]
    line: Line,
    result: Option<Value>,
    code: BTreeMap<ItemId, Excerpt>,
    #[serde(flatten)]
    output: Output,
    decisions: Vec<&'static str>,
}

impl RunIndex {
    pub async fn detail(&self, name: &str) -> Result<Detail> {
        let journal = self.journal(name)?;
        let view = RunView::read(&journal);
        let line = Line::of(&journal, view.as_ref()).ok_or_else(|| no_such_run(name))?;
        let code = match &view {
            Some(view) => excerpts(view).await.unwrap_or_default(),
            None => BTreeMap::new(),
        };
        let decisions = view.as_ref().map(decisions).unwrap_or_default();
        Ok(Detail {
            line,
            code,
            decisions,
            output: LiveLog::of(&journal).since(0),
            result: view.map(|view| view.result),
        })
    }

    pub fn output(&self, name: &str, place: u64) -> Result<Output> {
        Ok(LiveLog::of(&self.journal(name)?).since(place))
    }

    pub async fn decide(
        &self,
        name: &str,
        ruling: &DecideRequest,
    ) -> Result<(Vec<String>, Outcome)> {
        ruling.check()?;
        let by_hand = "use `agent-loop decide` in its checkout";
        let view = RunView::read(&self.journal(name)?)
            .ok_or_else(|| failure("this run has left no result to decide on", by_hand))?;
        ruling.require_reason(&view.address.target)?;
        let env = view
            .address
            .env(self.dirs.clone(), "agent-loop serve".into(), Rc::new(drop))?;
        let session = Session::open(env, &view.address.target, Intent::Write).await?;
        if session.common().journal.name() != name {
            return Err(failure(
                "its checkout is now on another branch",
                "check out the branch of this run, and decide again",
            ));
        }
        ruling.record(session).await
    }
}

/// The choices that a page should offer. Each is still checked against the ledger when it is made.
fn decisions(view: &RunView) -> Vec<&'static str> {
    let result = &view.result;
    let target = &view.address.target;
    let has = |key: &str| result[key].as_array().is_some_and(|list| !list.is_empty());
    let reason = StopReason::deserialize(&result["stop_reason"]).ok();
    let is_at_limit = reason.is_some_and(StopReason::is_at_round_limit);
    let awaits_decision = reason.is_some_and(StopReason::needs_a_decision);
    let half = match target {
        TargetName::Work(work) if awaits_decision => work.half,
        _ => None,
    };
    let mut open = result["blocking_items"].as_array().into_iter().flatten();
    let offers = [
        ("dismiss", open.any(|item| item["needs_proof"] != true)),
        ("uphold", has("blocking_items") || has("follow_ups")),
        (
            "extend",
            is_at_limit && !matches!(target, TargetName::Flow(_)),
        ),
        ("skip_damaged", has("damage")),
        ("answer", result["question"].is_string()),
        ("revise", half.is_some()),
        ("confirm_plan", half == Some(SubjectKind::Plan)),
        ("confirm_final", half == Some(SubjectKind::Code)),
    ];
    offers
        .into_iter()
        .filter(|(_, is_offered)| *is_offered)
        .map(|(name, _)| name)
        .collect()
}
