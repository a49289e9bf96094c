//! What a ledger stores. Stored ledgers depend on these serde names.

pub mod carrying;
pub mod check;
pub mod decision;
pub mod fault;
pub mod finding;
pub mod id_text;
pub mod names;
pub mod record;
pub mod recorded_policy;
pub mod requirement;
pub mod usage;
