//! Settings: what they are, and how their sources combine.

mod duration;
mod follow_ups;
mod layers;
mod seat_spec;

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use duration::Seconds;
pub use follow_ups::FollowUpMode;
pub use layers::{Layer, Layers};
pub use seat_spec::{ModelChoice, SeatSpec};

use crate::engine::Severity;

pub const FILE_NAME: &str = ".agent-loop.toml";

/// docs/settings.md explains each key.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub coder: Option<SeatSpec>,
    pub reviewers: Vec<SeatSpec>,
    pub arbiter: Option<SeatSpec>,
    pub provider_pool: Vec<SeatSpec>,
    pub max_rounds: Option<NonZeroU32>,
    pub block_on: Option<Severity>,
    pub instructions: Option<String>,
    pub exclude: Vec<String>,
    pub trusted_authors: Vec<String>,
    pub inline_comments: bool,
    pub approved_followups: FollowUpMode,
    pub flat_child_limit: usize,
    pub max_clarification_rounds: usize,
    pub host: Option<SeatSpec>,

    pub test_command: Option<String>,
    pub test_workdir: Option<PathBuf>,
    pub test_timeout: Seconds,
    pub pre_review_tests: bool,
    pub verify_findings: bool,

    pub jobs: Option<NonZeroUsize>,
    pub timeout: Seconds,
    pub inactivity_timeout: Seconds,
    pub agent_max_retries: u32,
    pub agent_retry_backoff_seconds: Vec<Seconds>,
    pub repair_backend: Option<SeatSpec>,
    pub repair_model: Option<String>,
    pub repair_timeout: Seconds,
    pub dangerous_agent_permissions: bool,
    pub prompt_budget: usize,
    pub agent_memory: bool,
    pub agent_memory_dir: Option<PathBuf>,

    pub github_timeout: Seconds,
    pub heartbeat_seconds: Seconds,
    pub log_dir: Option<PathBuf>,
    pub log_limit: u64,

    pub agents: BTreeMap<String, AgentSettings>,
}

/// `[agents.NAME]`: adjusts a built-in agent, or defines a custom one.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    pub command: Vec<String>,
    pub vendor: Option<String>,
    /// Replace the arguments that set a built-in agent's permissions.
    pub args: Vec<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub model_pool: Vec<ModelChoice>,
    pub model_chain: Vec<String>,
    pub quota_signatures: Vec<String>,
    pub print_timeout: Option<Seconds>,
    pub min_version: Option<String>,
    pub pty: Option<bool>,
    pub dir: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            coder: None,
            reviewers: Vec::new(),
            arbiter: None,
            provider_pool: Vec::new(),
            max_rounds: None,
            block_on: None,
            instructions: None,
            exclude: Vec::new(),
            trusted_authors: Vec::new(),
            inline_comments: false,
            approved_followups: FollowUpMode::Ignore,
            flat_child_limit: 15,
            max_clarification_rounds: 3,
            host: None,
            test_command: None,
            test_workdir: None,
            test_timeout: Seconds::whole(1800),
            pre_review_tests: true,
            verify_findings: false,
            jobs: None,
            timeout: Seconds::whole(7200),
            inactivity_timeout: Seconds::whole(900),
            agent_max_retries: 2,
            agent_retry_backoff_seconds: vec![Seconds::whole(15), Seconds::whole(45)],
            repair_backend: None,
            repair_model: None,
            repair_timeout: Seconds::whole(120),
            dangerous_agent_permissions: false,
            prompt_budget: 240_000,
            agent_memory: true,
            agent_memory_dir: None,
            github_timeout: Seconds::whole(30),
            heartbeat_seconds: Seconds::whole(30),
            log_dir: None,
            log_limit: 10 * 1024 * 1024,
            agents: BTreeMap::new(),
        }
    }
}
