//! `man`: the manual pages.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Command;
use clap_mangen::Man;
use serde_json::json;

use crate::cli::invocation::context::Invocation;
use crate::cli::terminal::reply::Reply;

#[derive(clap::Args)]
pub struct Args {
    /// Write a page for each command into this folder [default: print the main page]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,

    /// List the pages, and write none
    #[arg(long, requires = "dir")]
    dry_run: bool,
}

pub fn run(args: &Args, invocation: &Invocation) -> Result<Reply> {
    let mut root = (invocation.definition)().disable_help_subcommand(true);
    root.build();
    let Some(dir) = &args.dir else {
        let (_, page) = page(&root)?;
        return Ok(Reply::new(&json!({"page": page}), page));
    };
    let mut paths = Vec::new();
    for command in family(&root) {
        let (name, page) = page(command)?;
        let path = dir.join(name);
        if !args.dry_run {
            let written = std::fs::create_dir_all(dir).and_then(|()| std::fs::write(&path, page));
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
        paths.push(path.display().to_string());
    }
    let result = json!({"pages": paths, "dry_run": args.dry_run});
    Ok(Reply::new(&result, paths.join("\n") + "\n"))
}

/// A command and all those under it.
fn family(command: &Command) -> Vec<&Command> {
    let inner = command
        .get_subcommands()
        .filter(|inner| !inner.is_hide_set());
    [command]
        .into_iter()
        .chain(inner.flat_map(family))
        .collect()
}

/// The file name and the text of a command's page.
fn page(command: &Command) -> Result<(String, String)> {
    let man = Man::new(command.clone()).source(concat!("agent-loop ", env!("CARGO_PKG_VERSION")));
    let mut text = Vec::new();
    man.render(&mut text)?;
    Ok((man.get_filename(), String::from_utf8(text)?))
}
