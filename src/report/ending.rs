//! How a run ended.

use crate::engine::{Sha, Stop};
use crate::error::Failure;

#[derive(Debug, Clone)]
pub enum Ending {
    Stop(Stop),
    /// The fix is made, but the user's branch or files are in its way.
    Undelivered {
        commit: Sha,
        why: String,
        /// Merges it into the branch.
        command: String,
    },
    Interrupted,
    /// Work was done before this went wrong, and is worth showing.
    Failed(Failure),
}
