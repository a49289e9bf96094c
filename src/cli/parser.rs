//! The commands and the global flags, and which function runs each command.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand};

use super::commands;
use super::invocation::context::Invocation;
use super::terminal::reply::Reply;

/// The commands that print JSON, whatever happens.
pub const STEPS: [&str; 8] = [
    "plan-round",
    "task-round",
    "pr-round",
    "pr-fix",
    "implement",
    "decompose",
    "complete-host-review",
    "retry-validate",
];

/// One coding agent writes, other vendors' agents review, until they approve.
#[derive(Parser)]
#[command(name = "agent-loop", bin_name = "agent-loop", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// Print JSON on stdout, errors included
    #[arg(long, global = true, overrides_with = "json", help_heading = "Output")]
    pub json: bool,

    /// Print no progress
    #[arg(
        short,
        long,
        global = true,
        overrides_with = "quiet",
        help_heading = "Output"
    )]
    pub quiet: bool,

    /// Trace each command and request on stderr; twice for more
    #[arg(short, long, global = true, action = clap::ArgAction::Count, help_heading = "Output")]
    pub verbose: u8,

    /// Marks the process that `--detach` starts.
    #[arg(long, hide = true)]
    pub job_dir: Option<PathBuf>,

    /// Marks the process that `resume` starts.
    #[arg(long, hide = true)]
    pub resumes: Option<PathBuf>,

    /// Set by the page: the folder of the run that this process goes on with.
    #[arg(long, hide = true)]
    pub continues: Option<PathBuf>,

    /// `watch` started this run.
    #[arg(long, hide = true)]
    pub watched: bool,
}

// In the order of `--help`, which groups them: see `help::GROUPS`.
#[derive(Subcommand)]
pub enum Command {
    /// Review and fix local commits or uncommitted work, until approved
    Review(commands::review::Args),
    /// Plan a task, then code it, on this branch; you confirm each
    Work(commands::work::Args),
    /// Review and fix a GitHub pull request, until approved
    Pr(commands::pr::LoopArgs),
    /// Fix what a pull request's review bots find, until they are content
    Threads(commands::threads::Args),
    /// Take a GitHub issue to an approved plan or pull request
    Issue(commands::issue::Args),
    /// File a task in plain words as an issue, and go on as `issue` does
    Task(commands::task::LoopArgs),
    /// Have several agents debate an issue, and post where they stand
    Discuss(commands::discuss::Args),
    /// One round of review on an issue's plan
    PlanRound(commands::plan_round::Args),
    /// File a task as an issue, and have one round of review on its plan
    TaskRound(commands::task::RoundArgs),
    /// One round of review on a pull request
    PrRound(commands::pr::RoundArgs),
    /// One coder turn on a pull request's blocking round
    PrFix(commands::pr::StepArgs),
    /// Have an issue coded, and open its pull request
    Implement(commands::implement::Args),
    /// File an issue for each phase of a plan
    Decompose(commands::implement::PlanArgs),
    /// Hand in the host's answer to a request
    CompleteHostReview(commands::hand_in::HostArgs),
    /// Accept a saved reply that you have corrected
    RetryValidate(commands::hand_in::RepairArgs),
    /// Show where a run stands, round by round
    Status(commands::status::Args),
    /// Print a run's findings, its fixes or its calls in full
    Show(commands::show::Args),
    /// Take back a run's fixes
    Undo(commands::undo::Args),
    /// End a running or paused run for good
    Stop(commands::stop::Args),
    /// Exit 0 only if the current head is approved by all required reviewers
    Verify(commands::verify::Args),
    /// Dismiss or uphold a finding, allow more rounds, answer a question, or confirm work
    Decide(commands::decide::Args),
    /// Go on with the runs that a quota or a kill has stopped
    Resume(commands::resume::Args),
    /// Have a systemd timer resume a paused run
    Schedule(commands::schedule::Args),
    /// Work through labelled pull requests and issues
    Watch(commands::watch::Args),
    /// Sum up the finished runs, and what each reviewer found
    Stats(commands::stats::Args),
    /// Run flows, and serve a page that shows every run on this machine
    Serve(commands::serve::Args),
    /// Start and steer flows, whose coder is a live session in tmux
    #[command(subcommand)]
    Flow(commands::flow::Command),
    /// Run the loop on a throwaway repository, with scripted agents
    Demo(commands::demo::Args),
    /// Check git, GitHub access, the agents and the settings
    Doctor(commands::doctor::Args),
    #[command(flatten)]
    Gates(commands::gates::Command),
    /// Install the skill that teaches an agent these commands
    #[command(subcommand)]
    Skill(commands::skill::Command),
    /// What the hooks of `skill install --hooks` run; reads the event on stdin
    Hook,
    /// Remove old checkouts and logs
    Clean(commands::clean::Args),
    /// Print a script that completes commands and flags in your shell
    Completions(commands::completions::Args),
    /// Print or install the man pages
    Man(commands::man::Args),
}

