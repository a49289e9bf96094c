//! A discussion's records in comments.

use serde_json::Value;

use super::codec;
use super::marker::{self, markers};
use super::read::STRANGER_LIMIT;
use super::wire::Meta;
use crate::engine::Sha;
use crate::engine::discussion::{Remark, RemarkKind};
use crate::github::Comment;
use crate::text::sha256;

/// `whole` is all of the metadata, with its sidecars put back.
pub(super) fn remark(meta: &Meta, _whole: &Value, _comment: &Comment) -> Remark {
    let kind = match (meta.role.as_str(), meta.is_final) {
        ("summary", Some(true)) => RemarkKind::FinalSummary,
        ("summary", _) => RemarkKind::Summary,
        _ => RemarkKind::Position(meta.agent.clone()),
    };
    Remark { subject: meta.subject.clone(), round: meta.round_number, kind }
}

/// The hash of an issue and of the comments that are not the discussion's own.
pub fn discussion_subject(title: &str, body: &str, comments: &[Comment]) -> Sha {
    let is_own = |comment: &&Comment| {
        markers(&comment.body).iter().any(|found| {
            let names = [
                marker::SIDECAR,
                "AGENT_DISCUSS_CONSENSUS",
                "AGENT_DISCUSS_SPLIT",
                "AGENT_SPLIT_STAGE_HANDOFF",
                "AGENT_SPLIT_UNFILED_WARNING",
            ];
            names.iter().any(|name| found.is(name))
                || (found.is(marker::META)
                    && codec::decode(found.payload, STRANGER_LIMIT).is_ok_and(|meta| meta["flow"] == "discuss"))
        })
    };
    // Python's `strip`, which the hash is defined by, also takes these four separators.
    fn trim(text: &str) -> &str {
        text.trim_matches(|c: char| c.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&c))
    }
    let foreign = comments
        .iter()
        .filter(|comment| !is_own(comment))
        .map(|comment| trim(&comment.body))
        .filter(|text| !text.is_empty());
    Sha::new(sha256([trim(title), trim(body)].into_iter().chain(foreign).collect::<Vec<_>>().join("\n\n")))
}
