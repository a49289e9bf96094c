//! Reading a ledger, and adding a person's word to it. No agent is called.

pub mod confirm;
pub mod decide;
pub mod status;
