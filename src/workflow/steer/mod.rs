//! Reading a ledger, and adding a person's word to it. No agent is called.

pub mod confirm;
pub mod decide;
pub mod decisions;
pub mod known_runs;
pub mod outcome;
pub mod status;
pub mod status_comment;
pub mod verify;
