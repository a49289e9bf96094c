//! Turns events and results into text for people and for programs.

mod approval;
mod ci;
pub mod discussion;
mod ending;
mod findings;
mod flow;
mod outcome;
mod progress;
mod receipt;
mod revisions;
mod style;
mod text;
pub mod threads;
mod views;

pub use crate::engine::StopReason;
pub use ci::TOKEN_FOR_CHECKS;
pub use ending::{Commands, Ending};
pub use findings::{annotations, markdown, sarif};
pub use flow::flow;
pub use outcome::Outcome;
pub use progress::{Progress, describe};
pub use receipt::receipt;
pub use revisions::revision_record;
pub use style::{BAD, BOLD, DIM, GOOD, WARN, paint};
pub use text::{question, summary, timeline};
pub use views::{CiView, FileView, FollowUpsView};
