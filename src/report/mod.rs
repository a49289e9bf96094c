//! Turns events and results into text for people and for programs.

mod commands;
pub mod discussion;
mod ending;
mod excerpt;
mod findings;
mod flow;
mod merge_readiness;
mod messages;
mod opening;
mod outcome;
pub mod page;
mod progress;
mod receipt;
mod revisions;
pub mod shown;
mod style;
mod summary;
mod text;
pub mod threads;
mod views;
mod wrapping;

pub use commands::{Commands, with_flag};
pub use ending::Ending;
pub use excerpt::Excerpt;
pub use findings::{annotations, markdown, sarif};
pub use flow::flow;
pub use merge_readiness::TOKEN_FOR_CHECKS;
pub use opening::{CommitView, OpeningView};
pub use outcome::Outcome;
pub use progress::{Progress, describe};
pub use receipt::{ReceiptContext, receipt, receipt_states};
pub use revisions::revision_record;
pub use style::{BAD, BOLD, DIM, GOOD, WARN, paint};
pub use summary::{item_in_question, question, summary, timeline};
pub use views::{CiView, FileView, FollowUpsView, OpenThreadView};
pub use wrapping::{fit_stderr, fit_stdout};

pub use crate::engine::StopReason;
