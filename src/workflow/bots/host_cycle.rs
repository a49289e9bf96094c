//! A cycle in which the host makes the fix: the host verifies its commit here before it pushes.

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Serialize;

use super::hook::PendingHostFix;
use super::risks;
use crate::engine::bots::{Opinions, items_to_fix};
use crate::engine::{Policy, Sha};
use crate::error::failure;
use crate::git::Repository;
use crate::report::threads::{host_receipt, summary};
use crate::report::{Commands, Outcome};
use crate::seat::host::HostRequest;
use crate::text::{clip, list, one_line};
use crate::workflow::env::command::Intent;
use crate::workflow::env::working_tree::WorkingTree;
use crate::workflow::session::Session;
use crate::workflow::targets::TargetCommon;

#[derive(Serialize)]
pub struct CycleSummary {
    pub commit: Sha,
    pub verification: Verification,
    pub may_push: bool,
    pub output_tail: String,
    pub semantic_risks: Vec<String>,
    pub receipt: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verification {
    Passed,
    Failed,
    Skipped,
}

impl CycleSummary {
    pub fn has_failed(&self) -> bool {
        self.verification == Verification::Failed
    }
}

/// The command that verifies the host's commit. Only `threads` has one.
pub fn summary_command(commands: &Commands) -> Option<String> {
    let again = &commands.again;
    again
        .starts_with("agent-loop threads ")
        .then(|| format!("{again} --cycle-summary"))
}

/// Tells the hooks whether the host is in the middle of a fix. `request` asks the host for one.
pub fn tell_hooks(
    session: &Session,
    command: String,
    request: Option<HostRequest>,
    outcome: &Outcome,
) -> Result<()> {
    let common = session.common();
    let dirs = &session.env().dirs;
    let Some(repository) = &common.repository else {
        return Ok(());
    };
    let pull = session
        .conversation()?
        .thread
        .pull
        .as_ref()
        .context("there is no pull request")?;
    let known = PendingHostFix::of(dirs, repository.root())?
        .filter(|known| known.run == common.journal.dir());
    let Some(request) = request else {
        if known.is_some() {
            PendingHostFix::remove(dirs, repository.root())?;
        }
        return Ok(());
    };
    let known = known.filter(|known| known.request == request.saved.key);
    let pending = PendingHostFix {
        run: common.journal.dir().into(),
        request: request.saved.key,
        since: Timestamp::now(),
        branch: pull.head_branch.clone(),
        has_profile: common.settings.checks.is_some() || common.settings.test_command.is_some(),
        command,
        verified: known.and_then(|known| known.verified),
        untold: Some(anstream::adapter::strip_str(&summary(outcome)).to_string()),
    };
    pending.save(dirs, repository.root())
}

/// Runs the gate on the commit in the host's tree. A dry run runs nothing.
pub async fn summarise(
    session: &Session,
    policy: &Policy,
    opinions: &Opinions,
    new_risks: &[String],
) -> Result<CycleSummary> {
    let common = session.common();
    let is_dry_run = session.intent() == Intent::Read;
    let (repository, commit) = committed_head(common).await?;
    let checks = common.settings.gate_checks();
    let mut tree = WorkingTree::open(session.env().clone()).await?;
    tree.settings = session.settings().clone();
    let gate = if checks.is_empty() || is_dry_run {
        None
    } else {
        Some(tree.run_checks(&checks, &|_, _| ()).await?)
    };
    let (verification, output_tail) = match &gate {
        None => (Verification::Skipped, String::new()),
        Some(gate) if gate.passed() => (Verification::Passed, String::new()),
        Some(gate) => (Verification::Failed, gate.output_tail()),
    };
    let may_push = verification != Verification::Failed && !is_dry_run;

    let mut semantic_risks = risks::declared(&common.journal)?;
    for risk in new_risks {
        let risk = session.secrets().scrub(&one_line(risk));
        if !semantic_risks.contains(&risk) {
            semantic_risks.push(risk);
        }
    }
    if !is_dry_run {
        risks::declare(&common.journal, &semantic_risks)?;
        let dirs = &session.env().dirs;
        if let Some(mut pending) = PendingHostFix::of(dirs, repository.root())? {
            pending.verified = may_push.then(|| commit.clone());
            pending.untold = None;
            pending.save(dirs, repository.root())?;
        }
    }

    let head_status = session.head_status(policy);
    let parts: Vec<_> = gate
        .iter()
        .flat_map(|gate| &gate.checks)
        .map(|check| check.part.clone())
        .collect();
    let items = items_to_fix(&head_status, opinions);
    let receipt = host_receipt(&head_status, &items, &commit, &parts, &semantic_risks);
    Ok(CycleSummary {
        commit,
        verification,
        may_push,
        output_tail,
        semantic_risks,
        receipt,
    })
}

/// The host's clone and its commit, if the clone has no edits beside that commit.
async fn committed_head(common: &TargetCommon) -> Result<(&Repository, Sha)> {
    let elsewhere = || {
        failure(
            format!("this is not a clone of {}", common.name),
            "run it where you made the fix",
        )
    };
    let repository = common.repository.as_ref().ok_or_else(elsewhere)?;
    let commit = repository.commit("HEAD").await?.ok_or_else(elsewhere)?;
    let edited = repository.modified_files().await?;
    if !edited.is_empty() {
        let files = clip(&list(edited), 300);
        let message =
            format!("these edits are not committed, so would be tested and not pushed: {files}");
        return Err(failure(message, "commit them, then run this again"));
    }
    Ok((repository, commit))
}
