//! `status`, `verify` and `decide`: reading a ledger, and a person's word in it. None calls an agent.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::policy::as_required;
use super::{RunSummary, Session};
use crate::engine::{
    Action, Choice, Decider, Decision, Entry, Facts, Item, ItemId, ItemKind, Mode, Policy, Record, RecordId, Standing,
    Status, Stop, next,
};
use crate::error::{failure, usage};
use crate::git::Identity;
use crate::report::{Commands, Ending, Outcome, discussion};
use crate::store::{Dirs, Journal, Watch};
use crate::text::{clip, count, list};

/// The stop at which a run would end at once, if there is one.
pub(super) fn ending(standing: &Standing<'_>) -> Option<Ending> {
    let failed_gate = standing.gate().filter(|gate| !gate.passed()).map(|_| Action::Check(crate::engine::Check::Gate));
    let facts =
        Facts { subject: standing.subject.clone(), tried: failed_gate.into_iter().collect(), ..Facts::default() };
    match next(standing.state, &facts, standing.policy).pop() {
        Some(Action::Stop(stop)) if !matches!(stop, Stop::Unavailable(_)) => Some(Ending::Stop(stop)),
        _ => None,
    }
}

impl Session {
    /// Reports what the ledger's own run would say of the live head.
    pub fn status(&mut self) -> Outcome {
        if let Some(round) = self.state.rounds.last().filter(|round| round.subject.head == self.subject.head) {
            self.subject.excluded.extend_from_slice(&round.subject.excluded);
        }
        self.subject.instructions = None;
        let waiting = self.site().journal.outbox_files().len();
        if waiting > 0 {
            self.note(format!(
                "{} from an earlier run on this machine will be sent by the next",
                count(waiting, "write")
            ));
        }
        let policy = self.recorded_policy();
        let asked: Vec<_> = self.awaited_requests(&policy).into_iter().map(|request| request.saved.call.seat).collect();
        let ending = ending(&self.standing(&policy)).or((!asked.is_empty()).then_some(Ending::Stop(Stop::Host(asked))));
        let mut outcome = self.outcome(&policy, ending.as_ref(), &self.commands());
        self.heed_known_checks(&mut outcome, &policy);
        outcome
    }

    pub fn verify(&mut self) -> Result<Outcome> {
        self.subject.instructions = None;
        let settings = self.settings();
        if settings.reviewers.is_empty() {
            return Err(usage(
                "verify needs to know whose approval is required",
                "pass --reviewers, or set `reviewers` in .agent-loop.toml on the base branch",
            ));
        }
        let policy = Policy { confirms: false, ..self.fit(as_required(settings, &self.state)) };
        let seats = shell_words::join(settings.reviewers.iter().map(ToString::to_string));
        let commands = self.with_decide(Commands::all(&format!("{} --reviewers {seats}", self.site().loop_command)));
        let mut outcome = self.outcome(&policy, ending(&self.standing(&policy)).as_ref(), &commands);
        self.heed_known_checks(&mut outcome, &policy);
        if let Some(round) = self
            .state
            .rounds
            .last()
            .filter(|round| round.subject.head == self.subject.head && !round.subject.covers(&self.subject))
        {
            let narrower = if round.subject.base == self.subject.base {
                format!("excluded {}", list(&round.subject.excluded))
            } else {
                "had another merge base".into()
            };
            outcome.message += &format!(" An earlier review of it {narrower}.");
        }
        Ok(outcome)
    }

    /// The choice that gets past the ledger's damage.
    pub fn skip_damage(&self) -> Result<Choice> {
        if self.state.damage.is_empty() {
            return Err(failure(
                format!("the ledger of {} is not damaged", self.site().name),
                "there is nothing to skip",
            ));
        }
        Ok(Choice::SkipDamage(self.state.damage.iter().map(|damage| damage.key.clone()).collect()))
    }

    /// Checks a person's choices, and unless this is a dry run records them.
    pub async fn rule(&mut self, choices: Vec<Choice>, reason: &str, dry_run: bool) -> Result<Outcome> {
        let policy = Policy { mode: Mode::Review, ..self.recorded_policy() };
        if dry_run {
            choices.iter().try_for_each(|choice| self.resolve(choice, reason.trim(), &policy).map(drop))?;
        } else {
            self.decide(choices, reason, &policy).await?;
        }
        let outcome = self.status();
        if let Some(summary) = self.summary().filter(|_| !dry_run) {
            self.save_summary(&outcome, &summary.commands)?;
        }
        Ok(outcome)
    }

