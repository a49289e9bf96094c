//! A reviewer's reply.

use super::requirements::RequirementAnswers;
use crate::engine::{Disposition, Finding, Merges, Ruling, Severity};

/// A review has no verdict of its own: the verdict is derived from the findings and the rulings.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ReviewReply {
    pub summary: String,
    pub findings: Vec<Finding>,
    pub rulings: Vec<Ruling>,
    pub merges: Merges,
    pub says_blocking: bool,
    pub says_incomplete: bool,
    pub unreviewed_files: Vec<String>,
    pub requirement_answers: RequirementAnswers,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PlanReview(pub ReviewReply);

impl ReviewReply {
    pub fn objects(&self) -> bool {
        self.findings
            .iter()
            .any(|finding| finding.severity > Severity::Low)
            || self.upholds()
    }

    pub(super) fn upholds(&self) -> bool {
        self.requirement_answers.blocks()
            || self
                .rulings
                .iter()
                .any(|ruling| ruling.disposition == Disposition::Upheld)
    }
}
