//! What the engine's stop means for a flow's round.

use super::{Blocker, FlowVerdict, Reason};
use crate::engine::{HeadStatus, Stop};

/// What the ledger makes of a round.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Conclusion {
    Reached {
        verdict: FlowVerdict,
        findings: usize,
        blocker: Option<Blocker>,
    },
    Failed(Blocker),
}

impl Conclusion {
    /// `detail` says why the run stopped.
    pub fn of(stop: &Stop, head_status: &HeadStatus<'_>, detail: String) -> Self {
        let findings = head_status.open_items().len() + head_status.new_follow_ups().len();
        let blocker = |reason| Blocker::new(reason, detail);
        let changes = |blocker| Self::Reached {
            verdict: FlowVerdict::RequestChanges,
            findings,
            blocker,
        };
        match stop {
            Stop::Approved(_) if findings == 0 => Self::Reached {
                verdict: FlowVerdict::Approve,
                findings,
                blocker: None,
            },
            Stop::Approved(_) => Self::Reached {
                verdict: FlowVerdict::Comment,
                findings,
                blocker: None,
            },
            Stop::Host(_) if head_status.missing_reviewers().is_empty() => changes(None),
            Stop::Dispute(_) => changes(Some(blocker(Reason::Dispute))),
            Stop::NotConverging => changes(Some(blocker(Reason::NotConverging))),
            Stop::GateFailed | Stop::NeedsSetup(_) => Self::Failed(blocker(Reason::GateFailed)),
            Stop::NoProgress(_) => Self::Failed(blocker(Reason::NoProgress)),
            Stop::Reversal(_) | Stop::Undone(_) => Self::Failed(blocker(Reason::Reversal)),
            Stop::Budget(_) => Self::Failed(blocker(Reason::Budget)),
            Stop::Quota(resume_at) => Self::Failed(Blocker {
                resume_at: *resume_at,
                ..blocker(Reason::Quota)
            }),
            Stop::Host(_)
            | Stop::Unavailable(_)
            | Stop::Unconfirmed(_)
            | Stop::Done
            | Stop::Clarification
            | Stop::ReviewOnly
            | Stop::Unpicked(_)
            | Stop::Left
            | Stop::RoundLimit(_)
            | Stop::NeedsTrust
            | Stop::Merged
            | Stop::ChangesRequested(_)
            | Stop::Unmerged(_)
            | Stop::CiPending(_)
            | Stop::CiNotRun(_)
            | Stop::CiStalled(_)
            | Stop::CiFailed { .. }
            | Stop::Bots(_)
            | Stop::Damaged => Self::Failed(blocker(Reason::Unavailable)),
        }
    }
}
