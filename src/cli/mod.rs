//! Parses a command, calls a workflow, and prints. Each command has its file.

mod commands;
mod flags;
mod help;
mod invocation;
mod terminal;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{FromArgMatches, Parser, Subcommand};

use self::terminal::output::Signals;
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
    #[arg(
        short,
        long,
        global = true,
        overrides_with = "quiet",
        help_heading = "Output"
    )]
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
    /// Exit 0 only if the current head is approved by all required reviewers
    Verify(commands::verify::Args),
    /// Rule on an item, allow more rounds, answer a question, or confirm work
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

/// The flags that every command takes.
#[derive(Debug, Clone, Copy)]
struct Global {
    json: bool,
    quiet: bool,
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    crate::seat::register_agent_names();
    let args = invocation::command_line::arguments();
    match args.get(1).and_then(|first| first.to_str()) {
        Some(shim::ARGUMENT) => return shim::main(&args[2..]),
        Some(workflow::admin::demo::ARGUMENT) => return commands::demo::seat(&args[2..]),
        _ => {}
    }
    let is_step = invocation::command_line::place_of_command(&args)
        .is_some_and(|place| STEPS.iter().any(|step| args[place] == *step));
    let parsed = help::command()
        .try_get_matches_from(&args)
        .and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    let (cli, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => {
            return terminal::output::usage_error(
                &error,
                is_step || args.iter().any(|arg| arg == "--json"),
            );
        }
    };
    trace(cli.verbose);
    cli.resumes
        .iter()
        .for_each(|journal| invocation::lifecycle::resumes(journal));
    if cli.watched {
        invocation::lifecycle::mark_watched();
    }
    let global = Global {
        json: cli.json || is_step || cli.command.wants_json() || cli.job_dir.is_some(),
        quiet: cli.quiet,
    };
    let detaches = matches
        .subcommand()
        .is_some_and(|(_, flags)| matches!(flags.try_get_one::<bool>("detach"), Ok(Some(true))));
    let result = match &cli.job_dir {
        Some(dir) => invocation::detach::begin(dir).and_then(|()| run(cli.command, global)),
        None if detaches => invocation::detach::launch(&args, global),
        None => run(cli.command, global),
    };
    let code = result
        .unwrap_or_else(|error| terminal::output::failure(&workflow::explain(&error), global));
    invocation::detach::end(code);
    ExitCode::from(code)
}

fn run(command: Command, global: Global) -> Result<u8> {
    on_runtime(async {
        let mut signals = Signals::listen()?;
        // A run answers a signal itself, with its result; that is why it is polled first.
        let result = tokio::select! {
            biased;
            result = command.run(global) => result,
            code = signals.unanswered() => Ok(terminal::output::interrupted(code, global)),
        };
        let code = result
            .unwrap_or_else(|error| terminal::output::failure(&workflow::explain(&error), global));
        invocation::lifecycle::wind_up(code).await;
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
            Self::Review(args) => commands::review::run(args, global).await,
            Self::Pr(args) => commands::pr::run_loop(args, global).await,
            Self::Threads(args) => commands::threads::run(args, global).await,
            Self::Hook => commands::hook::run().await,
            Self::Discuss(args) => commands::discuss::run(args, global).await,
            Self::PrRound(args) => commands::pr::run_round(args, global).await,
            Self::PrFix(args) => commands::pr::run_fix(args, global).await,
            Self::Status(args) => commands::status::run(args, global).await,
            Self::Verify(args) => commands::verify::run(args, global).await,
            Self::Decide(args) => commands::decide::run(args, global).await,
            Self::Work(args) => commands::work::run(args, global).await,
            Self::Issue(args) => commands::issue::run(args, global).await,
            Self::Task(args) => commands::task::run_loop(args, global).await,
            Self::PlanRound(args) => commands::plan_round::run(args, global).await,
            Self::TaskRound(args) => commands::task::run_round(args, global).await,
            Self::Implement(args) => commands::implement::run(args, global).await,
            Self::Decompose(args) => commands::implement::decompose(args, global).await,
            Self::CompleteHostReview(args) => {
                commands::hand_in::complete_host_review(args, global).await
            }
            Self::Skill(command) => commands::skill::run(command, global).await,
            Self::RetryValidate(args) => commands::hand_in::retry_validate(&args),
            Self::Resume(args) => commands::resume::run(args, global).await,
            Self::Schedule(args) => commands::schedule::run(args, global).await,
            Self::Watch(args) => commands::watch::run(args, global).await,
            Self::Stats(args) => commands::stats::run(args, global).await,
            Self::Serve(args) => commands::serve::run(args, global).await,
            Self::Flow(command) => commands::flow::run(command, global).await,
            Self::Demo(args) => commands::demo::run(args, global).await,
            Self::Doctor(args) => commands::doctor::run(args, global).await,
            Self::Gates(command) => command.run(global).await,
            Self::Clean(args) => commands::clean::run(args, global).await,
            Self::Completions(args) => Ok(commands::completions::run(&args, global)),
            Self::Man(args) => commands::man::run(&args, global),
        }
    }
}

/// One thread is enough: all the work is waiting on children and on GitHub.
fn on_runtime(command: impl Future<Output = Result<u8>>) -> Result<u8> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let runtime = runtime.map_err(|error| {
        Failure::of(
            FailureKind::Error,
            format!("cannot start: {error}"),
            "check the limits on open files",
        )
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
