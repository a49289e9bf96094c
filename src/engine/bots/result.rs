//! How a run with bots ended, and why each remaining thread is still there.

use std::fmt;

use serde::Serialize;

use super::next::{awaits_its_author, is_claimed_fixed, is_for_people};
use super::{BotStatus, Halt, ThreadState};
use crate::engine::{CheckResult, HeadStatus, Item, Status, Stop};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LoopOutcome {
    Clean,
    Capped,
    Human,
    /// The gate passes on the head, and not on the fix.
    Regression,
    NoProgress,
    VerificationFailed,
    FixedPendingConfirmation,
}

impl LoopOutcome {
    /// `None` if this stop leaves the loop without an outcome.
    pub fn of(stop: &Stop, head_status: &HeadStatus<'_>) -> Option<Self> {
        let is_fixed = head_status
            .round
            .and_then(|round| round.fix.as_ref())
            .is_some_and(|fix| fix.commits.is_some());
        let awaits_bot = head_status
            .missing_reviewers()
            .iter()
            .any(|seat| seat.is_on_github());
        let awaits_authors = || head_status.open_items().into_iter().all(awaits_its_author);
        Some(match stop {
            Stop::Approved(_) | Stop::Merged => Self::Clean,
            Stop::Bots(Halt::Rejected) if head_status.gate().is_some_and(CheckResult::passed) => {
                Self::Regression
            }
            Stop::NoProgress(_) if head_status.gate().is_some_and(CheckResult::failed) => {
                Self::VerificationFailed
            }
            Stop::Bots(Halt::Rejected)
            | Stop::GateFailed
            | Stop::NeedsSetup(_)
            | Stop::CiFailed { .. } => Self::VerificationFailed,
            Stop::Bots(Halt::Stuck) | Stop::NoProgress(_) | Stop::NotConverging => Self::NoProgress,
            Stop::Bots(Halt::Capped(_)) | Stop::RoundLimit(_) => Self::Capped,
            Stop::Bots(Halt::ForPeople(_)) if awaits_authors() => Self::FixedPendingConfirmation,
            Stop::Bots(Halt::ForPeople(_))
            | Stop::Dispute(_)
            | Stop::Reversal(_)
            | Stop::Undone(_)
            | Stop::Unpicked(_)
            | Stop::Left
            | Stop::NeedsTrust
            | Stop::ChangesRequested(_)
            | Stop::Unmerged(_) => Self::Human,
            Stop::Unavailable(_) | Stop::Quota(_) if is_fixed && awaits_bot => {
                Self::FixedPendingConfirmation
            }
            Stop::CiPending(_) | Stop::CiStalled(_) if is_fixed => Self::FixedPendingConfirmation,
            Stop::Unavailable(_)
            | Stop::Quota(_)
            | Stop::CiPending(_)
            | Stop::CiStalled(_)
            | Stop::CiNotRun(_)
            | Stop::Unconfirmed(_)
            | Stop::Done
            | Stop::Clarification
            | Stop::Host(_)
            | Stop::ReviewOnly
            | Stop::Budget(_)
            | Stop::Damaged => return None,
        })
    }
}

impl fmt::Display for LoopOutcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(serde_json::json!(self).as_str().unwrap_or_default())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bucket {
    Human,
    /// The item could be fixed, but the loop ended first.
    Remaining,
    /// The item is fixed, but GitHub still shows its thread as unresolved.
    Fixed,
}

impl Bucket {
    pub fn of(item: &Item, head_status: &HeadStatus<'_>, bot_status: &BotStatus) -> Option<Self> {
        let is_unconfirmed =
            item.is_posted() && is_claimed_fixed(item) && !item.is_pressed(head_status.position);
        match head_status.status(item) {
            Status::Open if is_unconfirmed || awaits_its_author(item) => Some(Self::Fixed),
            Status::Open if is_for_people(head_status, &bot_status.opinions, item) => {
                Some(Self::Human)
            }
            Status::Open => Some(Self::Remaining),
            Status::Resolved => bot_status
                .threads_of(item)
                .any(|bot_thread| bot_thread.state != ThreadState::Resolved)
                .then_some(Self::Fixed),
            Status::FollowUp(_) | Status::Dismissed | Status::LeftToRequester => None,
        }
    }
}
