//! What a discussion's result is made from.

use std::path::PathBuf;

use serde::Serialize;

use crate::engine::Call;
use crate::engine::discussion::{Attempts, DiscussionRules, Transcript};

/// What a result is made from.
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
    /// Goes on from where the discussion stands.
    pub command: &'a str,
    /// Takes the issue to a pull request.
    pub implement_command: &'a str,
}

/// The first request that waits for the host.
pub struct HostsTurn {
    pub dir: PathBuf,
    /// Hands in the answer.
    pub command: String,
}

/// coding-review-agent-loop may have recorded one without its number and address.
#[derive(Debug, Clone, Serialize)]
pub struct SplitIssue {
    pub title: String,
    pub number: Option<u32>,
    pub url: Option<String>,
}
