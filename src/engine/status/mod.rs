//! What the records of a ledger add up to.

pub mod approval;
pub mod fixes;
pub mod head;
pub mod item;
pub mod round;
mod round_limit;
pub mod scorecard;
pub mod state;
