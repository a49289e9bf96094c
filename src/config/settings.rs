//! Every setting, with its type and its default.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::bot_settings::BotSettings;
use super::check_spec::CheckSpec;
use super::duration::Seconds;
use super::follow_ups::FollowUpMode;
use super::judge_mode::JudgeMode;
use super::merge_method::MergeMethod;
use super::on_quota::OnQuota;
use super::seat_spec::{ModelChoice, SeatSpec};
use crate::engine::containment::{Containment, ContainmentMode, LimitSettings};
use crate::engine::{Budget, Severity, micros};
use crate::text::with_home;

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

/// Makes [`Settings`], its defaults and [`SettingsPatch`] from one list. A setting without `= default` starts empty,
/// so its own type can say that it is not set. A setting with one is an `Option` in the patch.
macro_rules! settings {
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
    (@patch $type:ty) => { $type };
    (@patch $type:ty, $default:expr) => { Option<$type> };
    ($($(#[$doc:meta])* pub $name:ident: $type:ty $(= $default:expr)?,)*) => {
        /// docs/settings.md explains each key.
        #[derive(Debug, Clone, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Settings {
            $($(#[$doc])* pub $name: $type,)*
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($name: settings!(@default $($default)?),)* }
            }
        }

        /// The settings that flags set. `None` and an empty list leave a setting to the weaker sources.
        #[derive(Debug, Clone, Default, Serialize)]
        pub struct SettingsPatch {
            $(pub $name: settings!(@patch $type $(, $default)?),)*
        }
    };
}

settings! {
    pub coder: Option<SeatSpec>,
    pub reviewers: Vec<SeatSpec>,
    pub arbiter: Option<SeatSpec>,
    pub provider_pool: Vec<SeatSpec>,
    pub max_rounds: Option<NonZeroU32>,
    pub block_on: Option<Severity>,
    pub instructions: Option<String>,
    pub exclude: Vec<String>,
    pub carry_reviews: bool = true,
    pub trusted_authors: Vec<String>,
    pub inline_comments: bool = false,
    pub approved_followups: FollowUpMode = FollowUpMode::Ignore,
    pub flat_child_limit: usize = 15,
    pub max_clarification_rounds: usize = 3,
    pub host: Option<SeatSpec>,

    pub test_command: Option<String>,
    /// An empty list says that there is no gate on purpose.
    pub checks: Option<Vec<CheckSpec>>,
    pub setup_command: Option<String>,
    pub format_command: Option<String>,
    /// Unset, hooks are not run, and a note says that they exist.
    pub commit_hooks: Option<bool>,
    pub agent_trailer: bool = true,
    pub copy_files: Vec<PathBuf>,
    pub test_workdir: Option<PathBuf>,
    pub test_timeout: Seconds = Seconds::whole(1800),
    pub pre_review_tests: bool = true,
    pub verify_findings: bool = false,

    pub containment_mode: Option<ContainmentMode>,
    pub containment: LimitSettings,

    pub jobs: Option<NonZeroUsize>,
    pub timeout: Seconds = Seconds::whole(7200),
    pub inactivity_timeout: Seconds = Seconds::whole(900),
    pub agent_max_retries: u32 = 2,
    pub agent_retry_backoff_seconds: Vec<Seconds> = vec![Seconds::whole(15), Seconds::whole(45)],
    pub repair_backend: Option<SeatSpec>,
    pub repair_model: Option<String>,
    pub repair_timeout: Seconds = Seconds::whole(120),
    pub dangerous_agent_permissions: bool = false,
    pub fork_variables: Vec<String>,
    pub prompt_budget: usize = 240_000,
    pub agent_memory: bool = true,
    pub agent_memory_dir: Option<PathBuf>,

    pub watch_pending_ci: bool = false,
    pub ci_timeout: Seconds = Seconds::whole(1200),
    pub ci_poll_interval: Seconds = Seconds::whole(30),
    pub ci_queued_grace: Seconds = Seconds::whole(1200),
    pub ci_startup_timeout: Seconds = Seconds::whole(120),
    pub ignored_checks: Vec<String>,
    pub managed_ci: bool = false,
    pub managed_ci_trusted_actor: Option<String>,
    pub merge_method: Option<MergeMethod>,
    pub mergeability_poll_attempts: usize = 3,

    pub on_quota: OnQuota = OnQuota::Exit,
    pub quota_patience: Seconds = Seconds::whole(300),
    pub max_calls: Option<u64>,
    pub max_tokens: Option<u64>,
    pub max_cost: Option<f64>,
    pub max_time: Option<Seconds>,
    pub vendor_jobs: Option<NonZeroUsize>,
    pub lease: bool = false,
    pub lease_duration: Seconds = Seconds::whole(600),
    pub notify_command: Option<String>,

    pub max_rereview_requests: usize = 3,
    pub bot_timeout: Seconds = Seconds::whole(900),
    pub bot_poll_interval: Seconds = Seconds::whole(20),
    pub bot_quiet_period: Seconds = Seconds::whole(45),
    pub min_severity: Option<Severity>,
    pub drop_unknown_severity: bool = false,
    pub resolve_outdated: bool = true,
    pub resolve_addressed_by_reply: bool = true,
    pub judge: Option<SeatSpec>,
    pub judge_model: Option<String>,
    pub judge_mode: Option<JudgeMode>,
    pub post_receipt: bool = false,
    pub sticky_receipt: bool = false,
    pub status_comment: bool = true,
    pub include_humans: bool = false,
    pub bots: BTreeMap<String, BotSettings>,

    pub github_timeout: Seconds = Seconds::whole(30),
    pub heartbeat_seconds: Seconds = Seconds::whole(30),
    pub log_dir: Option<PathBuf>,
    pub log_limit: u64 = 10 * 1024 * 1024,

    pub agents: BTreeMap<String, AgentSettings>,
}

/// `[agents.NAME]`: adjusts a built-in agent, or defines a custom one.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    pub command: Vec<String>,
    /// In place of a `command`: one that speaks the Agent Client Protocol.
    pub acp: Vec<String>,
    pub vendor: Option<String>,
    /// Gitignore patterns for more files that the agent would obey.
    pub hidden_files: Vec<String>,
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

impl AgentSettings {
    /// All that decides which model answers.
    pub fn model_settings(&self) -> impl Serialize {
        (
            (self.program_words(), &self.args, &self.base_url),
            (
                &self.model,
                &self.effort,
                &self.model_pool,
                &self.model_chain,
            ),
        )
    }

    /// The program that is started for this agent, and its first arguments. Empty if the settings name none.
    pub fn program_words(&self) -> &[String] {
        if self.acp.is_empty() {
            &self.command
        } else {
            &self.acp
        }
    }

    pub fn program_words_mut(&mut self) -> &mut [String] {
        if self.acp.is_empty() {
            &mut self.command
        } else {
            &mut self.acp
        }
    }
}

impl Settings {
    pub fn containment(&self) -> Containment<'_> {
        let has_limits = self.containment != LimitSettings::default();
        Containment {
            mode: self.containment_mode.unwrap_or_default(),
            limits: &self.containment,
            is_asked_for: self.containment_mode.is_some() || has_limits,
        }
    }

    /// The variables by which a `run-tests` inside an agent or a check keeps to this run's limits.
    pub fn for_nested_tests(&self) -> [(&'static str, String); 3] {
        // An empty variable counts as not set.
        let mode = json!(self.containment_mode);
        let mode = mode.as_str().unwrap_or_default();
        [
            (TEST_CEILING, self.test_ceiling().as_secs_f64().to_string()),
            ("AGENT_LOOP_CONTAINMENT_MODE", mode.to_owned()),
            (
                "AGENT_LOOP_CONTAINMENT",
                json!(self.containment).to_string(),
            ),
        ]
    }

    /// No shell reads a settings file, so a `~` that begins a path is replaced here.
    pub(super) fn expand_home(&mut self) {
        let mut paths: Vec<&mut PathBuf> = self
            .log_dir
            .iter_mut()
            .chain(&mut self.agent_memory_dir)
            .collect();
        for agent in self.agents.values_mut() {
            paths.extend(&mut agent.dir);
            let words = agent.command.iter_mut().chain(&mut agent.acp);
            for word in words.chain(&mut agent.args) {
                if word.starts_with("~/") {
                    *word = with_home(Path::new(word)).to_string_lossy().into_owned();
                }
            }
        }
        for path in paths {
            *path = with_home(path);
        }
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
