//! `threads --list`.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::config::SeatSpec;
use crate::engine::bots::{BotThread, ThreadState};
use crate::engine::{Severity, Sha};
use crate::report::style;
use crate::report::style::{BOLD, DIM, paint};
use crate::text::{clip, count, inert_block, inert_line, list, printable};

#[derive(Debug, Clone, Serialize)]
pub struct ThreadView {
    pub file: String,
    pub line: Option<u32>,
    pub severity: &'static str,
    pub state: ThreadState,
    pub author: Option<String>,
    pub url: String,
    pub body: String,
    pub title: String,
    #[serde(skip)]
    level: Option<Severity>,
}

#[derive(Debug, Serialize)]
pub struct Listing {
    target: String,
    head_sha: Sha,
    bots: Vec<String>,
    threads: Vec<ThreadView>,
    thread_counts: BTreeMap<ThreadState, usize>,
    #[serde(skip)]
    tally: String,
}

impl From<&BotThread> for ThreadView {
    fn from(bot_thread: &BotThread) -> Self {
        let opening = &bot_thread.thread.opening;
        Self {
            file: bot_thread.thread.file.clone(),
            line: bot_thread.thread.line,
            severity: bot_thread.severity.map_or("unknown", Severity::as_str),
            state: bot_thread.state,
            author: opening.author.clone(),
            url: opening.url.clone(),
            body: opening.body.clone(),
            title: bot_thread.title(),
            level: bot_thread.severity,
        }
    }
}

impl ThreadView {
    fn place(&self) -> String {
        self.line
            .map_or_else(|| self.file.clone(), |line| format!("{}:{line}", self.file))
    }

    fn tags(&self) -> String {
        format!(
            "{} · {}",
            self.author.as_deref().unwrap_or("ghost"),
            self.state
        )
    }
}

pub(super) fn counts(bot_threads: &[BotThread]) -> BTreeMap<ThreadState, usize> {
    ThreadState::ALL
        .map(|state| {
            (
                state,
                bot_threads
                    .iter()
                    .filter(|bot_thread| bot_thread.state == state)
                    .count(),
            )
        })
        .into()
}

/// "3 threads: 2 unresolved, 1 outdated".
pub fn tally(bot_threads: &[BotThread]) -> String {
    let states = list(
        counts(bot_threads)
            .iter()
            .filter(|(_, number)| **number > 0)
            .map(|(state, number)| format!("{number} {state}")),
    );
    format!(
        "{}{}{states}",
        count(bot_threads.len(), "thread"),
        if bot_threads.is_empty() { "" } else { ": " }
    )
}

impl Listing {
    pub fn new(
        target: &str,
        head: &Sha,
        seats: &[SeatSpec],
        bot_threads: &[BotThread],
        states: &[ThreadState],
    ) -> Self {
        Self {
            target: target.into(),
            head_sha: head.clone(),
            bots: seats
                .iter()
                .filter_map(SeatSpec::bot)
                .map(Into::into)
                .collect(),
            threads: bot_threads
                .iter()
                .filter(|bot_thread| states.contains(&bot_thread.state))
                .map(ThreadView::from)
                .collect(),
            thread_counts: counts(bot_threads),
            tally: tally(bot_threads),
        }
    }

    fn headline(&self) -> String {
        if self.bots.is_empty() {
            return format!(
                "No known bot has written on {}; --author names another.",
                self.target
            );
        }
        format!(
            "{} has {} (from {}).",
            self.target,
            self.tally,
            list(&self.bots)
        )
    }

    pub fn text(&self) -> String {
        let entry = |thread: &ThreadView| {
            let severity = thread
                .level
                .map_or_else(|| paint(DIM, "unknown "), style::severity);
            let place = paint(BOLD, thread.place());
            let about = paint(DIM, format!("{} · {}", thread.tags(), thread.url));
            format!(
                "  {severity} {place}  {}\n           {about}\n",
                printable(&thread.title)
            )
        };
        let entries: String = self.threads.iter().map(entry).collect();
        format!(
            "{entries}{}{}\n",
            if entries.is_empty() { "" } else { "\n" },
            printable(&self.headline())
        )
    }

    pub fn markdown(&self) -> String {
        let entry = |(place, thread): (usize, &ThreadView)| {
            let body = inert_block(&clip(&thread.body, 8_000), "");
            format!(
                "\n## {}. {} [{}]\n\n{} · {}\n\n{body}\n",
                place + 1,
                inert_line(&thread.place()),
                thread.severity,
                thread.tags(),
                thread.url
            )
        };
        format!(
            "{}\n{}",
            inert_line(&self.headline()),
            self.threads
                .iter()
                .enumerate()
                .map(entry)
                .collect::<String>()
        )
    }
}