    pub(super) async fn decide(&mut self, choices: Vec<Choice>, reason: &str, policy: &Policy) -> Result<()> {
        let reason = clip(&self.secrets().scrub(reason.trim()), 4_000);
        let choices: Vec<Choice> =
            choices.iter().map(|choice| self.resolve(choice, &reason, policy)).collect::<Result<_>>()?;
        let by = match self.target.conversation().map(|conversation| &conversation.thread) {
            None => Identity::of(self.site().repository.as_ref()).await?.name().unwrap_or("The user").to_owned(),
            Some(thread) if thread.viewer_can_write == Some(false) => {
                return Err(failure(
                    format!("{} has no write access, so cannot decide", thread.viewer),
                    "ask a maintainer to run this command",
                ));
            }
            Some(thread) => thread.viewer.clone(),
        };
        for choice in choices {
            if let Some(plan) = self
                .edited_plan()?
                .filter(|_| matches!(choice, Choice::Confirm { .. }) && self.state.confirmation.is_none())
            {
                self.take_plan(&plan, self.state.recorded_terms(), policy).await?;
            }
            let decision = Decision { by: Decider::Person(by.clone()), choice, reason: reason.clone() };
            // The same command twice, as after a kill, is one decision.
            let overrules =
                |earlier: &Decision| earlier.choice.item().is_some() && earlier.choice.item() == decision.choice.item();
            let is_repeated = match (&decision.choice, &self.state.confirmation) {
                // Each of these two undoes the other.
                (Choice::Confirm { .. }, standing) => standing.as_ref().is_some_and(|it| it.choice == decision.choice),
                (Choice::Revise, Some(_)) => false,
                _ => {
                    self.latest_decisions().find(|earlier| **earlier == decision || overrules(earlier))
                        == Some(&decision)
                }
            };
            if is_repeated {
                self.note(format!("already recorded: {} {}", decision.by, decision.choice));
                continue;
            }
            let id = RecordId::of(&[&serde_json::to_string(&(
                &decision,
                self.history.records.last().map(|record| &record.id),
            ))?]);
            let subject = self.state.rounds.last().map_or(&self.subject, |round| &round.subject).clone();
            self.append(Record::new(id, self.state.last_round_number(), subject, Entry::Decision(decision)), policy)?;
        }
        self.flush(policy).await?;
        self.write_artifacts(policy).await
    }

    /// Those that end the ledger, newest first.
    pub(super) fn latest_decisions(&self) -> impl Iterator<Item = &Decision> {
        self.history.records.iter().rev().map_while(|record| match &record.entry {
            Entry::Decision(decision) => Some(decision),
            _ => None,
        })
    }

    /// The choice with its item under the id that the ledger shows, or why it cannot be made.
    fn resolve(&self, choice: &Choice, reason: &str, policy: &Policy) -> Result<Choice> {
        if self.state.rounds.is_empty() && !matches!(choice, Choice::SkipDamage(_) | Choice::Answer) {
            let hint = match self.target.work() {
                Some(_) => format!("go on with: {}", self.commands().again),
                None => "run a review first; for a pull request, pass --pr N".into(),
            };
            return Err(failure(format!("{} has no review to decide on", self.site().name), hint));
        }
        let standing = self.standing(policy);
        let find = |id: &ItemId| -> Result<&Item> {
            self.state.item(id).ok_or_else(|| {
                let open = list(standing.open_items().iter().map(|item| &item.id));
                failure(
                    format!("{} has no {id}", self.site().name),
                    if open.is_empty() { "no item is open".into() } else { format!("the open items are {open}") },
                )
            })
        };
        Ok(match choice {
            Choice::Dismiss(id) if *id == ItemId::gate() => {
                return Err(failure(
                    format!("{id} closes only when the tests pass"),
                    "fix them, or run again with a --test-command that is right",
                ));
            }
            Choice::Dismiss(id) if id.needs_proof() && find(id)?.kind == ItemKind::Gate => {
                return Err(failure(
                    format!("{id} closes only when the head merges cleanly"),
                    "merge the base, or have the coder do so",
                ));
            }
            Choice::Dismiss(id) if standing.status(find(id)?) == Status::Resolved => {
                return Err(failure(
                    format!("{id} is already resolved"),
                    format!("`agent-loop status{}` lists the open items", self.steer_args()),
                ));
            }
            Choice::Dismiss(id) => Choice::Dismiss(find(id)?.id.clone()),
            Choice::Uphold(id) => Choice::Uphold(find(id)?.id.clone()),
            Choice::Answer if self.state.clarifications.is_empty() => {
                return Err(failure(
                    "no question has been asked",
                    format!("`agent-loop status{}` shows where the run stands", self.steer_args()),
                ));
            }
            Choice::Extend(_) => self.require_round_limit(choice, reason).map(|()| choice.clone())?,
            other => other.clone(),
        })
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
    pub fn full_status(&mut self) -> FullStatus {
        FullStatus { discussion: self.discussion_status(), outcome: self.status() }
    }

    /// The process that is running on the target now.
    pub fn holder(&self) -> Option<u32> {
        self.site().journal.holder()
    }

    /// Waiting on the run's lock could turn the next run away, so this watches its folder.
    pub async fn until_free(&self) {
        let mut watch = Watch::of(&[self.site().journal.dir()]);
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
    let known =
        |journal: Journal| Some(KnownRun { summary: journal.read(RunSummary::FILE).ok()??, running: journal.holder() });
    let mut runs: Vec<KnownRun> = Journal::all(dirs).into_iter().filter_map(known).collect();
    runs.sort_by_key(|run| std::cmp::Reverse(run.summary.updated_at));
    runs
}
