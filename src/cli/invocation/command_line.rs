//! The command line as clap has read it, and the commands that are suggested or stored from it.
//!
//! Each flag is known by its long name, whichever way it was spelt.

use std::fmt;
use std::rc::Rc;

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::github::Reference;
use crate::text::shell_join;

/// These flags hold for one call only. A suggested command is never another dry run, for instance.
const FOR_ONE_CALL: [&str; 4] = ["dry-run", "now", "cycle-summary", "semantic-risk"];
/// The flags by which a step names its target.
const TARGET_FLAGS: [&str; 2] = ["pr", "issue"];

/// A flag with its values, or a positional argument.
#[derive(Debug, Clone, Default)]
struct Part {
    /// `None` for a positional argument.
    flag: Option<String>,
    words: Vec<String>,
    is_global: bool,
    /// The flag would take a positional argument that follows it for another value.
    is_greedy: bool,
}

#[derive(Debug, Clone)]
pub struct CommandLine {
    /// The parser's tree, which says what flags each command has.
    root: Rc<Command>,
    name: String,
    parts: Vec<Part>,
    /// The positional arguments come last, after `--`, even where they need not.
    always_escapes: bool,
}

impl CommandLine {
    /// `root` is the command that has parsed the `matches`.
    pub fn from_matches(root: Command, matches: &ArgMatches) -> Self {
        let name = matches.subcommand_name().unwrap_or_default();
        let parts = match (root.find_subcommand(name), matches.subcommand_matches(name)) {
            (Some(command), Some(matches)) => typed_parts(command, matches),
            _ => Vec::new(),
        };
        let line = Self {
            root: Rc::new(root),
            name: name.to_owned(),
            parts,
            always_escapes: false,
        };
        line.without(&FOR_ONE_CALL)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn has(&self, flag: &str) -> bool {
        self.parts.iter().any(|part| part.is(flag))
    }

    /// The typed flags whose names begin with `prefix`, each once.
    pub fn flags_beginning(&self, prefix: &str) -> Vec<&str> {
        let mut flags = Vec::new();
        for flag in self.parts.iter().filter_map(|part| part.flag.as_deref()) {
            if flag.starts_with(prefix) && !flags.contains(&flag) {
                flags.push(flag);
            }
        }
        flags
    }

    pub fn without(mut self, flags: &[&str]) -> Self {
        self.parts
            .retain(|part| !flags.iter().any(|flag| part.is(flag)));
        self
    }

    pub fn without_positionals(mut self) -> Self {
        self.parts.retain(|part| part.flag.is_some());
        self
    }

    /// Puts the flag last, in place of any that was typed.
    pub fn with_switch(self, flag: &str) -> Self {
        self.with(flag, None)
    }

    pub fn with_value(self, flag: &str, value: &str) -> Self {
        self.with(flag, Some(value))
    }

    fn with(self, flag: &str, value: Option<&str>) -> Self {
        let mut line = self.without(&[flag]);
        let is_global = find(&line.root, flag).is_some_and(Arg::is_global_set);
        line.parts.push(Part {
            is_global,
            ..Part::of_flag(flag, value)
        });
        line
    }

    /// Puts any text last, as the only positional argument.
    pub fn with_positional(self, text: &str) -> Self {
        let mut line = self.without_positionals();
        line.parts.push(Part::positional(text.to_owned()));
        line.always_escapes = true;
        line
    }

    /// Adds the flag with this value, or replaces its value, if the command has such a flag.
    pub fn with_value_if_taken(self, flag: &str, value: &str) -> Self {
        let command = self.root.find_subcommand(&self.name);
        if command.is_some_and(|command| find(command, flag).is_some()) {
            self.with_value(flag, value)
        } else {
            self
        }
    }

    /// Gives a value to a flag that was typed without one.
    pub fn pinning(mut self, flag: &str, value: &str) -> Self {
        let bare = [format!("--{flag}")];
        for part in &mut self.parts {
            if part.is(flag) && part.words == bare {
                part.words = vec![format!("--{flag}={value}")];
            }
        }
        self
    }

    /// The value of a flag that takes one word.
    pub fn value_of(&self, flag: &str) -> Option<&str> {
        let part = self.parts.iter().rfind(|part| part.is(flag))?;
        part.words.get(1).map(String::as_str)
    }

    pub fn on_target(&self, target: &Reference) -> Self {
        self.as_command(&self.name, target)
    }

    /// Another command on `target`, with those of these flags that it has too.
    pub fn as_command(&self, name: &str, target: &Reference) -> Self {
        let command = self.root.find_subcommand(name);
        let has = |flag: &str| command.is_some_and(|command| find(command, flag).is_some());
        let target = target.to_string();
        let mut parts = vec![match TARGET_FLAGS.into_iter().find(|flag| has(flag)) {
            Some(flag) => Part::of_flag(flag, Some(&target)),
            None => Part::positional(target),
        }];
        for part in &self.parts {
            if let Some(flag) = part.flag.as_deref()
                && !TARGET_FLAGS.contains(&flag)
                && (part.is_global || has(flag))
            {
                parts.push(part.clone());
            }
        }
        Self {
            root: self.root.clone(),
            name: name.to_owned(),
            parts,
            always_escapes: false,
        }
    }

    /// The command's name and its arguments, which parse back to the same command.
    pub fn words(&self) -> Vec<String> {
        let escapes = self.always_escapes || self.has_ambiguous_positional();
        let mut words = vec![self.name.clone()];
        let mut escaped = Vec::new();
        for part in &self.parts {
            if escapes && part.flag.is_none() {
                escaped.extend_from_slice(&part.words);
            } else {
                words.extend_from_slice(&part.words);
            }
        }
        if !escaped.is_empty() {
            words.push("--".into());
            words.append(&mut escaped);
        }
        words
    }

    /// Whether a positional argument, left in its place, would be read as a flag or as a flag's value.
    fn has_ambiguous_positional(&self) -> bool {
        let mut follows_greedy_flag = false;
        for part in &self.parts {
            if part.flag.is_none()
                && (follows_greedy_flag || part.words.iter().any(|word| looks_like_flag(word)))
            {
                return true;
            }
            follows_greedy_flag = part.is_greedy;
        }
        false
    }
}

impl fmt::Display for CommandLine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "agent-loop {}", shell_join(self.words()))
    }
}

