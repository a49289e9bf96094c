//! A plan's text: Markdown with its stages in a marker, or the other tool's JSON reply.

use serde::Deserialize;
use serde_json::{Value, json};

use super::codec::INFLATED_LIMIT;
use super::import::leading_json;
use super::{codec, marker};
use crate::engine::phases::PlanStage;
use crate::text::{pattern, trim};

const TYPED_STAGES: &str = "AGENT_TYPED_PLAN_STAGES";
const DEFERRED_STAGES: &str = "AGENT_DEFERRED_STAGES";
/// The lists of stages that a structured plan may have, and their headings.
const LISTS: [(&str, &str); 5] = [
    ("child_stages", "Stages, each for a pull request of its own"),
    ("external_dependencies", "Depends on"),
    ("deferred_work", "Left for later"),
    ("deferred_stages", "Later stages"),
    ("plan_actions", "Other actions"),
];

fn list(object: &Value, key: &str) -> Vec<PlanStage> {
    Vec::deserialize(&object[key]).unwrap_or_default()
}

/// The text of a structured plan.
pub fn render(reply: &Value) -> String {
    let steps = reply["plan_steps"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    let steps = (1..)
        .zip(steps)
        .map(|(number, step)| format!("{number}. {}", step.trim().replace('\n', "\n   ")));
    let mut blocks = vec![
        reply["summary"]
            .as_str()
            .unwrap_or_default()
            .trim()
            .to_owned(),
        steps.collect::<Vec<_>>().join("\n"),
    ];
    for (key, heading) in LISTS {
        let bullets: String = list(reply, key)
            .iter()
            .map(|stage| format!("\n- **{}**: {}", stage.title, stage.summary))
            .collect();
        if !bullets.is_empty() {
            blocks.push(format!("### {heading}\n{bullets}"));
        }
    }
    if !list(reply, "child_stages").is_empty() {
        let keys = [
            "child_stages",
            "external_dependencies",
            "deferred_work",
            "plan_actions",
        ];
        let lists: Value = keys
            .into_iter()
            .map(|key| (key, json!(list(reply, key))))
            .collect();
        blocks.push(marker::write(TYPED_STAGES, &codec::encode_plain(&lists)));
    }
    let stages = list(reply, "deferred_stages");
    if !stages.is_empty() {
        blocks.push(marker::write(
            DEFERRED_STAGES,
            &codec::encode_plain(&json!({"stages": stages})),
        ));
    }
    blocks.join("\n\n").trim().to_owned()
}

/// Rewrites as strict JSON a structured plan that was typed by hand or copied from a chat, since it
/// would lose its stages if read as prose. Any other text stays as it is, since its hash names the
/// plan.
pub fn in_strict_json(text: String) -> Result<String, json5::Error> {
    let unfenced = pattern!(r"(?s)\A\s*```[a-z5]*\n(.*)\n```\s*\z")
        .captures(&text)
        .and_then(|captures| captures.get(1));
    let json = unfenced.map_or(text.as_str(), |inside| inside.as_str());
    let is_structured = pattern!(r"\A(\s|//.*)*\{").is_match(json) && json.contains("plan_steps");
    if !is_structured || leading_json(Some(&text)).is_object() {
        return Ok(text);
    }
    json5::from_str::<Value>(json).map(|plan| format!("{plan:#}"))
}

/// The plan as Markdown, without markers.
pub fn readable(text: &str) -> String {
    let reply = leading_json(Some(text));
    if reply["plan_steps"].is_array() {
        marker::without_markers(&render(&reply))
    } else {
        marker::without_markers(text)
    }
}

/// Whether a reader would see nothing of the plan.
pub fn is_blank(text: &str) -> bool {
    trim(&pattern!(r"(?s)<!--.*?(-->|\z)").replace_all(&readable(text), "")).is_empty()
}

/// The stages that each need a child issue.
pub fn child_stages(text: &str) -> Vec<PlanStage> {
    stages(text, TYPED_STAGES, "child_stages", "child_stages")
}

/// The child stages, and the stages that the plan leaves out of its own scope.
pub fn all_stages(text: &str) -> Vec<PlanStage> {
    [
        child_stages(text),
        stages(text, DEFERRED_STAGES, "stages", "deferred_stages"),
    ]
    .concat()
}

fn stages(text: &str, name: &str, key_in_marker: &str, key_in_reply: &str) -> Vec<PlanStage> {
    match marker::payloads(text, name)
        .next_back()
        .and_then(|payload| codec::decode(payload, INFLATED_LIMIT).ok())
    {
        Some(lists) => list(&lists, key_in_marker),
        None => list(&leading_json(Some(text)), key_in_reply),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stages_are_found_in_either_form_of_a_plan() {
        let reply = json!({"summary": "Add CSV.", "plan_steps": ["A flag."], "child_stages": [{"title": "Filters", "summary": "Pick."}]});
        for text in [
            render(&reply),
            format!("{reply}\n<!-- AGENT_PLAN_STATE: blocking -->\n-- Codex"),
        ] {
            assert_eq!(
                child_stages(&text),
                [PlanStage {
                    title: "Filters".into(),
                    summary: "Pick.".into()
                }]
            );
            assert!(
                readable(&text).starts_with("Add CSV.\n\n1. A flag.")
                    && readable(&text).ends_with("**Filters**: Pick.")
            );
        }
    }
}
