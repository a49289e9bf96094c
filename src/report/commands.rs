//! The commands that a result can name as the next step.

use serde::{Deserialize, Serialize};

/// Command lines for one target.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Commands {
    /// Goes on from where the run stands.
    pub again: String,
    /// Has the coder answer the findings.
    pub fix: String,
    /// The whole loop, which alone hands a failed gate to the coder.
    pub whole: String,
    /// `agent-loop decide`, with what names the target.
    pub decide: String,
    /// Takes an approved plan, or a new pull request, further.
    #[serde(default)]
    pub onward: Option<String>,
}

impl Commands {
    pub fn all(command: &str) -> Self {
        Self {
            again: command.into(),
            fix: command.into(),
            whole: command.into(),
            ..Self::default()
        }
    }

    pub fn skip_damage(&self) -> String {
        format!("{} --skip-damaged", self.decide)
    }
}