impl Command {
    pub fn wants_json(&self) -> bool {
        match self {
            Self::Review(args) => args.format.is_json(),
            Self::Pr(args) => args.format.is_json(),
            Self::Threads(args) => args.format.is_json(),
            Self::Issue(args) => args.rest.format.is_json(),
            Self::Task(args) => args.rest.format.is_json(),
            Self::Work(args) => args.format.is_json(),
            Self::Status(args) => args.format.is_json(),
            _ => false,
        }
    }

    pub async fn run(self, invocation: &Invocation) -> Result<Reply> {
        match self {
            Self::Review(args) => commands::review::run(args, invocation).await,
            Self::Pr(args) => commands::pr::run_loop(args, invocation).await,
            Self::Threads(args) => commands::threads::run(args, invocation).await,
            Self::Hook => commands::hook::run().await,
            Self::Discuss(args) => commands::discuss::run(args, invocation).await,
            Self::PrRound(args) => commands::pr::run_round(args, invocation).await,
            Self::PrFix(args) => commands::pr::run_fix(args, invocation).await,
            Self::Status(args) => commands::status::run(args, invocation).await,
            Self::Show(args) => commands::show::run(args, invocation).await,
            Self::Undo(args) => commands::undo::run(args, invocation).await,
            Self::Stop(args) => commands::stop::run(args, invocation).await,
            Self::Verify(args) => commands::verify::run(args, invocation).await,
            Self::Decide(args) => commands::decide::run(args, invocation).await,
            Self::Work(args) => commands::work::run(args, invocation).await,
            Self::Issue(args) => commands::issue::run(args, invocation).await,
            Self::Task(args) => commands::task::run_loop(args, invocation).await,
            Self::PlanRound(args) => commands::plan_round::run(args, invocation).await,
            Self::TaskRound(args) => commands::task::run_round(args, invocation).await,
            Self::Implement(args) => commands::implement::run(args, invocation).await,
            Self::Decompose(args) => commands::implement::decompose(args, invocation).await,
            Self::CompleteHostReview(args) => {
                commands::hand_in::complete_host_review(args, invocation).await
            }
            Self::Skill(command) => commands::skill::run(command).await,
            Self::RetryValidate(args) => commands::hand_in::retry_validate(&args),
            Self::Resume(args) => commands::resume::run(args, invocation).await,
            Self::Schedule(args) => commands::schedule::run(args).await,
            Self::Watch(args) => commands::watch::run(args, invocation).await,
            Self::Stats(args) => commands::stats::run(args).await,
            Self::Serve(args) => commands::serve::run(args, invocation).await,
            Self::Flow(command) => commands::flow::run(command).await,
            Self::Demo(args) => commands::demo::run(args, invocation).await,
            Self::Doctor(args) => commands::doctor::run(args, invocation).await,
            Self::Gates(command) => command.run(invocation).await,
            Self::Clean(args) => commands::clean::run(args, invocation).await,
            Self::Completions(args) => Ok(commands::completions::run(&args, invocation)),
            Self::Man(args) => commands::man::run(&args, invocation),
        }
    }
}
