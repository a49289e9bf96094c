//! A discussion's records in comments: a position for each debater, and a summary for each round.

mod layout;
mod read;
mod subject;
#[cfg(test)]
mod tests;
mod wire;
mod write;

pub(super) use read::remark;
pub use subject::discussion_subject;
pub use write::CommentWriter;
