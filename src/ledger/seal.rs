//! Signs and encodes metadata, and moves fields to sidecars until their comment fits.

use anyhow::Result;
use serde_json::Value;

use super::codec::{COMPRESSED_LIMIT, INFLATED_LIMIT, STRANGER_LIMIT};
use super::{Signer, codec, marker, sidecar};
use crate::error::failure;
use crate::text::{digest, sha256, sorted_json};

pub const BODY_LIMIT: usize = 60_000;

/// The bodies that carry any metadata. `page` puts the visible text around its marker, and the
/// `spillable` fields, then `ext`, move to sidecars until the comment fits.
pub fn seal(
    meta: Value,
    spillable: &[&str],
    signer: Option<&Signer>,
    page: impl Fn(&str) -> String,
) -> Result<Vec<String>> {
    let id = digest(&[&sorted_json(&meta).to_string()]);
    fit(meta, &id, spillable, signer, page).ok_or_else(|| {
        failure(
            format!("a comment is over the limit of {BODY_LIMIT} characters"),
            "ask for shorter replies with --instructions",
        )
    })
}

/// `None` if the comment does not fit even with every spillable field in sidecars.
pub(super) fn fit(
    mut meta: Value,
    id: &str,
    spillable: &[&str],
    signer: Option<&Signer>,
    page: impl Fn(&str) -> String,
) -> Option<Vec<String>> {
    if let Some(signer) = signer {
        signer.sign(&mut meta);
    }
    meta.sort_all_objects();
    let anchor = format!("{id}{}", &sha256(meta.to_string())[..8]);
    let mut fields = spillable.iter().copied().chain(["ext"]);
    let mut bodies = Vec::new();
    loop {
        // A reader who does not trust us inflates at most this many bytes, and must still find the
        // record's id.
        if meta.to_string().len() <= STRANGER_LIMIT {
            let payload = codec::encode_compressed(&meta);
            let body = page(&marker::write(marker::META, &payload));
            if body.chars().count() <= BODY_LIMIT {
                bodies.push(body);
                return Some(bodies);
            }
        }
        let field = fields.find(|field| !meta[field].is_null())?;
        let text = meta[field]
            .as_str()
            .map_or_else(|| meta[field].to_string(), Into::into);
        let (reference, pieces) = sidecar::spill(&anchor, field, &text);
        if text.len() > INFLATED_LIMIT
            || pieces.iter().map(String::len).sum::<usize>() > COMPRESSED_LIMIT / 9 * 16
        {
            return None;
        }
        meta[field] = reference;
        bodies.extend(pieces);
    }
}
