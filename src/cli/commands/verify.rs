//! `agent-loop verify`.

use std::rc::Rc;

use anyhow::Result;

use crate::cli::Global;
use crate::cli::flags::run::VerdictFlags;
use crate::cli::flags::target::TargetFlags;
use crate::cli::terminal::output::Format;
use crate::report;
use crate::report::{Progress, StopReason};
use crate::workflow::env::command::Intent;
use crate::workflow::session::Session;
use crate::workflow::steer::verify;

const NOT_APPROVED: u8 = 4;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: TargetFlags,

    #[command(flatten)]
    verdict: VerdictFlags,
}

pub async fn run(args: Args, global: Global) -> Result<u8> {
    let env = args.target.github.env(
        args.verdict.settings(),
        None,
        &Rc::new(Progress::new(global.quiet, None)?),
    )?;
    let outcome =
        verify::run(&mut Session::open(env, &args.target.name()?, Intent::Read).await?).await?;
    crate::cli::terminal::actions::show(&outcome, false);
    crate::cli::terminal::actions::set_outputs(&serde_json::json!(outcome));
    Format::Text.print(&outcome, global, report::question);
    Ok(if outcome.stop_reason == Some(StopReason::Approved) {
        0
    } else {
        NOT_APPROVED
    })
}
