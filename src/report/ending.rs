//! How a run ended.

use crate::engine::{Sha, Stop};
use crate::error::Failure;

#[derive(Debug, Clone)]
pub enum Ending {
    Stop(Stop),
    /// The fix is made, but the user's branch or files are in its way.
    Undelivered {
        /// `None` for a fix to uncommitted work, which is kept as a patch.
        commit: Option<Sha>,
        why: String,
        /// The command that takes the fix.
        command: String,
    },
    Interrupted,
    /// The run failed, but the work done before the failure is worth showing.
    Failed(Failure),
}
