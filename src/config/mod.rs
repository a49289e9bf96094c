//! Settings: what they are, and how their sources combine.

#[cfg(test)]
mod bot_samples;
mod bots;
mod checks;
mod duration;
mod file;
mod follow_ups;
mod layers;
mod merge_method;
mod on_quota;
pub mod preferences;
mod profile_file;
mod seat_spec;

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

pub use bots::{BotSettings, JudgeMode};
pub use checks::{CheckSpec, SETUP_COMMAND, TEST_COMMAND};
pub use duration::Seconds;
pub use follow_ups::FollowUpMode;
pub use layers::{Layer, Layers};
pub use merge_method::MergeMethod;
pub use on_quota::OnQuota;
pub use profile_file::ProfileFile;
pub use seat_spec::{ModelChoice, SeatSpec};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::engine::containment::{Containment, ContainmentMode, LimitSettings};
use crate::engine::{Budget, Severity, micros};

pub const FILE_NAME: &str = ".agent-loop.toml";
/// The variable that holds the longest that one test command may run.
pub const TEST_CEILING: &str = "AGENT_LOOP_CODER_TEST_TIMEOUT_CEILING_SECONDS";

/// The endpoint that needs no settings.
pub const OPENAI: &str = "openai";

/// Where an endpoint's key is looked for. One vendor's key is never sent to another's address unasked.
pub fn key_variable<'a>(agent: &str, own: Option<&'a AgentSettings>) -> Option<&'a str> {
    own.and_then(|own| own.api_key_env.as_deref())
        .or((agent == OPENAI).then_some("OPENAI_API_KEY"))
}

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
    /// An empty list says that there is no gate on purpose.
    pub checks: Option<Vec<CheckSpec>>,
    pub setup_command: Option<String>,
    pub copy_files: Vec<PathBuf>,
    pub test_workdir: Option<PathBuf>,
    pub test_timeout: Seconds,
    pub pre_review_tests: bool,
    pub verify_findings: bool,

    pub containment_mode: ContainmentMode,
    pub containment: LimitSettings,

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

    pub watch_pending_ci: bool,
    pub ci_timeout: Seconds,
    pub ci_poll_interval: Seconds,
    pub ci_queued_grace: Seconds,
    pub ci_startup_timeout: Seconds,
    pub ignored_checks: Vec<String>,
    pub managed_ci: bool,
    pub managed_ci_trusted_actor: Option<String>,
    pub merge_method: Option<MergeMethod>,
    pub mergeability_poll_attempts: usize,

    pub on_quota: OnQuota,
    pub quota_patience: Seconds,
    pub max_calls: Option<u64>,
    pub max_tokens: Option<u64>,
    pub max_cost: Option<f64>,
    pub max_time: Option<Seconds>,
    pub vendor_jobs: Option<NonZeroUsize>,
    pub lease: bool,
    pub lease_duration: Seconds,
    pub notify_command: Option<String>,

    pub max_rereview_requests: usize,
    pub bot_timeout: Seconds,
    pub bot_poll_interval: Seconds,
    pub bot_quiet_period: Seconds,
    pub min_severity: Option<Severity>,
    pub drop_unknown_severity: bool,
    pub resolve_outdated: bool,
    pub resolve_addressed_by_reply: bool,
    pub judge: Option<SeatSpec>,
    pub judge_model: Option<String>,
    pub judge_mode: Option<JudgeMode>,
    pub post_receipt: bool,
    pub sticky_receipt: bool,
    pub bots: BTreeMap<String, BotSettings>,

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
    pub stand_in: Option<SeatSpec>,
    pub pty: Option<bool>,
    pub dir: Option<PathBuf>,
    /// In place of a `command`: an OpenAI-compatible API.
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
}

impl Settings {
    pub fn containment(&self) -> Containment<'_> {
        Containment {
            mode: self.containment_mode,
            limits: &self.containment,
        }
    }

    /// The variables by which a `run-tests` inside an agent or a check keeps to this run's limits.
    pub fn for_nested_tests(&self) -> [(&'static str, String); 3] {
        let text =
            |value: serde_json::Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        [
            (TEST_CEILING, self.test_ceiling().as_secs_f64().to_string()),
            (
                "AGENT_LOOP_CONTAINMENT_MODE",
                text(json!(self.containment_mode)),
            ),
            ("AGENT_LOOP_CONTAINMENT", text(json!(self.containment))),
        ]
    }

    /// The variables that hold the keys of the endpoints that we call ourselves. No child needs them.
    pub fn endpoint_key_variables(&self) -> Vec<&str> {
        let judges = self.judge_mode() != JudgeMode::Off;
        let judge = judges.then(|| self.judge.as_ref().map_or(OPENAI, |seat| &seat.agent));
        let others = self
            .reviewers
            .iter()
            .chain(&self.arbiter)
            .chain(&self.repair_backend);
        let seated = judge
            .into_iter()
            .chain(others.map(|seat| seat.agent.as_str()));
        let endpoints = seated.filter(|agent| {
            self.agents
                .get(*agent)
                .is_none_or(|own| own.command.is_empty())
        });
        endpoints
            .filter_map(|agent| key_variable(agent, self.agents.get(agent)))
            .collect()
    }

    pub fn budget(&self) -> Budget {
        Budget {
            calls: self.max_calls,
            tokens: self.max_tokens,
            cost_micros: self.max_cost.map(micros),
            seconds: self.max_time.map(|time| time.0.as_secs()),
        }
    }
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
            checks: None,
            setup_command: None,
            copy_files: Vec::new(),
            test_workdir: None,
            test_timeout: Seconds::whole(1800),
            pre_review_tests: true,
            verify_findings: false,
            containment_mode: ContainmentMode::Auto,
            containment: LimitSettings::default(),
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
            watch_pending_ci: false,
            ci_timeout: Seconds::whole(1200),
            ci_poll_interval: Seconds::whole(30),
            ci_queued_grace: Seconds::whole(1200),
            ci_startup_timeout: Seconds::whole(120),
            ignored_checks: Vec::new(),
            managed_ci: false,
            managed_ci_trusted_actor: None,
            merge_method: None,
            mergeability_poll_attempts: 3,
            on_quota: OnQuota::Exit,
            quota_patience: Seconds::whole(300),
            max_calls: None,
            max_tokens: None,
            max_cost: None,
            max_time: None,
            vendor_jobs: None,
            lease: false,
            lease_duration: Seconds::whole(600),
            notify_command: None,
            max_rereview_requests: 3,
            bot_timeout: Seconds::whole(900),
            bot_poll_interval: Seconds::whole(20),
            bot_quiet_period: Seconds::whole(45),
            min_severity: None,
            drop_unknown_severity: false,
            resolve_outdated: true,
            resolve_addressed_by_reply: true,
            judge: None,
            judge_model: None,
            judge_mode: None,
            post_receipt: false,
            sticky_receipt: false,
            bots: BTreeMap::new(),
            github_timeout: Seconds::whole(30),
            heartbeat_seconds: Seconds::whole(30),
            log_dir: None,
            log_limit: 10 * 1024 * 1024,
            agents: BTreeMap::new(),
        }
    }
}
