//! Notices: comments that say what was done outside the thread, such as opening a pull request or
//! filing issues. They decide no verdict. Their markers are coding-review-agent-loop's.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::codec::INFLATED_LIMIT;
use super::marker::Marker;
use super::{Trust, codec, marker};
use crate::engine::Sha;
use crate::engine::phases::{Automation, Phase};
use crate::github::Comment;

/// The payloads of these three markers are plain text, such as `pr=1 head=SHA mode=issue`.
pub const PR_FOLLOW_UPS: &str = "AGENT_APPROVED_FOLLOWUPS";
pub const PLAN_FOLLOW_UPS: &str = "AGENT_PLAN_APPROVED_FOLLOWUPS";
pub const UNFILED: &str = "AGENT_SPLIT_UNFILED_WARNING";

/// The payload of [`UNFILED`].
pub fn unfiled(issue: u32, subject: &Sha) -> String {
    format!("issue={issue} subject={subject}")
}

/// A notice whose payload is JSON.
pub trait Notice: Serialize + DeserializeOwned {
    const NAME: &'static str;
    const COMPRESSED: bool = false;
}

pub(super) fn is_notice(found: &Marker<'_>) -> bool {
    let typed = [
        Handoff::NAME,
        Checkpoint::NAME,
        Decomposition::NAME,
        PhaseHandoff::NAME,
        Split::NAME,
        StageHandoff::NAME,
    ];
    let plain = [
        PR_FOLLOW_UPS,
        PLAN_FOLLOW_UPS,
        UNFILED,
        marker::BOT_REQUEST,
        marker::CORRECTION,
        marker::ANSWER,
    ];
    !found.quoted && typed.iter().chain(&plain).any(|name| found.is(name))
}

/// The notice's marker. It is signed if records are signed.
pub fn write<T: Notice>(notice: &T, trust: &Trust) -> String {
    let mut value = json!(notice);
    if let Some(signer) = &trust.signer {
        signer.sign(&mut value);
    }
    let payload = if T::COMPRESSED {
        codec::encode_compressed(&value)
    } else {
        codec::encode_plain(&value)
    };
    marker::write(T::NAME, &payload)
}

/// The notices of one kind that count, oldest first.
pub fn find<T: Notice>(comments: &[Comment], trust: &Trust) -> Vec<T> {
    let believed = comments.iter().filter(|comment| trust.believes(comment));
    believed
        .flat_map(|comment| marker::payloads(&comment.body, T::NAME))
        .filter_map(|payload| codec::decode(payload, INFLATED_LIMIT).ok())
        .filter(|value| {
            trust
                .signer
                .as_ref()
                .is_none_or(|signer| signer.verify(value))
        })
        .filter_map(|value| serde_json::from_value(value).ok())
        .collect()
}

/// Whether a comment that counts has this plain marker.
pub fn exists(comments: &[Comment], trust: &Trust, name: &str, payload: &str) -> bool {
    comments.iter().any(|comment| {
        trust.believes(comment)
            && marker::payloads(&comment.body, name).any(|found| found == payload)
    })
}

/// A comment's body: the text, the markers and our signature.
pub fn comment(text: &str, markers: &[String]) -> String {
    format!("{text}\n\n{}\n-- agent-loop", markers.join("\n"))
}

/// The pull request that implements an issue.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Handoff {
    pub schema_version: u32,
    pub issue_number: u32,
    pub pr_number: u32,
    pub pr_url: String,
    pub pr_head_sha: Option<Sha>,
    pub flow: String,
    pub plan_hash: Option<String>,
}

/// The pull request that implements a plan. This is an older form of [`Handoff`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OneShot {
    pub parent_issue: u32,
    pub plan_hash: String,
    pub mode: String,
    pub plan_subject: Sha,
    pub pr_number: u32,
    pub pr_head_sha: Option<Sha>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DecompositionMode {
    DecomposeOnly,
    ImplementByPhase,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Topology {
    #[default]
    Model,
    Typed,
}

/// The phases, posted before any child is filed, so that every rerun files the same ones.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Checkpoint {
    pub parent_issue: u32,
    pub plan_hash: String,
    pub mode: DecompositionMode,
    #[serde(default)]
    pub topology_source: Topology,
    pub phases: Vec<Phase>,
    /// Stands for a phase's `parent_context` where that is left out.
    pub shared_parent_context: Option<String>,
}

