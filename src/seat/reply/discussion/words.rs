//! Reads the words and texts that the replies of a discussion share.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::seat::reply::contract::{Flaw, misshapen};
use crate::seat::reply::fields::{list_of, text_of};

/// One of the protocol's words, whatever its case and whatever joins its parts.
pub(super) fn word_of<T: DeserializeOwned>(object: &Value, key: &str) -> Result<T, Flaw> {
    let word = hyphenated(&required_text(object, key)?);
    serde_json::from_value(word.into())
        .or_else(|_| misshapen(format!("its `{key}` is none of the allowed words")))
}

pub(super) fn hyphenated(text: &str) -> String {
    text.to_lowercase().replace([' ', '_'], "-")
}

pub(super) fn required_text(object: &Value, key: &str) -> Result<String, Flaw> {
    text_of(&object[key]).map_or_else(|| misshapen(format!("it has no `{key}`")), Ok)
}

/// A list of texts, each bare or under `text` or `title`. Blank ones are dropped.
pub(super) fn texts_of(object: &Value, key: &str) -> Result<Vec<String>, Flaw> {
    let entries = list_of(object, key)?
        .iter()
        .map(|entry| entry.get("text").or(entry.get("title")).unwrap_or(entry));
    if entries.clone().all(Value::is_string) {
        Ok(entries.filter_map(text_of).collect())
    } else {
        misshapen(format!("`{key}` is not a list of texts"))
    }
}

/// Whether the original has these words, whatever its case, punctuation and JSON escapes.
pub(super) fn is_stated(text: &str, original: &str) -> bool {
    let letters = |text: &str| {
        text.replace("\\n", "")
            .to_lowercase()
            .replace(|c: char| !c.is_alphanumeric(), "")
    };
    letters(original).contains(&letters(text))
}
