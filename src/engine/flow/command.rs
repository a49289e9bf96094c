//! What a person can do to a flow.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::transitions::as_note;
use super::{
    Blocker, EarlierTry, Flow, FlowRound, Pace, Phase, Reason, ReviewerMode, RoleChoice, Trigger,
};

/// The highest limit that can be set outright.
pub const MOST_ROUNDS: u32 = 50;
const LONGEST_EXTENSION: u32 = 20;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(
    tag = "action",
    rename_all = "kebab-case",
    rename_all_fields = "camelCase"
)]
pub enum Command {
    Pause,
    Resume,
    SetMode {
        mode: Pace,
    },
    Advance {
        note: Option<String>,
    },
    /// `advance`, for an implementer that is fixing and will give no marker.
    ReviewNow {
        note: Option<String>,
    },
    RetryRound {
        note: Option<String>,
    },
    CancelRound,
    Extend {
        rounds: Option<u32>,
    },
    SetRoundLimit {
        rounds: u32,
    },
    AnotherRound,
    SetRoles {
        implementer: Option<RoleChoice>,
        reviewer: Option<RoleChoice>,
        reviewer_mode: Option<ReviewerMode>,
    },
    Close,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Refusal {
    BadValue(String),
    /// The flow is not in one of these states.
    Needs(&'static str),
}

impl Flow {
    /// Carries out a person's command. A refused command changes nothing.
    pub fn obey(&mut self, command: Command, now: Timestamp) -> Result<(), Refusal> {
        match (command, self.state) {
            (Command::Pause, _) => {
                self.pause();
                self.is_held_up = false;
            }
            (Command::Resume, _) => self.resume(),
            (Command::SetMode { mode }, _) => self.mode = mode,
            (Command::Advance { note }, Phase::WaitingReady)
            | (Command::ReviewNow { note }, Phase::Fixing) => {
                self.begin_round(Trigger::Button, now);
                self.set_persons_note(note);
            }
            (Command::Advance { note }, Phase::SpawnPending) => {
                self.set_persons_note(note);
                self.spawn(now);
            }
            (Command::Advance { .. }, Phase::RelayPending) => self.enter(Phase::Relaying),
            (Command::Advance { .. }, _) => {
                return Err(Refusal::Needs(
                    "waiting_ready, spawn_pending or relay_pending",
                ));
            }
            (Command::ReviewNow { .. }, _) => return Err(Refusal::Needs("fixing")),
            (Command::RetryRound { note }, Phase::NeedsDecision) if !self.rounds.is_empty() => {
                self.retry(note, now)
            }
            (Command::RetryRound { .. }, _) => return Err(Refusal::Needs("needs_decision")),
            (Command::CancelRound, Phase::Reviewing) => {
                self.fail(Blocker::new(Reason::Cancelled, "The review was cancelled."));
            }
            (Command::CancelRound, _) => return Err(Refusal::Needs("reviewing")),
            (Command::Extend { rounds }, _) => {
                self.extend(rounds.unwrap_or(1).clamp(1, LONGEST_EXTENSION))
            }
            (Command::SetRoundLimit { rounds }, _) if rounds <= MOST_ROUNDS => {
                self.set_limit(rounds)
            }
            (Command::SetRoundLimit { .. }, _) => {
                return Err(Refusal::BadValue(format!(
                    "`rounds` must be from 0, for no limit, to {MOST_ROUNDS}"
                )));
            }
            (Command::AnotherRound, Phase::DoneComment) => self.await_marker(),
            (Command::AnotherRound, _) => return Err(Refusal::Needs("done_comment")),
            (
                Command::SetRoles {
                    implementer: None,
                    reviewer: None,
                    reviewer_mode: None,
                },
                _,
            ) => {
                return Err(Refusal::BadValue(
                    "set-roles needs `roles`, `preset` or `reviewerMode`".into(),
                ));
            }
            (
                Command::SetRoles {
                    implementer,
                    reviewer,
                    reviewer_mode,
                },
                _,
            ) => {
                if let Some(implementer) = implementer {
                    self.roles.implementer = implementer;
                }
                if let Some(reviewer) = reviewer {
                    self.roles.reviewer = reviewer;
                }
                if let Some(reviewer_mode) = reviewer_mode {
                    self.reviewer_mode = reviewer_mode;
                }
            }
            (Command::Close, _) => {
                self.end(Phase::Closed);
                self.closed_at.get_or_insert(now);
            }
        }
        Ok(())
    }

    /// The actions that would move the flow on from its state, the likeliest first.
    pub fn ways_on(&self) -> &'static [&'static str] {
        match (self.state, self.stop_reason) {
            (Phase::Paused, _) => &["resume"],
            (Phase::WaitingReady | Phase::SpawnPending | Phase::RelayPending, _) => &["advance"],
            (Phase::Reviewing, _) => &["cancel-round"],
            (
                Phase::NeedsDecision,
                Some(Reason::RoundLimit | Reason::NotConverging | Reason::GateFailed),
            ) => &["extend", "retry-round"],
            (Phase::NeedsDecision, _) => &["retry-round", "extend"],
            (Phase::DoneComment, _) => &["another-round"],
            (Phase::Fixing, _) => &["review-now"],
            (Phase::Spawning | Phase::Relaying | Phase::Approved | Phase::Closed, _) => &[],
        }
    }

    fn set_persons_note(&mut self, note: Option<String>) {
        if let Some(round) = self.rounds.last_mut()
            && let Some(note) = note.as_deref().and_then(as_note)
        {
            round.implementer_note = round.summary().cloned();
            round.ready_note = Some(note);
            round.is_steered = true;
        }
    }

    fn retry(&mut self, note: Option<String>, now: Timestamp) {
        if let Some(mut last) = self.rounds.pop() {
            last.earlier_tries.push(EarlierTry {
                started_at: last.started_at,
                triggered_by: last.triggered_by,
                snapshot: last.snapshot,
                relayed_at: last.relayed_at,
                error: last.error,
            });
            self.rounds.push(FlowRound {
                n: last.n,
                attempt: last.attempt + 1,
                ready_note: last.ready_note,
                is_steered: last.is_steered,
                implementer_note: last.implementer_note,
                earlier_tries: last.earlier_tries,
                triggered_by: Trigger::Button,
                started_at: now,
                ..FlowRound::default()
            });
        }
        self.bookmarks.refusals = 0;
        self.set_persons_note(note);
        self.spawn(now);
    }

    fn extend(&mut self, rounds: u32) {
        if self.round_limit > 0 {
            self.round_limit = self.round_limit.saturating_add(rounds);
        }
        if self.phase() == Phase::NeedsDecision {
            self.bookmarks.extension = rounds;
            self.await_marker();
        }
    }

    fn set_limit(&mut self, rounds: u32) {
        self.round_limit = if rounds == 0 {
            0
        } else {
            rounds.max(self.rounds.len() as u32)
        };
        if self.stop_reason == Some(Reason::RoundLimit) && !self.is_at_limit() {
            self.await_marker();
        }
    }
}
