//! What a pull request adds to a run: its checks, its merge, and comments beside the ledger.

pub mod branch;
pub mod ci_records;
pub mod ci_watcher;
pub mod creating;
mod expected_ci;
pub mod filing;
pub mod follow_ups;
pub mod inline;
pub mod merging;
