//! `agent-loop verify`.

use anyhow::Result;
use serde_json::json;

use crate::cli::flags::run::VerdictFlags;
use crate::cli::flags::target::TargetFlags;
use crate::cli::invocation::context::Invocation;
use crate::cli::terminal::reply::Reply;
use crate::config::SettingsPatch;
use crate::report::{self, StopReason};
use crate::workflow::env::command::Intent;
use crate::workflow::session::Session;
use crate::workflow::steer::verify;
use crate::workflow::unattended::exit::Exit;
use crate::workflow::unattended::pause::Ended;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: TargetFlags,

    #[command(flatten)]
    verdict: VerdictFlags,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    let mut settings = SettingsPatch::default();
    args.verdict.apply(&mut settings);
    let env = args.target.env(&settings, invocation)?;
    let name = args.target.name(&env).await?;
    let mut session = Session::open(env, &name, Intent::Read).await?;
    let outcome = verify::run(&mut session).await?;
    let exit = if outcome.stop_reason == Some(StopReason::Approved) {
        Exit::Done
    } else {
        Exit::NotApproved
    };
    Ok(Reply::new(&outcome, report::question(&outcome))
        .with_exit(exit)
        .concluding(json!(outcome), Ended::Settled)
        .shown_in_actions(outcome, false))
}
