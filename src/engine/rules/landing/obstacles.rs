//! What GitHub reports that stands in the way of a merge.

/// Why GitHub did not merge.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    pub reason: String,
    /// It may have been only that GitHub had not caught up.
    pub may_pass: bool,
}

/// A writer's latest review, where it requests changes. Only its author, or its dismissal on GitHub, lifts it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChangeRequest {
    /// `None` for a deleted account.
    pub author: Option<String>,
    pub url: String,
    pub text: String,
}
