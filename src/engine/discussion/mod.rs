//! The rules of a discussion.
//!
//! The [`Remark`]s on an issue fold into a [`Transcript`]; [`next`] reads it with the [`DiscussionRules`] and
//! this invocation's [`Attempts`], and returns the one [`Step`] now due. An analyzer may describe a
//! round, but the [`DiscussionVerdict`] is always counted from the debaters' own positions.

mod analysis;
mod counting;
mod next;
mod overview;
mod position;
mod round;
mod rules;
mod same_text;
mod support;
#[cfg(test)]
mod tests;
mod transcript;
mod verdict;

pub use analysis::{Analysis, Comparison, Confirmation, Dispute, Likeness};
pub use next::{Attempts, Halt, Step, next};
pub use overview::Overview;
pub use position::{
    Position, Research, ResearchStatus, Reservation, SourcedFact, Stand, Vote, Weight,
};
pub use round::{Absence, DebateRound, Statement, Summary};
pub use rules::{DiscussionRules, OnFailure, ResearchMode, ResultMode};
pub use transcript::{Progress, Remark, RemarkKind, Transcript, progress, recorded_mode};
pub use verdict::{Agreement, Conclusion, DiscussionVerdict};
