//! `runs.jsonl`: one line for each run that has finished on this machine, and their sums. The file names no person.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::engine::scorecard::Score;
use crate::engine::{Policy, Stop, StopReason, SubjectKind, Usage, scorecard};
use crate::git::Repository;
use crate::store;
use crate::store::{Dirs, Lock};
use crate::text::digest;
use crate::workflow::env::remotes::hosted_remotes;
use crate::workflow::session::Session;

const VERSION: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FinishedRun {
    version: u32,
    /// A hash that identifies the run.
    run: String,
    /// A hash of each name that the run's repository goes by.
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

fn read_lines(dirs: &Dirs) -> Result<Vec<String>> {
    let bytes = store::read(&file(dirs))?.unwrap_or_default();
    Ok(String::from_utf8_lossy(&bytes)
        .lines()
        .map(Into::into)
        .collect())
}

/// A run that goes on after it had finished replaces its line. So does a ruling on it that is no new verdict: then
/// `stop` is not final, and the line keeps its outcome.
pub async fn count_run(session: &Session, policy: &Policy, stop: Option<&Stop>) -> Result<()> {
    let dirs = &session.env().dirs;
    let Some(first) = session.history().records.first() else {
        return Ok(());
    };
    let run = digest(&[&session.common().journal.name(), first.id.as_str()]);
    let verdict = stop.filter(|stop| stop.is_final()).and_then(|stop| {
        if stop.is_approved_but_waiting() {
            Some("approved".into())
        } else {
            stop.reason(&session.head_status(policy))
                .map(StopReason::word)
        }
    });
    let _writing = Lock::take(&file(dirs).with_extension("lock")).await?;
    let (earlier, mut lines): (Vec<_>, Vec<_>) = read_lines(dirs)?
        .into_iter()
        .partition(|line| line.contains(&run));
    let earlier: Option<FinishedRun> = earlier
        .iter()
        .find_map(|line| serde_json::from_str(line).ok());
    let Some(outcome) = verdict.or(earlier.as_ref().map(|it| it.outcome.clone())) else {
        return Ok(());
    };
    let unpriced = session
        .state()
        .calls
        .iter()
        .filter(|(_, call)| call.usage.cost_micros.is_none());
    let finished = FinishedRun {
        version: VERSION,
        run,
        repository: session.repository_keys(),
        ended_at: Timestamp::now(),
        subject_kind: policy.subject_kind,
        outcome,
        rounds: session.state().rounds.len(),
        usage: session.state().spent(),
        unpriced_calls: unpriced.map(|(_, call)| call.usage.calls).sum(),
        reviewers: scorecard::of(&session.head_status(policy)),
    };
    let is_same = |old: FinishedRun| {
        old.outcome == finished.outcome
            && old.usage == finished.usage
            && old.reviewers == finished.reviewers
    };
    if earlier.is_some_and(is_same) {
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
        let reviewer = |score: &Score| {
            json!({
                "reviewer": score.reviewer,
                "model": score.model,
                "raised": score.raised,
                "fixed": score.fixed,
                "dismissed": score.dismissed,
                "alone": score.alone,
                "total_tokens": score.usage.total_tokens(),
                "tokens_per_fixed": score.tokens_per_fix(),
                "estimated": score.usage.estimated,
                "cost_usd": score.usage.cost_usd(),
                "unpriced_calls": score.usage.unpriced_calls,
            })
        };
        json!({
            "runs": self.runs,
            "outcomes": self.outcomes,
            "rounds": self.rounds,
            "seconds": self.usage.seconds,
            "total_tokens": self.usage.total_tokens(),
            "estimated": self.usage.estimated,
            "cost_usd": self.usage.cost_usd(),
            "unpriced_calls": self.unpriced_calls,
            "reviewers": self.reviewers.iter().map(reviewer).collect::<Value>(),
        })
    }
}

pub enum Window {
    Runs(usize),
    Since(Timestamp),
}

/// Sums up the runs of `repository`, or of all repositories if it is unset.
pub async fn sum_up(
    dirs: &Dirs,
    repository: Option<&Repository>,
    window: Option<Window>,
) -> Result<Stats> {
    let hosted = hosted_remotes(repository)
        .await?
        .into_iter()
        .map(|hosted| hosted.repo.to_string().to_lowercase());
    let keys: Vec<String> = hosted
        .chain(repository.map(Repository::identity))
        .map(|name| digest(&[&name]))
        .collect();
    let mut runs = finished_runs(dirs)?;
    runs.retain(|run| keys.is_empty() || run.is_in(&keys));
    match window {
        Some(Window::Runs(last)) => {
            runs.drain(..runs.len().saturating_sub(last));
        }
        Some(Window::Since(start)) => runs.retain(|run| run.ended_at >= start),
        None => {}
    }
    Ok(sum_of(runs))
}

impl FinishedRun {
    /// Whether the run's repository has any of these keys.
    pub fn is_in(&self, keys: &[String]) -> bool {
        self.repository.iter().any(|key| keys.contains(key))
    }
}

/// Oldest first.
pub fn finished_runs(dirs: &Dirs) -> Result<Vec<FinishedRun>> {
    let lines = read_lines(dirs)?;
    let runs = lines
        .iter()
        .filter_map(|line| serde_json::from_str::<FinishedRun>(line).ok());
    Ok(runs.filter(|run| run.version <= VERSION).collect())
}

pub fn sum_of(runs: Vec<FinishedRun>) -> Stats {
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
    stats
}
