//! What each reviewer's findings came to.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::engine::{HeadStatus, Item, ItemKind, SeatName, Status, Usage};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Score {
    pub reviewer: SeatName,
    pub model: Option<String>,
    pub raised: u64,
    pub fixed: u64,
    /// Dismissed by a person or an arbiter, or given up after the coder's rebuttal.
    pub dismissed: u64,
    /// Fixed, and raised by no other reviewer.
    pub alone: u64,
    pub usage: Usage,
}

impl Score {
    pub fn tokens_per_fix(&self) -> Option<u64> {
        self.usage.total_tokens().checked_div(self.fixed)
    }
}

impl AddAssign<&Score> for Score {
    fn add_assign(&mut self, other: &Self) {
        self.raised += other.raised;
        self.fixed += other.fixed;
        self.dismissed += other.dismissed;
        self.alone += other.alone;
        self.usage += other.usage;
    }
}

/// One score for each reviewer and model, in the order of their first appearance.
pub fn tally(scores: impl IntoIterator<Item = Score>) -> Vec<Score> {
    let mut sums: Vec<Score> = Vec::new();
    for score in scores {
        match sums
            .iter_mut()
            .find(|sum| (&sum.reviewer, &sum.model) == (&score.reviewer, &score.model))
        {
            Some(sum) => *sum += &score,
            None => sums.push(score),
        }
    }
    sums
}

/// An item counts for a reviewer once, in the review that first reported it.
pub fn of(head_status: &HeadStatus<'_>) -> Vec<Score> {
    let reviews = head_status
        .state
        .rounds
        .iter()
        .flat_map(|round| &round.reviews);
    tally(reviews.map(|review| {
        let seat = &review.call.seat;
        let is_first_here = |item: &&Item| {
            let first = item.reports().iter().find(|report| report.by == *seat);
            item.kind == ItemKind::Finding
                && first.is_some_and(|first| {
                    review
                        .raised
                        .findings
                        .iter()
                        .any(|finding| finding.id == first.finding.id)
                })
        };
        let mut score = Score {
            reviewer: seat.clone(),
            model: review.call.model.clone(),
            usage: review.call.usage,
            ..Score::default()
        };
        for item in head_status.state.items.iter().filter(is_first_here) {
            let status = head_status.status(item);
            let is_fixed = status == Status::Resolved && item.rebuttal().is_none();
            // A carried finding was counted where it was first raised.
            score.raised += u64::from(review.carried_from.is_none());
            score.fixed += u64::from(is_fixed);
            score.alone += u64::from(is_fixed && item.raisers().len() == 1);
            score.dismissed +=
                u64::from(status == Status::Dismissed || (status == Status::Resolved && !is_fixed));
        }
        score
    }))
}
