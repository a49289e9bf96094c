//! Finds the one JSON object in a reply, whatever fences or prose surround it.

use serde_json::{Map, Value};

use super::contract::{Flaw, misshapen};
use super::fields::text_of;
use super::json;
use crate::engine::{Cause, Fault, Severity};
use crate::prompt::ReplyKind;
use crate::text::{Secrets, head, pattern};

const DEPTH_LIMIT: usize = 32;
/// Each candidate object costs a pass over the reply.
const MOST_CANDIDATES: usize = 20;
/// The values of these keys are words of the protocol, and are never posted as they came.
const FIXED_WORDS: [&str; 5] = ["kind", "state", "severity", "disposition", "item_id"];

/// The one object of a reply, and what stands around it.
pub(super) struct Answer {
    /// Its keys and its `kind` are in lower case, and its strings are scrubbed.
    pub object: Value,
    /// The rest of the reply, scrubbed, without fences, footer or finished thinking.
    pub beside: String,
    /// Nothing but a footer follows the object.
    pub is_last: bool,
}

pub(super) fn object(text: &str, kind: ReplyKind, secrets: &Secrets) -> Result<Value, Flaw> {
    answer(text, kind, secrets).map(|answer| answer.object)
}

pub(super) fn answer(text: &str, kind: ReplyKind, secrets: &Secrets) -> Result<Answer, Flaw> {
    let text = after_thinking(text);
    let mut found = candidates(text, secrets)?;
    // In prose, an object with no `kind` may be a quote from the code. An object that may hold an
    // objection is not passed over, though: it may be the real answer.
    let is_bare = |json: &str| {
        pattern!(r"(?s)^\s*(```[a-zA-Z]*)?\s*(```)?\s*(<!--.*)?$")
            .is_match(&text.replacen(json, "", 1))
    };
    found
        .retain(|(json, object)| object["kind"].is_string() || may_object(object) || is_bare(json));
    let copies: Vec<&str> = found.iter().map(|(json, _)| *json).collect();
    found.dedup_by(|a, b| a.1 == b.1);
    let object = match found.pop() {
        // Choosing between two could pick an approval that the reviewer was only quoting.
        Some(_) if !found.is_empty() => return misshapen("it holds more than one answer"),
        Some((json, object)) if object["kind"].is_string() || is_bare(json) => object,
        _ => return misshapen("it holds no JSON answer with a `kind`"),
    };
    let beside = copies
        .iter()
        .fold(text.to_owned(), |rest, json| rest.replacen(json, "\n", 1));
    if has_unfinished_thinking(&beside) {
        return misshapen("its thinking is unfinished, so the object in it is only a draft");
    }
    let after = copies
        .last()
        .and_then(|json| text.rsplit_once(json))
        .map_or("", |(_, after)| after);
    Ok(Answer {
        object: with_kind(object, kind)?,
        beside: secrets.scrub(&without_framing(&beside)),
        is_last: without_framing(after).trim().is_empty(),
    })
}

/// Some models print their reasoning, drafts included, in a tag before the answer.
pub(super) fn after_thinking(text: &str) -> &str {
    let thinking = pattern!(
        r"(?is)\A\s*<(?:think|thinking|thought|reasoning)>.*?</(?:think|thinking|thought|reasoning)>"
    );
    thinking
        .find(text)
        .map_or(text, |found| &text[found.end()..])
}

pub(super) fn has_unfinished_thinking(text: &str) -> bool {
    let tags = pattern!(r"(?i-u)<(/?)(?:think|thinking|thought|reasoning)>");
    tags.captures_iter(text)
        .last()
        .is_some_and(|tag| tag[1].is_empty())
}

/// The text without fences, the wire format's markers, and a signature such as `-- OpenAI Codex: gpt-5`.
fn without_framing(text: &str) -> String {
    let framing = pattern!(
        r"(?m-u)```\w*|<!--\s*[A-Z_]+(?::\s*\w+)?\s*-->|^-- (?:[A-Z][\w.-]* ){0,2}[\w.-]+(?:: [\w.-]+)?(?: \(\w+\))?\s*\z"
    );
    framing.replace_all(text, "").into_owned()
}

