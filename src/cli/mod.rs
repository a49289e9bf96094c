//! Parses a command, calls a workflow, and prints. Each command has its file.

mod actions;
mod agent_flags;
mod ask;
mod bot_flags;
mod ci_flags;
mod clean;
mod completions;
mod decide;
mod demo;
mod detach;
mod discuss;
mod doctor;
mod flags;
mod flow;
mod gates;
mod hand_in;
mod help;
mod hook;
mod implement;
mod input;
mod invocation;
mod issue;
mod line;
mod man;
mod output;
mod plan_round;
mod pr;
mod resume;
mod review;
mod run;
mod schedule;
mod serve;
mod skill;
mod stages;
mod stats;
mod status;
mod target;
mod task;
mod threads;
mod unattended_flags;
mod verify;
mod watch;
mod work;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{FromArgMatches, Parser, Subcommand};

use self::output::Signals;
use crate::error::{Failure, FailureKind};
use crate::process::shim;
use crate::workflow;

/// They print JSON, whatever happens.
const STEPS: [&str; 8] = [
    "plan-round",
    "task-round",
    "pr-round",
    "pr-fix",
    "implement",
    "decompose",
    "complete-host-review",
    "retry-validate",
];

/// One coding agent writes, other vendors' agents review, and a loop carries the findings between them.
#[derive(Parser)]
#[command(name = "agent-loop", bin_name = "agent-loop", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Print JSON on stdout, errors included
    #[arg(long, global = true, overrides_with = "json", help_heading = "Output")]
    json: bool,

    /// Print no progress
    #[arg(short, long, global = true, help_heading = "Output")]
    quiet: bool,

    /// Trace each command and request on stderr; twice for more
    #[arg(short, long, global = true, action = clap::ArgAction::Count, help_heading = "Output")]
    verbose: u8,

    /// Marks the process that `--detach` starts.
    #[arg(long, hide = true)]
    job_dir: Option<PathBuf>,

    /// Marks the process that `resume` starts.
    #[arg(long, hide = true)]
    resumes: Option<PathBuf>,

    /// `watch` started this run.
    #[arg(long, hide = true)]
    watched: bool,
}

// In the order of `--help`, which groups them: see `help::GROUPS`.
#[derive(Subcommand)]
enum Command {
    /// Review and fix a range of local commits, until approved
    Review(review::Args),
    /// Plan a task, then code it, on this branch; you confirm each
    Work(work::Args),
    /// Review and fix a GitHub pull request, until approved
    Pr(pr::LoopArgs),
    /// Fix what a pull request's review bots find, until they are content
    Threads(threads::Args),
    /// Take a GitHub issue to an approved plan or pull request
    Issue(issue::Args),
    /// File a task in plain words as an issue, and go on as `issue` does
    Task(task::LoopArgs),
    /// Have several agents debate an issue, and post where they stand
    Discuss(discuss::Args),
    /// One round of review on an issue's plan
    PlanRound(plan_round::Args),
    /// File a task as an issue, and have one round of review on its plan
    TaskRound(task::RoundArgs),
    /// One round of review on a pull request
    PrRound(pr::RoundArgs),
    /// One coder turn on a pull request's blocking round
    PrFix(pr::StepArgs),
    /// Have an issue coded, and open its pull request
    Implement(implement::Args),
    /// File an issue for each phase of a plan
    Decompose(implement::PlanArgs),
    /// Hand in the host's answer to a request
    CompleteHostReview(hand_in::HostArgs),
    /// Accept a saved reply that you have corrected
    RetryValidate(hand_in::RepairArgs),
    /// Show where a run stands, round by round
    Status(status::Args),
    /// Exit 0 only if the current head is approved by all required reviewers
    Verify(verify::Args),
    /// Rule on an item, allow more rounds, answer a question, or confirm work
    Decide(decide::Args),
    /// Go on with the runs that a quota or a kill has stopped
    Resume(resume::Args),
    /// Have a systemd timer resume a paused run
    Schedule(schedule::Args),
    /// Work through labelled pull requests and issues
    Watch(watch::Args),
    /// Sum up the finished runs, and what each reviewer found
    Stats(stats::Args),
    /// Run flows, and serve a page that shows every run on this machine
    Serve(serve::Args),
    /// Start and steer flows, whose coder is a live session in tmux
    #[command(subcommand)]
    Flow(flow::Command),
    /// Run the loop on a throwaway repository, with scripted agents
    Demo(demo::Args),
    /// Check git, GitHub access, the agents and the settings
    Doctor(doctor::Args),
    #[command(flatten)]
    Gates(gates::Command),
    /// Install the skill that teaches an agent these commands
    #[command(subcommand)]
    Skill(skill::Command),
    /// What the hooks of `skill install --hooks` run; reads the event on stdin
    Hook,
    /// Remove old checkouts and logs
    Clean(clean::Args),
    /// Print a script that completes commands and flags in your shell
    Completions(completions::Args),
    /// Print or install the man pages
    Man(man::Args),
}

