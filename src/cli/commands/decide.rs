//! `agent-loop decide`.

use std::num::NonZeroU32;

use anyhow::Result;
use serde_json::json;

use crate::cli::flags::target::TargetFlags;
use crate::cli::invocation::context::Invocation;
use crate::cli::terminal::reply::{Reply, joined};
use crate::config::SettingsPatch;
use crate::engine::ItemId;
use crate::text::{list, printable};
use crate::workflow::env::command::Intent;
use crate::workflow::session::Session;
use crate::workflow::steer::decide::DecideRequest;
use crate::workflow::targets::{TargetName, WorkRef};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("choice").required(true).multiple(true)))]
#[command(group(clap::ArgGroup::new("confirm").conflicts_with_all(["pr", "issue", "flow", "uncommitted", "base", "repo"])))]
pub struct Args {
    /// Close a finding. That covers the same problem until its code changes; repeatable
    #[arg(long, value_name = "FINDING", group = "choice", value_parser = item, value_delimiter = ',')]
    dismiss: Vec<ItemId>,

    /// Have the coder fix a finding, with no further dispute; repeatable
    #[arg(long, value_name = "FINDING", group = "choice", value_parser = item, value_delimiter = ',')]
    uphold: Vec<ItemId>,

    /// Raise the round limit by this much
    #[arg(long, value_name = "N", group = "choice")]
    extend: Option<NonZeroU32>,

    /// Go on without the run's damaged records; the head is reviewed afresh
    #[arg(long, group = "choice")]
    skip_damaged: bool,

    /// Accept the plan of this branch's `work`, so that it can be coded
    #[arg(long, groups = ["choice", "confirm"])]
    confirm_plan: bool,

    /// Accept the result of this branch's `work`
    #[arg(long, groups = ["choice", "confirm"])]
    confirm_final: bool,

    /// Accept the plan or result although it has changed since its review
    #[arg(long, requires_all = ["confirm", "reason"])]
    accept_changed_inputs: bool,

    /// Send the plan or the code back, with what should change
    #[arg(long, value_name = "NOTE", group = "choice", conflicts_with_all = ["reason", "answer", "confirm"])]
    revise: Option<String>,

    /// Answer the planner's or coder's question
    #[arg(long, value_name = "TEXT", group = "choice", conflicts_with_all = ["reason", "confirm"])]
    answer: Option<String>,

    /// Why; it is recorded, and shown to the agents. A dismissal on GitHub needs one
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,

    /// Check the decision, and record nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    target: TargetFlags,
}

/// A bare number will do.
pub(super) fn item(text: &str) -> Result<ItemId, std::convert::Infallible> {
    Ok(text
        .parse()
        .map_or_else(|_| ItemId::new(text), ItemId::numbered))
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    let ruling = DecideRequest {
        shown_head: None,
        dismiss: args.dismiss,
        shown: None,
        uphold: args.uphold,
        extend: args.extend,
        skip_damaged: args.skip_damaged,
        confirm_plan: args.confirm_plan,
        confirm_final: args.confirm_final,
        accept_changed_inputs: args.accept_changed_inputs,
        revise: args.revise,
        answer: args.answer,
        reason: args.reason,
    };
    ruling.check()?;
    let env = args.target.env(&SettingsPatch::default(), invocation)?;
    let half = ruling.confirms();
    let name = if half.is_some() {
        TargetName::Work(WorkRef { task: None, half })
    } else {
        args.target.name(&env).await?
    };
    ruling.require_reason(&name)?;
    let intent = if args.dry_run {
        Intent::Read
    } else {
        Intent::Write
    };
    let session = Session::open(env, &name, intent).await?;
    let (decisions, outcome) = ruling.apply(session, args.dry_run).await?;
    let result = joined(
        json!(outcome),
        json!({"decisions": decisions, "dry_run": args.dry_run}),
    );
    if args.dry_run {
        let text = format!("Dry run: would have {}.\n", list(decisions));
        return Ok(Reply::new(&result, printable(&text)));
    }
    let mut text = format!("Recorded: {}.", list(decisions));
    if half.is_none() {
        text += &format!(" {}", outcome.message);
    }
    text += &format!("\n{}", outcome.what_dismissals_cover(&ruling.dismiss));
    if let Some(command) = &outcome.next_command {
        text += &format!("Next: {command}\n");
    }
    Ok(Reply::new(&result, printable(&text)))
}
