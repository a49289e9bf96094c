//! Review bots' threads, for people and for programs.

mod listing;
mod narration;
mod text;
mod view;

pub use listing::{Listing, tally};
pub use narration::{Phase, by_severity, cycle_receipt, host_receipt, phase};
pub use text::summary;
pub use view::{Gathered, JudgeView, Judged, ThreadsView};
