//! `agent-loop undo`.

use anyhow::Result;

use crate::cli::flags::target::TargetFlags;
use crate::cli::invocation::context::Invocation;
use crate::cli::terminal::reply::Reply;
use crate::config::SettingsPatch;
use crate::report::fit_stdout;
use crate::text::{list, printable};
use crate::workflow::afterwards::undo::{self, Method, Undone};
use crate::workflow::env::command::Intent;
use crate::workflow::session::Session;

#[derive(clap::Args)]
pub struct Args {
    /// Only the fix of this round's findings [default: all fixes of the latest run]
    #[arg(long, value_name = "N")]
    round: Option<u32>,

    /// Say what would be undone, and how
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    target: TargetFlags,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    let env = args.target.env(&SettingsPatch::default(), invocation)?;
    let name = args.target.name_or_latest(&env).await?;
    let intent = if args.dry_run {
        Intent::Read
    } else {
        Intent::Write
    };
    let mut session = Session::open(env, &name, intent).await?;
    let undone = undo::undo(&mut session, args.round).await?;
    let text = fit_stdout(&printable(&as_text(&undone)), 2);
    Ok(Reply::new(&undone, text))
}

fn as_text(undone: &Undone) -> String {
    let rounds = list(&undone.rounds);
    let fixes = match undone.rounds.len() {
        1 => format!("the fix of round {rounds} on {}", undone.target),
        _ => format!("the fixes of rounds {rounds} on {}", undone.target),
    };
    let how = match undone.method {
        Method::Restore => "by restoring the files",
        Method::MoveBranch => "by moving the branch back",
        Method::Revert => "with a revert",
        Method::None => return format!("Already undone: {fixes}.\n"),
    };
    let verb = if undone.dry_run {
        "Would undo"
    } else {
        "Undid"
    };
    let mut text = format!("{verb} {fixes}, {how}.\n");
    for file in &undone.files {
        text += &format!("  {}  +{} -{}\n", file.path, file.added, file.removed);
    }
    if let Some(command) = &undone.restore_command {
        text += &format!("To get it back: {command}\n");
    }
    text
}
