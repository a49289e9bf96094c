//! A flow in a few lines.

use serde_json::Value;

use super::style::{BOLD, DIM, paint};
use crate::text::{one_line, printable};

/// `flow` is the flow as the HTTP API returns it.
pub fn flow(flow: &Value) -> String {
    let text = |value: &Value| one_line(&printable(value.as_str().unwrap_or_default()));
    let (id, rounds) = (
        text(&flow["id"]),
        flow["rounds"].as_array().map_or(&[][..], Vec::as_slice),
    );
    let limit = flow["roundLimit"]
        .as_u64()
        .filter(|limit| *limit > 0)
        .map(|limit| format!(" of {limit}"))
        .unwrap_or_default();
    let (project, state) = (text(&flow["project"]), text(&flow["state"]));
    let mut lines = vec![format!(
        "{}  {project}  {state}  round {}{limit}",
        paint(BOLD, &id),
        rounds.len()
    )];
    let reviewed = rounds.iter().rfind(|round| round["verdict"].is_string());
    lines.extend(reviewed.map(|round| {
        format!(
            "{} in round {}: {}",
            text(&round["verdict"]),
            round["n"],
            text(&round["findingsPath"])
        )
    }));
    lines.extend(
        flow["stateDetail"]
            .is_string()
            .then(|| text(&flow["stateDetail"])),
    );
    lines.extend(
        flow["resumeAt"]
            .is_string()
            .then(|| format!("The quota resets at {}.", text(&flow["resumeAt"]))),
    );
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
    lines.extend(next.map(|command| paint(DIM, format!("Next: agent-loop {command}"))));
    lines.join("\n    ") + "\n"
}
