//! The two encodings of a marker's payload: `v1_` (zlib) and plain base64.

use std::io::{Read, Write};

use base64::Engine;
use base64::alphabet::URL_SAFE as ALPHABET;
use base64::engine::general_purpose::URL_SAFE;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use flate2::Compression;
use flate2::bufread::ZlibDecoder;
use flate2::write::ZlibEncoder;
use serde_json::Value;

use crate::text::sorted_json;

pub(super) const COMPRESSED_LIMIT: usize = 8_000_000;
pub(super) const INFLATED_LIMIT: usize = 16_000_000;
/// The most that is inflated of a comment that may not count, since anyone can post one.
pub(super) const STRANGER_LIMIT: usize = 256 << 10;
const PREFIX: &str = "v1_";

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CodecError {
    #[error("its payload is not base64")]
    Base64,
    #[error("its payload is not a whole zlib stream")]
    Zlib,
    #[error("its payload is over the limit of {0} bytes")]
    TooLarge(usize),
    #[error("its payload is not a JSON object of at most 128 levels")]
    Json,
}

pub(super) fn encode_compressed(value: &Value) -> String {
    format!(
        "{PREFIX}{}",
        to_base64(&deflate(sorted_json(value).to_string().as_bytes()))
    )
}

pub(super) fn encode_plain(value: &Value) -> String {
    to_base64(ascii_json(value).as_bytes())
}

/// JSON with non-ASCII characters escaped as Python does, so that
/// both tools make the same marker of the same fields.
pub(super) fn ascii_json(value: &Value) -> String {
    let mut json = String::new();
    for character in sorted_json(value).to_string().chars() {
        if character.is_ascii() {
            json.push(character);
        } else {
            for unit in character.encode_utf16(&mut [0; 2]) {
                json += &format!("\\u{unit:04x}");
            }
        }
    }
    json
}

/// Reads either encoding, inflating no more than `limit` bytes.
pub(super) fn decode(payload: &str, limit: usize) -> Result<Value, CodecError> {
    let bytes = match payload.strip_prefix(PREFIX) {
        Some(compressed) => inflate(&from_base64(compressed)?, limit)?,
        None => from_base64(payload)?,
    };
    serde_json::from_slice(&bytes)
        .ok()
        .filter(Value::is_object)
        .ok_or(CodecError::Json)
}

pub(super) fn to_base64(bytes: &[u8]) -> String {
    URL_SAFE.encode(bytes)
}

pub(super) fn from_base64(text: &str) -> Result<Vec<u8>, CodecError> {
    const READER: GeneralPurpose = GeneralPurpose::new(
        &ALPHABET,
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    READER
        .decode(text.replace('+', "-").replace('/', "_"))
        .map_err(|_| CodecError::Base64)
}

pub(super) fn deflate(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::best());
    encoder
        .write_all(bytes)
        .and_then(|()| encoder.finish())
        .expect("writing to memory cannot fail")
}

pub(super) fn inflate(packed: &[u8], limit: usize) -> Result<Vec<u8>, CodecError> {
    if packed.len() > COMPRESSED_LIMIT {
        return Err(CodecError::TooLarge(COMPRESSED_LIMIT));
    }
    let mut decoder = ZlibDecoder::new(packed);
    let mut bytes = Vec::new();
    decoder
        .by_ref()
        .take(limit as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|_| CodecError::Zlib)?;
    if bytes.len() > limit {
        return Err(CodecError::TooLarge(limit));
    }
    let unread = decoder.into_inner();
    if !unread.is_empty() {
        return Err(CodecError::Zlib);
    }
    Ok(bytes)
}