impl Part {
    fn positional(word: String) -> Self {
        Self {
            words: vec![word],
            ..Self::default()
        }
    }

    fn of_flag(flag: &str, value: Option<&str>) -> Self {
        let mut words = vec![format!("--{flag}")];
        words.extend(value.map(String::from));
        Self {
            flag: Some(flag.to_owned()),
            words,
            ..Self::default()
        }
    }

    /// One occurrence of `arg`, with the values that clap has kept for it.
    fn of_occurrence(arg: &Arg, values: Vec<String>) -> Self {
        let Some(long) = arg.get_long() else {
            return Self {
                words: values,
                ..Self::default()
            };
        };
        let flag = format!("--{long}");
        let most_values = arg.get_num_args().map_or(1, |range| range.max_values());
        let needs_equals = arg.is_require_equals_set()
            || (!arg.is_allow_hyphen_values_set()
                && values.iter().any(|value| looks_like_flag(value)));
        let joined = values.join(&arg.get_value_delimiter().unwrap_or(',').to_string());
        let is_greedy = !needs_equals && values.len() < most_values;
        let words = match arg.get_action() {
            // The value of a counted flag is its count.
            ArgAction::Count => vec![flag; joined.parse().unwrap_or(1)],
            action if !action.takes_values() || values.is_empty() => vec![flag],
            _ if needs_equals => vec![format!("{flag}={joined}")],
            _ if most_values == 1 => vec![flag, joined],
            _ => [vec![flag], values].concat(),
        };
        Self {
            flag: Some(long.to_owned()),
            words,
            is_global: arg.is_global_set(),
            is_greedy,
        }
    }

