//! Takes in replies that are handed in as files: the host's answers, and replies that a person has corrected.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use serde_json::{Value, json};

use crate::engine::{Event, Role, RoundState, Severity};
use crate::error::failure;
use crate::process::environment;
use crate::seat::host::HostRequest;
use crate::seat::{SavedRequest, host, reply};
use crate::store;
use crate::text::{clip, list, one_line, printable};
use crate::workflow::run::ticket::Ticket;
use crate::workflow::session::summary::RunSummary;

/// A request to the host, whose answer is in `file`.
pub struct HostAnswer {
    request: HostRequest,
    pub file: PathBuf,
}

impl HostAnswer {
    /// `agent_id` names the subagent that answered.
    pub fn find(dir: &Path, agent_id: Option<&str>) -> Result<Self> {
        let mut request = HostRequest::at(dir)?.ok_or_else(|| {
            failure(
                format!("{} holds no request", dir.display()),
                "give the `request_dir` of a pending result",
            )
        })?;
        let file = dir.join(host::REPLY_FILE);
        if !file.exists() {
            return Err(failure(
                format!("there is no {}", file.display()),
                "write your answer there; prompt.md beside it says how",
            ));
        }
        request.saved.call.agent_id = agent_id
            .map(|id| clip(&one_line(&printable(id)), 200))
            .filter(|id| !id.is_empty());
        Ok(Self { request, file })
    }

    pub async fn hand_in(
        self,
        text: String,
        dry_run: bool,
        command_line: String,
        emit: Rc<dyn Fn(Event)>,
    ) -> Result<Value> {
        let Self { request, file } = self;
        let mut result = validate(&request.saved, &text, &file, dry_run)?;
        match Ticket::of(&request)? {
            _ if dry_run => {}
            Some(ticket) => {
                let mut run = ticket.open(command_line, emit).await?;
                run.collect(&request, text).await?;
                result["next_command"] = run.commands().again.into();
                if request.saved.role == Some(Role::Reviewer) {
                    result["state"] = json!(run.verdict_of(&request.saved.call.seat));
                }
            }
            None => request.hand_in(text)?,
        }
        if let Some(command) = request.continuation()? {
            result["next_command"] = command.into();
        }
        Ok(result)
    }
}

/// A reply that a run could not use, and that a person has corrected in `file`.
pub struct CorrectedReply {
    saved: SavedRequest,
    pub file: PathBuf,
}

impl CorrectedReply {
    pub fn find(dir: &Path) -> Result<Self> {
        let file = dir.join(SavedRequest::REPLY_FILE);
        match store::read_json(&dir.join(SavedRequest::FILE))? {
            Some(saved) if file.exists() => Ok(Self { saved, file }),
            _ => Err(failure(
                format!("{} holds no saved reply", dir.display()),
                "give the folder that the run named",
            )),
        }
    }

    pub fn hand_in(self, text: String, dry_run: bool) -> Result<Value> {
        let result = validate(&self.saved, &text, &self.file, dry_run)?;
        if !dry_run {
            self.saved.submit(text)?;
        }
        Ok(result)
    }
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
