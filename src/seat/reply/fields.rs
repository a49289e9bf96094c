//! Reads single fields of a reply's object.

use serde_json::Value;

use super::contract::{Flaw, misshapen};
use crate::engine::{ItemId, Merges};

/// The trimmed string, unless it is blank.
pub(super) fn text_of(value: &Value) -> Option<String> {
    value
        .as_str()
        .map(|text| text.trim().to_owned())
        .filter(|text| !text.is_empty())
}

/// A list that is absent or null is empty; anything else in its place could be hiding content.
pub(super) fn list_of<'a>(object: &'a Value, key: &str) -> Result<&'a [Value], Flaw> {
    match &object[key] {
        Value::Null => Ok(&[]),
        Value::Array(entries) => Ok(entries),
        _ => misshapen(format!("`{key}` is not a list")),
    }
}

pub(super) fn known_item(id: &Value, items: &[ItemId]) -> Option<ItemId> {
    let id = id.as_str()?.trim().trim_matches(['[', ']']);
    items
        .iter()
        .find(|item| item.as_str().eq_ignore_ascii_case(id))
        .cloned()
}

/// The pairs of open items that the reply calls one. An entry that cannot be read leaves its items two.
pub(super) fn merges(object: &Value, open_items: &[ItemId]) -> Merges {
    let pair = |entry: &Value| {
        let duplicate = known_item(&entry["item_id"], open_items)?;
        Some((duplicate, known_item(&entry["same_as"], open_items)?))
    };
    let entries = object["duplicate_items"].as_array().into_iter().flatten();
    entries.filter_map(pair).collect()
}
