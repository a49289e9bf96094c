//! `agent-loop complete-host-review` and `retry-validate`: replies that are handed in as files.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::invocation::context::{Invocation, typed_command};
use crate::cli::terminal::input;
use crate::cli::terminal::reply::{Reply, joined};
use crate::engine::{Role, RoundState, Severity};
use crate::error::failure;
use crate::process::environment;
use crate::seat::host::HostRequest;
use crate::seat::{SavedRequest, host, reply};
use crate::store;
use crate::text::{clip, list, one_line, printable};
use crate::workflow::run::ticket::Ticket;
use crate::workflow::session::summary::RunSummary;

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
    let mut request = HostRequest::at(&args.dir)?.ok_or_else(|| {
        failure(
            format!("{} holds no request", args.dir.display()),
            "give the `request_dir` of a pending result",
        )
    })?;
    let file = args.dir.join(host::REPLY_FILE);
    if !file.exists() {
        return Err(failure(
            format!("there is no {}", file.display()),
            "write your answer there; prompt.md beside it says how",
        ));
    }
    request.saved.call.agent_id = args
        .agent_id
        .map(|id| clip(&one_line(&printable(&id)), 200))
        .filter(|id| !id.is_empty());
    let text = input::read_text(&file, "reply")?;
    let mut result = validate(&request.saved, &text, &file, args.dry_run)?;
    match Ticket::of(&request)? {
        _ if args.dry_run => {}
        Some(ticket) => {
            let emit = invocation.event_sink(&invocation.progress()?);
            let mut run = ticket.open(typed_command(), emit).await?;
            run.collect(&request, text).await?;
            result = joined(result, json!({"next_command": run.commands().again}));
            if request.saved.role == Some(Role::Reviewer) {
                result["state"] = json!(run.verdict_of(&request.saved.call.seat));
            }
        }
        None => request.hand_in(text)?,
    }
    if let Some(command) = request.continuation()? {
        result["next_command"] = command.into();
    }
    Ok(Reply::json(&result))
}

pub fn retry_validate(args: &RepairArgs) -> Result<Reply> {
    let file = args.repair_dir.join(SavedRequest::REPLY_FILE);
    let saved = store::read_json::<SavedRequest>(&args.repair_dir.join(SavedRequest::FILE))?;
    let saved = match saved {
        Some(saved) if file.exists() => saved,
        _ => {
            return Err(failure(
                format!("{} holds no saved reply", args.repair_dir.display()),
                "give the folder that the run named",
            ));
        }
    };
    let text = input::read_text(&file, "reply")?;
    let result = validate(&saved, &text, &file, args.dry_run)?;
    if !args.dry_run {
        saved.submit(text)?;
    }
    Ok(Reply::json(&result))
}

/// What the reply says, as the result of either command.
fn validate(saved: &SavedRequest, text: &str, file: &Path, dry_run: bool) -> Result<Value> {
    let unusable = |flaw: String| {
        failure(
            format!("the reply is still unusable: {flaw}"),
            format!("correct {}, and run this again", file.display()),
        )
    };
    let review = reply::check(saved.kind, text, saved.asked(&environment::secrets()))
        .map_err(|flaw| unusable(flaw.to_string()))?;
    let skipped = review
        .as_ref()
        .map(|review| review.requirement_answers.passed_over(&saved.requirements))
        .unwrap_or_default();
    if !skipped.is_empty() {
        return Err(unusable(format!(
            "`human_requirement_dispositions` says nothing of {}",
            list(skipped)
        )));
    }
    let state = review.as_ref().map(|review| {
        if review.objects() {
            RoundState::Blocking
        } else if review.says_incomplete || !review.unreviewed_files.is_empty() {
            RoundState::Incomplete
        } else {
            RoundState::Approved
        }
    });
    let shown = |lowest: Severity| {
        let findings = review
            .iter()
            .flat_map(|review| &review.findings)
            .filter(|finding| finding.severity >= lowest);
        findings
            .map(|finding| json!({"text": finding.text(), "severity": finding.severity}))
            .collect::<Vec<_>>()
    };
    let summary: Option<RunSummary> = saved.journal().read(RunSummary::FILE)?;
    Ok(json!({
        "reviewer_name": saved.call.seat,
        "state": state,
        "blocking_items": shown(Severity::Medium),
        "new_items": shown(Severity::Low),
        "dry_run": dry_run,
        "next_command": summary.map(|summary| summary.commands.again),
    }))
}
