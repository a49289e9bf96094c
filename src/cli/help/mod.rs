//! What `--help` adds to the parser's tree. Completions, man pages and docs/reference.md come from the same tree.

mod everyday;
mod examples;
#[cfg(test)]
mod reference;
mod short;
mod style;

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Command, CommandFactory};

use self::style::heading;
use super::parser::Cli;

const WIDTH: usize = 110;

/// The first command of each group, and the group's title. A group runs in the order of declaration, up to the next.
const GROUPS: [(&str, &str); 4] = [
    ("review", "Loops"),
    ("plan-round", "Steps, which print JSON"),
    ("status", "Steering"),
    ("demo", "Setting up"),
];

pub fn command() -> Command {
    let root = Cli::command().max_term_width(WIDTH);
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{}{}\n{{options}}{{after-help}}",
        listing(&root),
        heading(&root, "Options")
    );
    let tour = format!("{}\n{}", heading(&root, "Examples"), examples::TOUR);
    root.help_template(template)
        .after_help(tour)
        .mut_subcommands(with_examples)
}

/// clap reports a request for help as an error that holds the page. This gives `-h`, and a bare command, the short
/// page. The short pages are built only here, so that no other command pays for them.
pub fn shorten(error: clap::Error, args: &[OsString]) -> clap::Error {
    let is_page = matches!(
        error.kind(),
        ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
    );
    let wants_all = args.iter().any(|arg| arg == "--help" || arg == "help");
    if !is_page || wants_all {
        return error;
    }
    let short = short::shortened(command()).try_get_matches_from(args);
    short.err().unwrap_or(error)
}

fn groups(root: &Command) -> Vec<(&'static str, Vec<&Command>)> {
    let mut groups = Vec::new();
    for command in root
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
    {
        if let Some((_, title)) = GROUPS
            .iter()
            .find(|(first, _)| *first == command.get_name())
        {
            groups.push((*title, Vec::new()));
        }
        if let Some((_, commands)) = groups.last_mut() {
            commands.push(command);
        }
    }
    groups
}

/// clap has headings for flags, but only one for all commands.
fn listing(root: &Command) -> String {
    let width = root
        .get_subcommands()
        .map(|command| command.get_name().len())
        .max()
        .unwrap_or(0);
    let style = root.get_styles().get_literal();
    let line = |command: &&Command| {
        format!(
            "  {style}{:width$}{style:#}  {}\n",
            command.get_name(),
            command.get_about().cloned().unwrap_or_default()
        )
    };
    let group = |(title, commands): (_, Vec<_>)| {
        format!(
            "{}\n{}\n",
            heading(root, title),
            commands.iter().map(line).collect::<String>()
        )
    };
    groups(root).into_iter().map(group).collect()
}

fn with_examples(command: Command) -> Command {
    let lines: String = examples::of(command.get_name())
        .iter()
        .map(|example| format!("\n  {example}"))
        .collect();
    let notes = command
        .get_after_help()
        .map(|notes| format!("{notes}\n\n"))
        .unwrap_or_default();
    let text = format!("{notes}{}{lines}", heading(&command, "Examples"));
    command.after_help(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tree_is_consistent_and_the_steps_are_one_group() {
        command().debug_assert();
        let root = Cli::command();
        let groups = groups(&root);
        assert_eq!(
            groups.iter().map(|(title, _)| *title).collect::<Vec<_>>(),
            GROUPS.map(|(_, title)| title)
        );
        assert_eq!(
            groups[1]
                .1
                .iter()
                .map(|step| step.get_name())
                .collect::<Vec<_>>(),
            crate::cli::parser::STEPS
        );
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        let mut root = Cli::command();
        for command in Cli::command()
            .get_subcommands()
            .filter(|command| !command.is_hide_set())
        {
            let name = command.get_name();
            assert_ne!(
                examples::of(name).len(),
                0,
                "add an example of `{name}` to src/cli/help/examples.rs"
            );
            for example in examples::of(name) {
                let words = shell_words::split(example).unwrap();
                let parsed = root.try_get_matches_from_mut(
                    words
                        .iter()
                        .take_while(|word| !["<", ">"].contains(&word.as_str())),
                );
                assert!(parsed.is_ok(), "{example}: {}", parsed.unwrap_err());
            }
        }
    }
}
