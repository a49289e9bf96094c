//! The host's side of a run: noticing what the host has committed, and taking in a reply that it hands in.

use anyhow::Result;

use super::Run;
use crate::engine::{
    Action, Cause, Commits, Entry, Fix, RecordId, Response, Role, RoundState, SeatName, Sha,
    Stance, SubjectKind, Task, is_coming,
};
use crate::error::failure;
use crate::prompt::ReplyKind;
use crate::seat::host::HostRequest;
use crate::seat::reply::{Draft, Followup, Implementation, Reply};
use crate::seat::{SavedRequest, host};
use crate::text::Secrets;
use crate::workflow::session::effect::FirstTurn;
use crate::workflow::session::{Session, artifacts};

impl Run {
    /// Records a reply that has passed validation, if its request still stands. No agent is called.
    pub async fn collect(&mut self, request: &HostRequest, text: String) -> Result<()> {
        let saved = &request.saved;
        self.session.catch_up().await?;
        require_other_agent(&self.session, saved)?;
        request.require_open()?;
        let claims_work = saved.role == Some(Role::Coder) && claims_work(saved, &text);
        saved.submit(text)?;
        let recorded = self.record_reply(saved, claims_work).await;
        if recorded.is_err() && !self.session.has_written() {
            self.session.common().journal.forget_turn(&saved.key)?;
        }
        recorded?;
        self.session.flush(&self.policy).await?;
        artifacts::write(&self.session, &self.policy).await
    }

    /// What the ledger makes of this seat's review, which need not be what the reply calls itself.
    pub fn verdict_of(&self, seat: &SeatName) -> RoundState {
        let head_status = self.head_status();
        if !head_status.has_reviewed(seat) {
            RoundState::Incomplete
        } else if head_status.approved_reviewers().contains(&seat) {
            RoundState::Approved
        } else {
            RoundState::Blocking
        }
    }

    /// A head that has moved since the host was asked to code is the host's answer. Returns whether there was one.
    pub(super) async fn record_hosts_commits(&mut self) -> Result<bool> {
        let session = &self.session;
        let journal = session.common().journal.clone();
        let mut requests = host::waiting(&journal)
            .into_iter()
            .map(|request| request.saved);
        let Some(asked) = requests.find(|saved| saved.role == Some(Role::Coder)) else {
            return Ok(false);
        };
        let Some(head) = hosts_head(session) else {
            return Ok(false);
        };
        let is_issue = session.target().issue().is_some();
        let answers_last_round = is_issue || session.state().last_round_number() == asked.round;
        if head == asked.head
            || !answers_last_round
            || self.policy.subject_kind == SubjectKind::Plan
        {
            return Ok(false);
        }
        let id = RecordId::of(&[&asked.key, head.as_str()]);
        let fix = Fix {
            response: hosts_response(session, &asked)?,
            commits: Some(Commits {
                from: asked.head.clone(),
                to: head.clone(),
            }),
            is_uncommitted: session.target().is_working_tree(),
            ..Fix::default()
        };
        let recorded_policy = self.recorded_policy();
        if is_issue {
            self.session.queue_proposal(Some(FirstTurn {
                id,
                fix,
                recorded_policy,
            }))?;
        } else {
            self.session
                .append_fix(id, head, fix, recorded_policy, &self.policy)
                .await?;
        }
        host::close(&journal, &asked.key)?;
        journal.forget_turn(&asked.key)?;
        Ok(true)
    }

    async fn record_reply(&mut self, saved: &SavedRequest, claims_work: bool) -> Result<()> {
        if saved.role == Some(Role::Coder) && self.record_hosts_commits().await? {
            return Ok(());
        }
        if claims_work && saved.head == *self.session.head() {
            let hint = self.session.target().handover(&saved.head)?;
            let lack = if self.session.target().is_working_tree() {
                "no file has changed"
            } else {
                "there is no new commit"
            };
            return Err(failure(
                format!("the reply speaks of changes, but {lack}"),
                hint,
            ));
        }
        let outdated = failure(
            format!(
                "the answer is refused: what it is about has changed since it was asked for ({})",
                saved.head.short()
            ),
            format!("make a new request with: {}", self.options.commands.again),
        );
        let task = task_of(saved);
        self.renew_facts().await?;
        let has_edited_plan = artifacts::edited_plan(&self.session)?.is_some();
        if has_edited_plan
            || !is_coming(
                self.session.state(),
                &self.facts,
                &self.policy,
                &Action::Task(task.clone()),
            )
        {
            return Err(outdated);
        }
        let result = self.dispatcher().await?.prepare(task).await?.work.await?;
        // A request is keyed by its inputs, so a task with other inputs finds no reply.
        if result.turns.contains(&saved.key) {
            return self.record(result).await;
        }
        match result.entry {
            Entry::FailedTurn(turn) if turn.fault.cause != Cause::Pending => Err(failure(
                turn.fault.message,
                "correct the reply, and hand it in again",
            )),
            _ => Err(outdated),
        }
    }
}

/// The commit at which the host's work would be, if its code may be trusted.
fn hosts_head(session: &Session) -> Option<Sha> {
    match session.target().issue() {
        Some(issue) => issue.pushed.clone(),
        None if session.is_untrusted() => None,
        None => Some(session.head().clone()),
    }
}

/// The host need not hand in a reply: its commits are enough.
fn hosts_response(session: &Session, asked: &SavedRequest) -> Result<Response> {
    let (call, text) = asked
        .submitted()?
        .unwrap_or_else(|| (asked.call.clone(), String::new()));
    let secrets = session.secrets();
    let reply = match asked.kind {
        ReplyKind::IssueImplementation => {
            Implementation::parse(&text, asked.asked(&secrets)).map(|reply| reply.0)
        }
        _ => Followup::parse(&text, asked.asked(&secrets)),
    };
    Ok(match reply {
        Ok(reply) => reply.into_response(call, &session.subject().requirements),
        Err(_) => Response {
            call,
            ..Response::default()
        },
    })
}

/// Refuses a review by an agent that planned or coded the work.
fn require_other_agent(session: &Session, saved: &SavedRequest) -> Result<()> {
    let Some(id) = &saved.call.agent_id else {
        return Ok(());
    };
    let judges = matches!(saved.role, Some(Role::Reviewer | Role::Arbiter));
    let mut authors = session
        .state()
        .author_ids()
        .chain(&session.task_spec().author_ids);
    if judges && authors.any(|author| author == id) {
        return Err(failure(
            format!("{id} planned or coded this, so it may not review it"),
            "have a fresh subagent answer the request",
        ));
    }
    Ok(())
}

fn task_of(saved: &SavedRequest) -> Task {
    match (saved.role, saved.open_items.first()) {
        (Some(Role::Reviewer), _) => Task::Review(saved.call.seat.clone()),
        (Some(Role::Arbiter), Some(item)) => Task::Arbitrate(item.clone()),
        (Some(Role::Triage), _) => Task::Triage,
        _ => Task::Fix,
    }
}

fn claims_work(saved: &SavedRequest, text: &str) -> bool {
    let secrets = Secrets::default();
    let asked = saved.asked(&secrets);
    if saved.kind == ReplyKind::IssueImplementation {
        return matches!(
            Draft::<Implementation>::parse(text, asked),
            Ok(Draft::Work(_))
        );
    }
    Followup::parse(text, asked).is_ok_and(|reply| {
        reply
            .answers
            .iter()
            .any(|answer| answer.stance == Stance::Addressed)
    })
}
