//! What a status comment needs beyond the result.

use crate::engine::SubjectKind;

pub struct ReceiptContext<'a> {
    pub repository_url: &'a str,
    pub subject_kind: SubjectKind,
    /// The command with which anybody can go on.
    pub again: &'a str,
    pub is_running: bool,
}
