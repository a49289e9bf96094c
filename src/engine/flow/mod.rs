//! A flow: a run whose coder is a live session in a terminal, and whose subject is its working tree.
//!
//! The ledger and [`next`](super::next) decide every verdict. These types only say whose turn it is. Their serde
//! form is both `flow.json` and the HTTP API: add fields with defaults, and never rename one.

#[cfg(test)]
mod any_actions;
mod command;
mod conclusion;
mod roles;
mod state;
#[cfg(test)]
mod tests;
mod transitions;

pub use self::state::{
    Awaited, BaseMode, Blocker, Bookmarks, EarlierTry, Flow, FlowRound, FlowVerdict, Kickoff, Pace,
    Phase, Reason, ReviewerMode, Trigger,
};
pub use command::{Command, MOST_ROUNDS, Refusal};
pub use conclusion::Conclusion;
pub use roles::{Preset, RoleChoice, Roles};
pub use transitions::{Due, FlowFacts};
