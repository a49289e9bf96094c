//! A discussion's records in comments: a position for each debater, and a summary for each round.

mod layout;
mod read;
#[cfg(test)]
mod tests;
mod write;

pub(super) use read::remark;
use serde::{Deserialize, Serialize};
pub use write::CommentWriter;

use super::marker::markers;
use super::notice::{Notice, Split, StageHandoff, UNFILED};
use super::read::STRANGER_LIMIT;
use super::{codec, marker};
use crate::engine::discussion::Summary;
use crate::engine::{Sha, Usage};
use crate::github::Comment;
use crate::text::{sha256, trim};

/// On the final summary. Its payload is the subject.
const CONSENSUS: &str = "AGENT_DISCUSS_CONSENSUS";
/// The other tool refuses a later round's position without a rebuttal.
const NO_REBUTTAL: &str = "None was given.";
const EXT_VERSION: u32 = 1;

/// What we record beyond the fields that coding-review-agent-loop defines.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Ext {
    version: u32,
    seats: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Usage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<Summary>,
}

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
