//! What the judge is asked about one finding.

use anyhow::Result;
use serde_json::{Value, json};

use super::render::render;
use super::schema_parts::{one_of, text};
use crate::engine::Finding;

pub fn opinion(finding: &Finding, hunk: &str) -> Result<String> {
    let is_unclear = finding
        .posting
        .as_ref()
        .is_some_and(|posting| posting.is_unclear);
    let values = json!({
        "place": finding.location(),
        "severity": finding.severity,
        "text": finding.text(),
        "hunk": hunk,
        "is_unclear": is_unclear,
    });
    render("judge.md", &values)
}

pub(super) fn schema() -> Value {
    let verdicts = [
        "valid_actionable",
        "false_positive",
        "duplicate",
        "already_addressed",
        "explanation_only",
        "needs_human",
    ];
    json!({
        "verdict": one_of(&verdicts),
        "confidence": {"type": "number"},
        "severity_override": one_of(&["critical", "high", "medium", "low", "none"]),
        "recommended_action": one_of(&["fix", "reply", "ignore", "escalate"]),
        "reason": text(),
    })
}
