//! Shows a run as it happens: a live line for each task on a terminal, else plain lines and a
//! heartbeat. Everything goes to stderr.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{IsTerminal, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::style::{BAD, BOLD, DIM, GOOD, LOOP, WARN, paint};
use super::views::ReviewView;
use super::wrapping::fit_stderr;
use super::{Outcome, StopReason, style, text};
use crate::engine::{Check, Entry, Event, Raised, Record, SeatName};
use crate::store::lost_output;
use crate::text::{clip, count, one_line, printable};

/// Where the text of a [`row`] begins.
const ROW_INDENT: usize = 15;

pub struct Progress {
    quiet: bool,
    /// `None` off a terminal.
    live: Option<MultiProgress>,
    log: Option<File>,
    tasks: RefCell<BTreeMap<String, Task>>,
    last_heartbeat: RefCell<Instant>,
}

struct Task {
    model: Option<String>,
    doing: String,
    tokens: Option<u64>,
    bytes: u64,
    started: Instant,
    last_output: Instant,
    line: Option<ProgressBar>,
}

impl Progress {
    /// `log` gets the plain lines, even when `quiet`.
    pub fn new(quiet: bool, log: Option<&Path>) -> Result<Self> {
        let open = |path: &Path| {
            File::options()
                .create(true)
                .append(true)
                .open(path)
                .with_context(|| format!("cannot open the progress log {}", path.display()))
        };
        let live = Some(MultiProgress::new())
            .filter(|live| !quiet && std::io::stderr().is_terminal() && !live.is_hidden());
        Ok(Self {
            quiet,
            live,
            log: log.map(open).transpose()?,
            tasks: RefCell::default(),
            last_heartbeat: RefCell::new(Instant::now()),
        })
    }

    pub fn show(&self, event: Event) {
        match event {
            Event::Note(text) => self.say(&format!("{} {}", paint(DIM, "note:"), printable(&text))),
            Event::Opening(rows) => {
                for (label, text) in rows {
                    self.say_indented(&style::row(label, &text), style::INDENT.len());
                }
            }
            Event::Phase(text) => self.say(&paint(LOOP, format!("[loop] {text}"))),
            Event::RoundStarted { number, head } => self.say(&format!(
                "{}  {}",
                paint(BOLD, format!("Round {number}")),
                paint(DIM, head.short())
            )),
            Event::TaskStarted {
                label,
                model,
                doing,
            } => {
                let line = self.live.as_ref().map(|live| live.add(spinner()));
                let task = Task {
                    model,
                    doing,
                    tokens: None,
                    bytes: 0,
                    started: Instant::now(),
                    last_output: Instant::now(),
                    line,
                };
                self.write_plain_line(&row(&label, &printable(&task.doing)));
                task.draw(&label);
                self.tasks.borrow_mut().insert(label, task);
            }
            Event::TaskProgress {
                label,
                model,
                doing,
                tokens,
                bytes,
            } => {
                if let Some(task) = self.tasks.borrow_mut().get_mut(&label) {
                    task.model = model.or(task.model.take());
                    if let Some(doing) = doing {
                        task.doing = doing;
                    }
                    task.tokens = tokens.or(task.tokens);
                    task.bytes = bytes;
                    task.last_output = Instant::now();
                }
            }
            Event::TaskOutput { .. } | Event::Seated(..) | Event::Asking(_) => {}
            Event::TaskEnded { label } => drop(self.tasks.borrow_mut().remove(&label)),
            Event::Retry { seat, fault, wait } => self.say(&tagged(
                &seat,
                "RETRY",
                &format!("{}; again in {}", fault.message, style::elapsed(wait)),
            )),
            Event::Fallback {
                seat,
                possible,
                text,
            } => self.say(&tagged(
                &seat,
                if possible {
                    "FALLBACK"
                } else {
                    "FALLBACK_UNAVAILABLE"
                },
                &text,
            )),
            Event::Recorded(record) => self.say_indented(&describe(&record), ROW_INDENT),
            Event::Claimed { seat, claim } => self.say(&row(
                seat.as_str(),
                &printable(&clip(&one_line(&claim), 100)),
            )),
        }
    }

    /// Redraws the live lines, and prints a heartbeat once in each `interval`. Never returns.
    pub async fn animate(&self, interval: Duration) -> std::convert::Infallible {
        let step = if self.live.is_some() {
            interval.min(Duration::from_millis(100))
        } else {
            interval
        };
        loop {
            tokio::time::sleep(step).await;
            let beats = self.last_heartbeat.borrow().elapsed() >= interval;
            if beats {
                self.last_heartbeat.replace(Instant::now());
            }
            for (label, task) in self.tasks.borrow().iter() {
                task.draw(label);
                if beats {
                    let elapsed = task.started.elapsed().as_secs();
                    let idle = task.last_output.elapsed().as_secs();
                    self.write_plain_line(&printable(&format!(
                        "heartbeat: {label} elapsed_seconds={elapsed} idle_seconds={idle} bytes={} ({})",
                        task.bytes, task.doing
                    )));
                }
            }
        }
    }

    /// Clears the live lines, and leaves one line that sums the run up for scripts.
    pub fn finish(&self, outcome: &Outcome) {
        self.tasks.borrow_mut().clear();
        let reason = outcome.stop_reason.map_or("none".into(), StopReason::word);
        self.write_plain_line(&format!(
            "REVIEW_PROGRESS: iterations={} state={} stop_reason={reason}",
            outcome.round_number,
            outcome.state.as_str()
        ));
        if self.live.is_some() && self.log.is_none() {
            self.say("");
        }
    }

