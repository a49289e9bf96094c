//! What running a command showed.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::engine::ItemId;
use crate::text::list;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Gate,
    /// A finding's `repro` command.
    Repro(ItemId),
    /// A check run or a status on GitHub, by name.
    Ci(String),
    /// Whether the head merges into its base.
    Merge,
}

impl Check {
    /// The item that this check's result opens or closes.
    pub fn item(&self) -> ItemId {
        match self {
            Self::Gate => ItemId::gate(),
            Self::Repro(item) => item.clone(),
            Self::Ci(name) => {
                ItemId::new(format!("item-ci-{}", &crate::text::digest(&[name])[..6]))
            }
            Self::Merge => ItemId::conflict(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckResult {
    pub check: Check,
    pub command: String,
    /// The folder of the repository in which the command ran, if not the top.
    pub folder: Option<std::path::PathBuf>,
    /// `None` if the command timed out, was killed, hit a limit or did not start.
    pub exit_code: Option<i32>,
    pub output_tail: String,
    /// Why the command could not start. If this is set, the result says nothing about the code.
    pub error: Option<String>,
    /// The run had a coder, so a failed gate is an item for it.
    pub for_coder: bool,
    /// The result of each command that the check is made of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<CheckPart>,
}

/// How one command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckStatus {
    Passed,
    TimedOut,
    ResourceExhausted,
    NotStarted,
    #[serde(other)]
    Failed,
}

impl fmt::Display for CheckStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Passed => "passed",
            Self::TimedOut => "timed out",
            Self::ResourceExhausted => "resource-exhausted",
            Self::NotStarted => "could not start",
            Self::Failed => "failed",
        })
    }
}

/// One of a profile's checks, or its set-up.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckPart {
    pub name: String,
    pub required: bool,
    pub status: CheckStatus,
    pub exit_code: Option<i32>,
    pub seconds: u64,
    /// The command fails without the change too.
    #[serde(default)]
    pub fails_on_base: bool,
    /// The result comes from an earlier run on the same tree.
    #[serde(default)]
    pub reused: bool,
    /// What the command lacks here and on the base alike. No fix of the code could make it pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setup_problem: Option<String>,
    /// The tracked files that the command changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rewrote: Vec<String>,
    /// The command failed, and then passed on the same commit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub flaky: bool,
}

impl CheckPart {
    /// A required part of which only the status is known.
    pub fn new(name: &str, status: CheckStatus) -> Self {
        Self {
            name: name.to_owned(),
            required: true,
            status,
            exit_code: None,
            seconds: 0,
            fails_on_base: false,
            reused: false,
            setup_problem: None,
            rewrote: Vec::new(),
            flaky: false,
        }
    }

    pub fn fails_the_gate(&self) -> bool {
        self.required && self.status != CheckStatus::Passed
    }
}

impl CheckResult {
    pub fn passed(&self) -> bool {
        self.exit_code == Some(0)
    }

    pub fn failed(&self) -> bool {
        !self.passed() && self.error.is_none()
    }

    pub fn status(&self) -> CheckStatus {
        if self.error.is_some() {
            return CheckStatus::NotStarted;
        }
        if self.passed() {
            return CheckStatus::Passed;
        }
        match self.parts.iter().find(|part| part.fails_the_gate()) {
            Some(part) if part.status != CheckStatus::NotStarted => part.status,
            _ => CheckStatus::Failed,
        }
    }

    /// Whether every part that fails the gate fails without the change too.
    pub fn fails_on_base(&self) -> bool {
        let mut failing = self
            .parts
            .iter()
            .filter(|part| part.fails_the_gate())
            .peekable();
        failing.peek().is_some() && failing.all(|part| part.fails_on_base)
    }

    pub fn setup_problem(&self) -> Option<&str> {
        self.parts
            .iter()
            .find_map(|part| part.setup_problem.as_deref())
    }

    pub fn is_flaky(&self) -> bool {
        self.parts.iter().any(|part| part.flaky)
    }

    /// Whether another run could end differently. A command that only rewrote files would do so again.
    pub fn may_be_flaky(&self) -> bool {
        let is_certain = |part: &CheckPart| part.fails_the_gate() && part.exit_code == Some(0);
        self.failed() && !self.parts.iter().any(is_certain)
    }

    /// The outcome, and in brackets whatever else a person should know.
    pub fn summary(&self) -> String {
        let remark = |part: &CheckPart| {
            let name = if part.required {
                part.name.clone()
            } else {
                format!("optional {}", part.name)
            };
            let base = if part.fails_on_base {
                ", as on the base"
            } else {
                ""
            };
            match part.status {
                CheckStatus::Passed if part.flaky => {
                    Some(format!("flaky: {name} failed once on the same commit"))
                }
                _ if !part.rewrote.is_empty() => Some(format!(
                    "{name} rewrote {}{base}; see format_command",
                    list(&part.rewrote)
                )),
                CheckStatus::Passed => None,
                status if self.parts.len() > 1 || !part.required => {
                    Some(format!("{name} {status}{base}"))
                }
                CheckStatus::Failed => part
                    .fails_on_base
                    .then(|| "already fails on the base".into()),
                status => Some(status.to_string()),
            }
        };
        let mut remarks: Vec<String> = self.parts.iter().filter_map(remark).collect();
        if self.setup_problem().is_some() {
            remarks.push("a set-up problem; see setup_command".into());
        }
        if self.parts.iter().any(|part| part.reused) {
            remarks.push("reused from the same tree".into());
        }
        match &self.error {
            Some(error) => format!("{} ({error})", self.outcome()),
            None if remarks.is_empty() => self.outcome().into(),
            None => format!("{} ({})", self.outcome(), remarks.join("; ")),
        }
    }

    pub fn outcome(&self) -> &'static str {
        match &self.error {
            Some(_) => "could not start",
            None if self.passed() => "passed",
            None => "failed",
        }
    }
}
