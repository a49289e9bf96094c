//! From an issue's first code to its pull request: the push, the pull request, the handoff on the
//! issue and the coder's record. Each step looks before it acts, so any can be run again.

use anyhow::{Context, Result};

use super::Session;
use super::effect::{Effect, FirstTurn, Proposal};
use crate::engine::{Commits, Policy};
use crate::error::failure;
use crate::github::{ApiError, Listed, NewPull, Reference};
use crate::ledger::notice;
use crate::ledger::notice::{Handoff, OneShot};
use crate::text::{clip, inert_document, inert_line};
use crate::workflow::env::command::Intent;
use crate::workflow::targets::{Conversation, ForkTrust, Issue, Target, TargetName};

impl Session {
    fn issue(&self) -> Result<&Issue> {
        self.target
            .issue()
            .context("only an issue is handed to a pull request")
    }

    pub fn queue_proposal(&mut self, turn: Option<FirstTurn>) -> Result<()> {
        let pull = describe_pull(self.issue()?, turn.as_ref());
        let effect = Effect::Propose(Box::new(Proposal { pull, turn }));
        self.outbox.queue("propose".into(), &effect)
    }

    /// Goes on from a branch or a pull request that the host or an interrupted run has left.
    pub fn adopt_pushed_work(&mut self) -> Result<()> {
        match self.target.issue() {
            Some(Issue {
                pull: Some(pull), ..
            }) if !pull.closed => self.queue_handoff(&pull.clone()),
            Some(Issue {
                pushed: Some(_), ..
            }) => self.queue_proposal(None),
            _ => Ok(()),
        }
    }

    pub(super) async fn propose(&mut self, Proposal { pull, turn }: &Proposal) -> Result<()> {
        let issue = self.issue()?;
        let mirror = &issue.common.mirror;
        let tip = issue.fetch_branch().await?;
        let is_for_current_plan = pull.head == issue.branch();
        if let Some(commits) = turn.as_ref().and_then(|turn| turn.fix.commits.as_ref()) {
            let has_landed = match &tip {
                Some(tip) => mirror.is_ancestor(&commits.to, tip).await?,
                None if is_for_current_plan && issue.pull.is_none() => {
                    let checkout = issue.common.journal.coder_checkout();
                    if !mirror.recover(&commits.to, &checkout).await? {
                        self.note_lost(&commits.to);
                        return Ok(());
                    }
                    issue.push(&commits.to).await?;
                    true
                }
                None => false,
            };
            if !has_landed {
                let why = if is_for_current_plan {
                    "the issue has been implemented meanwhile"
                } else {
                    "the plan has changed"
                };
                let how = mirror.how_to_take(&commits.to);
                self.note(format!(
                    "the coder's work is kept aside, since {why}. To take it: {how}"
                ));
                return Ok(());
            }
        }
        if !is_for_current_plan {
            return Ok(());
        }
        let opened = open_once(&issue.conversation, pull).await?;
        self.queue_handoff(&opened)?;
        if let Some(turn) = turn {
            let effect = Effect::Introduce {
                pull: self.conversation()?.reference(opened.number),
                turn: Box::new(turn.clone()),
            };
            self.outbox.queue("introduce".into(), &effect)?;
        }
        if let Target::Issue(issue) = &mut self.target {
            issue.pull = Some(opened);
            issue.pushed = None;
        }
        Ok(())
    }

    /// Puts the first turn's record on the pull request. It tells later runs who wrote the code, and so who
    /// may not review it.
    pub(super) async fn introduce(&mut self, pull: &Reference, turn: &FirstTurn) -> Result<()> {
        let FirstTurn {
            id,
            fix,
            recorded_policy,
        } = turn.clone();
        let name = TargetName::Pull(pull.clone(), ForkTrust::None);
        let mut on_pull = Box::pin(Session::open(self.env.clone(), &name, Intent::Write)).await?;
        let Some(Commits { to: head, .. }) = fix.commits.clone() else {
            return Ok(());
        };
        if on_pull.state.rounds.is_empty() {
            let policy = Policy {
                reviewers: recorded_policy.reviewers.clone(),
                ..Policy::default()
            };
            on_pull
                .append_fix(id, head.clone(), fix, recorded_policy, &policy)
                .await?;
        }
        Box::pin(on_pull.send_waiting()).await?;
        self.common().mirror.release(&head).await
    }

