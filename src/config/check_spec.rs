//! `[[checks]]`: one check of the gate.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::duration::Seconds;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckSpec {
    pub name: String,
    pub command: String,
    pub folder: Option<PathBuf>,
    pub timeout: Option<Seconds>,
    #[serde(default = "yes")]
    pub required: bool,
}

fn yes() -> bool {
    true
}
