//! coding-review-agent-loop's names for the steps. They are replaced before the arguments are parsed.

use std::ffi::OsString;

/// Each alias, and the words that it stands for.
const ALIASES: [(&str, &[&str]); 7] = [
    ("run-plan-round", &["plan-round"]),
    ("run-task-round", &["task-round"]),
    ("run-pr-round", &["pr-round"]),
    ("run-pr-fix", &["pr-fix"]),
    ("run-implement", &["implement"]),
    ("run-implement-by-phase", &["implement", "--by-phase"]),
    ("run-decompose", &["decompose"]),
];

/// This process's arguments, with an alias spelled out.
pub fn arguments() -> Vec<OsString> {
    let mut args: Vec<OsString> = std::env::args_os().collect();
    if let Some(place) = place_of_command(&args)
        && let Some((_, words)) = ALIASES.iter().find(|(alias, _)| args[place] == *alias)
    {
        let words = words.iter().chain(&["--host", "claude"]);
        args.splice(place..=place, words.map(Into::into));
    }
    args
}

pub fn place_of_command(args: &[OsString]) -> Option<usize> {
    (1..args.len()).find(|place| !args[*place].as_encoded_bytes().starts_with(b"-"))
}
