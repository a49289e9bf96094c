//! `agent-loop init --github`.

use anyhow::Result;

use crate::cli::terminal::reply::Reply;
use crate::report::fit_stdout;
use crate::text::pattern;
use crate::workflow::admin::file_change::Change;
use crate::workflow::admin::workflows;
use crate::workflow::env::command::Intent;
use crate::workflow::env::working_tree::WorkingTree;

pub(super) fn action(text: &str) -> Result<String, String> {
    if pattern!(r"(?-u:^[\w.-]+/[\w./-]+@[\w./-]+$)").is_match(text) {
        Ok(text.to_owned())
    } else {
        Err("write it as a workflow does, as in acme/agent-loop@v0.1.0".into())
    }
}

pub(super) fn run(
    tree: &WorkingTree,
    action: Option<&str>,
    force: bool,
    dry_run: bool,
) -> Result<Reply> {
    let intent = if dry_run { Intent::Read } else { Intent::Write };
    let written = workflows::write(tree, action, force, intent)?;
    let mut text = String::new();
    for file in &written.files {
        let path = file.path.display();
        text += &match file.change {
            Change::Unchanged => format!("{path} is up to date.\n"),
            Change::Updated if dry_run => format!(
                "Dry run: with --force, would replace {path}:\n\n{}\n",
                file.text
            ),
            _ if dry_run => format!("Dry run: would write {path}:\n\n{}\n", file.text),
            Change::Created => format!("Wrote {path}.\n"),
            Change::Updated => format!("Replaced {path}.\n"),
        };
    }
    text += "\nWhat is left to do:\n";
    for (number, step) in (1..).zip(&written.steps) {
        text += &fit_stdout(&format!("  {number}. {step}"), 5);
        text += "\n";
    }
    Ok(Reply::new(&written, text))
}