/// The flags that every command takes.
#[derive(Debug, Clone, Copy)]
struct Global {
    json: bool,
    quiet: bool,
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let args = line::arguments();
    match args.get(1).and_then(|first| first.to_str()) {
        Some(shim::ARGUMENT) => return shim::main(&args[2..]),
        Some(workflow::demo::ARGUMENT) => return demo::seat(&args[2..]),
        _ => {}
    }
    let is_step = line::place_of_command(&args).is_some_and(|place| STEPS.iter().any(|step| args[place] == *step));
    let parsed =
        help::command().try_get_matches_from(&args).and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    let (cli, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => return output::usage_error(&error, is_step || args.iter().any(|arg| arg == "--json")),
    };
    trace(cli.verbose);
    cli.resumes.iter().for_each(|journal| invocation::resumes(journal));
    if cli.watched {
        invocation::mark_watched();
    }
    let global =
        Global { json: cli.json || is_step || cli.command.wants_json() || cli.job_dir.is_some(), quiet: cli.quiet };
    let detaches =
        matches.subcommand().is_some_and(|(_, flags)| matches!(flags.try_get_one::<bool>("detach"), Ok(Some(true))));
    let result = match &cli.job_dir {
        Some(dir) => detach::begin(dir).and_then(|()| run(cli.command, global)),
        None if detaches => detach::launch(&args, global),
        None => run(cli.command, global),
    };
    let code = result.unwrap_or_else(|error| output::failure(&workflow::explain(&error), global));
    detach::end(code);
    ExitCode::from(code)
}

fn run(command: Command, global: Global) -> Result<u8> {
    on_runtime(async {
        let mut signals = Signals::listen()?;
        // A run answers a signal itself, with its result; that is why it is polled first.
        let result = tokio::select! {
            biased;
            result = command.run(global) => result,
            code = signals.unanswered() => Ok(output::interrupted(code, global)),
        };
        let code = result.unwrap_or_else(|error| output::failure(&workflow::explain(&error), global));
        invocation::wind_up(code).await;
        Ok(code)
    })
}

impl Command {
    fn wants_json(&self) -> bool {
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

    /// Returns the exit code.
    async fn run(self, global: Global) -> Result<u8> {
        match self {
            Self::Review(args) => review::run(args, global).await,
            Self::Pr(args) => pr::run_loop(args, global).await,
            Self::Threads(args) => threads::run(args, global).await,
            Self::Hook => hook::run().await,
            Self::Discuss(args) => discuss::run(args, global).await,
            Self::PrRound(args) => pr::run_round(args, global).await,
            Self::PrFix(args) => pr::run_fix(args, global).await,
            Self::Status(args) => status::run(args, global).await,
            Self::Verify(args) => verify::run(args, global).await,
            Self::Decide(args) => decide::run(args, global).await,
            Self::Work(args) => work::run(args, global).await,
            Self::Issue(args) => issue::run(args, global).await,
            Self::Task(args) => task::run_loop(args, global).await,
            Self::PlanRound(args) => plan_round::run(args, global).await,
            Self::TaskRound(args) => task::run_round(args, global).await,
            Self::Implement(args) => implement::run(args, global).await,
            Self::Decompose(args) => implement::decompose(args, global).await,
            Self::CompleteHostReview(args) => hand_in::complete_host_review(args, global).await,
            Self::Skill(command) => skill::run(command, global).await,
            Self::RetryValidate(args) => hand_in::retry_validate(&args),
            Self::Resume(args) => resume::run(args, global).await,
            Self::Schedule(args) => schedule::run(args, global).await,
            Self::Watch(args) => watch::run(args, global).await,
            Self::Stats(args) => stats::run(args, global).await,
            Self::Serve(args) => serve::run(args, global).await,
            Self::Flow(command) => flow::run(command, global).await,
            Self::Demo(args) => demo::run(args, global).await,
            Self::Doctor(args) => doctor::run(args, global).await,
            Self::Gates(command) => command.run(global).await,
            Self::Clean(args) => clean::run(args, global).await,
            Self::Completions(args) => Ok(completions::run(&args, global)),
            Self::Man(args) => man::run(&args, global),
        }
    }
}

/// One thread is enough: all the work is waiting on children and on GitHub.
fn on_runtime(command: impl Future<Output = Result<u8>>) -> Result<u8> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| {
        Failure::of(FailureKind::Error, format!("cannot start: {error}"), "check the limits on open files")
    })?;
    let tasks = tokio::task::LocalSet::new();
    let result = tasks.block_on(&runtime, Box::pin(command));
    // Dropping the tasks kills their children. A thread may still be waiting for a key or a lock.
    runtime.block_on(async { drop(tasks) });
    runtime.shutdown_background();
    result
}

fn trace(verbosity: u8) {
    use tracing::Level;
    use tracing_subscriber::prelude::*;

    let filter = match verbosity {
        0 => return,
        1 => tracing_subscriber::filter::Targets::new().with_target("agent_loop", Level::DEBUG),
        _ => tracing_subscriber::filter::Targets::new().with_default(Level::DEBUG),
    };
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(std::io::stderr))
        .with(filter)
        .init();
}