    fn queue_handoff(&mut self, pull: &Listed) -> Result<()> {
        match handoff_comment(self.issue()?, pull) {
            Some(body) => self.outbox.queue_comment(body),
            None => Ok(()),
        }
    }
}

fn describe_pull(issue: &Issue, turn: Option<&FirstTurn>) -> NewPull {
    let assignment = issue.assignment.clone().unwrap_or_default();
    let keyword = if assignment.is_partial {
        "Refs"
    } else {
        "Fixes"
    };
    let mut links = format!("{keyword} #{}", issue.conversation.thread.number);
    if let Some(parent) = assignment.parent {
        links += &format!("\nRefs #{parent}");
    }
    let summary = turn.map(|turn| inert_document(&clip(&turn.fix.response.summary, 8_000)));
    // The links lead, so that nothing in the summary can be taken for a link.
    let body = format!("{links}\n\n{}", summary.unwrap_or_default());
    NewPull {
        body: body.trim_end().to_owned(),
        title: inert_line(&clip(&issue.title, 200)),
        head: issue.branch(),
        base: issue.base_branch.clone(),
        draft: false,
    }
}

/// The comment that points from the issue to its pull request. `None` if the issue has it already.
fn handoff_comment(issue: &Issue, pull: &Listed) -> Option<String> {
    let Conversation { thread, trust, .. } = &issue.conversation;
    let plan_hash = issue.plan().map(|plan| plan.hash().to_owned());
    let handoffs = notice::handoffs(thread.number, &thread.comments, trust);
    if handoffs.contains(&(pull.number, plan_hash.clone())) {
        return None;
    }
    let flow = if plan_hash.is_some() {
        "approved-plan-implementation"
    } else {
        "issue-implementation"
    };
    let handoff = Handoff {
        schema_version: 1,
        issue_number: thread.number,
        pr_number: pull.number,
        pr_url: pull.url.clone(),
        pr_head_sha: Some(pull.head.clone()),
        flow: flow.into(),
        plan_hash,
    };
    let mut markers = vec![notice::write(&handoff, trust)];
    let mut on_plan = String::new();
    if let Some(plan) = issue.plan() {
        let one_shot = OneShot {
            parent_issue: thread.number,
            plan_hash: plan.hash().into(),
            mode: "implement-one-shot".into(),
            plan_subject: plan.subject.clone(),
            pr_number: pull.number,
            pr_head_sha: Some(pull.head.clone()),
        };
        markers.push(notice::write(&one_shot, trust));
        on_plan = format!(" on plan {}", plan.subject.short());
    }
    Some(notice::comment(
        &format!("The work{on_plan} continues in #{}.", pull.number),
        &markers,
    ))
}

async fn open_once(conversation: &Conversation, pull: &NewPull) -> Result<Listed> {
    let Conversation { client, thread, .. } = conversation;
    if let Some(opened) = client.pull_from(&thread.repo, &pull.head).await? {
        return Ok(opened);
    }
    let refusal = match client.create_pull(&thread.repo, pull).await {
        Err(error @ ApiError::Refused { .. }) => error,
        other => return Ok(other?),
    };
    // A request that was in flight at a kill may have landed just now.
    client.pull_from(&thread.repo, &pull.head).await?.ok_or_else(|| {
        failure(
            format!("{} is pushed, but its pull request could not be opened: {refusal}", pull.head),
            "the token, and in Actions the repository's settings, must allow that. Run again, or open it yourself",
        )
    })
}
