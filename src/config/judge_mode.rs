//! When the judge gives its second opinion of a bot's findings.

use serde::{Deserialize, Serialize};

/// When the judge is asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum JudgeMode {
    Off,
    /// Before each fix
    OnCycle,
    /// About what is left at the end
    OnComplete,
    /// The same as on_complete, meant for one run
    Once,
}
