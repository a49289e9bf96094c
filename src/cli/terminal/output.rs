//! Results on stdout, errors on stderr, and signals. A closed pipe is no error.

use std::cell::Cell;
use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::cli::Global;
use crate::cli::invocation::command_line::CommandLine;
use crate::error::{Failure, FailureKind};
use crate::report;
use crate::report::{BAD, BOLD, Outcome, StopReason, paint};
use crate::workflow::unattended::pause::Ended;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
    Sarif,
    Github,
}

impl Format {
    pub fn is_json(self) -> bool {
        self == Self::Json
    }

    /// `as_text` is the command's own wording for people.
    pub fn print(self, outcome: &Outcome, global: Global, as_text: fn(&Outcome) -> String) {
        match self {
            _ if global.json => json(outcome),
            Self::Text | Self::Json => text(&as_text(outcome)),
            Self::Markdown => text(&report::markdown(outcome)),
            Self::Sarif => json(&report::sarif(outcome)),
            Self::Github => text(&report::annotations(outcome)),
        }
    }
}

pub fn text(text: &str) {
    let mut stdout = anstream::stdout();
    let _ = stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush());
}

pub fn json(value: &impl Serialize) {
    let mut tree = json!(value);
    let text = match tree.get_mut("next_command") {
        // Other suggestions are made from the typed line, and have the flag from there.
        Some(Value::String(next))
            if next.starts_with("agent-loop decide")
                && !next.ends_with(" --json")
                && CommandLine::typed().asks_for_json() =>
        {
            *next += " --json";
            serde_json::to_string_pretty(&tree)
        }
        _ => serde_json::to_string_pretty(value),
    };
    let _ = writeln!(std::io::stdout(), "{}", text.unwrap_or_default());
}

/// Reports a failure, and returns its exit code.
pub fn failure(failure: &Failure, global: Global) -> u8 {
    let secrets = crate::process::environment::secrets();
    let (message, hint) = (
        secrets.scrub(&failure.message),
        secrets.scrub(&failure.hint),
    );
    let _ = writeln!(
        anstream::stderr(),
        "{} {message}\n{} {hint}",
        paint(BAD, "error:"),
        paint(BOLD, "hint:")
    );
    let reason = StopReason::of_failure(failure.kind);
    let mut object = json!({"error": message, "hint": hint});
    if let Some(reason) = reason {
        object["stop_reason"] = json!(reason);
    }
    let ended = match failure.kind {
        FailureKind::RateLimited(until) => {
            object["resume_at"] = json!(until);
            Ended::OutOfQuota(Some(until))
        }
        _ => Ended::of(reason, None),
    };
    crate::cli::invocation::lifecycle::conclude(&object, ended);
    if global.json {
        json(&object);
    }
    reason.map_or(
        if failure.kind == FailureKind::Usage {
            2
        } else {
            1
        },
        StopReason::exit_code,
    )
}

/// Also prints help and the version, which clap counts as errors.
pub fn usage_error(error: &clap::Error, wants_json: bool) -> ExitCode {
    let _ = error.print();
    if wants_json && error.use_stderr() {
        let rendered = error.render().to_string();
        let (message, _) = rendered.split_once("\n\n").unwrap_or((&rendered, ""));
        json(
            &json!({"error": crate::text::one_line(message.trim_start_matches("error: ")), "hint": "run the command with --help"}),
        );
    }
    ExitCode::from(error.exit_code() as u8)
}

pub fn interrupted(code: u8, global: Global) -> u8 {
    let object = json!({"error": "interrupted", "hint": "run the same command to go on", "stop_reason": StopReason::Interrupted});
    crate::cli::invocation::lifecycle::conclude(&object, Ended::Interrupted);
    if global.json {
        json(&object);
    }
    code
}

/// The exit code after SIGINT.
pub const CTRL_C: u8 = 130;
/// How long a command may take to wind down after a signal, as in giving a lease back.
const WIND_DOWN: Duration = Duration::from_secs(10);

thread_local!(static IS_WINDING_DOWN: Cell<bool> = const { Cell::new(false) });

pub struct Signals {
    interrupt: Signal,
    terminate: Signal,
}

impl Signals {
    pub fn listen() -> Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
        })
    }

    /// For a command that ends in its own way after the signal.
    pub async fn answer(&mut self) -> u8 {
        let code = self.next().await;
        IS_WINDING_DOWN.set(true);
        code
    }

    /// A signal that no command answers in time. A second one does not wait.
    pub async fn unanswered(&mut self) -> u8 {
        let code = self.next().await;
        if IS_WINDING_DOWN.get() {
            tokio::time::timeout(WIND_DOWN, self.next())
                .await
                .unwrap_or(code)
        } else {
            code
        }
    }

    /// The exit code that the next signal calls for.
    pub async fn next(&mut self) -> u8 {
        tokio::select! {
            _ = self.interrupt.recv() => CTRL_C,
            _ = self.terminate.recv() => 143,
        }
    }
}
