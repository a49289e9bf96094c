//! Makes our own parts of a help page look like clap's.

use clap::Command;

pub fn heading(command: &Command, text: &str) -> String {
    let style = command.get_styles().get_header();
    format!("{style}{text}:{style:#}")
}
