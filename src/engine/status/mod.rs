//! What the records of a ledger add up to.

pub mod head;
pub mod item;
pub mod scorecard;
pub mod state;
