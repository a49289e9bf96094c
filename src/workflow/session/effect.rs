//! The outside writes that an outbox holds. Stored outboxes depend on these serde names.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::engine::{Commits, Fix, RecordId, RecordedPolicy, Sha};
use crate::github::{CommentId, InlineComment, NewPull, Reference};
use crate::ledger::Link;
use crate::text::digest;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "effect", rename_all = "snake_case")]
pub enum Effect {
    /// Adds a record to the ledger. `body` is the record's comment, fixed now so that every copy is the same.
    /// A local ledger needs no body.
    Append {
        link: Box<Link>,
        body: String,
    },
    /// A sidecar, a notice or a remark in a discussion. It is looked up by its text.
    #[serde(rename = "sidecar")]
    Comment {
        body: String,
    },
    /// Puts a fix on the branch, and then the fix's record in the ledger.
    Deliver(Box<PendingFix>),
    /// Pushes an issue's first code, and opens its pull request.
    Propose(Box<Proposal>),
    /// Puts the record of the coder's first turn on the new pull request.
    Introduce {
        pull: Reference,
        turn: Box<FirstTurn>,
    },
    /// Adds the label that holds managed CI back.
    HoldCiBack,
    /// Starts managed CI.
    Dispatch {
        head: Sha,
    },
    InlineReview {
        head: Sha,
        body: String,
        comments: Vec<InlineComment>,
    },
    ResolveThread {
        id: String,
    },
    /// Replies in a bot's thread. `to` is the comment that opened the thread.
    Reply {
        thread: String,
        to: CommentId,
        body: String,
    },
    RequestReviewer {
        login: String,
    },
    /// Replaces the text of the status comment.
    Receipt {
        body: String,
    },
    /// Hides comments as outdated.
    Minimize {
        node_ids: Vec<String>,
    },
    /// Deletes the later of two copies of a comment.
    DeleteComment {
        comment: CommentId,
    },
    /// Deletes the later of two copies of an inline comment.
    DeleteInline {
        comment: CommentId,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PendingFix {
    pub id: RecordId,
    pub commits: Commits,
    pub fix: Fix,
    #[serde(rename = "terms")]
    pub recorded_policy: RecordedPolicy,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Proposal {
    pub pull: NewPull,
    /// `None` for a branch that we found already pushed.
    pub turn: Option<FirstTurn>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FirstTurn {
    pub id: RecordId,
    pub fix: Fix,
    #[serde(rename = "terms")]
    pub recorded_policy: RecordedPolicy,
}

impl Effect {
    pub fn changes_code(&self) -> bool {
        matches!(self, Self::Deliver(_) | Self::Propose(_))
    }

    /// An identity for an effect that has no natural one.
    pub fn digest(&self) -> Result<String> {
        Ok(digest(&[&serde_json::to_string(self)?]))
    }
}
