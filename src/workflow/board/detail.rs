//! One run in full, and a person's ruling on it.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::card::Line;
use super::{RunIndex, no_such_run};
use crate::engine::{Finding, ItemId, Sha, SubjectKind};
use crate::error::failure;
use crate::git::Mirror;
use crate::report::{Outcome, StopReason};
use crate::text::{clip, decode_file, pattern};
use crate::workflow::env::command::Intent;
use crate::workflow::session::Session;
use crate::workflow::session::live_log::{LiveLog, Output};
use crate::workflow::session::summary::RunView;
use crate::workflow::steer::decide::DecideRequest;
use crate::workflow::targets::TargetName;

/// How many lines are shown on either side of a finding, and at most within it.
const AROUND: u32 = 4;
const WITHIN: u32 = 30;
/// Each costs a call of git.
const MOST_FILES: usize = 50;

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

#[derive(Serialize)]
struct Excerpt {
    file: String,
    first_line: u32,
    lines: Vec<String>,
    from: u32,
    to: u32,
}

/// As much of a result's item as says where it is.
#[derive(Deserialize)]
struct Place {
    item_id: ItemId,
    file: String,
    line: u32,
    quote: Option<String>,
    round: u32,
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
        let session = Session::open(
            view.address
                .env(self.dirs.clone(), "agent-loop serve".into(), Rc::new(drop))?,
            &view.address.target,
            Intent::Write,
        )
        .await?;
        if session.common().journal.name() != name {
            return Err(failure(
                "its checkout is now on another branch",
                "check out the branch of this run, and decide again",
            ));
        }
        ruling.hand_down(session, false).await
    }
}

/// The code as each finding's reviewer saw it.
async fn excerpts(view: &RunView) -> Result<BTreeMap<ItemId, Excerpt>> {
    let (mut excerpts, mut files) = (
        BTreeMap::new(),
        BTreeMap::<(Sha, String), Option<String>>::new(),
    );
    if !Mirror::path_in(&view.mirror).exists() {
        return Ok(excerpts);
    }
    let mirror = Mirror::open(&view.mirror, None).await?;
    let secrets = crate::process::environment::secrets();
    let list = |key: &str| view.result[key].as_array().into_iter().flatten();
    let items = [
        "blocking_items",
        "follow_ups",
        "resolved_items",
        "dismissed_items",
    ]
    .into_iter()
    .flat_map(list);
    for Place {
        item_id,
        file,
        line,
        quote,
        round,
    } in items.filter_map(|item| Place::deserialize(item).ok())
    {
        let head = list("rounds")
            .find(|it| it["round_number"] == round)
            .and_then(|it| it["head_sha"].as_str());
        // It comes from a ledger, and goes on a command line.
        let Some(head) = head.filter(|head| pattern!("^[0-9a-f]{40,64}$").is_match(head)) else {
            continue;
        };
        let key = (Sha::new(head), file.clone());
        if !files.contains_key(&key) && files.len() < MOST_FILES {
            let bytes = mirror.file(&key.0, &file).await.ok().flatten();
            files.insert(key.clone(), bytes.map(|bytes| decode_file(&bytes)));
        }
        let (Some(Some(text)), Some(about)) = (
            files.get(&key),
            Finding {
                line: Some(line),
                quote,
                ..Finding::default()
            }
            .lines(),
        ) else {
            continue;
        };
        let first_line = line.saturating_sub(AROUND).max(1);
        let to = (*about.end()).min(line.saturating_add(WITHIN));
        let shown = text
            .lines()
            .take(to.saturating_add(AROUND) as usize)
            .skip(first_line as usize - 1);
        let lines: Vec<String> = shown.map(|line| clip(&secrets.scrub(line), 400)).collect();
        if lines.len() as u32 > line.saturating_sub(first_line) {
            excerpts.insert(
                item_id,
                Excerpt {
                    file,
                    first_line,
                    lines,
                    from: line,
                    to,
                },
            );
        }
    }
    Ok(excerpts)
}

/// The choices that a page should offer. The ledger has the last word on each.
fn decisions(view: &RunView) -> Vec<&'static str> {
    let result = &view.result;
    let target = &view.address.target;
    let has = |key: &str| result[key].as_array().is_some_and(|list| !list.is_empty());
    let reason = StopReason::deserialize(&result["stop_reason"]).ok();
    let is_at_limit = matches!(
        reason,
        Some(StopReason::RoundLimit | StopReason::NotConverging | StopReason::GateFailed)
    );
    let awaits_word = reason.is_some_and(|it| {
        it.needs_a_person() && !matches!(it, StopReason::Clarification | StopReason::Host)
    });
    let half = if let TargetName::Work(work) = target {
        work.half.filter(|_| awaits_word)
    } else {
        None
    };
    let offers = [
        ("dismiss", has("blocking_items")),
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
        .filter_map(|(name, is_offered)| is_offered.then_some(name))
        .collect()
}
