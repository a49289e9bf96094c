//! The replies of debaters and of the analyzer.

mod analyzer;
mod debater;
#[cfg(test)]
mod tests;
mod words;

pub use analyzer::{AgendaReply, SynthesisReply};
pub use debater::{AnswerReply, VoteReply};
