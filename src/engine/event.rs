//! What a run tells whoever is watching.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Fault, Record, SeatName, Sha};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Reviewer,
    Coder,
    /// The coder, judging the findings without changing anything.
    Triage,
    Arbiter,
    /// Writes a plan or divides one, and edits nothing.
    Planner,
    Debater,
    /// Sums a discussion up.
    Analyzer,
    /// Gives a second opinion of a bot's finding.
    Judge,
    /// Reshapes a malformed reply.
    Repair,
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Reviewer => "reviewing",
            Self::Coder => "fixing",
            Self::Triage => "triaging",
            Self::Arbiter => "arbitrating",
            Self::Planner => "planning",
            Self::Debater => "debating",
            Self::Analyzer => "analyzing",
            Self::Judge => "judging",
            Self::Repair => "repairing a reply",
        })
    }
}

/// A tmux pane.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PaneRef {
    pub pane_id: String,
    pub window_name: String,
}

impl PaneRef {
    /// tmux takes a pane's id as the target, and shows its window.
    pub fn attach_command(&self) -> String {
        format!("tmux attach -t {}", self.pane_id)
    }
}

/// Where a turn can be found while it runs.
#[derive(Debug, Clone, Default)]
pub struct Seating {
    pub pid: Option<u32>,
    /// What the CLI calls the conversation.
    pub session: Option<String>,
    /// The turn's transcript if it runs in a pane, else the log of its output.
    pub transcript: Option<PathBuf>,
    pub pane: Option<PaneRef>,
}

/// A task is a running agent or check. Its `label` is unique while it runs.
#[derive(Debug, Clone)]
pub enum Event {
    Note(String),
    /// What the run is about to review, as rows of a label and a text.
    Opening(Vec<(&'static str, String)>),
    /// The phase that a loop with bots has reached.
    Phase(String),
    RoundStarted {
        number: u32,
        head: Sha,
    },
    TaskStarted {
        label: String,
        model: Option<String>,
        doing: String,
    },
    /// Output arrived. The fields that are set replace the earlier ones.
    TaskProgress {
        label: String,
        model: Option<String>,
        doing: Option<String>,
        tokens: Option<u64>,
        bytes: u64,
    },
    /// Something that the task said or did, with secrets removed.
    TaskOutput {
        label: String,
        text: String,
    },
    Seated(Role, Seating),
    /// The prompt that a seat in a pane waits for a person to answer. `None` once it is answered.
    Asking(Option<String>),
    TaskEnded {
        label: String,
    },
    Retry {
        seat: SeatName,
        fault: Fault,
        wait: Duration,
    },
    /// Another model or seat takes over, or none can.
    Fallback {
        seat: SeatName,
        possible: bool,
        text: String,
    },
    Recorded(Box<Record>),
    /// A debater's vote or answer.
    Claimed {
        seat: SeatName,
        claim: String,
    },
}
