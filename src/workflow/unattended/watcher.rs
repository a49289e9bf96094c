//! Runs `pr` or `issue` on every labelled target that is due, each in a process of its own.

use std::collections::{HashSet, VecDeque};
use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::watch::Receiver;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::exit::Exit;
use super::resting::Aim;
use super::watch::{Occasion, Watchlist};
use crate::github::{Labelled, Reference, RepoName};
use crate::process::{Child, Launch, Stream, Tail};
use crate::workflow::drive::attendant::Interruption;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);

/// What the watcher needs from the command that started it.
pub trait WatchCommand {
    /// The words of the command `name` on this target.
    fn words(&self, name: &str, target: &Reference) -> Vec<String>;

    fn report_unreadable(&self, repo: &RepoName, error: &anyhow::Error);
}

#[derive(Clone, Copy)]
pub struct Pace {
    pub jobs: usize,
    /// The time between passes; `None` for a single pass.
    pub interval: Option<Duration>,
}

struct DueTarget {
    /// The place of the target's repository among the watchlists.
    list: usize,
    labelled: Labelled,
}

impl DueTarget {
    fn command_name(&self) -> &'static str {
        if self.labelled.is_pull { "pr" } else { "issue" }
    }
}

struct EndedTarget {
    target: DueTarget,
    exit: Exit,
    result: Value,
}

pub struct Watcher<C> {
    lists: Vec<Watchlist>,
    command: C,
    /// A digest of the flags and settings; `None` for a listing, which has none of its own.
    terms: Option<String>,
    takes_issues: bool,
    waiting: VecDeque<DueTarget>,
    /// The targets that are waiting or running, by watchlist and number.
    in_hand: HashSet<(usize, u32)>,
    has_failed: bool,
}

impl<C: WatchCommand> Watcher<C> {
    pub fn new(
        lists: Vec<Watchlist>,
        command: C,
        terms: Option<String>,
        takes_issues: bool,
    ) -> Self {
        Self {
            lists,
            command,
            terms,
            takes_issues,
            waiting: VecDeque::new(),
            in_hand: HashSet::new(),
            has_failed: false,
        }
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    pub fn describe_waiting(&self) -> Vec<Value> {
        self.waiting
            .iter()
            .map(|target| self.describe(target))
            .collect()
    }

    /// Queues the targets that are due at `time`. A repository that cannot be read does not stop the others.
    /// `aim` is set for a listing.
    pub async fn look(&mut self, time: Timestamp, aim: Option<Aim>) {
        let occasion = Occasion {
            aim,
            terms: self.terms.as_deref(),
            time,
        };
        for (list, watchlist) in self.lists.iter().enumerate() {
            let is_skipped = |target: &Labelled| {
                let is_wanted = target.is_pull || self.takes_issues;
                !is_wanted || self.in_hand.contains(&(list, target.number))
            };
            match watchlist.due(&occasion, is_skipped).await {
                Ok(due) => {
                    for labelled in due {
                        self.in_hand.insert((list, labelled.number));
                        self.waiting.push_back(DueTarget { list, labelled });
                    }
                }
                Err(error) => {
                    self.has_failed = true;
                    self.command.report_unreadable(watchlist.repo(), &error);
                }
            }
        }
    }

    /// Works until a single pass is done or the `signal` comes, and calls `tell` with each target's report.
    pub async fn work(
        &mut self,
        pace: Pace,
        signal: impl Future<Output = Interruption>,
        tell: impl FnMut(Value),
    ) -> Result<Option<Interruption>> {
        let mut running = JoinSet::new();
        let (stop, stopped) = tokio::sync::watch::channel(());
        let signal = pin!(signal);
        tokio::select! {
            result = self.make_passes(&mut running, pace, &stopped, tell) => result.map(|()| None),
            interruption = signal => {
                drop(stop);
                running.join_all().await;
                Ok(Some(interruption))
            }
        }
    }

    async fn make_passes(
        &mut self,
        running: &mut JoinSet<EndedTarget>,
        pace: Pace,
        stop: &Receiver<()>,
        mut tell: impl FnMut(Value),
    ) -> Result<()> {
        let interval = pace.interval.unwrap_or_default().max(SHORTEST_INTERVAL);
        let mut next_pass = Instant::now() + interval;
        while pace.interval.is_some() || !self.in_hand.is_empty() {
            while running.len() < pace.jobs
                && let Some(target) = self.waiting.pop_front()
            {
                running.spawn_local(work_on(self.words(&target), target, stop.clone()));
            }
            tokio::select! {
                Some(ended) = running.join_next() => tell(self.take_result(ended?)),
                () = tokio::time::sleep_until(next_pass), if pace.interval.is_some() => {
                    self.look(Timestamp::now(), None).await;
                    next_pass = Instant::now() + interval;
                }
            }
        }
        Ok(())
    }

    fn words(&self, target: &DueTarget) -> Vec<String> {
        let reference = Reference {
            repo: Some(self.lists[target.list].repo().clone()),
            number: target.labelled.number,
        };
        self.command.words(target.command_name(), &reference)
    }

    fn describe(&self, target: &DueTarget) -> Value {
        json!({
            "repo": self.lists[target.list].repo().to_string(),
            "number": target.labelled.number,
            "kind": target.command_name(),
            "url": target.labelled.url,
        })
    }

    /// Notes how a target's run ended, and returns its report.
    fn take_result(&mut self, ended: EndedTarget) -> Value {
        let EndedTarget {
            target,
            exit,
            result,
        } = ended;
        self.in_hand.remove(&(target.list, target.labelled.number));
        let terms = self.terms.as_deref().unwrap_or_default();
        let noted = self.lists[target.list].note_result(&target.labelled, terms, exit, &result);
        if noted.is_err() || matches!(exit, Exit::Error | Exit::Usage) {
            self.has_failed = true;
        }
        let mut report = self.describe(&target);
        report["exit_code"] = json!(exit);
        for key in ["state", "stop_reason", "error", "resume_at", "next_command"] {
            report[key] = result[key].clone();
        }
        report["message"] = if result["error"].is_null() {
            result["message"].clone()
        } else {
            Value::Null
        };
        report
    }
}

async fn work_on(words: Vec<String>, target: DueTarget, stop: Receiver<()>) -> EndedTarget {
    let (exit, result) = run_child(words, stop)
        .await
        .unwrap_or_else(|error| (Exit::Error, json!({"error": format!("{error:#}")})));
    EndedTarget {
        target,
        exit,
        result,
    }
}

/// Once `stop` closes, the child is asked to end, so that it can give its lease back.
async fn run_child(words: Vec<String>, mut stop: Receiver<()>) -> Result<(Exit, Value)> {
    let words = std::iter::once("--watched").chain(words.iter().map(String::as_str));
    let mut child = Child::spawn(&Launch::new(std::env::current_exe()?, words))?;
    let mut stdout = Vec::new();
    let mut stderr = Tail::default();
    let report = loop {
        tokio::select! {
            output = child.read() => match output {
                Some((Stream::Stdout, bytes)) => stdout.extend_from_slice(bytes),
                Some((Stream::Stderr, bytes)) => stderr.push(bytes),
                None => break child.wait().await,
            },
            _ = stop.changed() => break child.stop().await,
        }
    };
    let result = serde_json::from_slice(&stdout).unwrap_or_else(
        |_| json!({"error": format!("it ended without a result. {}", stderr.text())}),
    );
    let exit = Exit::of_child(report.exit.code()).unwrap_or(Exit::Error);
    Ok((exit, result))
}
