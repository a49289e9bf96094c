//! In GitHub Actions: the step's summary, outputs and annotations.

use std::io::Write;

use serde_json::Value;

use crate::process::environment::variable;
use crate::report;
use crate::report::Outcome;
use crate::store::lost_output;
use crate::text::one_line;

const OUTPUTS: [&str; 8] = [
    "state",
    "stop_reason",
    "ready_to_merge",
    "head_sha",
    "round_number",
    "pr",
    "resume_at",
    "next_command",
];

fn append(file_variable: &str, text: &str) {
    if variable("GITHUB_ACTIONS").is_none() {
        return;
    }
    let Some(path) = variable(file_variable) else {
        return;
    };
    let written = std::fs::File::options()
        .append(true)
        .create(true)
        .open(&path)
        .and_then(|mut file| file.write_all(text.as_bytes()));
    lost_output::check(path, written);
}

/// Annotations go to stderr, which the runner reads too, so that stdout stays one JSON object.
pub fn show(outcome: &Outcome, has_annotations: bool) {
    append("GITHUB_STEP_SUMMARY", &report::markdown(outcome));
    if variable("GITHUB_ACTIONS").is_some() && !has_annotations {
        let _ = write!(std::io::stderr(), "{}", report::annotations(outcome));
    }
}

pub fn set_outputs(result: &Value) {
    let line = |key: &&str| match &result[key] {
        Value::Null => format!("{key}=\n"),
        Value::String(text) => format!("{key}={}\n", one_line(text)),
        other => format!("{key}={other}\n"),
    };
    append(
        "GITHUB_OUTPUT",
        &OUTPUTS.iter().map(line).collect::<String>(),
    );
}
