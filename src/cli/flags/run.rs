//! The flags of the commands that call agents, as the strongest layer of settings.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::agents::AgentFlags;
use super::unattended::UnattendedFlags;
use crate::cli::commands::gates::ContainmentFlags;
use crate::config::{SeatSpec, Seconds};
use crate::engine::Severity;
use crate::prompt::memory::Refresh;

/// Whose word counts. `status` and `verify` take these too.
#[derive(Debug, Args)]
#[command(next_help_heading = "Review")]
pub struct VerdictFlags {
    /// A reviewer, as AGENT[:MODEL][@EFFORT]; repeat it for more. All must approve
    #[arg(
        long,
        value_name = "SEAT",
        value_delimiter = ',',
        help_heading = "Seats"
    )]
    reviewer: Vec<SeatSpec>,

    /// Several reviewers, separated by blanks or commas
    #[arg(long, value_name = "SEAT", num_args = 1.., value_delimiter = ',', help_heading = "Seats")]
    reviewers: Vec<SeatSpec>,

    /// The lowest severity that blocks: critical, high, medium or low [default: medium]
    #[arg(long, value_name = "SEVERITY")]
    block_on: Option<Severity>,

    /// Leave paths out of the review, written as in .gitignore; repeatable
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
}

impl VerdictFlags {
    pub fn settings(&self) -> Value {
        json!({"reviewers": ([self.reviewer.as_slice(), &self.reviewers].concat()), "block_on": self.block_on, "exclude": self.exclude})
    }
}

#[derive(Debug, Args)]
pub struct RunFlags {
    #[command(flatten)]
    verdict: VerdictFlags,

    /// Who plans, codes and fixes, as AGENT[:MODEL][@EFFORT]; `host` is you
    #[arg(long, alias = "cli", value_name = "SEAT", help_heading = "Seats")]
    coder: Option<SeatSpec>,

    /// An agent of a third vendor that settles disputes
    #[arg(long, value_name = "SEAT", help_heading = "Seats")]
    arbiter: Option<SeatSpec>,

    /// The agent that is calling: its seat is asked through a folder, and not started
    #[arg(
        long,
        value_name = "AGENT",
        overrides_with = "host",
        help_heading = "Seats"
    )]
    host: Option<SeatSpec>,

    /// The agents from which unnamed seats are chosen
    #[arg(
        long,
        value_name = "A,B",
        value_delimiter = ',',
        help_heading = "Seats"
    )]
    provider_pool: Vec<SeatSpec>,

    /// The round limit [default: 3 for local work, 10 on GitHub]
    #[arg(long, alias = "max-iterations", value_name = "N")]
    max_rounds: Option<NonZeroU32>,

    /// Tell every seat what matters in this run
    #[arg(long, value_name = "TEXT")]
    instructions: Option<String>,

    /// Show what would be done; call no agent, and change nothing
    #[arg(long, help_heading = "Running")]
    pub dry_run: bool,

    /// Go on in the background once the first task has started; `status --wait` gets the result
    #[arg(long, conflicts_with = "dry_run", help_heading = "Running")]
    detach: bool,

    /// Never ask on the terminal
    #[arg(long, help_heading = "Running")]
    pub no_input: bool,

    /// A shell command that must pass; it runs beside the reviewers, in a checkout of its own
    #[arg(long, value_name = "COMMAND", help_heading = "Tests")]
    test_command: Option<String>,

    /// The folder of the repository in which the test command runs
    #[arg(long, value_name = "DIR", help_heading = "Tests")]
    test_workdir: Option<PathBuf>,

    /// The test command's time limit [default: 30m]
    #[arg(
        long,
        alias = "coder-test-command-timeout-seconds",
        value_name = "DURATION",
        help_heading = "Tests"
    )]
    test_timeout: Option<Seconds>,

    /// Run the tests only once the reviewers have approved
    #[arg(long, help_heading = "Tests")]
    no_pre_review_tests: bool,

    /// Run each finding's `repro` command, which a reviewer wrote, before and after the fix
    #[arg(long, help_heading = "Tests")]
    verify_findings: bool,

    /// The time limit of one turn [default: 2h]
    // Messages name it by its alias, which means the same in `threads` too.
    #[arg(
        long,
        visible_alias = "turn-timeout",
        value_name = "DURATION",
        help_heading = "Agents"
    )]
    timeout: Option<Seconds>,

    /// End a turn that is silent this long outside a tool call; 0 never does [default: 15m]
    #[arg(long, value_name = "DURATION", help_heading = "Agents")]
    inactivity_timeout: Option<Seconds>,

    /// Retries after a transient failure [default: 2]
    #[arg(long, alias = "max-retries", value_name = "N", help_heading = "Agents")]
    agent_max_retries: Option<u32>,

    /// The pauses before retries; the last repeats [default: 15 45]
    #[arg(long, value_name = "DURATION", num_args = 1.., value_delimiter = ',', help_heading = "Agents")]
    agent_retry_backoff_seconds: Vec<Seconds>,

    /// Reviewer calls at once [default: 4, or one for each reviewer]
    #[arg(long, value_name = "N", help_heading = "Agents")]
    pub jobs: Option<NonZeroUsize>,

    /// The largest review prompt; a larger diff is read in parts [default: 240000]
    #[arg(long, value_name = "BYTES", help_heading = "Agents")]
    prompt_budget: Option<usize>,

    /// Who reshapes a malformed reply [default: the seat that wrote it]
    #[arg(long, value_name = "SEAT", help_heading = "Agents")]
    repair_backend: Option<SeatSpec>,

    /// The model that reshapes a malformed reply
    #[arg(long, value_name = "MODEL", help_heading = "Agents")]
    repair_model: Option<String>,

    /// The time limit for reshaping a reply [default: 2m]
    #[arg(long, value_name = "DURATION", help_heading = "Agents")]
    repair_timeout_seconds: Option<Seconds>,

    /// Lift the coder's sandbox and permission checks; never a reviewer's
    #[arg(long, help_heading = "Agents")]
    dangerous_agent_permissions: bool,

    /// Leave the repository's orientation out of prompts
    #[arg(long, help_heading = "Agents", conflicts_with_all = ["refresh_agent_memory", "refresh_test_profile", "agent_memory_dir"])]
    no_agent_memory: bool,

    /// Build the repository's orientation afresh
    #[arg(long, help_heading = "Agents")]
    refresh_agent_memory: bool,

    /// Detect the orientation's test commands afresh
    #[arg(long, help_heading = "Agents")]
    refresh_test_profile: bool,

    /// Where the orientation is cached
    #[arg(long, value_name = "DIR", help_heading = "Agents")]
    agent_memory_dir: Option<PathBuf>,

    #[command(flatten)]
    pub agents: AgentFlags,

    #[command(flatten)]
    containment: ContainmentFlags,

    /// Where prompts, replies and output are kept
    #[arg(
        long,
        alias = "artifacts-dir",
        value_name = "DIR",
        help_heading = "Output"
    )]
    log_dir: Option<PathBuf>,

    /// Also append the progress lines to this file
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub progress_log: Option<PathBuf>,

    /// How often a running task is reported off a terminal; 0 never [default: 30]
    #[arg(long, value_name = "DURATION", help_heading = "Output")]
    heartbeat_seconds: Option<Seconds>,

    #[command(flatten)]
    pub unattended: UnattendedFlags,

    // These two ask for what is now always so.
    #[arg(long, hide = true)]
    review_parallel: bool,
    #[arg(long, hide = true)]
    allow_shared_dir: bool,
}

