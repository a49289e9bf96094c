//! What a run adds to the driver where a review bot is seated.

mod closing;
mod consulting;
pub mod hook;
mod host_cycle;
mod poller;
mod reading;
pub mod survey;
mod tending;

pub use poller::{BotPoller, rules, without_bots};

pub use crate::workflow::turn::vetting::{briefs_to_fix, last_rejection, vetted};
