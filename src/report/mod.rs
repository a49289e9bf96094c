//! Turns events and results into text for people and for programs.

mod ci;
pub mod discussion;
mod ending;
mod findings;
mod outcome;
mod progress;
mod revisions;
mod style;
mod text;
mod views;

pub use ending::{Commands, Ending, StopReason};
pub use findings::{annotations, markdown, sarif};
pub use outcome::Outcome;
pub use progress::Progress;
pub use revisions::revision_record;
pub use style::{BAD, BOLD, DIM, GOOD, WARN, paint};
pub use text::{question, summary, timeline};
pub use views::{CiView, FileView, FollowUpsView};