    fn is(&self, flag: &str) -> bool {
        self.flag.as_deref() == Some(flag)
    }
}

/// The arguments that were typed, in their order.
///
/// clap numbers each flag and each value as it reads them, but reports only the numbers of values and of switches.
/// A flag whose optional value was left out therefore takes the first number that nothing else has.
fn typed_parts(command: &Command, matches: &ArgMatches) -> Vec<Part> {
    let mut placed: Vec<(usize, Part)> = Vec::new();
    let mut unplaced = Vec::new();
    let mut taken = Vec::new();
    for arg in command.get_arguments() {
        let id = arg.get_id().as_str();
        if matches.value_source(id) != Some(ValueSource::CommandLine) {
            continue;
        }
        let mut numbers = matches.indices_of(id).into_iter().flatten();
        for occurrence in matches.get_raw_occurrences(id).into_iter().flatten() {
            let values: Vec<String> = occurrence
                .map(|value| value.to_string_lossy().into_owned())
                .collect();
            let own_numbers: Vec<usize> = numbers.by_ref().take(values.len()).collect();
            let part = Part::of_occurrence(arg, values);
            let Some(&first) = own_numbers.first() else {
                unplaced.push(part);
                continue;
            };
            if part.flag.is_some() && arg.get_action().takes_values() {
                taken.push(first.saturating_sub(1));
            }
            taken.extend(own_numbers);
            placed.push((first, part));
        }
    }
    placed.extend((1..).filter(|number| !taken.contains(number)).zip(unplaced));
    placed.sort_by_key(|(number, _)| *number);
    placed.into_iter().map(|(_, part)| part).collect()
}

fn looks_like_flag(word: &str) -> bool {
    word.starts_with('-') && word != "-"
}

fn find<'a>(command: &'a Command, long: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|arg| {
        let aliases = arg.get_all_aliases().unwrap_or_default();
        arg.get_long() == Some(long) || aliases.contains(&long)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(typed: &str) -> CommandLine {
        let mut root = crate::cli::help::command();
        let words = shell_words::split(typed).unwrap();
        let matches = root.try_get_matches_from_mut(words).unwrap();
        CommandLine::from_matches(root, &matches)
    }

    #[test]
    fn every_spelling_gives_words_that_parse_back_to_themselves() {
        for (typed, written) in [
            (
                "review -qvv --dry-run",
                "review --quiet --verbose --verbose",
            ),
            ("--json --quiet review -q --json", "review --quiet --json"),
            (
                "review --cli=a main --reviewer b,c",
                "review --coder a main --reviewer b,c",
            ),
            ("review --reviewers=a main", "review --reviewers a -- main"),
            (
                "review --reviewers a b --now main",
                "review --reviewers a b -- main",
            ),
            ("review --instructions=-x", "review '--instructions=-x'"),
            ("review --codex-arg --now --now", "review --codex-arg --now"),
            ("review --test-command ''", "review --test-command ''"),
            ("work --max-calls 1 -- --now", "work --max-calls 1 -- --now"),
            ("pr 7 --trust-fork --lease", "pr 7 --trust-fork --lease"),
            ("pr 7 --trust-fork=abcdef0", "pr 7 '--trust-fork=abcdef0'"),
            ("status --pr 7 --wait --json", "status --pr 7 --wait --json"),
        ] {
            let written = format!("agent-loop {written}");
            assert_eq!(line(&format!("agent-loop {typed}")).to_string(), written);
            assert_eq!(line(&written).to_string(), written);
        }
    }

    #[test]
    fn another_command_keeps_the_flags_that_it_has() {
        let line = line(
            "agent-loop task-round --reviewers a b --task x --json --exit-code --codex-arg --pr --cli=c --plan-file p -q",
        );
        assert_eq!(
            line.as_command("pr", &"acme/app#7".parse().unwrap())
                .to_string(),
            "agent-loop pr 'acme/app#7' --reviewers a b --json --codex-arg --pr --coder c --quiet"
        );
    }
}
