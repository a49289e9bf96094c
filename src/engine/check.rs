//! What running a command showed.

use serde::{Deserialize, Serialize};

use super::ItemId;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Gate,
    /// A finding's `repro` command.
    Repro(ItemId),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckResult {
    pub check: Check,
    pub command: String,
    /// Where in the repository it ran, if not at the top.
    pub folder: Option<std::path::PathBuf>,
    /// `None` if the command timed out, was killed or did not start.
    pub exit_code: Option<i32>,
    pub output_tail: String,
    /// Why the command says nothing about the code: it could not start.
    pub error: Option<String>,
    /// The run had a coder, so a failed gate is an item for it.
    pub for_coder: bool,
}

impl CheckResult {
    pub fn passed(&self) -> bool {
        self.exit_code == Some(0)
    }

    pub fn failed(&self) -> bool {
        !self.passed() && self.error.is_none()
    }

    pub fn outcome(&self) -> &'static str {
        match &self.error {
            Some(_) => "could not start",
            None if self.passed() => "passed",
            None => "failed",
        }
    }
}
