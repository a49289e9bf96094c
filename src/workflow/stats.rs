//! `runs.jsonl`: one line for each run that has finished on this machine, and their sums. It names no person.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::engine::scorecard::Score;
use crate::engine::{Policy, Stop, SubjectKind, Usage, scorecard};
use crate::git::Repository;
use crate::report::{Ending, Outcome};
use crate::store;
use crate::store::{Dirs, Lock};
use crate::text::digest;
use crate::workflow::session::Session;
use crate::workflow::targets::github_remotes;

const VERSION: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FinishedRun {
    version: u32,
    /// Hashes: of the run, and of each name that its repository goes by.
    run: String,
    repository: Vec<String>,
    pub ended_at: Timestamp,
    #[serde(rename = "medium")]
    pub subject_kind: SubjectKind,
    pub outcome: String,
    pub rounds: usize,
    pub usage: Usage,
    /// The calls whose CLI reported no cost.
    pub unpriced_calls: u64,
    pub reviewers: Vec<Score>,
}

fn file(dirs: &Dirs) -> PathBuf {
    dirs.state.join("runs.jsonl")
}

fn lines(dirs: &Dirs) -> Result<Vec<String>> {
    Ok(
        String::from_utf8_lossy(&store::read(&file(dirs))?.unwrap_or_default())
            .lines()
            .map(Into::into)
            .collect(),
    )
}

fn repository_keys(session: &Session) -> Vec<String> {
    let hosted = session
        .target()
        .conversation()
        .map(|conversation| conversation.thread.repo.to_string().to_lowercase());
    hosted
        .into_iter()
        .chain(
            session
                .common()
                .repository
                .as_ref()
                .map(Repository::identity),
        )
        .map(|name| digest(&[&name]))
        .collect()
}

/// A run that goes on after it had finished replaces its line.
pub async fn count_run(
    session: &Session,
    policy: &Policy,
    ending: &Ending,
    outcome: &Outcome,
) -> Result<()> {
    let dirs = &session.env().dirs;
    let is_final = |stop: &Stop| {
        stop.ends_the_loop()
            || matches!(
                stop,
                Stop::Approved(_)
                    | Stop::Merged
                    | Stop::ChangesRequested(_)
                    | Stop::Unmerged(_)
                    | Stop::CiFailed { .. }
                    | Stop::ReviewOnly
                    | Stop::Bots(_)
            )
    };
    let (Ending::Stop(stop), Some(first)) = (ending, session.history().records.first()) else {
        return Ok(());
    };
    let Some(reason) = outcome.stop_reason.filter(|_| is_final(stop)) else {
        return Ok(());
    };
    let unpriced = session
        .state()
        .calls
        .iter()
        .filter(|(_, call)| call.usage.cost_micros.is_none());
    let finished = FinishedRun {
        version: VERSION,
        run: digest(&[&session.common().journal.name(), first.id.as_str()]),
        repository: repository_keys(session),
        ended_at: Timestamp::now(),
        subject_kind: policy.subject_kind,
        outcome: if matches!(stop, Stop::Unconfirmed(_) | Stop::Unmerged(_)) {
            "approved".into()
        } else {
            reason.word()
        },
        rounds: session.state().rounds.len(),
        usage: session.state().spent(),
        unpriced_calls: unpriced.map(|(_, call)| call.usage.calls).sum(),
        reviewers: scorecard::of(&session.head_status(policy)),
    };
    let _writing = Lock::take(&file(dirs).with_extension("lock")).await?;
    let (earlier, mut lines): (Vec<_>, Vec<_>) = lines(dirs)?
        .into_iter()
        .partition(|line| line.contains(&finished.run));
    let is_same = |old: FinishedRun| {
        (&old.outcome, old.usage, &old.reviewers)
            == (&finished.outcome, finished.usage, &finished.reviewers)
    };
    if earlier
        .iter()
        .any(|line| serde_json::from_str(line).is_ok_and(is_same))
    {
        return Ok(());
    }
    lines.push(serde_json::to_string(&finished)? + "\n");
    store::write_atomically(&file(dirs), lines.join("\n").as_bytes())
}

#[derive(Debug, Default)]
pub struct Stats {
    pub runs: usize,
    pub outcomes: BTreeMap<String, usize>,
    pub rounds: usize,
    pub usage: Usage,
    pub unpriced_calls: u64,
    /// Most fixed findings first.
    pub reviewers: Vec<Score>,
}

impl Stats {
    pub fn as_json(&self) -> Value {
        let reviewer = |it: &Score| {
            json!({
                "reviewer": it.reviewer, "model": it.model, "raised": it.raised, "fixed": it.fixed,
                "dismissed": it.dismissed, "alone": it.alone, "total_tokens": it.usage.total_tokens(),
                "tokens_per_fixed": it.tokens_per_fix(), "estimated": it.usage.estimated, "cost_usd": it.usage.cost_usd(),
            })
        };
        json!({
            "runs": self.runs, "outcomes": self.outcomes, "rounds": self.rounds, "seconds": self.usage.seconds,
            "total_tokens": self.usage.total_tokens(), "estimated": self.usage.estimated,
            "cost_usd": self.usage.cost_usd(), "unpriced_calls": self.unpriced_calls,
            "reviewers": self.reviewers.iter().map(reviewer).collect::<Value>(),
        })
    }
}

pub enum Window {
    Runs(usize),
    Since(Timestamp),
}

/// With no repository, over all.
pub async fn sum_up(
    dirs: &Dirs,
    repository: Option<&Repository>,
    window: Option<Window>,
) -> Result<Stats> {
    let hosted = github_remotes(repository)
        .await?
        .into_iter()
        .map(|(name, _)| name.to_string().to_lowercase());
    let keys: Vec<String> = hosted
        .chain(repository.map(Repository::identity))
        .map(|name| digest(&[&name]))
        .collect();
    let mut runs: Vec<FinishedRun> = lines(dirs)?
        .iter()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect();
    runs.retain(|run| {
        run.version <= VERSION
            && (keys.is_empty() || run.repository.iter().any(|key| keys.contains(key)))
    });
    match window {
        Some(Window::Runs(last)) => drop(runs.drain(..runs.len().saturating_sub(last))),
        Some(Window::Since(start)) => runs.retain(|run| run.ended_at >= start),
        None => {}
    }
    let mut stats = Stats {
        runs: runs.len(),
        ..Stats::default()
    };
    for run in &runs {
        *stats.outcomes.entry(run.outcome.clone()).or_default() += 1;
        stats.rounds += run.rounds;
        stats.usage += run.usage;
        stats.unpriced_calls += run.unpriced_calls;
    }
    stats.reviewers = scorecard::tally(runs.into_iter().flat_map(|run| run.reviewers));
    stats
        .reviewers
        .sort_by_key(|score| std::cmp::Reverse(score.fixed));
    Ok(stats)
}
