//! The keys that a run with bots adds to its result. They are public: docs/bots.md lists them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::listing::{ThreadView, counts};
use crate::config::SeatSpec;
use crate::engine::bots::{BotRules, BotStatus, Bucket, Halt, LoopOutcome, Opinion, ThreadState};
use crate::engine::{HeadStatus, Item, ItemId, SeatName, Severity, Stop};
use crate::report::{Commands, Ending};
use crate::text::list;

#[derive(Debug, Clone, Serialize)]
pub struct ThreadsView {
    pub outcome: Option<LoopOutcome>,
    pub cycles_used: usize,
    pub cycle_cap: usize,
    /// The threads that are not resolved.
    pub threads: Vec<ThreadView>,
    pub thread_counts: BTreeMap<ThreadState, usize>,
    /// How many threads this invocation resolved.
    pub threads_resolved: usize,
    pub needs_human: Vec<Leftover>,
    pub remaining: Vec<Leftover>,
    pub fixed_unresolved: Vec<Leftover>,
    pub semantic_risks: Vec<String>,
    pub judge: Option<JudgeView>,
    pub next_options: Vec<String>,
    /// Every seated reviewer is a bot.
    #[serde(skip)]
    pub is_all: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct Leftover {
    pub item_id: ItemId,
    pub severity: Severity,
    pub title: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    #[serde(skip)]
    pub location: Option<String>,
    pub url: Option<String>,
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct JudgeView {
    pub seat: String,
    /// Why the judge was not asked, or not about everything.
    pub skipped: Option<String>,
    pub verdicts: Vec<Judged>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Judged {
    item_id: ItemId,
    url: Option<String>,
    #[serde(flatten)]
    opinion: Opinion,
}

/// What the run knows beyond the ledger and the bots' status.
pub struct Gathered<'a> {
    pub risks: Vec<String>,
    pub resolved: &'a [String],
    pub judge: Option<JudgeView>,
    pub commands: Commands,
}

fn url_of(item: &Item) -> Option<String> {
    item.postings().last().map(|posting| posting.url.clone())
}

impl JudgeView {
    pub fn new(seat: &SeatSpec) -> Self {
        Self {
            seat: seat.to_string(),
            skipped: None,
            verdicts: Vec::new(),
        }
    }
}

impl Judged {
    pub fn new(item: &Item, opinion: &Opinion) -> Self {
        Self {
            item_id: item.id.clone(),
            url: url_of(item),
            opinion: opinion.clone(),
        }
    }
}

impl ThreadsView {
    pub fn new(
        head_status: &HeadStatus<'_>,
        bot_status: &BotStatus,
        rules: &BotRules,
        ending: Option<&Ending>,
        gathered: Gathered<'_>,
    ) -> Self {
        let stop = if let Some(Ending::Stop(stop)) = ending {
            Some(stop)
        } else {
            None
        };
        let mut items: Vec<(&Item, Bucket)> = head_status
            .state
            .items
            .iter()
            .filter_map(|item| Some((item, Bucket::of(item, head_status, bot_status)?)))
            .collect();
        items.sort_by_key(|(item, _)| Reverse(item.severity()));
        let bucket = |wanted| {
            items
                .iter()
                .filter(|(_, bucket)| *bucket == wanted)
                .map(|(item, _)| leftover(item, wanted, bot_status))
                .collect()
        };
        let (resolved, open): (Vec<_>, Vec<_>) = bot_status
            .bot_threads
            .iter()
            .partition(|bot_thread| bot_thread.state == ThreadState::Resolved);
        let mut view = Self {
            outcome: stop.and_then(|stop| LoopOutcome::of(stop, head_status)),
            cycles_used: bot_status.counted_heads.len(),
            cycle_cap: rules.cap,
            threads: open.into_iter().map(ThreadView::from).collect(),
            thread_counts: counts(&bot_status.bot_threads),
            threads_resolved: resolved
                .iter()
                .filter(|bot_thread| gathered.resolved.contains(&bot_thread.thread.id))
                .count(),
            needs_human: bucket(Bucket::Human),
            remaining: bucket(Bucket::Remaining),
            fixed_unresolved: bucket(Bucket::Fixed),
            semantic_risks: gathered.risks,
            judge: gathered.judge,
            next_options: Vec::new(),
            is_all: head_status.policy.has_only_bots(),
        };
        view.next_options = stop
            .map(|stop| view.options(stop, &gathered.commands))
            .unwrap_or_default();
        view
    }

    fn options(&self, stop: &Stop, Commands { again, decide, .. }: &Commands) -> Vec<String> {
        // This is extra advice. Every stop already has its message and its next command.
        let mut options: Vec<String> = match stop {
            Stop::Bots(Halt::Capped(_)) => vec![
                "Raise --max-rereview-requests, and run again.".into(),
                "Fix what remains yourself and push, which earns one more review.".into(),
            ],
            Stop::Bots(Halt::Rejected) => vec![
                "Run again: the coder goes on from its fix, and is shown the failure.".into(),
                "If the checks are at fault, `agent-loop profile` shows them.".into(),
            ],
            Stop::Bots(Halt::Stuck) | Stop::NoProgress(_) => {
                vec![
                    format!("Say what is wanted: {decide} --uphold FINDING --reason TEXT"),
                    "Fix it yourself, and push.".into(),
                ]
            }
            Stop::Unavailable(seats) if seats.iter().any(SeatName::is_on_github) => vec![
                format!("Wait for it again, which sends no new request: {again}"),
                format!(
                    "If {} has missed the request, ask on the pull request yourself.",
                    list(seats)
                ),
            ],
            Stop::Quota(_) => vec![
                format!("Ask again later, at no cost to the cap: {again}"),
                "Go on without that bot, by naming the others.".into(),
            ],
            Stop::Unavailable(_)
            | Stop::Approved(_)
            | Stop::Unconfirmed(_)
            | Stop::Done
            | Stop::Clarification
            | Stop::Host(_)
            | Stop::ReviewOnly
            | Stop::RoundLimit(_)
            | Stop::NotConverging
            | Stop::GateFailed
            | Stop::NeedsSetup(_)
            | Stop::Dispute(_)
            | Stop::Reversal(_)
            | Stop::Undone(_)
            | Stop::Unpicked(_)
            | Stop::Left
            | Stop::Budget(_)
            | Stop::NeedsTrust
            | Stop::Merged
            | Stop::ChangesRequested(_)
            | Stop::Unmerged(_)
            | Stop::CiPending(_)
            | Stop::CiNotRun(_)
            | Stop::CiStalled(_)
            | Stop::CiFailed { .. }
            | Stop::Bots(Halt::ForPeople(_))
            | Stop::Damaged => Vec::new(),
        };
        if !self.needs_human.is_empty() {
            options.push(format!(
                "Have a finding fixed with `{decide} --uphold FINDING`, or drop it with --dismiss."
            ));
        }
        if self.outcome.is_some()
            && self
                .needs_human
                .iter()
                .chain(&self.remaining)
                .any(|leftover| leftover.url.is_some())
        {
            options.push("Defer a finding by saying why in its thread, and run again.".into());
        }
        options
    }
}

fn leftover(item: &Item, bucket: Bucket, bot_status: &BotStatus) -> Leftover {
    let finding = item.finding();
    let opinion = bot_status
        .opinions
        .get(&item.id)
        .map(|opinion| format!("The judge calls it {opinion}"));
    let rebuttal = item
        .rebuttal()
        .map(|evidence| format!("The coder declines: {evidence}"));
    let reason = match bucket {
        Bucket::Human if item.awaits_reading() => Some(
            [Some(finding.detail.clone()), opinion]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join("\n"),
        ),
        Bucket::Human => rebuttal.or(opinion).or_else(|| {
            Some(format!(
                "{} raised it, and no bot can close it.",
                list(item.raisers())
            ))
        }),
        Bucket::Remaining => opinion,
        Bucket::Fixed => None,
    };
    Leftover {
        item_id: item.id.clone(),
        severity: item.severity(),
        title: finding.title.clone(),
        file: finding.file.clone(),
        line: finding.line,
        location: finding.location(),
        url: url_of(item),
        reason,
    }
}
