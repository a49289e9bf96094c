//! The proof that a subject is approved. Its field is private, so no other file can make one.

use crate::engine::{Check, CheckResult, HeadStatus, Item, RoundState, Subject};

/// Proof that every reviewer read this subject, that nothing is open and that the gate passed.
/// Only [`HeadStatus::approval`] makes one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Approval(Subject);

impl Approval {
    pub fn subject(&self) -> &Subject {
        &self.0
    }
}

impl HeadStatus<'_> {
    pub fn approval(&self) -> Option<Approval> {
        // A failure on this head still counts if a later run has no gate.
        let gate_passed = match self.policy.test_command {
            Some(_) => self.gate().is_some_and(CheckResult::passed),
            None => !self.gate().is_some_and(CheckResult::failed),
        };
        let repro_passed = |item: &&Item| {
            self.round
                .and_then(|round| round.check(&Check::Repro(item.id.clone())))
                .is_some_and(CheckResult::passed)
        };
        let repros_passed = !self.policy.verify_findings || self.repros().iter().all(repro_passed);
        (self.round_state() == RoundState::Approved && gate_passed && repros_passed)
            .then(|| Approval(self.subject.clone()))
    }
}
