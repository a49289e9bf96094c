//! The flags of the commands that call agents, as the strongest layer of settings.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use super::agents::AgentFlags;
use super::containment::ContainmentFlags;
use super::defaults::with_default;
use super::unattended::UnattendedFlags;
use crate::config::{SeatSpec, Seconds, SettingsPatch};
use crate::engine::{Mode, Severity};
use crate::error::usage;
use crate::git::Repository;
use crate::prompt::memory::Refresh;

/// Whose word counts. `status` and `verify` take these too.
#[derive(Debug, Args)]
#[command(next_help_heading = "Review")]
pub struct VerdictFlags {
    /// A reviewer, as NAME[:MODEL][@EFFORT]; repeat it for more. All must approve
    #[arg(
        long,
        value_name = "AGENT",
        value_delimiter = ',',
        help_heading = "Agents"
    )]
    reviewer: Vec<SeatSpec>,

    /// Several reviewers, separated by blanks or commas
    #[arg(long, value_name = "AGENT", num_args = 1.., value_delimiter = ',', help_heading = "Agents")]
    reviewers: Vec<SeatSpec>,

    /// The lowest severity that blocks: critical, high, medium or low [default: medium]
    #[arg(long, value_name = "SEVERITY")]
    block_on: Option<Severity>,

    /// Leave paths out of the review, written as in .gitignore; repeatable
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
}

impl VerdictFlags {
    pub fn apply(&self, patch: &mut SettingsPatch) {
        patch.reviewers = [self.reviewer.as_slice(), &self.reviewers].concat();
        patch.block_on = self.block_on;
        patch.exclude = self.exclude.clone();
    }
}

#[derive(Debug, Args)]
pub struct RunFlags {
    #[command(flatten)]
    verdict: VerdictFlags,

    /// Who plans, codes and fixes, as NAME[:MODEL][@EFFORT]; `host` is you
    #[arg(long, alias = "cli", value_name = "AGENT", help_heading = "Agents")]
    coder: Option<SeatSpec>,

    /// An agent of a third vendor that settles disputes
    #[arg(long, value_name = "AGENT", help_heading = "Agents")]
    arbiter: Option<SeatSpec>,

    /// The agent that is calling agent-loop: it gets its requests in a folder, and is not started
    #[arg(
        long,
        value_name = "AGENT",
        overrides_with = "host",
        help_heading = "Agents"
    )]
    host: Option<SeatSpec>,

    /// The agents from which the coder and the reviewer are chosen, if you name none
    #[arg(
        long,
        value_name = "A,B",
        value_delimiter = ',',
        help_heading = "Agents"
    )]
    provider_pool: Vec<SeatSpec>,

    /// The round limit [default: 3 for local work, 10 on GitHub]
    #[arg(long, alias = "max-iterations", value_name = "N")]
    max_rounds: Option<NonZeroU32>,

    /// Tell every agent what matters in this run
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

    /// A shell command that installs what the tests need, in each checkout
    #[arg(long, value_name = "COMMAND", help_heading = "Tests")]
    setup_command: Option<String>,

    /// The folder of the repository in which the test command runs
    #[arg(long, value_name = "DIR", help_heading = "Tests")]
    test_workdir: Option<PathBuf>,

    #[arg(
        long,
        alias = "coder-test-command-timeout-seconds",
        value_name = "DURATION",
        help_heading = "Tests",
        help = with_default("The test command's time limit", |settings| settings.test_timeout)
    )]
    test_timeout: Option<Seconds>,

    /// Run the tests only once the reviewers have approved
    #[arg(long, help_heading = "Tests")]
    no_pre_review_tests: bool,

    /// Run each finding's `repro` command, which a reviewer wrote, before and after the fix
    #[arg(long, help_heading = "Tests")]
    verify_findings: bool,

    // Messages call this flag by its alias, since `threads` gives `--timeout` another meaning.
    #[arg(
        long,
        visible_alias = "turn-timeout",
        value_name = "DURATION",
        help_heading = "Agent calls",
        help = with_default("The time limit of one turn", |settings| settings.timeout)
    )]
    timeout: Option<Seconds>,

    #[arg(
        long,
        value_name = "DURATION",
        help_heading = "Agent calls",
        help = with_default("End a turn that is silent this long outside a tool call; 0 never does", |settings| settings.inactivity_timeout)
    )]
    inactivity_timeout: Option<Seconds>,

    #[arg(
        long,
        alias = "max-retries",
        value_name = "N",
        help_heading = "Agent calls",
        help = with_default("Retries after a transient failure", |settings| settings.agent_max_retries)
    )]
    agent_max_retries: Option<u32>,

    #[arg(
        long,
        value_name = "DURATION",
        num_args = 1..,
        value_delimiter = ',',
        help_heading = "Agent calls",
        help = with_default("The pauses before retries; the last repeats", |settings| settings.agent_retry_backoff_seconds)
    )]
    agent_retry_backoff_seconds: Vec<Seconds>,

    /// Reviewer calls at once [default: 4, or one for each reviewer]
    #[arg(long, value_name = "N", help_heading = "Agent calls")]
    pub jobs: Option<NonZeroUsize>,

    #[arg(
        long,
        value_name = "BYTES",
        help_heading = "Agent calls",
        help = with_default("The largest review prompt; a larger diff is read in parts", |settings| settings.prompt_budget)
    )]
    prompt_budget: Option<usize>,

    /// Who reshapes a malformed reply [default: the agent that wrote it]
    #[arg(long, value_name = "AGENT", help_heading = "Agent calls")]
    repair_backend: Option<SeatSpec>,

    /// The model that reshapes a malformed reply
    #[arg(long, value_name = "MODEL", help_heading = "Agent calls")]
    repair_model: Option<String>,

    #[arg(
        long,
        value_name = "DURATION",
        help_heading = "Agent calls",
        help = with_default("The time limit for reshaping a reply", |settings| settings.repair_timeout)
    )]
    repair_timeout_seconds: Option<Seconds>,

    /// Lift the coder's sandbox and permission checks; never a reviewer's
    #[arg(long, help_heading = "Agent calls")]
    dangerous_agent_permissions: bool,

    /// Leave the summary of the repository's layout out of prompts
    #[arg(long, help_heading = "Agent calls", conflicts_with_all = ["refresh_agent_memory", "refresh_test_profile", "agent_memory_dir"])]
    no_agent_memory: bool,

    /// Make the summary of the repository's layout afresh
    #[arg(long, help_heading = "Agent calls")]
    refresh_agent_memory: bool,

    /// Detect the test commands in that summary afresh
    #[arg(long, help_heading = "Agent calls")]
    refresh_test_profile: bool,

    /// Where that summary is cached
    #[arg(long, value_name = "DIR", help_heading = "Agent calls")]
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

    #[arg(
        long,
        value_name = "DURATION",
        help_heading = "Output",
        help = with_default("How often a running task is reported off a terminal; 0 never", |settings| settings.heartbeat_seconds)
    )]
    heartbeat_seconds: Option<Seconds>,

    #[command(flatten)]
    pub unattended: UnattendedFlags,

    // These two flags of coding-review-agent-loop ask for what is now the default.
    #[arg(long, hide = true)]
    review_parallel: bool,
    #[arg(long, hide = true)]
    allow_shared_dir: bool,
}

