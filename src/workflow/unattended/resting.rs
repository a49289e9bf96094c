//! Tells from a target's ledger alone that a run would find nothing to do.

use anyhow::Result;

use crate::engine::StopReason;
use crate::github::{Labelled, Reference, RepoName};
use crate::ledger::marker;
use crate::workflow::bots::change_requests;
use crate::workflow::env::command::{CommandEnv, Intent};
use crate::workflow::pull::ci_watcher;
use crate::workflow::session::Session;
use crate::workflow::steer::{status, status_comment};
use crate::workflow::targets::{ForkTrust, IssueRef, TargetName};

/// How far the runs are to take each target.
#[derive(Debug, Clone, Copy)]
pub struct Aim {
    pub is_review_only: bool,
    pub ends_with_plan: bool,
    /// A run waits for CI, and perhaps merges.
    pub lands: bool,
}

pub async fn is_at_rest(
    env: &CommandEnv,
    repo: &RepoName,
    target: &Labelled,
    aim: Aim,
) -> Result<bool> {
    // A thread that no run has written on is not worth a fetch.
    let mut bodies = target.comments.iter().map(|(_, body)| body);
    if target.comments.len() < Labelled::COMMENTS && !bodies.any(|body| marker::is_marked(body)) {
        return Ok(false);
    }
    let reference = |number| Reference {
        repo: Some(repo.clone()),
        number,
    };
    let name = match (target.is_pull, target.linked_pull) {
        (true, _) => TargetName::Pull(reference(target.number), ForkTrust::None),
        (false, Some(pull)) => TargetName::Pull(reference(pull), ForkTrust::None),
        (false, None) => TargetName::Issue(IssueRef::new(reference(target.number))),
    };
    let mut session = Session::open(env.clone(), &name, Intent::Read).await?;
    if !session.history().commands.is_empty() {
        return Ok(false);
    }
    let outcome = status::read(&mut session).await?;
    let is_reviewed =
        !outcome.completed_reviewers.is_empty() && outcome.missing_reviewers.is_empty();
    let mut spent = session.state().charged();
    spent += session.task_spec().spent;
    let is_out_of_budget = session.settings().budget().reached(&spent).is_some();
    if session.target().pull().is_some() {
        let is_approved = outcome.stop_reason == Some(StopReason::Approved);
        if is_approved && status_comment::states(&session, StopReason::ChangesRequested) {
            return Ok(false);
        }
        if aim.is_review_only || session.is_untrusted() {
            return Ok(is_reviewed && !aim.lands);
        }
        let requests = &session.conversation()?.thread.change_requests;
        let has_work_for_coder = !change_requests::new_items(&session, requests)
            .await?
            .is_empty()
            || (outcome.blocking_items.is_empty()
                && !ci_watcher::conflicts(&session).await?.is_empty());
        if has_work_for_coder && !is_out_of_budget {
            return Ok(false);
        }
    }
    Ok(match outcome.stop_reason {
        Some(StopReason::Approved) if session.target().issue().is_some() => aim.ends_with_plan,
        Some(StopReason::Approved) => outcome.ready_to_merge && !aim.lands,
        Some(reason) => reason.needs_a_person(),
        None => is_out_of_budget,
    })
}
