//! One round of a discussion: the positions, and the summary that closes it.

use serde::{Deserialize, Serialize};

use super::{Analysis, DiscussionVerdict, Position};
use crate::engine::{Call, SeatName};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Statement {
    pub call: Call,
    pub position: Position,
}

/// What closes a round.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub absent: Vec<Absence>,
    pub analysis: Option<Analysis>,
    /// Set if this round ends the discussion.
    pub verdict: Option<DiscussionVerdict>,
    /// The turns that went into the summary and have no record of their own.
    pub calls: Vec<Call>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Absence {
    pub seat: SeatName,
    pub reason: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct DebateRound {
    pub number: u32,
    /// One statement for each debater, sorted by name, so that nothing depends on who was quickest.
    pub statements: Vec<Statement>,
    pub summary: Option<Summary>,
}

impl DebateRound {
    pub fn speakers(&self) -> impl Iterator<Item = &SeatName> {
        self.statements.iter().map(|statement| &statement.call.seat)
    }

    /// The speaker whom an agent means by this name.
    pub(super) fn speaker(&self, name: &SeatName) -> Option<SeatName> {
        self.speakers()
            .find(|seat| seat.as_str().eq_ignore_ascii_case(name.as_str()))
            .cloned()
    }

    pub fn heard(&self, seat: &SeatName) -> bool {
        self.position_of(seat).is_some()
    }

    pub fn positions(&self) -> impl Iterator<Item = &Position> {
        self.statements.iter().map(|statement| &statement.position)
    }

    pub fn position_of(&self, seat: &SeatName) -> Option<&Position> {
        self.statements
            .iter()
            .find(|statement| statement.call.seat == *seat)
            .map(|statement| &statement.position)
    }

    pub fn absent(&self) -> &[Absence] {
        self.summary.as_ref().map_or(&[], |summary| &summary.absent)
    }

    pub fn analysis(&self) -> Option<&Analysis> {
        self.summary.as_ref()?.analysis.as_ref()
    }

    /// The analyzer's advice to the maintainers.
    pub fn next_action(&self) -> Option<&str> {
        self.analysis()?.next_action.as_deref()
    }

    pub fn verdict(&self) -> Option<&DiscussionVerdict> {
        self.summary.as_ref()?.verdict.as_ref()
    }
}
