//! `agent-loop complete-host-review` and `retry-validate`: replies that are handed in as files.

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::invocation::context::{Invocation, typed_command};
use crate::cli::terminal::input;
use crate::cli::terminal::reply::Reply;
use crate::workflow::drive::hand_in::{CorrectedReply, HostAnswer};

#[derive(clap::Args)]
pub struct HostArgs {
    /// The `request_dir` of a pending result, with your answer in its host-review.md
    #[arg(long, value_name = "DIR")]
    dir: PathBuf,

    /// The subagent that answered; one that planned or coded may not review
    #[arg(long, value_name = "ID")]
    agent_id: Option<String>,

    /// Check the reply, and do not hand it in
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct RepairArgs {
    /// The folder that a run named when it could not use a reply; correct its raw.md first
    #[arg(long, value_name = "DIR")]
    repair_dir: PathBuf,

    /// Check the reply, and do not hand it in
    #[arg(long)]
    dry_run: bool,
}

pub async fn complete_host_review(args: HostArgs, invocation: &Invocation) -> Result<Reply> {
    let answer = HostAnswer::find(&args.dir, args.agent_id.as_deref())?;
    let text = input::read_text(&answer.file, "reply")?;
    let emit = invocation.event_sink(&invocation.progress()?);
    let result = answer
        .hand_in(text, args.dry_run, typed_command(), emit)
        .await?;
    Ok(Reply::json(&result))
}

pub fn retry_validate(args: &RepairArgs) -> Result<Reply> {
    let corrected = CorrectedReply::find(&args.repair_dir)?;
    let text = input::read_text(&corrected.file, "reply")?;
    Ok(Reply::json(&corrected.hand_in(text, args.dry_run)?))
}
