//! The host's side of a run: noticing what it has committed, and taking in a reply that it hands in.

use std::rc::Rc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Run, RunOptions};
use crate::engine::{
    Action, Cause, Commits, Entry, Event, Fix, Policy, RecordId, Response, Role, RoundState,
    SeatName, Stance, SubjectKind, is_coming,
};
use crate::error::failure;
use crate::prompt::ReplyKind;
use crate::seat::host;
use crate::seat::host::HostRequest;
use crate::seat::reply::{Draft, Followup, Implementation, Reply};
use crate::store;
use crate::store::Dirs;
use crate::workflow::env::command::RunAddress;
use crate::workflow::session::Session;
use crate::workflow::session::policy::recorded_policy;
use crate::workflow::session::proposal::FirstTurn;
use crate::workflow::targets::{TargetName, WorkRef};

/// `ticket.json` in a request's folder: how to go on with its run.
#[derive(Serialize, Deserialize)]
pub struct Ticket {
    #[serde(flatten)]
    address: RunAddress,
    #[serde(rename = "purpose")]
    options: RunOptions,
}

impl Ticket {
    const FILE: &str = "ticket.json";

    /// `None` for a request that only its own command can take in.
    pub fn of(request: &HostRequest) -> Result<Option<Self>> {
        store::read_json(&request.dir.join(Self::FILE))
    }

    pub async fn open(self, command_line: String, emit: Rc<dyn Fn(Event)>) -> Result<Run> {
        let mut session = self
            .address
            .open(Dirs::from_environment()?, command_line, emit)
            .await?;
        session.only_collects = true;
        Run::new(session, self.options).await
    }
}

impl Session {
    /// The unanswered requests that are about the subject as it is now.
    pub fn awaited_requests(&self, policy: &Policy) -> Vec<HostRequest> {
        let here = (self.head_status(policy).round_number(), &self.subject.head);
        host::waiting(&self.common().journal)
            .into_iter()
            .filter(|it| (it.saved.round, &it.saved.head) == here)
            .collect()
    }

    pub fn write_tickets(&self, options: &RunOptions, policy: &Policy) -> Result<()> {
        let target = match self.target.work() {
            Some(work) => TargetName::Work(WorkRef {
                task: Some(work.task.clone()),
                half: Some(work.half),
            }),
            None => self.name.clone(),
        };
        let ticket = Ticket {
            address: RunAddress::new(target, &self.env),
            options: options.clone(),
        };
        self.awaited_requests(policy)
            .iter()
            .try_for_each(|request| store::write_json(&request.dir.join(Ticket::FILE), &ticket))
    }
}

impl Run {
    /// A head that has moved since the host was asked to code is its answer. Says whether there was one.
    pub async fn notice_hosts_commits(&mut self) -> Result<bool> {
        let (session, journal) = (&self.session, self.session.common().journal.clone());
        let live = match session.target.issue() {
            Some(issue) => issue.pushed.clone(),
            None => Some(session.subject.head.clone())
                .filter(|head| !session.target.is_untrusted(head, &session.state)),
        };
        let asked = host::waiting(&journal)
            .into_iter()
            .map(|it| it.saved)
            .find(|it| it.role == Some(Role::Coder));
        let Some((asked, to)) = asked.zip(live).filter(|(asked, live)| asked.head != *live) else {
            return Ok(false);
        };
        let is_next =
            session.target.issue().is_some() || session.state.last_round_number() == asked.round;
        if !is_next || self.policy.subject_kind == SubjectKind::Plan {
            return Ok(false);
        }
        let (call, text) = asked
            .submitted()?
            .unwrap_or_else(|| (asked.call.clone(), String::new()));
        let secrets = session.secrets();
        let reply = match asked.kind {
            ReplyKind::IssueImplementation => {
                Implementation::parse(&text, asked.asked(&secrets)).map(|it| it.0)
            }
            _ => Followup::parse(&text, asked.asked(&secrets)),
        };
        let response = match reply {
            Ok(reply) => reply.into_response(call, &session.subject.requirements),
            Err(_) => Response {
                call,
                ..Response::default()
            },
        };
        let (id, recorded_policy) = (
            RecordId::of(&[&asked.key, to.as_str()]),
            recorded_policy(&session.state, &self.policy, &self.roster),
        );
        let fix = Fix {
            response,
            commits: Some(Commits {
                from: asked.head.clone(),
                to: to.clone(),
            }),
            ..Fix::default()
        };
        match session.target.issue() {
            Some(_) => self.session.queue_proposal(Some(FirstTurn {
                id,
                fix,
                recorded_policy,
            }))?,
            None => {
                self.session
                    .append_fix(id, to, fix, recorded_policy, &self.policy)
                    .await?
            }
        }
        host::close(&journal, &asked.key)?;
        journal.forget_turn(&asked.key).map(|()| true)
    }