fn with_kind(mut object: Value, kind: ReplyKind) -> Result<Value, Flaw> {
    let stated = text_of(&object["kind"]).map(|stated| stated.to_lowercase());
    match stated.as_deref() {
        Some("agent_unavailable") => {
            return Err(Flaw::Declined(Fault::new(
                Cause::Other,
                text_of(&object["summary"]).unwrap_or_else(|| "it says it is unavailable".into()),
            )));
        }
        // A planner may well not know whether its plan is the first.
        Some("plan_state" | "plan_revision")
            if matches!(kind, ReplyKind::PlanState | ReplyKind::PlanRevision) =>
        {
            object["kind"] = kind.as_str().into()
        }
        Some(other) if other != kind.as_str() => {
            return misshapen(format!("its `kind` is not {}", kind.as_str()));
        }
        _ => object["kind"] = stated.into(),
    }
    Ok(object)
}

/// The objects that have a key of a reply, each with its text.
fn candidates<'a>(text: &'a str, secrets: &Secrets) -> Result<Vec<(&'a str, Value)>, Flaw> {
    let mut found = Vec::new();
    let mut from = 0;
    let mut strays = 0;
    while let Some(start) = pattern!(r#"(?-u:\{\s*(["']|\w+\s*:|$))"#)
        .find_at(text, from)
        .map(|opening| opening.start())
    {
        let rest = &text[start..];
        let is_code = rest[1..].trim_start().starts_with(char::is_alphanumeric)
            && !mentions_reply_key(head(rest, 24));
        match extent(rest)? {
            Some(length) if mentions_reply_key(&rest[..length]) => {
                found.push((
                    &rest[..length],
                    scrubbed(json::parse_object(&rest[..length])?, secrets),
                ));
                from = start + length;
            }
            Some(length) => from = start + length,
            None if is_code => {
                from = start + 1;
                strays += 1;
            }
            None if !found.is_empty() && !mentions_reply_key(rest) => break,
            // An unescaped quote also hides the end, but leaves the brackets paired.
            None if [('{', '}'), ('[', ']')].iter().all(|(open, close)| {
                rest.matches(*open).count() == rest.matches(*close).count()
            }) =>
            {
                return misshapen("it is not valid JSON");
            }
            None => return Err(Flaw::CutOff),
        }
        if found.len() + strays > MOST_CANDIDATES {
            return misshapen("it holds too many objects to tell which is the answer");
        }
    }
    Ok(found)
}

/// Whether this may be a review that objects, even one that is wrapped in another object.
fn may_object(value: &Value) -> bool {
    match value {
        Value::Array(entries) => entries.iter().any(may_object),
        Value::Object(fields) => has_review_fields(value) || fields.values().any(may_object),
        _ => false,
    }
}

fn has_review_fields(object: &Value) -> bool {
    let lists = [
        "findings",
        "prior_item_dispositions",
        "prior_plan_item_dispositions",
        "unreviewed_files",
    ]
    .into_iter()
    .chain(Severity::OF_LISTS.map(|(key, _)| key));
    let state = object["state"].as_str().unwrap_or_default().to_lowercase();
    lists.into_iter().any(|key| !object[key].is_null())
        || state.starts_with("block")
        || state == "incomplete"
        || (object["kind"].is_string() && !state.is_empty())
}

fn mentions_reply_key(text: &str) -> bool {
    pattern!(r#"(?i-u:["'](kind|state|summary|findings|severity|blocking_items|disposition|phases)["']\s*:|[{,]\s*(kind|summary)\s*:)"#).is_match(text)
}

/// The length of the object that starts here; `None` if it never closes.
fn extent(text: &str) -> Result<Option<usize>, Flaw> {
    let mut open = Vec::new();
    let mut quote = None;
    let mut escaped = false;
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

/// Only decoded strings can be scrubbed: in the raw JSON, escapes would hide a secret or be eaten with it.
fn scrubbed(value: Value, secrets: &Secrets) -> Value {
    match value {
        Value::Object(object) => {
            let clean = |(key, value): (String, Value)| match key {
                key if FIXED_WORDS.contains(&key.as_str()) && value.is_string() => (key, value),
                key => (key, scrubbed(value, secrets)),
            };
            object.into_iter().map(clean).collect::<Map<_, _>>().into()
        }
        Value::Array(entries) => entries
            .into_iter()
            .map(|entry| scrubbed(entry, secrets))
            .collect(),
        Value::String(text) => secrets.scrub(&text).into(),
        other => other,
    }
}
