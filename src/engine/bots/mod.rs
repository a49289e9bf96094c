//! Review bots as reviewers. A bot is a seat that is asked, and answers, on the pull request: what it
//! wrote there is transcribed into the ledger as a review, and its threads become items.

mod activity;
mod board;
mod body;
mod bot;
mod chores;
mod markdown;
mod next;
mod opinion;
mod reading;
mod result;
pub mod risk;
#[cfg(test)]
mod tests;
mod topic;
mod transcript;
mod word;

pub use activity::{Activity, Mark, Post, ReplyKind, Request, ReviewState, Thread};
pub use board::{Board, Rules};
pub use bot::{Bot, Trigger};
pub use chores::{Chore, Tidiness, chores};
pub use next::{Halt, items_to_fix, unjudged, unrecorded_objections};
pub(super) use next::{can_wait, due, holds_up, is_excused, reason_not_to_fix};
pub use opinion::{Advice, Assessment, Opinion, Opinions};
#[cfg(test)]
pub use reading::{Gist, Reading};
pub use result::{Bucket, LoopOutcome};
pub use topic::{Filter, ThreadState, Topic, topics};
pub use word::{Head, Word};
