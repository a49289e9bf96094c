//! Parses a command, calls a workflow, and prints. Each command has its file.

mod commands;
mod flags;
mod help;
mod invocation;
mod parser;
mod terminal;

use std::ffi::OsString;
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::Result;
use clap::FromArgMatches;

use self::invocation::command_line::CommandLine;
use self::invocation::context::Invocation;
use self::invocation::lifecycle::Lifecycle;
use self::invocation::{aliases, detach};
use self::parser::{Cli, Command, STEPS};
use self::terminal::output::{self, Audience};
use self::terminal::reply::Reply;
use self::terminal::signals::Signals;
use crate::error::{Failure, FailureKind};
use crate::process::shim;
use crate::workflow;
use crate::workflow::unattended::exit::Exit;

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    crate::seat::register_agent_names();
    let args = aliases::arguments();
    match args.get(1).and_then(|first| first.to_str()) {
        Some(shim::ARGUMENT) => shim::main(&args[2..]),
        Some(workflow::admin::demo::ARGUMENT) => {
            let reply = or_failure(commands::demo::seat(&args[2..]));
            output::final_exit(print(&reply, Audience::Person)).into()
        }
        _ => parse_and_run(&args).into(),
    }
}

fn parse_and_run(args: &[OsString]) -> Exit {
    let is_step = aliases::place_of_command(args)
        .is_some_and(|place| STEPS.iter().any(|step| args[place] == *step));
    let mut root = help::command();
    let parsed = root
        .try_get_matches_from_mut(args)
        .and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    let (cli, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => {
            let wants_json = is_step || args.iter().any(|arg| arg == "--json");
            let error = help::shorten(error, args);
            return output::final_exit(output::usage_error(&error, wants_json));
        }
    };
    trace(cli.verbose);
    let audience = if cli.json || is_step || cli.command.wants_json() {
        Audience::Script
    } else if cli.job_dir.is_some() {
        Audience::PersonThroughJob
    } else {
        Audience::Person
    };
    let invocation = Invocation {
        json: audience != Audience::Person,
        quiet: cli.quiet,
        line: CommandLine::from_matches(root, &matches),
        lifecycle: Rc::new(Lifecycle::begin(
            cli.resumes.as_deref(),
            cli.continues.as_deref(),
            cli.watched,
        )),
        definition: help::command,
        shown_notes: Rc::default(),
    };
    let detaches = matches
        .subcommand()
        .is_some_and(|(_, flags)| matches!(flags.try_get_one::<bool>("detach"), Ok(Some(true))));
    let result = match &cli.job_dir {
        Some(dir) => detach::begin(dir).and_then(|()| run(cli.command, &invocation, audience)),
        None if detaches => detach::launch(args, &invocation.line, invocation.json)
            .map(|reply| print(&reply, audience)),
        None => run(cli.command, &invocation, audience),
    };
    let exit = result.unwrap_or_else(|error| print(&or_failure(Err(error)), audience));
    let exit = output::final_exit(exit);
    detach::end(exit);
    exit
}

/// Runs the command, prints its reply, and settles its pause.
fn run(command: Command, invocation: &Invocation, audience: Audience) -> Result<Exit> {
    on_runtime(async {
        let mut signals = Signals::listen()?;
        // A run answers a signal itself, with its result, so the command is polled first.
        let reply = tokio::select! {
            biased;
            result = command.run(invocation) => or_failure(result),
            interruption = signals.unanswered() => Reply::interrupted(interruption),
        };
        let exit = print(&reply, audience);
        invocation.lifecycle.wind_up(&reply).await;
        Ok(exit)
    })
}

fn or_failure(result: Result<Reply>) -> Reply {
    result.unwrap_or_else(|error| Reply::failure(&workflow::explain(&error)))
}

fn print(reply: &Reply, audience: Audience) -> Exit {
    output::print(reply, audience);
    reply.exit
}

/// One thread is enough: all the work is waiting on children and on GitHub.
fn on_runtime(command: impl Future<Output = Result<Exit>>) -> Result<Exit> {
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
