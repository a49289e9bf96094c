//! What becomes of the findings that an approval leaves for later.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum FollowUpMode {
    Ignore,
    Summarize,
    Issue,
    FixAndSummarize,
    FixAndIssue,
}
