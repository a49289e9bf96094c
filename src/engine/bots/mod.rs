//! Review bots as reviewers. A bot is a seat that is asked, and answers, on the pull request: what it
//! wrote there is transcribed into the ledger as a review, and its threads become items.

mod activity;
mod answer;
mod body;
mod bot;
mod chores;
mod markdown;
mod next;
mod opinion;
mod reading;
mod result;
pub mod risk;
mod status;
#[cfg(test)]
mod tests;
mod thread;
mod transcript;

pub use activity::{Activity, Mark, Post, ReplyKind, Request, ReviewState, Thread};
pub use answer::{BotAnswer, Head};
pub use bot::{Bot, Trigger};
pub use chores::{ResolveRules, ThreadUpdate, thread_updates};
pub use next::{Halt, items_to_fix, unjudged, unrecorded_objections};
pub(super) use next::{can_wait, due, holds_up, is_excused, reason_not_to_fix};
pub use opinion::{Advice, Assessment, Opinion, Opinions};
#[cfg(test)]
pub use reading::Reading;
#[cfg(test)]
pub use reading::TextKind;
pub use result::{Bucket, LoopOutcome};
pub use status::{BotRules, BotStatus};
pub use thread::{BotThread, Filter, ThreadState, bot_threads};
