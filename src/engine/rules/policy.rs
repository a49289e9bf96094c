//! What the user asked for, as far as the rules care.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::engine::{ItemId, SeatName, Severity, bots, ci};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Review and fix until a stop.
    #[default]
    Loop,
    /// Review one subject, and change nothing.
    Review,
    /// Review, then have the coder say which findings it accepts.
    Triage,
    /// Answer one complete blocking round, and review nothing.
    Fix,
    /// Have the coder answer, if it is its turn, and review the result once.
    Exchange,
    /// Like `Loop`, but stop where a fix is due: the coder is a live session, and answers in its
    /// own time.
    Relay,
}

/// What the subject is made of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SubjectKind {
    #[default]
    Code,
    Plan,
}

/// Which earlier reviews count for a subject.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Carrying {
    /// A review of the same change counts, whatever its subject was.
    #[default]
    On,
    /// Only a review of the subject itself counts.
    Off,
    /// Only a review that was asked for afresh counts.
    Fresh,
}

/// What the user wants done with an open item that they do not dismiss.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    Fix,
    Leave,
}

impl Mode {
    /// Whether the mode goes on from round to round until a stop.
    pub fn loops(self) -> bool {
        matches!(self, Self::Loop | Self::Relay)
    }

    pub fn fixes(self) -> bool {
        matches!(self, Self::Loop | Self::Fix | Self::Exchange)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Policy {
    pub mode: Mode,
    pub subject_kind: SubjectKind,
    /// If the subject is empty, the coder writes the first version.
    pub drafts: bool,
    /// A person must confirm an approval, and only a person can raise the round limit.
    pub confirms: bool,
    /// The reviewers for whom the host answers.
    pub hosts: Vec<SeatName>,
    pub reviewers: Vec<SeatName>,
    /// `MODEL@EFFORT` for each reviewer that was named with one. A review by another model does not
    /// count for that reviewer.
    pub models: BTreeMap<SeatName, String>,
    pub coder: Option<SeatName>,
    pub arbiter: Option<SeatName>,
    pub block_on: Severity,
    pub max_rounds: u32,
    pub test_command: Option<String>,
    /// The folder of the repository in which the test command runs, if not the top.
    pub test_workdir: Option<PathBuf>,
    /// Run the gate only on a head that the reviewers have approved.
    pub gate_last: bool,
    pub verify_findings: bool,
    pub carrying: Carrying,
    /// Set if the user picks the items that the coder is given. It holds their answers so far.
    pub picks: Option<BTreeMap<ItemId, Pick>>,
    /// Set when the subject is a pull request.
    pub ci: Option<ci::CiRules>,
    /// Set when a bot reviews the pull request.
    pub bots: Option<bots::BotRules>,
}

impl Policy {
    pub fn leaves(&self, item: &ItemId) -> bool {
        let pick = self.picks.as_ref().and_then(|picks| picks.get(item));
        pick == Some(&Pick::Leave)
    }

    pub fn has_only_bots(&self) -> bool {
        self.bots.is_some() && self.reviewers.iter().all(SeatName::is_on_github)
    }
}
