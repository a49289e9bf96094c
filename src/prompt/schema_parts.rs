//! The pieces from which the schemas of replies are built.

use serde_json::{Map, Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    /// As OpenAI's service demands: every key required, no other key, and no free-form map.
    Strict,
    /// For a CLI that validates replies itself, and must not refuse a reply that we can read.
    Lenient,
}

impl Strictness {
    pub(super) fn object(self, mut properties: Value, essential: &[&str]) -> Value {
        // A model writes the keys in this order, which puts `findings` before `state`.
        properties.sort_all_objects();
        match self {
            Self::Strict => {
                let required: Vec<&String> = properties
                    .as_object()
                    .into_iter()
                    .flat_map(Map::keys)
                    .collect();
                json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
            }
            Self::Lenient => {
                json!({"type": "object", "properties": properties, "required": essential})
            }
        }
    }
}

pub(super) fn text() -> Value {
    json!({"type": "string"})
}

pub(super) fn optional_text() -> Value {
    json!({"type": ["string", "null"]})
}

pub(super) fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

pub(super) fn one_of(words: &[&str]) -> Value {
    json!({"type": "string", "enum": words})
}
