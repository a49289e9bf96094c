//! The command line as it was typed, and the commands that are suggested from it.

use std::ffi::OsString;
use std::fmt;

use clap::{Arg, Command, CommandFactory};

use crate::cli::Cli;
use crate::github::Reference;

/// coding-review-agent-loop's names for the steps, and what each stands for.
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
        args.splice(
            place..=place,
            words.iter().chain(&["--host", "claude"]).map(Into::into),
        );
    }
    args
}

pub fn place_of_command(args: &[OsString]) -> Option<usize> {
    (1..args.len()).find(|place| !args[*place].as_encoded_bytes().starts_with(b"-"))
}

/// A flag with its values, or a positional argument.
#[derive(Debug, Clone)]
struct Part {
    flag: Option<String>,
    words: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct CommandLine {
    name: String,
    parts: Vec<Part>,
}

impl CommandLine {
    /// As one to suggest, which is never another dry run.
    pub fn typed() -> Self {
        let args = arguments();
        let mut words: Vec<String> = args
            .iter()
            .map(|arg| arg.to_string_lossy().into_owned())
            .collect();
        let name = place_of_command(&args)
            .map(|place| words.remove(place))
            .unwrap_or_default();
        Self::parse(name, words.into_iter().skip(1)).without(&[
            "dry-run",
            "job-dir",
            "resumes",
            "watched",
            "now",
            "cycle-summary",
            "semantic-risk",
        ])
    }

    /// From a command's name and its arguments.
    pub fn from_words(words: &[String]) -> Self {
        let mut words = words.iter().cloned();
        Self::parse(words.next().unwrap_or_default(), words)
    }

    fn parse(name: String, words: impl Iterator<Item = String>) -> Self {
        let (command, mut words, mut parts) = (definition(&name), words.peekable(), Vec::new());
        while let Some(word) = words.next() {
            if word == "--" {
                parts.push(Part {
                    flag: None,
                    words: [word].into_iter().chain(words.by_ref()).collect(),
                });
                break;
            }
            let (long, has_value) = word
                .split_once('=')
                .map_or((word.as_str(), false), |(long, _)| (long, true));
            let arg = long
                .strip_prefix("--")
                .and_then(|long| find(&command, long));
            let is_flag = word.starts_with('-') && word != "-";
            let flag = is_flag.then(|| {
                arg.and_then(Arg::get_long)
                    .unwrap_or(long.trim_start_matches('-'))
                    .to_owned()
            });
            let range = arg
                .filter(|arg| !has_value && !arg.is_require_equals_set())
                .and_then(Arg::get_num_args);
            let (least, most) =
                range.map_or((0, 0), |range| (range.min_values(), range.max_values()));
            let mut taken = vec![word];
            while taken.len() <= most
                && let Some(value) =
                    words.next_if(|next| taken.len() <= least || !next.starts_with('-'))
            {
                taken.push(value);
            }
            parts.push(Part { flag, words: taken });
        }
        Self { name, parts }
    }

    pub fn without(mut self, flags: &[&str]) -> Self {
        self.parts.retain(|part| {
            part.flag
                .as_deref()
                .is_none_or(|flag| !flags.contains(&flag))
        });
        self
    }

    /// The last value that was typed for a flag.
    pub fn value_of(&self, flag: &str) -> Option<&str> {
        let part = self
            .parts
            .iter()
            .rfind(|part| part.flag.as_deref() == Some(flag))?;
        part.words.last()?.rsplit('=').next()
    }

    pub fn asks_for_json(&self) -> bool {
        crate::cli::STEPS.contains(&self.name.as_str())
            || self.value_of("json").is_some()
            || self.value_of("format") == Some("json")
    }

    /// Adds flags, each followed by its values.
    pub fn with(mut self, words: &[&str]) -> Self {
        self.parts.extend(
            Self::parse(
                self.name.clone(),
                words.iter().map(|word| (*word).to_owned()),
            )
            .parts,
        );
        self
    }

    pub fn words(&self) -> impl Iterator<Item = &String> {
        [&self.name]
            .into_iter()
            .chain(self.parts.iter().flat_map(|part| &part.words))
    }

    pub fn without_positionals(mut self) -> Self {
        self.parts.retain(|part| part.flag.is_some());
        self
    }

    /// Gives a value to a flag that was typed without one.
    pub fn pinning(mut self, flag: &str, value: &str) -> Self {
        let bare = [format!("--{flag}")];
        self.parts
            .iter_mut()
            .filter(|part| part.words == bare)
            .for_each(|part| part.words = vec![format!("--{flag}={value}")]);
        self
    }

    /// Another command on `target`, with those of these flags that it has too.
    pub fn as_command(&self, name: &str, target: &Reference) -> Self {
        let command = definition(name);
        let flag = ["pr", "issue"]
            .into_iter()
            .find(|flag| find(&command, flag).is_some());
        let words = flag
            .iter()
            .map(|flag| format!("--{flag}"))
            .chain([target.to_string()])
            .collect();
        let own = definition(&self.name);
        let fits = |part: &&Part| {
            part.flag.as_deref().is_some_and(|flag| {
                !["pr", "issue"].contains(&flag)
                    && (find(&command, flag).is_some() || find(&own, flag).is_none())
            })
        };
        let first = Part {
            flag: flag.map(Into::into),
            words,
        };
        Self {
            name: name.into(),
            parts: [first]
                .into_iter()
                .chain(self.parts.iter().filter(fits).cloned())
                .collect(),
        }
    }
}

/// It lacks the global flags, which every command has.
fn definition(name: &str) -> Command {
    let mut command = Cli::command()
        .find_subcommand(name)
        .cloned()
        .unwrap_or_default();
    command.build();
    command
}

fn find<'a>(command: &'a Command, long: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|arg| {
        arg.get_long() == Some(long) || arg.get_all_aliases().is_some_and(|all| all.contains(&long))
    })
}

impl fmt::Display for CommandLine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "agent-loop {}", shell_words::join(self.words()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_command_keeps_the_flags_that_it_has() {
        let typed =
            "--reviewers a b --task x --json --exit-code --codex-arg --pr --cli=c --plan-file p -q";
        let line = CommandLine::parse("task-round".into(), typed.split(' ').map(Into::into));
        assert_eq!(
            line.as_command("pr", &"acme/app#7".parse().unwrap())
                .to_string(),
            "agent-loop pr 'acme/app#7' --reviewers a b --json --codex-arg --pr '--cli=c' -q"
        );
    }
}
