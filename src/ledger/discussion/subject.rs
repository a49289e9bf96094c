//! Identifies what is under discussion, so that a new comment by a person starts a new discussion.

use super::wire::CONSENSUS;
use crate::engine::Sha;
use crate::github::Comment;
use crate::ledger::codec::STRANGER_LIMIT;
use crate::ledger::marker::markers;
use crate::ledger::notice::{Notice, Split, StageHandoff, UNFILED};
use crate::ledger::{codec, marker};
use crate::text::{sha256, trim};

/// The hash of an issue and of the comments that are not the discussion's own.
pub fn discussion_subject(title: &str, body: &str, comments: &[Comment]) -> Sha {
    let foreign = comments
        .iter()
        .map(|comment| comment.body.as_str())
        .filter(|body| !body.is_empty() && !is_own(body));
    let text = [title, body]
        .into_iter()
        .chain(foreign)
        .collect::<Vec<_>>()
        .join("\n\n");
    Sha::new(sha256(trim(&text)))
}

fn is_own(body: &str) -> bool {
    let names = [
        marker::SIDECAR,
        CONSENSUS,
        Split::NAME,
        StageHandoff::NAME,
        UNFILED,
    ];
    markers(body).iter().any(|found| {
        names.iter().any(|name| found.is(name))
            || (found.is(marker::META)
                && codec::decode(found.payload, STRANGER_LIMIT)
                    .is_ok_and(|meta| meta["flow"] == "discuss"))
    })
}
