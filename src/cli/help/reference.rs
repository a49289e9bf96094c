//! Writes docs/reference.md. The flags that several commands share are described once, under their heading.

use clap::{Arg, Command, CommandFactory};

use super::{examples, groups};
use crate::cli::flags::agents::agent_flags_help;
use crate::cli::parser::Cli;

const HEAD: &str = "\
# Command reference

<!-- Generated from src/cli. To regenerate: UPDATE_EXPECT=1 cargo test --lib reference -->

`agent-loop COMMAND --help` and the man pages say the same, and `-h` shows the everyday part. An agent is named as
`NAME[:MODEL][@EFFORT]`, and a duration is written `900`, `90s`, `1h30m` or `2d`.
";

#[derive(Clone, PartialEq)]
struct Row {
    heading: Option<String>,
    name: String,
    usage: String,
    help: String,
}

impl Row {
    fn of(arg: &Arg) -> Self {
        let mut help = arg.get_help().map(ToString::to_string).unwrap_or_default();
        if arg.get_action().takes_values() {
            if let Some(default) = arg.get_default_values().first() {
                help += &format!(" [default: {}]", default.display());
            }
            let values = arg.get_possible_values();
            let values: Vec<_> = values
                .iter()
                .filter(|value| !value.is_hide_set())
                .map(|value| format!("`{}`", value.get_name()))
                .collect();
            if !values.is_empty() && !arg.is_hide_possible_values_set() {
                help += &format!(" [one of: {}]", values.join(", "));
            }
        }
        for alias in arg.get_visible_aliases().unwrap_or_default() {
            help += &format!(" [also: `--{alias}`]");
        }
        let short = arg
            .get_short()
            .map(|short| format!("-{short}, "))
            .unwrap_or_default();
        Self {
            heading: arg.get_help_heading().map(Into::into),
            name: format!("`--{}`", arg.get_long().unwrap_or_default()),
            usage: format!("{short}{arg}"),
            help,
        }
    }
}

fn visible(command: &Command) -> impl Iterator<Item = &Arg> {
    command
        .get_arguments()
        .filter(|arg| !arg.is_hide_set() && !["help", "version"].contains(&arg.get_id().as_str()))
}

fn rows(command: &Command) -> Vec<Row> {
    visible(command)
        .filter(|arg| !arg.is_global_set())
        .map(Row::of)
        .collect()
}

fn table<'a>(rows: impl IntoIterator<Item = &'a Row>) -> String {
    let cell = |text: &str| text.replace('|', "\\|");
    let lines: String = rows
        .into_iter()
        .map(|row| format!("| `{}` | {} |\n", cell(&row.usage), cell(&row.help)))
        .collect();
    if lines.is_empty() {
        lines
    } else {
        format!("\n| Argument | Meaning |\n|---|---|\n{lines}")
    }
}

/// The rows under a heading that more than one command has, by heading.
struct Shared(Vec<(String, Vec<Row>)>);

impl Shared {
    fn among(root: &Command) -> Self {
        let all: Vec<Row> = root.get_subcommands().flat_map(rows).collect();
        let mut sections: Vec<(String, Vec<Row>)> = Vec::new();
        for row in all
            .iter()
            .filter(|row| all.iter().filter(|other| other == row).count() > 1)
        {
            let Some(heading) = &row.heading else {
                continue;
            };
            match sections.iter_mut().find(|(title, _)| title == heading) {
                Some((_, rows)) if rows.iter().any(|known| known.name == row.name) => {}
                Some((_, rows)) => rows.push(row.clone()),
                None => sections.push((heading.clone(), vec![row.clone()])),
            }
        }
        Self(sections)
    }

    fn has(&self, row: &Row) -> bool {
        self.0.iter().any(|(_, rows)| rows.contains(row))
    }

    /// A link to each section of which `own` has a part, saying which part.
    fn links(&self, own: &[Row]) -> Vec<String> {
        let names = |rows: &[&Row]| {
            rows.iter()
                .map(|row| row.name.as_str())
                .collect::<Vec<_>>()
                .join(", ")
        };
        let link = |(title, rows): &(String, Vec<Row>)| {
            let (taken, mut lacking): (Vec<_>, Vec<_>) =
                rows.iter().partition(|row| own.contains(row));
            lacking.retain(|row| own.iter().all(|reworded| reworded.name != row.name));
            let part = match (taken.len(), lacking.len()) {
                (0, _) => return None,
                (_, 0) => String::new(),
                (has, lacks) if has <= lacks => format!(" (only {})", names(&taken)),
                _ => format!(" (not {})", names(&lacking)),
            };
            Some(format!(
                "[{title}](#{}-flags){part}",
                title.to_lowercase().replace(' ', "-")
            ))
        };
        self.0.iter().filter_map(link).collect()
    }
}

fn section(command: &Command, path: &str, shared: &Shared) -> String {
    let rows = rows(command);
    let about = command.get_about().cloned().unwrap_or_default();
    let mut text = format!("\n### `{path}`\n\n{about}.\n");
    let examples = examples::of(path);
    // A command's examples include those of the commands under it.
    if !examples.is_empty() && !path.contains(' ') {
        text += &format!("\n```sh\n{}\n```\n", examples.join("\n"));
    }
    text += &table(rows.iter().filter(|row| !shared.has(row)));
    let mut links = shared.links(&rows);
    match command.get_after_help().map(ToString::to_string) {
        Some(notes) if notes == agent_flags_help() => {
            links.push("[Per-agent](#per-agent-flags)".into())
        }
        Some(notes) => text += &format!("\n```text\n{notes}\n```\n"),
        None => {}
    }
    if !links.is_empty() {
        text += &format!("\nShared flags: {}.\n", links.join("; "));
    }
    for inner in command
        .get_subcommands()
        .filter(|inner| !inner.is_hide_set())
    {
        text += &section(inner, &format!("{path} {}", inner.get_name()), shared);
    }
    text
}

fn page() -> String {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let shared = Shared::among(&root);
    let groups = groups(&root);
    let mut text = format!("{HEAD}\n| Group | Commands |\n|---|---|\n");
    for (title, commands) in &groups {
        let links: Vec<_> = commands
            .iter()
            .map(|command| format!("[`{0}`](#{0})", command.get_name()))
            .collect();
        text += &format!("| {title} | {} |\n", links.join(", "));
    }
    text += &format!(
        "\nEvery command takes these:\n{}",
        table(&visible(&root).map(Row::of).collect::<Vec<_>>())
    );
    for (title, commands) in &groups {
        text += &format!("\n## {title}\n");
        text.extend(
            commands
                .iter()
                .map(|command| section(command, command.get_name(), &shared)),
        );
    }
    text += "\n## Shared flags\n";
    text.extend(
        shared
            .0
            .iter()
            .map(|(title, rows)| format!("\n### {title} flags\n{}", table(rows))),
    );
    text + &format!(
        "\n### Per-agent flags\n\n```text\n{}\n```\n",
        agent_flags_help()
    )
}

/// If the file differs, the test shows the difference and says to run again with `UPDATE_EXPECT=1`.
#[test]
fn the_reference_matches_the_code() {
    expect_test::expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference.md")]
        .assert_eq(&page());
}
