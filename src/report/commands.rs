//! The commands that a result can name as the next step.

use serde::{Deserialize, Serialize};

/// Command lines for one target.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Commands {
    /// The command that goes on with the run.
    pub again: String,
    /// The command that has the coder answer the findings.
    pub fix: String,
    /// The command for the whole loop. Only that command hands a failed gate to the coder.
    pub whole: String,
    /// `agent-loop decide`, with the flags that name the target.
    pub decide: String,
    /// The command that takes an approved plan, or a new pull request, further.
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
