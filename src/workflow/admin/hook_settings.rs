//! Adds `agent-loop hook` to an agent's settings, and keeps all else in them.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::file_change::Change;
use crate::error::failure;
use crate::seat::vendor::Hook;
use crate::store;
use crate::text::decode_file;

/// Where agent-loop is missing, as for a colleague who shares these settings, the hook does nothing.
const COMMAND: &str = "if command -v agent-loop >/dev/null; then agent-loop hook; fi";

/// The file's text with the hooks in it.
pub fn with_hooks(file: &Path, wanted: &[Hook]) -> Result<(String, Change)> {
    let unfit = |why: String| {
        failure(
            format!("{} is left as it is, since {why}", file.display()),
            "make it plain JSON and run this again, or add the hooks by hand; docs/bots.md shows how",
        )
    };
    let old = store::read(file)?.map(|bytes| decode_file(&bytes));
    let text = old
        .as_deref()
        .filter(|text| !text.trim().is_empty())
        .unwrap_or("{}");
    let mut settings: Value =
        serde_json::from_str(text).map_err(|error| unfit(format!("it cannot be read: {error}")))?;
    let mut change = Change::Unchanged;
    for &Hook { event, tools } in wanted {
        let hooks = settings
            .as_object_mut()
            .map(|settings| settings.entry("hooks").or_insert(json!({})));
        let groups = hooks
            .and_then(Value::as_object_mut)
            .map(|hooks| hooks.entry(event).or_insert(json!([])));
        let groups = groups
            .and_then(Value::as_array_mut)
            .ok_or_else(|| unfit("its hooks have another shape".into()))?;
        if !groups
            .iter()
            .any(|group| group["hooks"].to_string().contains("agent-loop hook"))
        {
            let mut group = json!({"hooks": [{"type": "command", "command": COMMAND}]});
            if let Some(tools) = tools {
                group["matcher"] = tools.into();
            }
            groups.push(group);
            change = if old.is_some() {
                Change::Updated
            } else {
                Change::Created
            };
        }
    }
    Ok((format!("{settings:#}\n"), change))
}
