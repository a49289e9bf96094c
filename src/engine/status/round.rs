//! One round of a ledger.

use crate::engine::{
    Carried, Check, CheckResult, Decision, FailedTurn, Fix, RecordedPolicy, Response, Review,
    SeatName, Subject,
};

/// One subject, and all that was said about it.
#[derive(Debug, Clone, Default)]
pub struct Round {
    pub number: u32,
    pub subject: Subject,
    pub recorded_policy: Option<RecordedPolicy>,
    /// Frozen by the round's first review or fix.
    pub carried: Option<Vec<Carried>>,
    pub fix: Option<Fix>,
    pub reviews: Vec<Review>,
    pub triage: Option<Response>,
    pub checks: Vec<CheckResult>,
    pub failures: Vec<FailedTurn>,
    pub decisions: Vec<Decision>,
    pub guarded: bool,
    /// The coder's turns that changed nothing, since the last decision.
    pub stalls: Vec<FailedTurn>,
    /// Damaged records were skipped after this round, so its verdicts cannot be relied on.
    pub void: bool,
}

impl Round {
    pub fn is_reviewed_by(&self, seat: &SeatName) -> bool {
        self.reviews
            .iter()
            .any(|review| review.complete && review.call.seat == *seat)
    }

    pub fn is_reviewed(&self) -> bool {
        self.reviews.iter().any(|review| review.complete)
    }

    /// The latest result of this check.
    pub fn check(&self, check: &Check) -> Option<&CheckResult> {
        self.checks.iter().rfind(|result| result.check == *check)
    }
}
