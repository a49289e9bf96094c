//! Counts a verdict from the positions of one round.

use super::same_text::distinct;
use super::{
    Absence, Agreement, Conclusion, DebateRound, DiscussionVerdict, Position, Stand, Vote, Weight,
};

impl DiscussionVerdict {
    /// The verdict if no debater is absent and all agree. It ends the discussion in any round.
    pub(super) fn by_consensus(round: &DebateRound, absent: &[Absence]) -> Option<Self> {
        if !absent.is_empty() {
            return None;
        }
        let first = round.positions().next()?;
        if !round
            .positions()
            .all(|position| position.agrees_with(first))
        {
            return None;
        }
        let conclusion = match &first.stand {
            Stand::Vote {
                outcome: Vote::Implement,
                ..
            } => Conclusion::Implement,
            Stand::Vote {
                outcome: Vote::DoNotImplement,
                ..
            } => Conclusion::DoNotImplement,
            Stand::Vote {
                outcome: Vote::Split,
                ..
            } => Conclusion::Split {
                proposals: distinct(round.positions().flat_map(Position::split_proposals)),
            },
            Stand::Vote {
                outcome: Vote::NeedsHuman,
                ..
            }
            | Stand::Answer { answer: None, .. } => Conclusion::NeedsHuman,
            Stand::Answer { .. } if heaviest_reservation(round) > Weight::FollowUp => return None,
            Stand::Answer {
                answer: Some(text), ..
            } => Conclusion::Answer {
                text: text.clone(),
                remaining_decisions: Vec::new(),
            },
        };
        let agreement = if round.number == 1 {
            Agreement::Unanimous
        } else {
            Agreement::Converged
        };
        Some(Self {
            conclusion,
            agreement: Some(agreement),
        })
    }

    /// The verdict of a last round without consensus.
    pub(super) fn without_consensus(round: &DebateRound, absent: &[Absence]) -> Self {
        let conclusion = match heaviest_reservation(round) {
            _ if !absent.is_empty() => Conclusion::Deadlock,
            Weight::HumanDecision => Conclusion::NeedsHuman,
            Weight::Blocker => Conclusion::Blocked,
            Weight::FollowUp => Conclusion::Deadlock,
        };
        Self {
            conclusion,
            agreement: None,
        }
    }

    pub(super) fn answer(text: &str, remaining_decisions: &[String], agreement: Agreement) -> Self {
        let conclusion = Conclusion::Answer {
            text: text.into(),
            remaining_decisions: remaining_decisions.into(),
        };
        Self {
            conclusion,
            agreement: Some(agreement),
        }
    }

    /// The verdict of a final summary that says only how the debaters agreed. The positions must bear it out.
    pub(super) fn recount(
        round: &DebateRound,
        absent: &[Absence],
        recorded: Option<Agreement>,
    ) -> Self {
        let agreed = recorded.and_then(|agreement| match agreement {
            Agreement::Unanimous | Agreement::Converged => Self::by_consensus(round, absent),
            Agreement::SemanticEquivalent | Agreement::DebaterConfirmed => {
                if !only_words_may_differ(round, absent) {
                    return None;
                }
                let first = round.positions().next()?;
                Some(Self::answer(first.answer()?, &[], agreement))
            }
        });
        agreed.unwrap_or_else(|| Self::without_consensus(round, absent))
    }
}

/// Whether every debater gave an answer, and none has a reservation that prevents a consensus.
pub(super) fn only_words_may_differ(round: &DebateRound, absent: &[Absence]) -> bool {
    absent.is_empty()
        && heaviest_reservation(round) == Weight::FollowUp
        && round
            .positions()
            .all(|position| position.answer().is_some())
}

fn heaviest_reservation(round: &DebateRound) -> Weight {
    let weights = round
        .positions()
        .flat_map(Position::reservations)
        .map(|reservation| reservation.status);
    weights.max().unwrap_or(Weight::FollowUp)
}
