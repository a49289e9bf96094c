//! A discussion's result and status, for people and for programs.

mod ending;
mod outcome;
mod state;
mod status;
mod text;

pub use ending::DiscussionEnding;
pub use outcome::{DiscussionOutcome, DiscussionStage};
pub use state::{DiscussionState, HostsTurn, SplitIssue};
pub use status::Status;
pub use text::summary;
