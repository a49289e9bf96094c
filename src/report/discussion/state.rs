//! What a discussion's result is made from.

use std::path::PathBuf;

use serde::Serialize;

use crate::engine::Call;
use crate::engine::discussion::{Attempts, DiscussionRules, Transcript};

/// All that the driver knows of a discussion when its run ends.
pub struct DiscussionState<'a> {
    pub target: &'a str,
    pub issue: u32,
    pub transcript: &'a Transcript,
    pub rules: &'a DiscussionRules,
    pub attempts: &'a Attempts,
    /// The turns that no record holds.
    pub calls: &'a [Call],
    pub request: Option<HostsTurn>,
    pub split_issues: &'a [SplitIssue],
    /// The issue or its comments changed while it was being discussed.
    pub is_outdated: bool,
    /// The command that goes on with the discussion.
    pub command: &'a str,
    /// The command that takes the issue to a pull request.
    pub implement_command: &'a str,
}

/// The first request that waits for the host.
pub struct HostsTurn {
    pub dir: PathBuf,
    /// The command that hands in the answer.
    pub command: String,
}

/// An issue filed for a split proposal. coding-review-agent-loop may have recorded it without its
/// number and URL.
#[derive(Debug, Clone, Serialize)]
pub struct SplitIssue {
    pub title: String,
    pub number: Option<u32>,
    pub url: Option<String>,
}
