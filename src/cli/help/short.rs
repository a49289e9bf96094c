//! The page that `-h` prints: the everyday part of a command, on one screen.

use clap::{Arg, Command};

use super::everyday::{self, Flag};
use super::examples;
use super::style::heading;

/// More examples would push a page past 40 lines.
const MOST_EXAMPLES: usize = 3;

/// The parser's tree, with short pages in place of the full ones.
pub fn shortened(root: Command) -> Command {
    let hidden = root.get_subcommands().count() - everyday::COMMANDS.len();
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{}\n{}\n{}\n{}\n\n{}",
        heading(&root, "Commands"),
        listing(&root),
        heading(&root, "Getting started"),
        examples::FIRST_STEPS,
        format_args!(
            "`agent-loop COMMAND -h` shows a command's everyday flags.\n\
             `agent-loop --help` lists {hidden} more commands."
        ),
    );
    root.help_template(template)
        .mut_args(|arg| match arg.get_long() {
            Some("json") => arg.help_heading(None).help("Print the result as JSON"),
            _ => arg.hide(true),
        })
        .mut_subcommands(|command| page(command, None))
}

fn listing(root: &Command) -> String {
    let style = root.get_styles().get_literal();
    let mut lines = String::new();
    for (name, about) in everyday::COMMANDS {
        lines += &format!("  {style}{name:<8}{style:#}{about}\n");
    }
    lines
}

fn page(command: Command, parent: Option<&str>) -> Command {
    let path = match parent {
        Some(parent) => format!("{parent} {}", command.get_name()),
        None => command.get_name().to_owned(),
    };
    let mut ending = String::new();
    let mut examples = examples::of(&path);
    examples.truncate(MOST_EXAMPLES);
    if !examples.is_empty() {
        let heading = heading(&command, "Examples");
        ending += &format!("{heading}\n  {}\n\n", examples.join("\n  "));
    }
    ending += &format!("`agent-loop {path} --help` has every flag, in full.");

    let chosen = everyday::flags(&path);
    command
        .mut_args(|arg| as_shown(arg, chosen))
        .after_help(ending)
        .mut_subcommands(|inner| page(inner, Some(&path)))
}

/// A command with no `chosen` flags has few enough to show them all.
fn as_shown(arg: Arg, chosen: Option<&[Flag]>) -> Arg {
    let arg = arg.help_heading(None);
    let (Some(chosen), Some(long)) = (chosen, arg.get_long()) else {
        return arg;
    };
    let Some(place) = chosen.iter().position(|(name, _)| *name == long) else {
        return arg.hide(true);
    };
    let takes_value = arg.get_action().takes_values();
    arg.help(chosen[place].1)
        .display_order(place)
        .hide_possible_values(takes_value)
        .hide_default_value(takes_value)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each command's words, with the command.
    fn all(path: &str, command: &Command) -> Vec<(String, Command)> {
        let mut found = vec![(path.to_owned(), command.clone())];
        for inner in command.get_subcommands() {
            found.extend(all(&format!("{path} {}", inner.get_name()), inner));
        }
        found
    }

    #[test]
    fn every_page_fits_40_lines_of_80_columns() {
        let root = shortened(crate::cli::help::command()).term_width(80);
        for (path, _) in all("agent-loop", &root) {
            let words = path.split(' ').chain(["-h"]);
            let page = root.clone().try_get_matches_from(words).unwrap_err();
            let page = page.render().to_string();
            let screen_lines = page.lines().map(|line| line.len().div_ceil(80).max(1));
            assert!(screen_lines.sum::<usize>() <= 40, "{page}");
        }
    }

    #[test]
    fn the_everyday_commands_and_flags_exist() {
        let root = crate::cli::help::command();
        for (name, _) in everyday::COMMANDS {
            assert!(root.find_subcommand(name).is_some(), "{name}");
        }
        for (path, command) in all("agent-loop", &root) {
            let chosen =
                everyday::flags(path.trim_start_matches("agent-loop ")).unwrap_or_default();
            assert!(chosen.len() <= 12, "{path}");
            for (flag, _) in chosen {
                let is_it = |arg: &Arg| arg.get_long() == Some(flag) && !arg.is_hide_set();
                assert!(command.get_arguments().any(is_it), "{path} --{flag}");
            }
        }
    }
}
