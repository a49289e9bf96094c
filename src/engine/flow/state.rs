//! A flow as it is stored, and the smallest changes to it.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Roles;
use crate::engine::{FlowId, PaneRef, Sha};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Flow {
    pub id: FlowId,
    pub template: Template,
    pub project: String,
    pub cwd: PathBuf,
    pub implementer_path: PathBuf,
    /// The transcript of whoever spawned the implementer.
    pub src: Option<PathBuf>,
    pub roles: Roles,
    pub base_ref: Sha,
    pub base_mode: BaseMode,
    pub mode: Pace,
    pub reviewer_mode: ReviewerMode,
    /// 0 is no limit.
    pub round_limit: u32,
    pub state: Phase,
    pub paused_state: Option<Phase>,
    /// The flow paused by itself, and not at a person's command.
    pub is_held_up: bool,
    pub state_detail: Option<String>,
    pub stop_reason: Option<Reason>,
    pub resume_at: Option<Timestamp>,
    pub kickoff: Kickoff,
    /// The model that the implementer's transcript last named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub implementer_model: Option<String>,
    pub rounds: Vec<FlowRound>,
    pub created_at: Timestamp,
    pub closed_at: Option<Timestamp>,
    pub bookmarks: Bookmarks,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Template {
    #[default]
    ImplementReviewLoop,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum BaseMode {
    #[default]
    Head,
    /// Where the branch left the default branch.
    MergeBase,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Pace {
    #[default]
    Auto,
    /// A person starts each review and each relay.
    Manual,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum ReviewerMode {
    #[default]
    Headless,
    Pane,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    WaitingReady,
    SpawnPending,
    Spawning,
    Reviewing,
    RelayPending,
    Relaying,
    Fixing,
    NeedsDecision,
    Paused,
    Approved,
    DoneComment,
    Closed,
}

impl Phase {
    pub fn is_over(self) -> bool {
        matches!(self, Self::Approved | Self::DoneComment | Self::Closed)
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Why a flow is not moving. Where a run's `stop_reason` has the same name, it means the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Quota,
    Budget,
    RoundLimit,
    NoProgress,
    NotConverging,
    GateFailed,
    Dispute,
    Reversal,
    Unavailable,
    Cancelled,
    /// What was approved is no longer what is in the working tree.
    TreeChanged,
    /// The implementer's pane cannot take a message.
    Undelivered,
    NoTranscript,
    /// The reviewer's pane shows a prompt.
    ReviewerAsks,
    /// The implementer's pane shows a prompt.
    ImplementerAsks,
    /// A message waits for the end of the implementer's turn.
    ImplementerBusy,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Blocker {
    pub reason: Reason,
    pub detail: String,
    pub resume_at: Option<Timestamp>,
}

impl Blocker {
    pub fn new(reason: Reason, detail: impl Into<String>) -> Self {
        Self {
            reason,
            detail: detail.into(),
            resume_at: None,
        }
    }
}

/// The message that asks the implementer for a marker: at the start, and when a flow that had stopped goes on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kickoff {
    #[default]
    Due,
    Sent,
    Skipped,
}

/// How far the flow has got in the transcript, in bytes, and in the ledger.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Bookmarks {
    /// Only a later marker starts a round.
    pub markers_from: u64,
    /// What the implementer said after this offset is not yet in the ledger.
    pub answers_from: u64,
    /// How many of the ledger's decisions the flow has taken into account.
    pub decisions: usize,
    /// Rounds that `extend` has granted, and that are not yet recorded in the ledger.
    pub extension: u32,
    /// How often in a row the reviewer has been refused for quota.
    pub refusals: u32,
    /// How often the implementer has been due to be told that the flow goes on.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub go_aheads: u32,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

/// Who must act before a flow moves.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Awaited {
    /// The flow is over, or moves by itself.
    Nobody,
    Implementer,
    Person,
}

/// A try at a round that a person has had run again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EarlierTry {
    pub started_at: Timestamp,
    pub triggered_by: Trigger,
    pub snapshot: Option<Sha>,
    pub relayed_at: Option<Timestamp>,
    pub error: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FlowRound {
    pub n: u32,
    /// Rises whenever the round is run or concluded again, so that a late result of an earlier
    /// attempt is recognised.
    pub attempt: u32,
    pub triggered_by: Trigger,
    pub ready_note: Option<String>,
    /// A person wrote the note, so it is an instruction to the reviewer and not only information.
    pub is_steered: bool,
    /// What the implementer wrote after its marker, if a person's note has taken its place in `ready_note`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub implementer_note: Option<String>,
    /// Oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_tries: Vec<EarlierTry>,
    pub snapshot: Option<Sha>,
    pub reviewer_path: Option<PathBuf>,
    pub session_id: Option<String>,
    pub reviewer_pid: Option<u32>,
    pub reviewer_pane: Option<PaneRef>,
    pub findings_path: Option<PathBuf>,
    pub verdict: Option<FlowVerdict>,
    pub findings_count: Option<usize>,
    /// What keeps the flow from going on once the verdict is relayed.
    #[serde(rename = "hitch")]
    pub blocker: Option<Blocker>,
    pub started_at: Timestamp,
    pub spawn_started_at: Option<Timestamp>,
    pub reviewed_at: Option<Timestamp>,
    pub relay_started_at: Option<Timestamp>,
    pub relayed_at: Option<Timestamp>,
    pub error: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    #[default]
    Marker,
    Button,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum FlowVerdict {
    Approve,
    RequestChanges,
    /// Approved, with findings that do not block.
    Comment,
}

impl fmt::Display for FlowVerdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl FlowRound {
    /// How the implementer summed its work up.
    pub fn summary(&self) -> Option<&String> {
        if self.is_steered {
            self.implementer_note.as_ref()
        } else {
            self.ready_note.as_ref()
        }
    }

    pub fn persons_note(&self) -> Option<&String> {
        self.ready_note.as_ref().filter(|_| self.is_steered)
    }

    /// Whether the round's relay has asked the implementer to answer the findings.
    fn has_asked_for_a_fix(&self) -> bool {
        self.relayed_at.is_some()
            && self.verdict == Some(FlowVerdict::RequestChanges)
            && self.blocker.is_none()
    }
}

impl Flow {
    pub fn awaited(&self) -> Awaited {
        let waits_for_reset = self.stop_reason == Some(Reason::Quota) && self.resume_at.is_some();
        match self.state {
            Phase::NeedsDecision if waits_for_reset => Awaited::Nobody,
            Phase::Paused if waits_for_reset && self.is_held_up => Awaited::Nobody,
            Phase::SpawnPending | Phase::RelayPending | Phase::NeedsDecision | Phase::Paused => {
                Awaited::Person
            }
            _ if matches!(
                self.stop_reason,
                Some(Reason::ReviewerAsks | Reason::ImplementerAsks)
            ) =>
            {
                Awaited::Person
            }
            // A turn that the quota has cut short does not start again by itself.
            Phase::WaitingReady | Phase::Fixing if self.stop_reason == Some(Reason::Quota) => {
                Awaited::Person
            }
            Phase::WaitingReady => match self.kickoff {
                Kickoff::Due => Awaited::Nobody,
                Kickoff::Sent => Awaited::Implementer,
                Kickoff::Skipped => Awaited::Person,
            },
            Phase::Fixing => Awaited::Implementer,
            Phase::Spawning | Phase::Reviewing | Phase::Relaying => Awaited::Nobody,
            Phase::Approved | Phase::DoneComment | Phase::Closed => Awaited::Nobody,
        }
    }

    /// Goes back to waiting for a marker. An implementer that was last told to stop must be told to go on.
    pub(super) fn await_marker(&mut self) {
        if self
            .rounds
            .last()
            .is_some_and(FlowRound::has_asked_for_a_fix)
        {
            self.kickoff = Kickoff::Sent;
        } else {
            self.kickoff = Kickoff::Due;
            self.bookmarks.go_aheads += 1;
        }
        self.enter(Phase::WaitingReady);
    }

    pub fn title(&self) -> String {
        format!("flow {} in {}", self.id, self.project)
    }

    /// The flow's state, or the state that it will return to if it is paused.
    pub fn phase(&self) -> Phase {
        self.paused_state.unwrap_or(self.state)
    }

    /// The number of the current round, and of the attempt at it.
    pub fn turn(&self) -> Option<(u32, u32)> {
        self.rounds.last().map(|round| (round.n, round.attempt))
    }

    /// Moves to this phase. A paused flow stays paused, and only the phase that `resume` returns to
    /// changes.
    pub(super) fn enter(&mut self, phase: Phase) {
        match &mut self.paused_state {
            Some(paused_state) => *paused_state = phase,
            None => self.state = phase,
        }
        self.note(None);
    }

    /// Records why the flow is not moving, and leaves its state alone.
    pub fn note(&mut self, blocker: Option<Blocker>) {
        self.stop_reason = blocker.as_ref().map(|blocker| blocker.reason);
        self.resume_at = blocker.as_ref().and_then(|blocker| blocker.resume_at);
        self.state_detail = blocker.map(|blocker| blocker.detail);
    }

    pub(super) fn ask_a_person(&mut self, blocker: Blocker) {
        self.enter(Phase::NeedsDecision);
        self.note(Some(blocker));
    }

    pub(super) fn pause(&mut self) {
        if !self.state.is_over() {
            self.paused_state = Some(self.phase());
            self.state = Phase::Paused;
        }
    }

    pub(super) fn resume(&mut self) {
        let Some(phase) = self.paused_state.take() else {
            return;
        };
        self.state = phase;
        self.is_held_up = false;
        if phase != Phase::NeedsDecision {
            self.note(None);
        }
    }

    pub(super) fn end(&mut self, phase: Phase) {
        self.paused_state = None;
        self.is_held_up = false;
        self.state = phase;
        self.note(None);
    }

    pub(super) fn is_at_limit(&self) -> bool {
        self.round_limit > 0 && self.rounds.len() >= self.round_limit as usize
    }
}
