//! `agent-loop skill install`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::terminal::reply::Reply;
use crate::text::printable;
use crate::workflow::admin::skill;
use crate::workflow::admin::skill::{Change, Host, InstallRequest};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Teach an agent to use agent-loop, by writing SKILL.md where it looks for skills
    Install {
        /// For this agent; repeatable [default: each that is on PATH]
        #[arg(long, value_delimiter = ',')]
        agent: Vec<Host>,

        /// For all your projects, rather than this repository
        #[arg(long)]
        user: bool,

        /// Also add the hooks that hold it to the `threads` loop to its settings
        #[arg(long)]
        hooks: bool,

        /// Say what would be written
        #[arg(long)]
        dry_run: bool,
    },
}

pub async fn run(
    Command::Install {
        agent,
        user,
        hooks,
        dry_run,
    }: Command,
) -> Result<Reply> {
    let request = InstallRequest {
        agents: &agent,
        for_user: user,
        hooks,
        dry_run,
    };
    let (files, text) = install(request).await?;
    Ok(Reply::new(
        &json!({"files": files, "dry_run": dry_run}),
        text,
    ))
}

/// Returns the files as JSON, and as text.
pub async fn install(request: InstallRequest<'_>) -> Result<(Vec<Value>, String)> {
    let dry_run = request.dry_run;
    let installed: Vec<(PathBuf, Change)> = skill::install(request).await?;
    let files: Vec<_> = installed
        .iter()
        .map(|(path, change)| json!({"path": path, "change": change}))
        .collect();
    let mut text = String::new();
    for (path, change) in installed {
        let verb = match (change, dry_run) {
            (Change::Unchanged, _) => "Up to date:",
            (_, true) => "Would write",
            (Change::Created, false) => "Wrote",
            (Change::Updated, false) => "Updated",
        };
        text += &printable(&format!("{verb} {}\n", path.display()));
    }
    Ok((files, text))
}
