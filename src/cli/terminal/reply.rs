//! What a command returns: its result for scripts and for people, and its exit. Only `main` prints a reply.

use serde::Serialize;
use serde_json::{Value, json};

use crate::error::{Failure, FailureKind};
use crate::git::Display;
use crate::process::environment::secrets;
use crate::report::{BAD, BOLD, Outcome, StopReason, fit_stderr, paint};
use crate::workflow::drive::attendant::Interruption;
use crate::workflow::unattended::exit::Exit;
use crate::workflow::unattended::pause::Ended;

/// The default prints nothing, and exits 0.
#[derive(Default)]
pub struct Reply {
    pub exit: Exit,
    /// Printed when JSON is asked for.
    pub for_scripts: Option<Printed>,
    /// Printed otherwise.
    pub for_people: Option<Printed>,
    pub stderr: Option<String>,
    /// Set for the end of a run.
    pub conclusion: Option<Conclusion>,
    pub for_actions: Option<ActionsReport>,
}

#[derive(Clone)]
pub enum Printed {
    Text(String),
    /// Long text, which is shown as git would show it.
    Paged(String, Display),
    /// `pretty` has a struct's keys in their declared order, which `tree` loses.
    Json {
        tree: Value,
        pretty: String,
    },
}

/// How a run ended, for its pause, its job, the notify command and the outputs of GitHub Actions.
#[derive(Clone, Default)]
pub struct Conclusion {
    pub result: Value,
    pub ended: Ended,
}

/// What GitHub Actions shows of a run.
pub struct ActionsReport {
    pub outcome: Box<Outcome>,
    /// The annotations are on stdout already.
    pub has_annotations: bool,
}

impl Printed {
    pub fn json(value: &impl Serialize) -> Self {
        Self::Json {
            tree: json!(value),
            pretty: serde_json::to_string_pretty(value).unwrap_or_default(),
        }
    }
}

impl From<String> for Printed {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl Reply {
    pub fn new(for_scripts: &impl Serialize, for_people: impl Into<Printed>) -> Self {
        Self {
            for_scripts: Some(Printed::json(for_scripts)),
            for_people: Some(for_people.into()),
            ..Self::default()
        }
    }

    /// Prints JSON, whether or not that is asked for.
    pub fn json(value: &impl Serialize) -> Self {
        Self::new(value, Printed::json(value))
    }

    /// Prints JSON if that is asked for, and otherwise nothing.
    pub fn only_for_scripts(value: &impl Serialize) -> Self {
        Self {
            for_scripts: Some(Printed::json(value)),
            ..Self::default()
        }
    }

    pub fn failure(failure: &Failure) -> Self {
        let secrets = secrets();
        let message = secrets.scrub(&failure.message);
        let hint = secrets.scrub(&failure.hint);
        let reason = StopReason::of_failure(failure.kind);
        let mut result = json!({"error": message, "hint": hint});
        if let Some(reason) = reason {
            result["stop_reason"] = json!(reason);
        }
        let mut resume_at = None;
        if let FailureKind::RateLimited(until) = failure.kind {
            result["resume_at"] = json!(until);
            resume_at = Some(until);
        }
        let text = format!(
            "{} {message}\n{} {hint}",
            paint(BAD, "error:"),
            paint(BOLD, "hint:")
        );
        let reply = Self {
            exit: failure.kind.into(),
            stderr: Some(fit_stderr(&text, 2)),
            ..Self::only_for_scripts(&result)
        };
        reply.concluding(result, Ended::of(reason, resume_at))
    }

    pub fn interrupted(interruption: Interruption) -> Self {
        let result = json!({
            "error": "interrupted",
            "hint": "run the same command to go on",
            "stop_reason": StopReason::Interrupted,
        });
        Self::only_for_scripts(&result)
            .with_exit(interruption)
            .concluding(result, Ended::Interrupted)
    }

    pub fn with_exit(mut self, exit: impl Into<Exit>) -> Self {
        self.exit = exit.into();
        self
    }

    pub fn concluding(mut self, result: Value, ended: Ended) -> Self {
        self.conclusion = Some(Conclusion { result, ended });
        self
    }

    pub fn shown_in_actions(mut self, outcome: Outcome, has_annotations: bool) -> Self {
        self.for_actions = Some(ActionsReport {
            outcome: Box::new(outcome),
            has_annotations,
        });
        self
    }
}

/// The keys of two JSON objects in one.
pub fn joined(mut first: Value, second: Value) -> Value {
    if let (Some(first), Value::Object(second)) = (first.as_object_mut(), second) {
        first.extend(second);
    }
    first
}