impl Checkpoint {
    /// The marker by which the child issue of a phase is known. It is never signed, since it
    /// only identifies the issue.
    pub fn identity(&self, place: usize) -> String {
        let mut fields = json!({
            "parent_issue": self.parent_issue, "plan_hash": self.plan_hash, "source": self.topology_source, "stage_id": place + 1,
        });
        let mut hashed = fields.clone();
        hashed["phase"] = json!(self.phases.get(place));
        fields["identity"] = crate::text::sha256(codec::ascii_json(&hashed)).into();
        marker::write("AGENT_PLAN_PHASE_IDENTITY", &codec::encode_plain(&fields))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Child {
    pub title: String,
    pub url: Option<String>,
    pub number: Option<u32>,
}

/// The child issues of a plan, posted once all are filed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Decomposition {
    pub parent_issue: u32,
    pub plan_hash: String,
    pub mode: DecompositionMode,
    pub phase_count: usize,
    pub phase_titles: Vec<String>,
    pub automation: Vec<Automation>,
    pub children: Vec<Child>,
    #[serde(default)]
    pub topology_source: Topology,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PhaseHandoff {
    pub parent_issue: u32,
    pub plan_hash: String,
    pub mode: DecompositionMode,
    pub phase_index: usize,
    pub child_issue_number: u32,
    pub phase_title: String,
    pub automation: Automation,
    pub child_issue_url: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SplitChild {
    #[serde(flatten)]
    pub issue: Child,
    pub key: String,
    pub origin: String,
}

/// The issues into which a discussion or a plan split the parent issue.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Split {
    pub parent_issue: u32,
    pub subject: Sha,
    pub children: Vec<SplitChild>,
    pub selected_stage: Option<u32>,
}

/// The child issue of a [`Split`] that a plan implements.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StageHandoff {
    pub parent_issue: u32,
    pub plan_hash: String,
    pub child_issue_number: u32,
    pub child_issue_url: Option<String>,
}

impl Notice for Handoff {
    const NAME: &'static str = "AGENT_ISSUE_PR_HANDOFF";
}

impl Notice for OneShot {
    const NAME: &'static str = "AGENT_PLAN_ONE_SHOT_IMPL";
}

impl Notice for Checkpoint {
    const NAME: &'static str = "AGENT_PLAN_TOPOLOGY_CHECKPOINT";
    const COMPRESSED: bool = true;
}

impl Notice for Decomposition {
    const NAME: &'static str = "AGENT_PLAN_DECOMPOSITION";
}

impl Notice for PhaseHandoff {
    const NAME: &'static str = "AGENT_PLAN_PHASE_IMPLEMENTATION";
}

impl Notice for Split {
    const NAME: &'static str = "AGENT_DISCUSS_SPLIT";
}

impl Notice for StageHandoff {
    const NAME: &'static str = "AGENT_SPLIT_STAGE_HANDOFF";
}

/// The pull requests that an issue was handed to, each with its plan's hash; oldest first.
pub fn handoffs(issue: u32, comments: &[Comment], trust: &Trust) -> Vec<(u32, Option<String>)> {
    let older = find::<OneShot>(comments, trust)
        .into_iter()
        .filter(|handoff| handoff.parent_issue == issue);
    let newer = find::<Handoff>(comments, trust)
        .into_iter()
        .filter(|handoff| handoff.issue_number == issue);
    older
        .map(|handoff| (handoff.pr_number, Some(handoff.plan_hash)))
        .chain(newer.map(|handoff| (handoff.pr_number, handoff.plan_hash)))
        .collect()
}
