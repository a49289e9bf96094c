//! What GitHub reports that stands in the way of a merge.

/// Why GitHub did not merge.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    pub reason: String,
    /// A later attempt may succeed, since GitHub may only have been lagging.
    pub may_pass: bool,
}

/// The latest review by a person with write access, if it requests changes. Only its author, or its
/// dismissal on GitHub, lifts it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChangeRequest {
    /// `None` for a deleted account.
    pub author: Option<String>,
    pub url: String,
    pub text: String,
}

impl ChangeRequest {
    /// The author, unless that is an app or a deleted account.
    pub fn person(&self) -> Option<&str> {
        let author = self.author.as_deref();
        author.filter(|login| !login.ends_with("[bot]"))
    }
}
