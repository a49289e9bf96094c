//! Asks `just` to parse a justfile. It follows imports, and evaluates nothing.

use std::path::Path;
use std::time::Duration;

use crate::process::{Launch, Supervision};

const TIMEOUT: Duration = Duration::from_secs(5);
const LONGEST_OUTPUT: usize = 4 << 20;

/// `None` if `just` is not installed, or cannot parse the file.
pub async fn ask(justfile: &Path) -> Option<serde_json::Value> {
    let arguments = [
        "--justfile",
        justfile.to_str()?,
        "--dump",
        "--dump-format",
        "json",
    ];
    let output = Launch::new("just", arguments)
        .output(Supervision::Direct, TIMEOUT, LONGEST_OUTPUT)
        .await
        .ok()?;
    serde_json::from_slice(&output.stdout).ok()
}
