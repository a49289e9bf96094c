//! `completions`: a script that completes commands and flags in a shell.

use clap::{Arg, Command};
use clap_complete::Shell;
use serde_json::json;

use crate::cli::flags::agents;
use crate::cli::invocation::context::Invocation;
use crate::cli::terminal::reply::Reply;

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will read it
    shell: Shell,
}

pub fn run(args: &Args, invocation: &Invocation) -> Reply {
    let mut script = Vec::new();
    clap_complete::generate(
        args.shell,
        &mut offered(&(invocation.definition)()).version(env!("CARGO_PKG_VERSION")),
        "agent-loop",
        &mut script,
    );
    // For bash, the generator spells a name with a hyphen in two ways, and then completes no command's flags.
    let script = String::from_utf8_lossy(&script).replace("agent__subcmd__loop", "agent__loop");
    Reply::new(
        &json!({"shell": args.shell.to_string(), "script": script}),
        script,
    )
}

/// The generators offer hidden flags too, so they get a copy without them. The per-agent flags are hidden only
/// because the help sums them up.
fn offered(command: &Command) -> Command {
    let is_offered =
        |arg: &&Arg| !arg.is_hide_set() || arg.get_help_heading() == Some(agents::HEADING);
    Command::new(command.get_name().to_owned())
        .about(command.get_about().cloned().unwrap_or_default())
        .disable_help_subcommand(true)
        .args(command.get_arguments().filter(is_offered).map(unrelated))
        .subcommands(
            command
                .get_subcommands()
                .filter(|inner| !inner.is_hide_set())
                .map(offered),
        )
}

/// A copy of a flag without its ties to other flags and groups, which the copied command may lack.
fn unrelated(arg: &Arg) -> Arg {
    let mut copy = Arg::new(arg.get_id())
        .short(arg.get_short())
        .help(arg.get_help().cloned().unwrap_or_default())
        .action(arg.get_action().clone())
        .global(arg.is_global_set());
    if let Some(long) = arg.get_long() {
        copy = copy.long(long.to_owned());
    }
    if arg.get_action().takes_values() {
        copy = copy
            .value_parser(arg.get_value_parser().clone())
            .num_args(arg.get_num_args().unwrap_or_default());
    }
    copy
}
