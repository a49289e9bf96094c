//! What a coder is told about running tests.

use anyhow::Result;
use serde::Serialize;

use super::render::render;

#[derive(Debug, Serialize)]
pub struct Testing<'a> {
    /// The command line of `run-tests`, up to its own `--`.
    pub wrapper: String,
    pub ceiling_seconds: u64,
    /// A line for each command whose run time is known.
    pub learned: String,
    pub test_command: Option<&'a str>,
    pub test_workdir: Option<&'a std::path::Path>,
    /// The end of the set-up command's output, if it failed.
    pub failed_setup: Option<String>,
}

pub fn advice(testing: &Testing<'_>) -> Result<String> {
    render("testing.md", testing)
}
