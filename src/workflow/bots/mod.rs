//! What a run adds to the driver where a review bot is seated.

mod closing;
mod consulting;
pub mod hook;
mod host_cycle;
mod lookout;
mod reading;
pub mod survey;
mod tending;
mod vetting;

pub(super) use lookout::{Lookout, rules, without_bots};
pub(super) use vetting::{briefs_to_fix, last_rejection, vetted};
