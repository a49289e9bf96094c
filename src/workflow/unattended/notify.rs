//! Hands a run's result to the user's `notify_command`.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::process::{Environment, Launch, Supervision};
use crate::store::{self, Journal};
use crate::text::{digest, sorted_json};

const PATIENCE: Duration = Duration::from_secs(60);
/// `notified.json`: a digest of what the last notification said.
const NOTIFIED: &str = "notified";
/// The keys of a result that tell one ending from another.
const GIST: [&str; 6] = [
    "state",
    "stop_reason",
    "head_sha",
    "round_number",
    "message",
    "error",
];

/// A rerun that ends just as the last one did says nothing.
pub async fn notify(command: &str, result: &Value, journal: &Journal) -> Result<()> {
    let gist = digest(&[&GIST
        .map(|key| sorted_json(&result[key]).to_string())
        .concat()]);
    if journal.read::<String>(NOTIFIED)?.as_ref() == Some(&gist) {
        return Ok(());
    }
    let input = tempfile::NamedTempFile::new()?;
    store::write(input.path(), format!("{result}\n"))?;
    let launch = Launch {
        stdin: Some(input.path().into()),
        environment: Environment::for_git(),
        ..Launch::new("sh", ["-c", command])
    };
    let output = launch
        .output(Supervision::Shim, PATIENCE, 1 << 20)
        .await
        .context("the notify command failed")?;
    if !output.exit.success() {
        bail!("the notify command failed: {}", output.stderr);
    }
    journal.write(NOTIFIED, &gist)
}
