//! Moves a field that does not fit its comment into comments of its own, and back.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::codec::INFLATED_LIMIT;
use super::{codec, marker};
use crate::text::{head, sha256};

const PIECE_LENGTH: usize = 40_000;
const REFERENCE_KEY: &str = "$round_transport_spill";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Piece {
    v: u32,
    anchor: String,
    field: String,
    index: usize,
    count: usize,
    sha256: String,
    spill: String,
    data: String,
}

#[derive(Deserialize)]
struct Reference {
    #[serde(rename = "$round_transport_spill")]
    anchor: String,
    field: String,
    parts: usize,
    sha256: String,
    spill: String,
}

/// Returns the reference that replaces the field, and the sidecars to post before the record.
pub(super) fn spill(anchor: &str, field: &str, text: &str) -> (Value, Vec<String>) {
    let packed = codec::deflate(text.as_bytes());
    let text_hash = sha256(text);
    let packed_hash = sha256(&packed);
    let encoded = codec::to_base64(&packed);
    let count = encoded.len().div_ceil(PIECE_LENGTH);
    let body = |index: usize| {
        let data = head(&encoded[index * PIECE_LENGTH..], PIECE_LENGTH).to_owned();
        let piece = Piece {
            v: 1,
            anchor: anchor.into(),
            field: field.into(),
            index,
            count,
            sha256: text_hash.clone(),
            spill: packed_hash.clone(),
            data,
        };
        marker::write(marker::SIDECAR, &codec::encode_plain(&json!(piece)))
    };
    let reference = json!({REFERENCE_KEY: anchor, "field": field, "parts": count, "sha256": text_hash, "spill": packed_hash});
    (reference, (0..count).map(body).collect())
}

/// The anchor of a field that was spilled.
pub(super) fn anchor_of(field: &Value) -> Option<&str> {
    field[REFERENCE_KEY].as_str()
}

/// The pieces of a whole thread. `None` marks an index for which two pieces disagree.
#[derive(Debug, Default)]
pub struct Sidecars(HashMap<(String, String, usize), Option<Piece>>);

impl Sidecars {
    /// Adds a sidecar's payload. An unreadable payload counts as missing.
    pub fn add(&mut self, payload: &str) {
        let Ok(Ok(piece)) = codec::decode(payload, 2 * PIECE_LENGTH).map(Piece::deserialize) else {
            return;
        };
        let key = (piece.anchor.clone(), piece.field.clone(), piece.index);
        let agrees = self
            .0
            .get(&key)
            .is_none_or(|seen| seen.as_ref() == Some(&piece));
        self.0.insert(key, agrees.then_some(piece));
    }

    /// Puts every spilled field of a record back, as text.
    pub fn restore(&self, meta: &mut Value) -> Result<(), String> {
        let Some(fields) = meta.as_object_mut() else {
            return Ok(());
        };
        for (name, field) in fields {
            if anchor_of(field).is_none() {
                continue;
            }
            let reference = Reference::deserialize(&*field)
                .map_err(|_| format!("its reference to the sidecars of `{name}` is malformed"))?;
            *field = self
                .join(&reference)
                .map_err(|problem| format!("a sidecar comment with its `{name}` {problem}"))?
                .into();
        }
        Ok(())
    }

    fn join(&self, reference: &Reference) -> Result<String, &'static str> {
        let mut encoded = String::new();
        for index in 0..reference.parts {
            let piece = self
                .0
                .get(&(reference.anchor.clone(), reference.field.clone(), index))
                .ok_or("is missing")?;
            let agrees = |piece: &&Piece| {
                (piece.count, &piece.sha256, &piece.spill)
                    == (reference.parts, &reference.sha256, &reference.spill)
            };
            encoded += &piece.as_ref().filter(agrees).ok_or("is contradicted")?.data;
        }
        let packed = codec::from_base64(&encoded)
            .ok()
            .filter(|packed| sha256(packed) == reference.spill)
            .ok_or("is corrupt")?;
        let bytes =
            codec::inflate(&packed, INFLATED_LIMIT).map_err(|_| "is corrupt or too large")?;
        String::from_utf8(bytes)
            .ok()
            .filter(|text| sha256(text) == reference.sha256)
            .ok_or("is corrupt")
    }
}
