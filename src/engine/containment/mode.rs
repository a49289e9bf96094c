//! Whether child processes run in scopes, and under which limits.

use serde::{Deserialize, Serialize};

use super::LimitSettings;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ContainmentMode {
    /// Scopes where the machine has them
    #[default]
    Auto,
    /// Scopes, or nothing is started
    Required,
    /// No scopes
    Off,
}

/// What the user asked for.
#[derive(Debug, Clone, Copy)]
pub struct Containment<'a> {
    pub mode: ContainmentMode,
    pub limits: &'a LimitSettings,
    /// The user has set the mode or a limit, and so expects to hear if there are no scopes.
    pub is_asked_for: bool,
}
