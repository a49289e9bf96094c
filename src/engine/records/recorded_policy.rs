//! The part of the policy that is stored with each record.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::engine::{SeatName, Severity};

/// The seats and policy under which a record was written. A later run that names no seats takes
/// them from here.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordedPolicy {
    pub reviewers: Vec<SeatName>,
    /// The reviewers as they were asked for (`claude:opus@high`), in the same order.
    pub reviewer_seats: Vec<String>,
    pub coder_seat: Option<String>,
    pub same_vendor: bool,
    pub block_on: Severity,
    pub max_rounds: u32,
    /// Only for display. The command that runs always comes from the settings.
    pub test_command: Option<String>,
    pub test_workdir: Option<PathBuf>,
    pub verify_findings: bool,
    /// Maps each stand-in to the seat that it replaces, which is out of quota.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub stand_ins: BTreeMap<SeatName, SeatName>,
}
