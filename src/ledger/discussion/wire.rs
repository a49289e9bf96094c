//! The names and fields that a discussion's writer and reader share.

use serde::{Deserialize, Serialize};

use crate::engine::Usage;
use crate::engine::discussion::Summary;

/// The marker on the final summary. Its payload is the subject.
pub(super) const CONSENSUS: &str = "AGENT_DISCUSS_CONSENSUS";
/// The other tool refuses a later round's position without a rebuttal.
pub(super) const NO_REBUTTAL: &str = "None was given.";
pub(super) const EXT_VERSION: u32 = 1;

/// What we record beyond the fields that coding-review-agent-loop defines.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Ext {
    pub version: u32,
    pub seats: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Summary>,
}
