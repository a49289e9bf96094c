//! Turns events and results into text for people and for programs.

mod commands;
pub mod discussion;
mod ending;
mod findings;
mod flow;
mod merge_readiness;
mod messages;
mod outcome;
mod progress;
mod receipt;
mod revisions;
mod style;
mod summary;
mod text;
pub mod threads;
mod views;

pub use commands::Commands;
pub use ending::Ending;
pub use findings::{annotations, markdown, sarif};
pub use flow::flow;
pub use merge_readiness::TOKEN_FOR_CHECKS;
pub use outcome::Outcome;
pub use progress::{Progress, describe};
pub use receipt::receipt;
pub use revisions::revision_record;
pub use style::{BAD, BOLD, DIM, GOOD, WARN, paint};
pub use summary::{question, summary, timeline};
pub use views::{CiView, FileView, FollowUpsView};

pub use crate::engine::StopReason;
