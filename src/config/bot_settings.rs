//! `[bots.NAME]`: adjusts a built-in review bot, or defines another.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::engine::Severity;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BotSettings {
    pub logins: Vec<String>,
    pub vendor: Option<String>,
    pub trigger: Option<String>,
    pub request_reviewer: Option<String>,
    pub severity: Option<String>,
    pub levels: BTreeMap<String, Severity>,
    pub clean: Option<String>,
    pub quota: Option<String>,
    pub busy: Option<String>,
    pub failed: Option<String>,
    pub summary: Option<String>,
    pub objection: Option<String>,
    pub ignore: Option<String>,
    pub skip_sections: Option<String>,
    pub remark_sections: Option<String>,
    pub thumbs_up: Option<bool>,
}
