//! What a run does when an agent is out of quota.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum OnQuota {
    Exit,
    Wait,
    /// Exit, and install a timer that resumes the run.
    Schedule,
    /// Seat the agent's `stand_in`.
    Swap,
}
