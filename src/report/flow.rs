//! A flow in a few lines.

use serde_json::Value;

use super::style::{BOLD, DIM, paint};
use crate::text::{one_line, printable};

/// `flow` is the flow as the HTTP API returns it.
pub fn flow(flow: &Value) -> String {
    let text = |value: &Value| one_line(&printable(value.as_str().unwrap_or_default()));
    let id = text(&flow["id"]);
    let rounds = flow["rounds"].as_array().map_or(&[][..], Vec::as_slice);
    let limit = flow["roundLimit"]
        .as_u64()
        .filter(|limit| *limit > 0)
        .map(|limit| format!(" of {limit}"))
        .unwrap_or_default();
    let project = text(&flow["project"]);
    let state = text(&flow["state"]);
    let mut lines = vec![format!(
        "{}  {project}  {state}  round {}{limit}",
        paint(BOLD, &id),
        rounds.len()
    )];
    let reviewed = rounds.iter().rfind(|round| round["verdict"].is_string());
    if let Some(round) = reviewed {
        lines.push(format!(
            "{} in round {}: {}",
            text(&round["verdict"]),
            round["n"],
            text(&round["findingsPath"])
        ));
    }
    if flow["stateDetail"].is_string() {
        lines.push(text(&flow["stateDetail"]));
    }
    if flow["resumeAt"].is_string() {
        lines.push(format!("The quota resets at {}.", text(&flow["resumeAt"])));
    }
    let next = match (flow["stopReason"].as_str(), flow["waysOn"][0].as_str()) {
        (Some("dispute" | "reversal" | "no_progress"), _) if state == "needs_decision" => {
            Some(format!("status --flow {id}"))
        }
        (_, Some(action))
            if !["waiting_ready", "reviewing", "fixing"].contains(&state.as_str()) =>
        {
            Some(format!("flow {action} {id}"))
        }
        _ => None,
    };
    if let Some(command) = next {
        lines.push(paint(DIM, format!("Next: agent-loop {command}")));
    }
    lines.join("\n    ") + "\n"
}
