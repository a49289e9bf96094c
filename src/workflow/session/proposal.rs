//! From an issue's first code to its pull request: the push, the pull request, the handoff on the
//! issue and the coder's record. Each step looks before it acts, so any can be run again.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Session;
use super::effects::Effect;
use crate::engine::{Commits, Fix, Policy, RecordId, RecordedPolicy};
use crate::error::failure;
use crate::github::{ApiError, Listed, NewPull, Reference};
use crate::ledger::notice;
use crate::ledger::notice::{Handoff, OneShot};
use crate::report::{Outcome, StopReason};
use crate::text::{clip, inert_document, inert_line};
use crate::workflow::env::command::Intent;
use crate::workflow::targets::{Conversation, ForkTrust, Issue, Target, TargetName};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Proposal {
    pull: NewPull,
    /// `None` for a branch that we found already pushed.
    turn: Option<FirstTurn>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FirstTurn {
    pub id: RecordId,
    pub fix: Fix,
    #[serde(rename = "terms")]
    pub recorded_policy: RecordedPolicy,
}

impl Session {
    fn issue(&self) -> Result<&Issue> {
        self.target
            .issue()
            .context("only an issue is handed to a pull request")
    }

    pub fn queue_proposal(&mut self, turn: Option<FirstTurn>) -> Result<()> {
        let issue = self.issue()?;
        let (number, assignment) = (
            issue.conversation.thread.number,
            issue.assignment.clone().unwrap_or_default(),
        );
        let mut links = format!(
            "{} #{number}",
            if assignment.is_partial {
                "Refs"
            } else {
                "Fixes"
            }
        );
        links.extend(assignment.parent.map(|parent| format!("\nRefs #{parent}")));
        let summary = turn
            .as_ref()
            .map(|turn| inert_document(&clip(&turn.fix.response.summary, 8_000)))
            .unwrap_or_default();
        let pull = NewPull {
            // The links lead, so that nothing in the summary can be taken for one.
            body: format!("{links}\n\n{summary}").trim_end().to_owned(),
            title: inert_line(&clip(&issue.title, 200)),
            head: issue.branch(),
            base: issue.base_branch.clone(),
        };
        self.enqueue(
            "propose".into(),
            &Effect::Propose(Box::new(Proposal { pull, turn })),
        )
    }

    /// Goes on from a branch or a pull request that is there already: the host's, or an interrupted run's.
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

    pub async fn propose(&mut self, Proposal { pull, turn }: &Proposal) -> Result<()> {
        let issue = self.issue()?;
        let commit = turn
            .as_ref()
            .and_then(|turn| turn.fix.commits.as_ref())
            .map(|Commits { to, .. }| to);
        let (mirror, tip) = (issue.common.mirror.clone(), issue.fetch_branch().await?);
        let is_current = pull.head == issue.branch();
        let has_landed = match (commit, &tip) {
            (Some(commit), Some(tip)) => mirror.is_ancestor(commit, tip).await?,
            (Some(commit), None) if is_current && issue.pull.is_none() => {
                issue.push(commit).await.map(|()| true)?
            }
            _ => false,
        };
        if let Some(commit) = commit.filter(|_| !has_landed) {
            let why = if is_current {
                "the issue has been implemented meanwhile"
            } else {
                "the plan has changed"
            };
            self.note(format!(
                "the coder's work is kept aside, since {why}. To take it: {}",
                mirror.how_to_take(commit)
            ));
            return Ok(());
        } else if !is_current {
            return Ok(());
        }
        let opened = open_once(&issue.conversation, pull).await?;
        self.queue_handoff(&opened)?;
        if let Some(turn) = turn.clone().map(Box::new) {
            let pull = self.conversation()?.reference(opened.number);
            self.enqueue("introduce".into(), &Effect::Introduce { pull, turn })?;
        }
        if let Target::Issue(issue) = &mut self.target {
            (issue.pull, issue.pushed) = (Some(opened), None);
        }
        Ok(())
    }

    fn queue_handoff(&mut self, pull: &Listed) -> Result<()> {
        let issue = self.issue()?;
        let Conversation { thread, trust, .. } = &issue.conversation;
        let plan_hash = issue.plan().map(|plan| plan.hash().to_owned());
        if notice::handoffs(thread.number, &thread.comments, trust)
            .contains(&(pull.number, plan_hash.clone()))
        {
            return Ok(());
        }
        let (pr_number, pr_head_sha) = (pull.number, Some(pull.head.clone()));
        let flow = if plan_hash.is_some() {
            "approved-plan-implementation"
        } else {
            "issue-implementation"
        }
        .into();
        let one_shot = issue.plan().map(|plan| OneShot {
            parent_issue: thread.number,
            plan_hash: plan.hash().into(),
            mode: "implement-one-shot".into(),
            plan_subject: plan.subject.clone(),
            pr_number,
            pr_head_sha: pr_head_sha.clone(),
        });
        let handoff = Handoff {
            schema_version: 1,
            issue_number: thread.number,
            pr_number,
            pr_url: pull.url.clone(),
            pr_head_sha,
            flow,
            plan_hash,
        };
        let markers: Vec<String> = [notice::write(&handoff, trust)]
            .into_iter()
            .chain(one_shot.map(|it| notice::write(&it, trust)))
            .collect();
        let plan = issue
            .plan()
            .map(|plan| format!(" on plan {}", plan.subject.short()))
            .unwrap_or_default();
        self.post(notice::comment(
            &format!("The work{plan} continues in #{pr_number}."),
            &markers,
        ))
    }

    /// The code's reviews are in the pull request's ledger, and not in the issue's.
    async fn status_of_pull(&self, number: u32) -> Result<Outcome> {
        let name = TargetName::Pull(self.conversation()?.reference(number), ForkTrust::None);
        Session::open(self.env.clone(), &name, Intent::Read)
            .await?
            .status()
            .await
    }

    /// The result, if the issue's pull request is merged.
    pub async fn merged_outcome(&self) -> Result<Option<Outcome>> {
        let Some((number, true)) = self.pull_request() else {
            return Ok(None);
        };
        let mut outcome = Outcome {
            merge_command: None,
            ..self.status_of_pull(number).await?
        };
        self.issue()?.tell_of_pull(&mut outcome);
        Ok(Some(outcome))
    }

    /// Carries an issue's `status` on to the pull request of its latest plan, or of none.
    pub async fn follow_handoff(&self, own: &mut Outcome) -> Result<()> {
        let Target::Issue(issue) = &self.target else {
            return Ok(());
        };
        let Conversation {
            client,
            thread,
            trust,
            ..
        } = &issue.conversation;
        let handoffs = notice::handoffs(thread.number, &thread.comments, trust);
        let Some((number, _)) = handoffs
            .into_iter()
            .rfind(|(_, hash)| own.rounds.is_empty() || *hash == own.plan_hash)
        else {
            return Ok(());
        };
        let (pull, mut theirs) = (
            client.pull(&thread.repo, number).await?,
            self.status_of_pull(number).await?,
        );
        let place = match (pull.merged, pull.closed) {
            (true, _) => format!(
                "Pull request #{number} is merged into {}.",
                pull.base_branch
            ),
            (false, true) => format!("Pull request #{number} was closed without merging."),
            (false, false) => format!("The work is in pull request #{number}. {}", theirs.message),
        };
        if pull.closed {
            (theirs.next_command, theirs.merge_command) = (None, None);
            theirs.ready_to_merge &= pull.merged;
            theirs.stop_reason = pull.merged.then_some(StopReason::Merged);
        }
        if own.rounds.is_empty() {
            *own = Outcome {
                message: place,
                ..theirs
            };
        } else {
            (own.message, own.next_command) =
                (format!("{}\n{place}", own.message), theirs.next_command);
        }
        (own.pr, own.pr_url) = (Some(number), Some(pull.url));
        Ok(())
    }

    /// The record tells later runs who wrote the code, and so who may not review it.
    pub async fn introduce(
        &mut self,
        pull: &Reference,
        FirstTurn {
            id,
            fix,
            recorded_policy,
        }: &FirstTurn,
    ) -> Result<()> {
        let name = TargetName::Pull(pull.clone(), ForkTrust::None);
        let mut session = Box::pin(Session::open(self.env.clone(), &name, Intent::Write)).await?;
        let Some(Commits { to, .. }) = &fix.commits else {
            return Ok(());
        };
        if session.state.rounds.is_empty() {
            let policy = Policy {
                reviewers: recorded_policy.reviewers.clone(),
                ..Policy::default()
            };
            session
                .append_fix(
                    id.clone(),
                    to.clone(),
                    fix.clone(),
                    recorded_policy.clone(),
                    &policy,
                )
                .await?;
        }
        Box::pin(session.send_waiting()).await?;
        self.common().mirror.release(to).await
    }
}

async fn open_once(
    Conversation { client, thread, .. }: &Conversation,
    pull: &NewPull,
) -> Result<Listed> {
    if let Some(opened) = client.pull_from(&thread.repo, &pull.head).await? {
        return Ok(opened);
    }
    match client.create_pull(&thread.repo, pull).await {
        // A request that was in flight at a kill may have landed just now.
        Err(error @ ApiError::Refused { .. }) => client.pull_from(&thread.repo, &pull.head).await?.ok_or_else(|| {
            let hint =
                "the token, and in Actions the repository's settings, must allow that. Run again, or open it yourself";
            failure(format!("{} is pushed, but its pull request could not be opened: {error}", pull.head), hint)
        }),
        other => Ok(other?),
    }
}
