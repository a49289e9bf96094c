//! The fields of `AGENT_LOOP_META` that coding-review-agent-loop defines.

use serde::{Deserialize, Serialize};

use crate::engine::{Carried, ItemId, RequirementId, SeatName, Severity, Sha, SubjectKind};

/// Which of a thread's ledgers is meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Flow {
    Pr,
    Plan,
    Discuss,
    /// Our own kinds of record, which the other tool skips.
    Ext,
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Clone, Deserialize)]
pub(super) struct Meta {
    pub flow: Flow,
    pub role: String,
    pub agent: SeatName,
    pub round_number: u32,
    pub subject: Sha,
    #[serde(default)]
    pub prior_items: Vec<WireItem>,
    #[serde(default)]
    pub dispositions: Vec<WireDisposition>,
    #[serde(default)]
    pub new_items: Vec<WireItem>,
    pub state: Option<String>,
    pub phase: Option<String>,
    pub canonical_reviewer_response: Option<String>,
    pub raw_structured_coder_response: Option<String>,
    pub canonical_plan: Option<String>,
    #[serde(default)]
    pub surfaced_reviewer_requirement_ids: Vec<RequirementId>,
    pub model_used: Option<String>,
    #[serde(default)]
    pub usage: serde_json::Value,
    pub is_final: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum WireStatus {
    Resolved,
    Future,
    SamePr,
    SamePlan,
    /// Also any unknown status, which must not approve.
    #[serde(other)]
    Blocking,
}

impl WireStatus {
    pub fn of_blocker(severity: Severity, subject_kind: SubjectKind) -> Self {
        match subject_kind {
            _ if severity >= Severity::High => Self::Blocking,
            SubjectKind::Code => Self::SamePr,
            SubjectKind::Plan => Self::SamePlan,
        }
    }

    pub fn severity(self) -> Severity {
        match self {
            Self::Blocking => Severity::High,
            Self::SamePr | Self::SamePlan => Severity::Medium,
            Self::Future | Self::Resolved => Severity::Low,
        }
    }

    pub fn is_active(self) -> bool {
        self.severity() > Severity::Low
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct WireItem {
    pub item_id: ItemId,
    pub reviewer: SeatName,
    pub source_round: u32,
    pub text: String,
    pub status: WireStatus,
    pub source_status: Option<WireStatus>,
    #[serde(default)]
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct WireDisposition {
    pub item_id: ItemId,
    pub reviewer: SeatName,
    pub disposition: WireStatus,
    pub note: Option<String>,
}

impl Meta {
    pub fn carried(&self) -> Vec<Carried> {
        let carried = |item: &WireItem| Carried {
            id: item.item_id.clone(),
            reviewer: item.reviewer.clone(),
            round: item.source_round,
            severity: item.status.severity(),
            text: item.text.clone(),
        };
        self.prior_items
            .iter()
            .filter(|item| item.status.is_active())
            .map(carried)
            .collect()
    }
}