impl RunFlags {
    pub async fn settings(&self) -> Result<SettingsPatch> {
        let mut patch = SettingsPatch::default();
        self.apply(&mut patch).await?;
        Ok(patch)
    }

    async fn apply(&self, patch: &mut SettingsPatch) -> Result<()> {
        let absolute = |path: &Option<PathBuf>| path.as_ref().map(std::path::absolute).transpose();
        patch.coder = self.coder.clone();
        patch.arbiter = self.arbiter.clone();
        patch.host = self.host.clone();
        patch.provider_pool = self.provider_pool.clone();
        patch.max_rounds = self.max_rounds;
        patch.instructions = self.instructions.clone();
        patch.test_command = self.test_command.clone();
        patch.setup_command = self.setup_command.clone();
        patch.test_timeout = self.test_timeout;
        patch.pre_review_tests = self.no_pre_review_tests.then_some(false);
        patch.verify_findings = self.verify_findings.then_some(true);
        patch.timeout = self.timeout;
        patch.inactivity_timeout = self.inactivity_timeout;
        patch.agent_max_retries = self.agent_max_retries;
        patch.jobs = self.jobs;
        patch.prompt_budget = self.prompt_budget;
        patch.repair_backend = self.repair_backend.clone();
        patch.repair_model = self.repair_model.clone();
        patch.repair_timeout = self.repair_timeout_seconds;
        patch.dangerous_agent_permissions = self.dangerous_agent_permissions.then_some(true);
        patch.agent_memory = self.no_agent_memory.then_some(false);
        patch.heartbeat_seconds = self.heartbeat_seconds;
        patch.agent_memory_dir = absolute(&self.agent_memory_dir)?;
        patch.log_dir = absolute(&self.log_dir)?;
        if let Some(dir) = &self.test_workdir {
            patch.test_workdir = Some(within_checkout(dir).await?);
        }
        if !self.agent_retry_backoff_seconds.is_empty() {
            patch.agent_retry_backoff_seconds = Some(self.agent_retry_backoff_seconds.clone());
        }
        self.verdict.apply(patch);
        self.containment.apply(patch);
        self.unattended.apply(patch);
        self.agents.apply(patch);
        Ok(())
    }

    pub fn refresh(&self) -> Refresh {
        if self.refresh_agent_memory {
            Refresh::Everything
        } else if self.refresh_test_profile {
            Refresh::TestProfile
        } else {
            Refresh::Nothing
        }
    }
}

/// What `--triage` and `--review-only` make of a loop.
pub fn loop_mode(triage: bool, review_only: bool) -> Mode {
    if triage {
        Mode::Triage
    } else if review_only {
        Mode::Review
    } else {
        Mode::Loop
    }
}

/// A folder as a path from the top of its checkout, since tests run in a checkout of ours.
async fn within_checkout(dir: &Path) -> Result<PathBuf> {
    if dir.is_relative()
        && !dir
            .components()
            .any(|part| part == std::path::Component::ParentDir)
    {
        return Ok(dir.to_owned());
    }
    let outside = || {
        usage(
            format!(
                "--test-workdir {} is not a folder of a git checkout",
                dir.display()
            ),
            "give it as a path from the top of the repository",
        )
    };
    let dir = dir.canonicalize().map_err(|_| outside())?;
    let repository = Repository::discover(&dir).await?.ok_or_else(outside)?;
    Ok(Path::new(".").join(dir.strip_prefix(repository.root()).map_err(|_| outside())?))
}
