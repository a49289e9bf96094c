//! What a command wants of a run. A host's ticket stores it.

use serde::{Deserialize, Serialize};

use crate::engine::Mode;
use crate::prompt::memory::Refresh;
use crate::report::Commands;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunOptions {
    pub mode: Mode,
    pub default_rounds: u32,
    pub is_step: bool,
    /// Only a flag can ask for a merge, and no setting.
    #[serde(default)]
    pub merges: bool,
    /// The reviewers are asked even about a change that they have reviewed.
    #[serde(default)]
    pub is_fresh: bool,
    /// The user picks the items that the coder is given.
    #[serde(default)]
    pub picks: bool,
    pub refresh: Refresh,
    pub commands: Commands,
}
