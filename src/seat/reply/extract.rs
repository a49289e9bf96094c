//! Finds the one JSON object in a reply, whatever fences or prose surround it.

use serde_json::{Map, Value};

use super::{Flaw, misshapen, text_of};
use crate::engine::{Cause, Fault};
use crate::prompt::ReplyKind;
use crate::text::{Secrets, pattern};

const DEPTH_LIMIT: usize = 32;

/// The reply's object, with its keys and its `kind` in lower case and its strings scrubbed.
pub(super) fn object(text: &str, kind: ReplyKind, secrets: &Secrets) -> Result<Value, Flaw> {
    let mut found: Vec<Value> = Vec::new();
    let mut from = 0;
    while let Some(start) =
        pattern!(r#"(?-u:\{\s*(["']|\w+\s*:|$))"#).find_at(text, from).map(|opening| opening.start())
    {
        let rest = &text[start..];
        let Some(length) = extent(rest)? else {
            // An unescaped quote also hides the end, but leaves the brackets paired.
            let count = |sign: char| rest.matches(sign).count();
            let is_paired = count('{') == count('}') && count('[') == count(']');
            if found.is_empty() || mentions_reply_key(rest) {
                return if is_paired { misshapen("it is not valid JSON") } else { Err(Flaw::CutOff) };
            }
            break;
        };
        from = start + length;
        if mentions_reply_key(&rest[..length]) {
            let object = parse(&rest[..length], secrets)?;
            if found.last() != Some(&object) {
                found.push(object);
            }
        }
        // Choosing between two could pick an approval that the reviewer was only quoting.
        if found.len() > 1 {
            return misshapen("it holds more than one answer");
        }
    }
    let Some(mut object) = found.pop() else { return misshapen("it holds no JSON answer") };
    let stated = text_of(&object["kind"]).map(|stated| stated.to_lowercase());
    match stated.as_deref() {
        Some("agent_unavailable") => {
            return Err(Flaw::Declined(Fault::new(
                Cause::Other,
                text_of(&object["summary"]).unwrap_or_else(|| "it says it is unavailable".into()),
            )));
        }
        Some(other) if other != kind.as_str() => return misshapen(format!("its `kind` is not {}", kind.as_str())),
        _ => object["kind"] = stated.into(),
    }
    Ok(object)
}

fn mentions_reply_key(text: &str) -> bool {
    pattern!(r#"(?i-u:["'](kind|state|summary|findings|severity|blocking_items|disposition)["']\s*:|[{,]\s*(kind|summary)\s*:)"#).is_match(text)
}

/// The length of the object that starts here; `None` if it never closes.
fn extent(text: &str) -> Result<Option<usize>, Flaw> {
    let (mut open, mut quote, mut escaped) = (Vec::new(), None, false);
    for (offset, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if quote.is_some() => escaped = true,
            _ if quote.is_some() => quote = quote.filter(|quote| *quote != byte),
            b'"' | b'\'' => quote = Some(byte),
            // A comment could hide brackets from this count, though not from the parser.
            b'/' => return Ok(None),
            b'{' => open.push(b'}'),
            b'[' => open.push(b']'),
            b'}' | b']' if open.pop() != Some(byte) => return Ok(None),
            b'}' if open.is_empty() => return Ok(Some(offset + 1)),
            _ => {}
        }
        if open.len() > DEPTH_LIMIT {
            return Err(Flaw::Declined(Fault::new(
                Cause::Malformed,
                format!("its reply is nested more than {DEPTH_LIMIT} levels deep"),
            )));
        }
    }
    Ok(None)
}

fn parse(json: &str, secrets: &Secrets) -> Result<Value, Flaw> {
    // JSON5 forgives trailing commas, single quotes and bare keys, and never guesses at content.
    let value = serde_json::from_str(json).ok().or_else(|| json5::from_str(json).ok());
    let Some(value) = value.filter(Value::is_object).map(|value| cleaned(value, secrets)) else {
        return misshapen("it is not valid JSON");
    };
    // A repeated key silently loses what was under it.
    let key = pattern!(r#"(?i-u:[{,]\s*["']?(severity|disposition|blocking_items|findings)["']?\s*:)"#);
    if key.find_iter(&value.to_string()).count() < key.find_iter(json).count() {
        return misshapen("a key is repeated");
    }
    Ok(value)
}

/// Only decoded strings can be scrubbed: in the raw JSON, escapes would hide a secret or be eaten with it.
fn cleaned(value: Value, secrets: &Secrets) -> Value {
    match value {
        Value::Object(object) => object
            .into_iter()
            .map(|(key, value)| (secrets.scrub(&key).to_lowercase(), cleaned(value, secrets)))
            .collect::<Map<_, _>>()
            .into(),
        Value::Array(entries) => entries.into_iter().map(|entry| cleaned(entry, secrets)).collect(),
        Value::String(text) => secrets.scrub(&text).into(),
        other => other,
    }
}
