//! `agent-loop show`.

use std::io::IsTerminal;

use anyhow::Result;
use serde_json::json;

use crate::cli::flags::target::TargetFlags;
use crate::cli::invocation::context::Invocation;
use crate::cli::terminal::reply::{Printed, Reply};
use crate::config::SettingsPatch;
use crate::engine::ItemId;
use crate::git::Display;
use crate::process::environment::variable;
use crate::report::shown;
use crate::workflow::afterwards::show;
use crate::workflow::env::command::Intent;
use crate::workflow::session::Session;
use crate::workflow::steer::status;

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("by_round")))]
pub struct Args {
    /// One finding, with its code and its history
    #[arg(value_parser = super::decide::item, conflicts_with_all = ["by_round", "round"])]
    item: Option<ItemId>,

    /// The latest run's fixes
    #[arg(long, group = "by_round")]
    diff: bool,

    /// Each call's prompt and reply
    #[arg(long, group = "by_round")]
    logs: bool,

    /// Only this round's calls, or the fix of its findings
    #[arg(long, value_name = "N", requires = "by_round")]
    round: Option<u32>,

    /// Print straight to the terminal
    #[arg(long, help_heading = "Output")]
    no_pager: bool,

    #[command(flatten)]
    target: TargetFlags,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    let env = args.target.env(&SettingsPatch::default(), invocation)?;
    let name = args.target.name_or_latest(&env).await?;
    let mut session = Session::open(env, &name, Intent::Read).await?;
    let is_terminal = std::io::stdout().is_terminal();
    let may_colour = is_terminal && variable("NO_COLOR").is_none();
    let display = Display::at(
        &session.env().dir,
        is_terminal && !args.no_pager,
        may_colour,
    )
    .await?;
    let with_colours_if_wanted = |text: String| match display.colours {
        Some(_) => text,
        None => anstream::adapter::strip_str(&text).to_string(),
    };
    let target = session.common().name.clone();

    let (result, text) = if let Some(id) = &args.item {
        let item = show::item(&mut session, id).await?;
        (json!(item), with_colours_if_wanted(shown::item(&item)))
    } else if args.diff {
        let fixes = show::fixes(&session, args.round).await?;
        let text = if fixes.is_empty() {
            format!("No fix was made on {target}.\n")
        } else {
            shown::fixes(&fixes, display.colours.as_ref(), is_terminal)
        };
        (json!({"target": target, "fixes": fixes}), text)
    } else if args.logs {
        let calls = show::calls(&session, args.round)?;
        let text = if calls.is_empty() {
            format!("This machine has no log of such a call for {target}.\n")
        } else {
            with_colours_if_wanted(shown::logs(&calls))
        };
        (json!({"target": target, "calls": calls}), text)
    } else {
        let outcome = status::read(&mut session).await?;
        (
            json!(outcome),
            with_colours_if_wanted(shown::findings(&outcome)),
        )
    };
    Ok(Reply::new(&result, Printed::Paged(text, display)))
}
