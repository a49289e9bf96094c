//! gh-review-loop's `preferences.json`, as defaults for whoever comes from that tool. We never write that file.

use serde_json::{Map, Value, json};

use super::{Layer, Layers};
use crate::text::shell_join;

/// The preferences that no source of ours sets, under our keys. A value that we could not use is left out.
pub fn defaults(
    bytes: &[u8],
    repository: &str,
    ours: &Layers,
) -> serde_json::Result<Map<String, Value>> {
    let file: Value = serde_json::from_str(&crate::text::decode_file(bytes))?;
    let mut profiles = file["profiles"].as_object().into_iter().flatten();
    let profile = profiles
        .find(|(name, _)| name.eq_ignore_ascii_case(repository))
        .map(|(_, profile)| profile);
    let offered: [(&str, Value, &[&str]); 4] = [
        (
            "max_rereview_requests",
            file["max_rereview_requests"].clone(),
            &[],
        ),
        ("judge_mode", file["judge_mode"].clone(), &["judge"]),
        ("judge_model", file["judge_model"].clone(), &["judge"]),
        ("checks", profile.and_then(checks).into(), &["test_command"]),
    ];
    let winners = ours.winners();
    let is_set = |key: &&str| winners.keys().any(|path| *path == [*key]);
    let is_valid = |key: &str, value: &Value| {
        Layers(vec![Layer::from_flags(json!({key: value}))])
            .settings()
            .is_ok()
    };
    let is_taken = |(key, value, rivals): &(&str, Value, &[&str])| {
        !value.is_null() && !is_set(key) && !rivals.iter().any(is_set) && is_valid(key, value)
    };
    let mut settings: Map<_, _> = offered
        .into_iter()
        .filter(is_taken)
        .map(|(key, value, _)| (key.into(), value))
        .collect();
    // An empty command is how a flag says that there is no gate, on purpose.
    if settings.get("checks") == Some(&json!([])) {
        settings.remove("checks");
        settings.insert("test_command".into(), "".into());
    }
    Ok(settings)
}

fn checks(profile: &Value) -> Option<Vec<Value>> {
    if profile["source"] == "skipped" {
        return Some(Vec::new());
    }
    let check = |check: &Value| {
        // That tool runs a command without a shell, so each word is quoted for our shell.
        let words: Vec<String> = match &check["command"] {
            Value::String(command) => shell_words::split(command).ok()?,
            words => serde_json::from_value(words.clone()).ok()?,
        };
        let command = shell_join(words);
        Some(json!({
            "name": check["name"].as_str().unwrap_or(&command),
            "command": command,
            "required": check["required"] != false,
            "folder": check["working_directory"].as_str().or(profile["working_directory"].as_str()),
            "timeout": profile["timeout_seconds"].as_u64().filter(|seconds| *seconds > 0).unwrap_or(300),
        }))
    };
    profile["checks"]
        .as_array()
        .filter(|checks| !checks.is_empty())?
        .iter()
        .map(check)
        .collect()
}
