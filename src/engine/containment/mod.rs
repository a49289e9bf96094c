//! How much memory and how many tasks an agent or a check may have, and what its counters mean.

mod amount;
mod counters;
mod limits;
mod mode;
mod profile;

pub use amount::{Amount, bytes};
pub use counters::Counters;
pub use limits::{Allotment, LimitSettings, Limits, Machine};
pub use mode::{Containment, ContainmentMode};
pub use profile::Profile;
