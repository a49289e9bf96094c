//! Writes results to stdout and errors to stderr. A result that cannot be written is an error; a closed pipe is not.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::sync::Once;

use serde_json::json;

use super::actions;
use super::reply::{Printed, Reply};
use crate::error::{Failure, FailureKind};
use crate::git::Display;
use crate::process::environment::variable;
use crate::store::lost_output;
use crate::text::one_line;
use crate::workflow::unattended::exit::Exit;

/// Who reads the result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Person,
    Script,
    /// A detached run keeps its result as JSON, although a person will read it.
    PersonThroughJob,
}

pub fn print(reply: &Reply, audience: Audience) {
    print_to_stderr(reply);
    if let Some(conclusion) = &reply.conclusion {
        actions::set_outputs(&conclusion.result);
    }
    if let Some(report) = &reply.for_actions {
        actions::show(&report.outcome, report.has_annotations);
    }
    let printed = match audience {
        Audience::Person => &reply.for_people,
        Audience::Script | Audience::PersonThroughJob => &reply.for_scripts,
    };
    match printed {
        None => {}
        Some(Printed::Text(words)) => text(words),
        Some(Printed::Paged(words, display)) => page(words, display),
        // Other suggestions are made from the typed line, and have `--json` from there.
        Some(Printed::Json { tree, pretty }) => match tree["next_command"].as_str() {
            Some(next)
                if audience == Audience::Script
                    && next.starts_with("agent-loop decide")
                    && !next.ends_with(" --json") =>
            {
                let mut tree = tree.clone();
                tree["next_command"] = format!("{next} --json").into();
                json_line(&format!("{tree:#}"));
            }
            _ => json_line(pretty),
        },
    }
}

/// For the commands that report as they go, such as `watch`. All others return their text in a [`Reply`].
pub fn text(text: &str) {
    write(anstream::stdout(), text);
}

/// The text has colours only if git's settings want them.
fn page(text: &str, display: &Display) {
    let pager = display
        .pager
        .as_deref()
        .and_then(|command| start_pager(command).ok());
    let Some(mut pager) = pager else {
        return write(std::io::stdout(), text);
    };
    if let Some(stdin) = pager.stdin.take() {
        write(stdin, text);
    }
    let _ = pager.wait();
}

/// With git's own defaults, `less` shows colours and does not page what fits the screen.
fn start_pager(command: &str) -> std::io::Result<Child> {
    Command::new("sh")
        .args(["-c", command])
        .env("LESS", variable("LESS").unwrap_or("FRX".into()))
        .env("LV", variable("LV").unwrap_or("-c".into()))
        .stdin(Stdio::piped())
        .spawn()
}

fn json_line(json: &str) {
    write(std::io::stdout(), &format!("{json}\n"));
}

fn write(mut stdout: impl Write, text: &str) {
    let written = stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush());
    lost_output::check("stdout", written);
    // `watch` may go on for days.
    tell_of_loss();
}

/// The exit of a command that has printed everything. A verdict's code would promise a result that is not there.
pub fn final_exit(exit: Exit) -> Exit {
    tell_of_loss();
    if lost_output::first().is_some() && !exit.is_failure() {
        Exit::Error
    } else {
        exit
    }
}

fn tell_of_loss() {
    static TOLD: Once = Once::new();
    let Some(loss) = lost_output::first() else {
        return;
    };
    TOLD.call_once(|| {
        let hint = "make room, or send it elsewhere; the work that was done is kept";
        print_to_stderr(&Reply::failure(&Failure::of(
            FailureKind::Error,
            loss,
            hint,
        )));
    });
}

fn print_to_stderr(reply: &Reply) {
    if let Some(text) = &reply.stderr {
        let _ = writeln!(anstream::stderr(), "{text}");
    }
}

/// Also prints help and the version, which clap counts as errors.
pub fn usage_error(error: &clap::Error, wants_json: bool) -> Exit {
    let printed = error.print();
    if !error.use_stderr() {
        lost_output::check("stdout", printed);
        return Exit::Done;
    }
    if wants_json {
        let rendered = error.render().to_string();
        let (message, _) = rendered.split_once("\n\n").unwrap_or((&rendered, ""));
        let message = one_line(message.trim_start_matches("error: "));
        let result = json!({"error": message, "hint": "run the command with --help"});
        json_line(&format!("{result:#}"));
    }
    Exit::Usage
}
