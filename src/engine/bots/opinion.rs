//! The judge's second opinion of a finding. The judge can keep a finding from the coder, but cannot
//! close one. It can only dismiss an unclear text as holding no finding.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::engine::{ItemId, Severity};

pub type Opinions = BTreeMap<ItemId, Opinion>;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Opinion {
    pub verdict: Assessment,
    pub confidence: f64,
    pub severity_override: Option<Severity>,
    pub recommended_action: Advice,
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Assessment {
    ValidActionable,
    FalsePositive,
    Duplicate,
    AlreadyAddressed,
    ExplanationOnly,
    NeedsHuman,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Advice {
    Fix,
    Reply,
    #[default]
    Ignore,
    Escalate,
}

impl fmt::Display for Opinion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match self.verdict {
            Assessment::ValidActionable => "valid",
            Assessment::FalsePositive => "a false positive",
            Assessment::Duplicate => "a duplicate",
            Assessment::AlreadyAddressed => "already addressed",
            Assessment::ExplanationOnly => "only an explanation",
            Assessment::NeedsHuman => "for a person to decide",
        };
        let severity = self
            .severity_override
            .map(|severity| format!(", {severity}"))
            .unwrap_or_default();
        write!(
            formatter,
            "{verdict}{severity} (confidence {:.2}). {}",
            self.confidence, self.reason
        )
    }
}
