//! `status` and `verify`: reading a ledger. Neither calls an agent.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::engine::{Action, ChangeRequest, Facts, HeadStatus, Policy, Stop, next};
use crate::error::usage;
use crate::report::{Commands, Ending, Outcome, discussion};
use crate::store::{Dirs, Journal, Watch};
use crate::text::{count, list};
use crate::workflow::session::policy::as_required;
use crate::workflow::session::{RunSummary, Session};

/// The stop at which a run would end at once, if there is one.
pub fn ending(head_status: &HeadStatus<'_>, change_requests: Vec<ChangeRequest>) -> Option<Ending> {
    let failed_gate = head_status
        .gate()
        .filter(|gate| !gate.passed())
        .map(|_| Action::Check(crate::engine::Check::Gate));
    let tried = failed_gate.into_iter().collect();
    let facts = Facts {
        subject: head_status.subject.clone(),
        tried,
        change_requests,
        ..Facts::default()
    };
    match next(head_status.state, &facts, head_status.policy).pop() {
        Some(Action::Stop(stop)) if !matches!(stop, Stop::Unavailable(_)) => {
            Some(Ending::Stop(stop))
        }
        _ => None,
    }
}

impl Session {
    /// Reports what the ledger's own run would say of the live head.
    pub async fn status(&mut self) -> Result<Outcome> {
        if let Some(round) = self
            .state
            .rounds
            .last()
            .filter(|round| round.subject.head == self.subject.head)
        {
            self.subject
                .excluded
                .extend_from_slice(&round.subject.excluded);
        }
        self.subject.instructions = None;
        let waiting = self.waiting_writes();
        if waiting > 0 {
            self.note(format!(
                "{} from an earlier run on this machine will be sent by the next",
                count(waiting, "write")
            ));
        }
        let policy = self.policy_in_force();
        self.heed_late_objections(&policy).await?;
        let asked: Vec<_> = self
            .awaited_requests(&policy)
            .into_iter()
            .map(|request| request.saved.call.seat)
            .collect();
        let ending = ending(&self.head_status(&policy), self.change_requests(&policy))
            .or((!asked.is_empty()).then_some(Ending::Stop(Stop::Host(asked))));
        let mut outcome = self.outcome(&policy, ending.as_ref(), &self.commands());
        self.heed_checks(&mut outcome, &policy).await?;
        Ok(outcome)
    }

    pub async fn verify(&mut self) -> Result<Outcome> {
        self.subject.instructions = None;
        let settings = self.settings();
        if settings.reviewers.is_empty() {
            return Err(usage(
                "verify needs to know whose approval is required",
                "pass --reviewers, or set `reviewers` in .agent-loop.toml on the base branch",
            ));
        }
        let policy = Policy {
            confirms: false,
            ..self.fit(as_required(settings, &self.state))
        };
        let seats = shell_words::join(settings.reviewers.iter().map(ToString::to_string));
        let commands = self.with_decide(Commands::all(&format!(
            "{} --reviewers {seats}",
            self.common().loop_command
        )));
        self.heed_late_objections(&policy).await?;
        let mut outcome = self.outcome(
            &policy,
            ending(&self.head_status(&policy), self.change_requests(&policy)).as_ref(),
            &commands,
        );
        self.heed_checks(&mut outcome, &policy).await?;
        if let Some(round) = self.state.rounds.last().filter(|round| {
            round.subject.head == self.subject.head && !round.subject.covers(&self.subject)
        }) {
            let narrower = if round.subject.base == self.subject.base {
                format!("excluded {}", list(&round.subject.excluded))
            } else {
                "had another merge base".into()
            };
            outcome.message += &format!(" An earlier review of it {narrower}.");
        }
        Ok(outcome)
    }
}

/// A review, and on an issue also its discussion.
#[derive(Serialize)]
pub struct FullStatus {
    #[serde(flatten)]
    pub outcome: Outcome,
    pub discussion: Option<discussion::Status>,
}

impl Session {
    pub async fn full_status(&mut self) -> Result<FullStatus> {
        Ok(FullStatus {
            discussion: self.discussion_status(),
            outcome: self.status().await?,
        })
    }

    /// The process that is running on the target now.
    pub fn holder(&self) -> Option<u32> {
        self.common().journal.holder()
    }

    /// Waiting on the run's lock could turn the next run away, so this watches its folder.
    pub async fn until_free(&self) {
        let mut watch = Watch::of(&[self.common().journal.dir()]);
        while self.holder().is_some() {
            // A run that is killed changes nothing there.
            let _ = tokio::time::timeout(Duration::from_secs(1), watch.changes()).await;
        }
    }
}

/// A run on this machine, as of its last invocation.
#[derive(Serialize)]
pub struct KnownRun {
    #[serde(flatten)]
    pub summary: RunSummary,
    /// The process that is working on it now.
    pub running: Option<u32>,
}

/// Newest first.
pub fn known_runs(dirs: &Dirs) -> Vec<KnownRun> {
    let known = |journal: Journal| {
        Some(KnownRun {
            summary: journal.read(RunSummary::FILE).ok()??,
            running: journal.holder(),
        })
    };
    let mut runs: Vec<KnownRun> = Journal::all(dirs).into_iter().filter_map(known).collect();
    runs.sort_by_key(|run| std::cmp::Reverse(run.summary.updated_at));
    runs
}
