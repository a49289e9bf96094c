//! Where a discussion stands.

use super::{SeatName, Sha};

/// One record of a discussion.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Remark {
    /// The hash of the issue and of people's comments on it.
    pub subject: Sha,
    pub round: u32,
    pub kind: RemarkKind,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RemarkKind {
    Position(SeatName),
    Summary,
    FinalSummary,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize)]
pub struct Progress {
    pub done: bool,
    pub completed_rounds: u32,
    pub next_round_number: u32,
    /// Those who have spoken in the round that has no summary yet.
    pub in_progress: Vec<SeatName>,
}

/// `None` if nothing was said about this subject.
pub fn progress(remarks: &[Remark], subject: &Sha) -> Option<Progress> {
    let mut remarks = remarks.iter().filter(|remark| remark.subject == *subject).peekable();
    remarks.peek()?;
    let mut progress = Progress { next_round_number: 1, ..Progress::default() };
    for remark in remarks {
        match &remark.kind {
            _ if progress.done || remark.round != progress.next_round_number => {}
            RemarkKind::Position(seat) if progress.in_progress.contains(seat) => {}
            RemarkKind::Position(seat) => progress.in_progress.push(seat.clone()),
            RemarkKind::Summary | RemarkKind::FinalSummary => {
                progress.done = remark.kind == RemarkKind::FinalSummary;
                progress.completed_rounds += 1;
                progress.next_round_number += u32::from(!progress.done);
                progress.in_progress.clear();
            }
        }
    }
    Some(progress)
}
