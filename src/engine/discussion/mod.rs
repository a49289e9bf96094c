//! The rules of a discussion.
//!
//! The [`Remark`]s on an issue fold into a [`Transcript`]; [`next`] reads it with the [`Rules`] and
//! this invocation's [`Attempts`], and returns the one [`Step`] now due. An analyzer may describe a
//! round, but the [`Verdict`] is always counted from the debaters' own positions.

mod analysis;
mod next;
mod overview;
mod position;
mod rules;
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
pub use rules::{DiscussionRules, OnFailure, ResearchMode, ResultMode};
pub use transcript::{
    Absence, DebateRound, Progress, Remark, RemarkKind, Statement, Summary, Transcript, progress,
    recorded_mode,
};
pub use verdict::{Agreement, Conclusion, DiscussionVerdict};

/// Two texts say the same if they are equal once case and whitespace are folded.
fn folded(text: &str) -> String {
    crate::text::one_line(text).to_lowercase()
}

/// The first of each group of texts that say the same.
fn distinct<'a>(texts: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    texts
        .into_iter()
        .filter(|text| seen.insert(folded(text)))
        .cloned()
        .collect()
}
