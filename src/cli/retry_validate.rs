//! `agent-loop retry-validate`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::output;
use crate::engine::{RoundState, Severity};
use crate::error::failure;
use crate::process::environment;
use crate::prompt::ReplyKind;
use crate::seat::SavedRepair;
use crate::seat::reply::{Flaw, Followup, Reply, ReviewReply};
use crate::store::{self, Journal};
use crate::text::decode_file;
use crate::workflow::RunSummary;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that a run named when it could not use a reply; correct its raw.md first
    #[arg(long, value_name = "DIR")]
    repair_dir: PathBuf,

    /// Check the reply, and do not hand it in
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: &Args) -> Result<u8> {
    let reply_file = args.repair_dir.join(SavedRepair::REPLY_FILE);
    let Some((saved, bytes)) =
        store::read_json::<SavedRepair>(&args.repair_dir.join(SavedRepair::FILE))?.zip(store::read(&reply_file)?)
    else {
        return Err(failure(
            format!("{} holds no saved reply", args.repair_dir.display()),
            "give the folder that the run named",
        ));
    };
    let (text, secrets) = (decode_file(&bytes), environment::secrets());
    let unusable = |flaw: Flaw| {
        failure(
            format!("the reply is still unusable: {flaw}"),
            format!("correct {}, and run this again", reply_file.display()),
        )
    };
    let (mut findings, mut state) = (Vec::new(), None);
    match saved.kind {
        ReplyKind::CoderFollowup => drop(Followup::parse(&text, &saved.open_items, &secrets).map_err(unusable)?),
        ReplyKind::PrReview => {
            let reply = ReviewReply::parse(&text, &saved.open_items, &secrets).map_err(unusable)?;
            let is_whole = !reply.says_incomplete && reply.unreviewed_files.is_empty();
            state = Some(if reply.objects() {
                RoundState::Blocking
            } else if is_whole {
                RoundState::Approved
            } else {
                RoundState::Incomplete
            });
            findings = reply.findings;
        }
        _ => {}
    }
    if !args.dry_run {
        saved.submit(text)?;
    }
    let shown = |lowest: Severity| {
        findings
            .iter()
            .filter(|it| it.severity >= lowest)
            .map(|it| json!({"text": it.text(), "severity": it.severity}))
            .collect::<Vec<_>>()
    };
    let summary: Option<RunSummary> = Journal::at(saved.run.clone()).read(RunSummary::FILE)?;
    output::json(&json!({
        "reviewer_name": saved.call.seat,
        "state": state,
        "blocking_items": shown(Severity::Medium),
        "new_items": shown(Severity::Low),
        "dry_run": args.dry_run,
        "next_command": summary.map(|summary| summary.commands.again),
    }));
    Ok(0)
}
