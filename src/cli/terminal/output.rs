//! Writes results to stdout and errors to stderr. A closed pipe is no error.

use std::io::Write;

use serde_json::json;

use super::actions;
use super::reply::{Printed, Reply};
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
    if let Some(text) = &reply.stderr {
        let _ = writeln!(anstream::stderr(), "{text}");
    }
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
    let mut stdout = anstream::stdout();
    let _ = stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush());
}

fn json_line(json: &str) {
    let _ = writeln!(std::io::stdout(), "{json}");
}

/// Also prints help and the version, which clap counts as errors.
pub fn usage_error(error: &clap::Error, wants_json: bool) -> Exit {
    let _ = error.print();
    if !error.use_stderr() {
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