    /// Records a reply that has passed validation, if its request still stands. No agent is called.
    pub async fn collect(&mut self, request: &HostRequest, text: String) -> Result<()> {
        let (saved, journal) = (&request.saved, self.session.common().journal.clone());
        self.session.catch_up().await?;
        let is_author = |id: &String| {
            self.session
                .state
                .author_ids()
                .chain(&self.session.task_spec.author_ids)
                .any(|author| author == id)
        };
        let judges = matches!(saved.role, Some(Role::Reviewer | Role::Arbiter));
        if let Some(id) = saved
            .call
            .agent_id
            .as_ref()
            .filter(|id| judges && is_author(id))
        {
            return Err(failure(
                format!("{id} planned or coded this, so it may not review it"),
                "have a fresh subagent answer the request",
            ));
        }
        request.require_open()?;
        let claims_work = saved.role == Some(Role::Coder) && claims_work(saved.kind, &text, saved);
        saved.submit(text)?;
        let result = self.take_in(request, claims_work).await;
        if result.is_err() && !self.session.has_written() {
            journal.forget_turn(&saved.key)?;
        }
        result?;
        self.session.flush(&self.policy).await?;
        self.session.write_artifacts(&self.policy).await
    }

    /// What the ledger makes of this seat's review, which need not be what the reply calls itself.
    pub fn verdict_of(&self, seat: &SeatName) -> RoundState {
        let head_status = self.session.head_status(&self.policy);
        match (
            head_status.has_reviewed(seat),
            head_status.approved_reviewers().contains(&seat),
        ) {
            (false, _) => RoundState::Incomplete,
            (true, true) => RoundState::Approved,
            (true, false) => RoundState::Blocking,
        }
    }

    async fn take_in(
        &mut self,
        HostRequest { saved, .. }: &HostRequest,
        claims_work: bool,
    ) -> Result<()> {
        if saved.role == Some(Role::Coder) && self.notice_hosts_commits().await? {
            return Ok(());
        }
        if claims_work && saved.head == self.session.subject.head {
            return Err(failure(
                "the reply speaks of changes, but there is no new commit",
                self.session.target.handover(&saved.head)?,
            ));
        }
        let action = match (saved.role, saved.open_items.first()) {
            (Some(Role::Reviewer), _) => Action::Review(saved.call.seat.clone()),
            (Some(Role::Arbiter), Some(item)) => Action::Arbitrate(item.clone()),
            (Some(Role::Triage), _) => Action::Triage,
            _ => Action::Fix,
        };
        let moved = failure(
            format!(
                "the answer is refused: what it is about has changed since it was asked for ({})",
                saved.head.short()
            ),
            format!("make a new request with: {}", self.options.commands.again),
        );
        self.renew_facts().await?;
        if self.session.has_edited_plan()?
            || !is_coming(&self.session.state, &self.facts, &self.policy, &action)
        {
            return Err(moved);
        }
        let Some(task) = self.dispatcher().await?.tasks(vec![action]).await?.pop() else {
            return Err(moved);
        };
        // A request is keyed by its inputs, so with other inputs it finds no reply.
        let done = task.work.await?;
        if !done.turns.contains(&saved.key) {
            return Err(match done.entry {
                Entry::FailedTurn(turn) if turn.fault.cause != Cause::Pending => failure(
                    turn.fault.message,
                    "correct the reply, and hand it in again",
                ),
                _ => moved,
            });
        }
        self.record(Ok(done)).await
    }
}

fn claims_work(kind: ReplyKind, text: &str, saved: &crate::seat::SavedRequest) -> bool {
    let secrets = crate::text::Secrets::default();
    match kind {
        ReplyKind::IssueImplementation => {
            matches!(
                Draft::<Implementation>::parse(text, saved.asked(&secrets)),
                Ok(Draft::Work(_))
            )
        }
        _ => Followup::parse(text, saved.asked(&secrets))
            .is_ok_and(|it| it.answers.iter().any(|it| it.stance == Stance::Addressed)),
    }
}