    fn say(&self, line: &str) {
        self.say_indented(line, 2);
    }

    /// On a terminal, what does not fit the line goes on after `indent` blanks.
    fn say_indented(&self, line: &str, indent: usize) {
        if let Some(live) = &self.live {
            let fitted = fit_stderr(line, indent);
            live.suspend(|| drop(writeln!(anstream::stderr(), "{fitted}")));
        }
        self.write_plain_line(line);
    }

    /// Writes to the log, and to stderr only if no live lines show the same thing.
    fn write_plain_line(&self, line: &str) {
        if !self.quiet && self.live.is_none() {
            let _ = writeln!(anstream::stderr(), "{line}");
        }
        if let Some(mut log) = self.log.as_ref() {
            let written = writeln!(
                log,
                "{:.0} {}",
                jiff::Timestamp::now(),
                anstream::adapter::strip_str(line)
            );
            lost_output::check("the progress log", written);
        }
    }
}

impl Task {
    fn draw(&self, label: &str) {
        let Some(line) = &self.line else { return };
        let facts = [
            self.model.clone(),
            Some(style::elapsed(self.started.elapsed())),
            self.tokens.map(style::tokens),
            Some(self.doing.clone()),
        ];
        line.set_message(
            printable(&format!(
                "{label:<12} {}",
                facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
            ))
            .replace('\n', " "),
        );
        line.tick();
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        if let Some(line) = &self.line {
            line.finish_and_clear();
        }
    }
}

fn spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    ProgressBar::hidden().with_style(style.tick_chars("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏ "))
}

fn row(who: &str, what: &str) -> String {
    format!("  {} {what}", printable(&format!("{who:<11} ")))
}

/// `CLAUDE_RETRY: …`, which scripts look for.
fn tagged(seat: &SeatName, tag: &str, text: &str) -> String {
    let agent = seat
        .as_str()
        .split(' ')
        .next()
        .unwrap_or_default()
        .to_uppercase();
    format!(
        "{} {}",
        paint(WARN, format!("{agent}_{tag}:")),
        printable(text)
    )
}

/// A record in one line.
pub fn describe(record: &Record) -> String {
    let what = match &record.entry {
        Entry::Review(review) => text::verdict(&ReviewView::new(
            review,
            record
                .recorded_policy
                .as_ref()
                .map(|recorded_policy| recorded_policy.block_on)
                .unwrap_or_default(),
        )),
        Entry::Fix(fix) => {
            let step = match (&fix.commits, &fix.plan) {
                (Some(_), _) if fix.is_uncommitted => "edited".into(),
                (Some(commits), _) => format!("committed {}", commits.to.short()),
                (None, Some(_)) => format!("wrote plan {}", record.subject.head.short()),
                (None, None) => "rebutted".into(),
            };
            printable(&format!(
                "{step}: {}",
                clip(fix.response.summary.lines().next().unwrap_or_default(), 100)
            ))
        }
        Entry::Question(question) => {
            printable(&format!("asks: {}", clip(&one_line(&question.text), 100)))
        }
        Entry::Triage(response) => printable(&format!(
            "triaged: {}",
            clip(&one_line(&response.summary), 100)
        )),
        Entry::Guard(raised) => {
            let number = raised.findings.len();
            let what = match (&raised.requested_in, &raised.left_open_on) {
                _ if number == 0 => return row(raised.raiser(), &paint(GOOD, Raised::NO_HITS)),
                (Some(_), _) => {
                    format!(
                        "requests changes: {} for the coder",
                        count(number, "finding")
                    )
                }
                (None, Some(target)) => {
                    format!("{} left open on {target}", count(number, "finding"))
                }
                (None, None) => format!("{} for the reviewers to accept", count(number, "change")),
            };
            return row(raised.raiser(), &paint(WARN, what));
        }
        Entry::Check(result) => {
            let who = match &result.check {
                Check::Gate => "Tests".into(),
                Check::Repro(item) => format!("Repro {item}"),
                Check::Ci(name) => format!("CI {}", clip(&one_line(name), 60)),
                Check::Merge if result.passed() => {
                    return row("Base", &paint(GOOD, "merges cleanly"));
                }
                Check::Merge => return row("Base", &paint(BAD, "conflicts")),
            };
            return row(
                &who,
                &paint(if result.passed() { GOOD } else { BAD }, result.summary()),
            );
        }
        Entry::FailedTurn(turn) => {
            format!(
                "{}: {}",
                paint(WARN, turn.fault.cause),
                printable(&clip(&one_line(&turn.fault.message), 200))
            )
        }
        Entry::Decision(decision) => {
            return row(
                "Decision",
                &printable(&format!("{} {}", decision.by, decision.choice)),
            );
        }
    };
    let Some(call) = record.entry.call() else {
        return what;
    };
    let is_carried =
        matches!(&record.entry, Entry::Review(review) if review.carried_from.is_some());
    if call.seat.is_on_github() || is_carried {
        return row(call.seat.as_str(), &what);
    }
    let tokens = (!call.usage.estimated).then(|| style::tokens(call.usage.total_tokens()));
    let facts = [
        call.model.clone(),
        Some(style::elapsed(Duration::from_secs(call.usage.seconds))),
        tokens,
    ];
    row(
        call.seat.as_str(),
        &format!(
            "{what}  {}",
            paint(
                DIM,
                facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
            )
        ),
    )
}
