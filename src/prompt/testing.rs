//! What a coder is told about running tests.

use anyhow::Result;
use serde_json::json;

pub fn advice(test_command: Option<&str>) -> Result<String> {
    super::render("testing.md", &json!({"test_command": test_command}))
}
