//! Review bots as reviewers. A bot is a seat that is asked, and answers, on the pull request: what it
//! wrote there is transcribed into the ledger as a review, and its threads become items.

mod activity;
mod answer;
mod bot;
pub mod change_requests;
mod decisions;
mod halt;
mod next;
mod opinion;
mod result;
pub mod risk;
mod status;
#[cfg(test)]
mod tests;
mod text;
mod thread;
mod thread_updates;
mod transcript;

pub use activity::{Activity, Mark, Post, ReplyKind, Request, ReviewState, Thread};
pub use answer::{BotAnswer, Head};
pub use bot::{Bot, Trigger};
pub use halt::Halt;
pub(super) use next::{can_wait, due, holds_up, is_excused, reason_not_to_fix};
pub use next::{items_to_fix, unjudged, unrecorded_objections};
pub use opinion::{Advice, Assessment, Opinion, Opinions};
pub use result::{Bucket, LoopOutcome};
pub use status::{BotRules, BotStatus};
#[cfg(test)]
pub use text::Reading;
#[cfg(test)]
pub use text::TextKind;
pub use thread::{BotThread, Filter, ThreadState, bot_threads};
pub use thread_updates::{ResolveRules, ThreadUpdate, replies_to_requests, thread_updates};
