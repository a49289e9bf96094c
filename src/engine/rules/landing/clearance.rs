//! The proof that merging takes.

use crate::engine::{Approval, Sha};

/// Proof that one commit is approved, has passed the gate and CI, merges without conflict, and that
/// nobody with write access requests changes to it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Clearance(Sha);

impl Clearance {
    /// Only the landing rules may call this, once they have checked everything else.
    pub(super) fn new(approval: &Approval) -> Self {
        Self(approval.subject().head.clone())
    }

    pub fn head(&self) -> &Sha {
        &self.0
    }
}
