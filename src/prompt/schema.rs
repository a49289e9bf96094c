//! The JSON Schema of each kind of reply.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::engine::ItemId;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplyKind {
    PrReview,
    CoderFollowup,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    /// As OpenAI's service demands: every key required, no other key, and no free-form map.
    Strict,
    /// For a CLI that validates replies itself, and must not turn away one that we can read.
    Lenient,
}

impl ReplyKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::PrReview => "pr_review",
            Self::CoderFollowup => "coder_followup",
        }
    }

    pub fn schema(self, open_items: &[ItemId], strictness: Strictness) -> Value {
        let object = |properties: Value, essential: &[&str]| match strictness {
            Strictness::Strict => {
                let required: Vec<&String> = properties.as_object().into_iter().flat_map(Map::keys).collect();
                json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
            }
            Strictness::Lenient => json!({"type": "object", "properties": properties, "required": essential}),
        };
        let (text, optional_text) = (json!({"type": "string"}), json!({"type": ["string", "null"]}));
        let list = |items: &Value| json!({"type": "array", "items": items});
        let one_of = |words: &[&str]| json!({"type": "string", "enum": words});
        match self {
            Self::PrReview => {
                let finding = json!({
                    "severity": one_of(&["critical", "high", "medium", "low"]),
                    "title": text, "detail": text, "file": optional_text, "line": {"type": ["integer", "null"]},
                    "quote": optional_text, "repro": optional_text,
                });
                let ruling = json!({"item_id": text, "disposition": one_of(&["resolved", "blocking", "same-pr", "future"]), "note": optional_text});
                let review = json!({
                    "schema_version": {"type": "integer"},
                    "kind": one_of(&[self.as_str()]),
                    "state": one_of(&["approved", "blocking", "incomplete"]),
                    "summary": text,
                    "findings": list(&object(finding, &["severity", "title"])),
                    "prior_item_dispositions": list(&object(ruling, &["item_id", "disposition"])),
                    "unreviewed_files": list(&text),
                });
                object(review, &["state", "summary"])
            }
            Self::CoderFollowup => {
                let evidence: Map<String, Value> =
                    open_items.iter().map(|id| (id.to_string(), optional_text.clone())).collect();
                let followup = json!({
                    "kind": one_of(&[self.as_str()]),
                    "summary": text,
                    "addressed_items": list(&text), "remaining_items": list(&text), "disputed_items": list(&text),
                    "dispute_evidence": object(evidence.into(), &[]),
                });
                object(followup, &["summary"])
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_strict_schema_requires_every_key_and_allows_no_other() {
        fn check(node: &Value) {
            assert!(!node["type"].is_null(), "{node}");
            if let Some(properties) = node["properties"].as_object() {
                assert_eq!(
                    (&node["additionalProperties"], &node["required"]),
                    (&json!(false), &json!(properties.keys().collect::<Vec<_>>()))
                );
                properties.values().for_each(check);
            }
            node.get("items").into_iter().for_each(check);
        }
        check(&ReplyKind::PrReview.schema(&[], Strictness::Strict));
        check(&ReplyKind::CoderFollowup.schema(&[ItemId::numbered(1)], Strictness::Strict));
    }
}