impl RunFlags {
    pub async fn settings(&self) -> Result<Value> {
        let absolute = |path: &Option<PathBuf>| path.as_ref().map(std::path::absolute).transpose();
        let own = json!({
            "coder": self.coder,
            "arbiter": self.arbiter,
            "host": self.host,
            "provider_pool": self.provider_pool,
            "max_rounds": self.max_rounds,
            "instructions": self.instructions,
            "test_command": self.test_command,
            "test_workdir": match &self.test_workdir {
                Some(dir) => Some(super::target::within_checkout(dir).await?),
                None => None,
            },
            "test_timeout": self.test_timeout,
            "pre_review_tests": self.no_pre_review_tests.then_some(false),
            "verify_findings": self.verify_findings.then_some(true),
            "timeout": self.timeout,
            "inactivity_timeout": self.inactivity_timeout,
            "agent_max_retries": self.agent_max_retries,
            "agent_retry_backoff_seconds": self.agent_retry_backoff_seconds,
            "jobs": self.jobs,
            "prompt_budget": self.prompt_budget,
            "repair_backend": self.repair_backend,
            "repair_model": self.repair_model,
            "repair_timeout": self.repair_timeout_seconds,
            "dangerous_agent_permissions": self.dangerous_agent_permissions.then_some(true),
            "agent_memory": self.no_agent_memory.then_some(false),
            "agent_memory_dir": absolute(&self.agent_memory_dir)?,
            "log_dir": absolute(&self.log_dir)?,
            "heartbeat_seconds": self.heartbeat_seconds,
            "agents": self.agents.settings,
        });
        Ok(joined(
            joined(own, self.containment.settings()),
            joined(self.verdict.settings(), self.unattended.settings()),
        ))
    }

    pub fn refresh(&self) -> Refresh {
        match (self.refresh_agent_memory, self.refresh_test_profile) {
            (true, _) => Refresh::Everything,
            (false, true) => Refresh::TestProfile,
            (false, false) => Refresh::Nothing,
        }
    }
}

/// The keys of two JSON objects in one.
pub fn joined(mut first: Value, second: Value) -> Value {
    if let (Some(first), Value::Object(second)) = (first.as_object_mut(), second) {
        first.extend(second);
    }
    first
}
