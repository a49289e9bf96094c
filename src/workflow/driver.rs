//! The one loop: ask the engine what is due, do it concurrently, record each result, ask again.
//! A first run, a resumed one and a step all come through here.

use std::pin::Pin;
use std::rc::Rc;

use anyhow::{Context, Result};
use tokio::task::JoinSet;

use super::coder::Underway;
use super::effects::Effect;
use super::policy::{for_run, terms};
use super::preflight::{self, Scripts};
use super::reading::Reading;
use super::workshop::{Done, Stage, Workshop};
use super::{Session, check, coder, explain, judging, reviewer};
use crate::engine::judge::duplicate;
use crate::engine::{
    Action, Cause, Check, Choice, Entry, Event, Facts, Finding, Fix, ItemKind, Mode, Policy, Raised, Record, RecordId,
    Stop, next,
};
use crate::error::failure;
use crate::prompt::memory::Refresh;
use crate::report::{Commands, Ending, Outcome};
use crate::seat::{Roster, Wanted};
use crate::text::{count, list};

/// What a command wants of the loop.
#[derive(Debug, Clone)]
pub struct Purpose {
    pub mode: Mode,
    pub default_rounds: u32,
    pub is_step: bool,
    pub refresh: Refresh,
    pub commands: Commands,
}

pub struct Run {
    session: Session,
    purpose: Purpose,
    scripts: Scripts,
    roster: Roster,
    policy: Rc<Policy>,
    facts: Facts,
    /// The number of the round that `facts` is about.
    round: u32,
    workshop: Option<Rc<Workshop>>,
    rounds_at_start: usize,
}

type Task = Pin<Box<dyn Future<Output = Result<Done>>>>;

impl Run {
    pub async fn new(session: Session, purpose: Purpose) -> Result<Self> {
        session.target.require_reviewable()?;
        let scripts = Scripts::resolve(&session).await?;
        let roster = Roster::choose(
            &scripts.settings,
            &session.state,
            if purpose.mode == Mode::Review { Wanted::Reviewers } else { Wanted::CoderToo },
        )
        .await?;
        let (policy, rounds_at_start) =
            (Rc::new(for_run(session.settings(), &purpose, &roster)), session.state.rounds.len());
        Ok(Self {
            session,
            purpose,
            scripts,
            roster,
            policy,
            facts: Facts::default(),
            round: 0,
            workshop: None,
            rounds_at_start,
        })
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    /// Runs to a stop. It fails only if it has nothing to show for itself.
    pub async fn drive(&mut self) -> Result<Ending> {
        let mut result = self.drive_rounds().await;
        if matches!(result, Ok(Ending::Stop(Stop::Unavailable(_)))) && self.swap_roles() {
            result = self.drive_rounds().await;
        }
        match result {
            Ok(Ending::Stop(Stop::Damaged)) => {
                let outcome = self.outcome(Some(&Ending::Stop(Stop::Damaged)));
                let hint = format!(
                    "restore it, or go on without it and have the head reviewed afresh: {}",
                    self.commands().skip_damage()
                );
                Err(failure(outcome.message, hint))
            }
            Err(error) if self.session.has_written() => {
                let mut failure = explain(&error);
                let waiting = self.session.site().journal.outbox_files().len();
                if waiting > 0 {
                    failure.hint += &format!(" ({} kept, and will be sent by the next run)", count(waiting, "write"));
                }
                Ok(Ending::Failed(failure))
            }
            result => result,
        }
    }

    async fn drive_rounds(&mut self) -> Result<Ending> {
        let mut tasks = JoinSet::new();
        let mut running: Vec<Action> = Vec::new();
        // After an error nothing new starts, but what is already paid for is awaited and kept.
        let mut trouble: Option<anyhow::Error> = None;
        let mut is_stale = !self.session.site().journal.outbox_files().is_empty();
        loop {
            if running.is_empty() {
                trouble.take().map_or(Ok(()), Err)?;
                if let Some(ending) = self.take_stock(is_stale).await? {
                    return Ok(ending);
                }
            }
            if trouble.is_none() {
                let mut due = next(&self.session.state, &self.facts, &self.policy);
                due.retain(|action| {
                    !running.contains(action)
                        && (running.is_empty() || !matches!(action, Action::Fix | Action::Stop(_)))
                });
                if let [Action::Stop(stop)] = &due[..] {
                    return Ok(Ending::Stop(stop.clone()));
                }
                match self.start(&due).await {
                    Ok(started) => {
                        for (action, task) in due.into_iter().zip(started) {
                            running.push(action.clone());
                            tasks.spawn_local(async move { (action, task.await) });
                        }
                    }
                    Err(error) => trouble = Some(error),
                }
            }
            let Some(finished) = tasks.join_next().await else { continue };
            let (action, result) = finished?;
            running.retain(|other| *other != action);
            self.facts.tried.push(action);
            is_stale = true;
            let mut result = self.record(result).await;
            // A fix is delivered by `take_stock`, which can end the run.
            if result.is_ok() && trouble.is_none() && !running.is_empty() {
                result = self.session.flush(&self.policy).await.map(drop);
            }
            trouble = trouble.or(result.err());
        }
    }

    /// With nothing running: empties the outbox, looks at the target again, and renews the facts.
    async fn take_stock(&mut self, is_stale: bool) -> Result<Option<Ending>> {
        if let Some(ending) = self.session.flush(&self.policy).await? {
            return Ok(Some(ending));
        }
        if is_stale {
            self.session.observe().await?;
            self.session.target.require_reviewable()?;
        }
        self.session.delete_copies().await;
        if self.session.standing(&self.policy).missing_reviewers().is_empty() {
            self.session.queue_inline_comments(&self.policy).await?;
            self.session.flush(&self.policy).await?;
        }
        self.renew_facts().await.map(|()| None)
    }

    async fn renew_facts(&mut self) -> Result<()> {
        let standing = self.session.standing(&self.policy);
        if standing.round_number() != self.round || *standing.subject != self.facts.subject {
            self.round = standing.round_number();
            self.facts = Facts {
                subject: standing.subject.clone(),
                untrusted: self.session.target.is_untrusted(&standing.subject.head, standing.state),
                suspicions: judging::suspicions(&self.session.scope, &standing).await?,
                rounds_run: self.facts.rounds_run + u32::from(!self.facts.tried.is_empty()),
                ..Facts::default()
            };
        }
        Ok(())
    }

    async fn stage(&mut self) -> Result<Stage> {
        let workshop = match self.workshop.take() {
            Some(workshop) => workshop,
            None => Rc::new(
                preflight::prepare(&mut self.session, &self.purpose, &self.roster, &self.scripts, &self.policy).await?,
            ),
        };
        self.workshop = Some(workshop.clone());
        Ok(Stage {
            workshop,
            state: self.session.state.clone(),
            subject: self.session.subject.clone(),
            policy: self.policy.clone(),
        })
    }

    async fn start(&mut self, actions: &[Action]) -> Result<Vec<Task>> {
        if actions.is_empty() {
            return Ok(Vec::new());
        }
        let is_first = self.workshop.is_none();
        let stage = self.stage().await?;
        let (tasks, calls) = self.plan(&stage, actions).await?;
        if is_first {
            self.session.save_summary(&self.outcome(None), &self.purpose.commands)?;
        }
        if self.facts.tried.is_empty() {
            (self.session.setup.emit)(Event::RoundStarted { number: self.round, head: stage.subject.head.clone() });
        }
        if calls.iter().any(|calls| *calls > 1) {
            let parts = calls.iter().max().copied().unwrap_or(1);
            self.session.setup.note(format!(
                "the diff is over the prompt budget, and is read in up to {parts} parts: {} in this round",
                count(calls.iter().sum(), "call")
            ));
        }
        Ok(tasks)
    }

    /// A task for each action, none of them begun, and the calls that each reviewer will take.
    async fn plan(&self, stage: &Stage, actions: &[Action]) -> Result<(Vec<Task>, Vec<usize>)> {
        let (mut tasks, mut calls): (Vec<Task>, _) = (Vec::new(), Vec::new());
        let coder = || self.roster.coder.clone().context("there is no coder");
        for action in actions {
            let stage = stage.clone();
            tasks.push(match action.clone() {
                Action::Review(name) => {
                    let seat = self
                        .roster
                        .reviewers
                        .iter()
                        .find(|seat| seat.name == name)
                        .context("there is no such reviewer")?;
                    let reading = Reading::plan(&stage, seat).await?;
                    calls.push(reading.parts.len());
                    Box::pin(reviewer::review(stage, seat.clone(), reading))
                }
                Action::Check(check) => Box::pin(check::check(stage, check, self.purpose.is_step)),
                Action::Arbitrate(item) => Box::pin(reviewer::arbitrate(
                    stage,
                    self.roster.arbiter.clone().context("there is no arbiter")?,
                    item,
                )),
                Action::Triage => Box::pin(reviewer::triage(stage, coder()?)),
                Action::Fix => Box::pin(coder::fix(stage, coder()?)),
                Action::Flag => {
                    let secrets = &stage.workshop.desk.secrets;
                    let scrubbed = |hit: &Finding| Finding {
                        title: secrets.scrub(&hit.title),
                        quote: hit.quote.as_ref().map(|quote| secrets.scrub(quote)),
                        ..hit.clone()
                    };
                    let raised =
                        Raised { findings: self.facts.suspicions.iter().map(scrubbed).collect(), ..Default::default() };
                    Box::pin(std::future::ready(Ok(Done::new(
                        RecordId::new(stage.key(&["guard"])),
                        Entry::Guard(raised),
                        Vec::new(),
                    ))))
                }
                Action::Stop(_) => anyhow::bail!("a stop is not a task"),
            });
        }
        Ok((tasks, calls))
    }

    /// Puts a result in the outbox, and only then lets go of the replies that it was made from.
    async fn record(&mut self, done: Result<Done>) -> Result<()> {
        let Done { id, mut entry, turns, whereabouts } = done?;
        let (standing, terms) =
            (self.session.standing(&self.policy), terms(&self.session.state, &self.policy, &self.roster));
        let number = |kind, raised: &mut Raised| {
            *raised = duplicate::raise(&standing, kind, std::mem::take(&mut raised.findings), &whereabouts);
        };
        let mut ends_coder_turn = false;
        match &mut entry {
            Entry::Review(review) => number(ItemKind::Finding, &mut review.raised),
            Entry::Guard(raised) => number(ItemKind::Guard, raised),
            Entry::FailedTurn(turn) => {
                ends_coder_turn = turn.fault.cause == Cause::NoProgress;
                self.facts.failed.push(turn.clone());
            }
            Entry::Fix(_) => ends_coder_turn = true,
            Entry::Triage(_) | Entry::Check(_) | Entry::Decision(_) => {}
        }
        match entry {
            Entry::Fix(fix) => match fix.commits.clone() {
                Some(commits) => self
                    .session
                    .enqueue(format!("deliver{id}"), &Effect::Deliver { id, commits, fix: Box::new(fix), terms })?,
                None => self.session.append_fix(id, self.facts.subject.head.clone(), fix, terms, &self.policy).await?,
            },
            entry => {
                let carried = if matches!(entry, Entry::Review(_)) { standing.carried() } else { Vec::new() };
                let record = Record {
                    id,
                    round: standing.round_number(),
                    subject: standing.recorded_subject().clone(),
                    terms: Some(terms),
                    carried,
                    refers: Default::default(),
                    entry,
                };
                self.session.append(record, &self.policy)?;
            }
        }
        let journal = &self.session.site().journal;
        turns.iter().try_for_each(|key| journal.forget_turn(key))?;
        if ends_coder_turn { Underway::end(journal) } else { Ok(()) }
    }

    /// Trades places when a reviewer that we chose keeps failing. Once the coder has written
    /// anything, that would have it review its own work.
    fn swap_roles(&mut self) -> bool {
        let (state, settings) = (&self.session.state, self.session.settings());
        let Some(failed) = self.facts.failed.iter().find(|turn| self.policy.reviewers.contains(&turn.call.seat)) else {
            return false;
        };
        let has_code = state.rounds.iter().any(|round| round.fix.is_some())
            || matches!(Underway::read(&self.session.site().journal), Ok(Some(_)));
        if !settings.reviewers.is_empty() || has_code || state.rounds.iter().any(|round| round.is_reviewed()) {
            return false;
        }
        let (seat, swapped) = (failed.call.seat.clone(), self.roster.swapped(settings));
        let text = match &swapped {
            Ok(roster) => format!(
                "{seat} could not review ({}); {} reviews instead",
                failed.fault.cause, roster.reviewers[0].name
            ),
            Err(why) => format!("{seat} could not review, and the roles cannot be swapped: {why}"),
        };
        (self.session.setup.emit)(Event::Fallback { seat, possible: swapped.is_ok(), text });
        let Ok(roster) = swapped else { return false };
        self.policy = Rc::new(for_run(self.session.settings(), &self.purpose, &roster));
        self.roster = roster;
        true
    }

    /// Records a person's ruling, so that the run can be driven on.
    pub async fn decide(&mut self, choice: Choice, reason: &str) -> Result<()> {
        self.session.decide(vec![choice], reason, &self.policy).await?;
        self.facts.tried.retain(|action| *action != Action::Fix);
        Ok(())
    }

    /// What the run would do first, in words. It calls no agent and writes nothing to the target.
    pub async fn rehearse(&mut self) -> Result<(Option<Ending>, Vec<String>)> {
        self.renew_facts().await?;
        let waiting = self.session.site().journal.outbox_files().len();
        let mut deeds: Vec<String> = (waiting > 0)
            .then(|| format!("finish {} that an earlier run left", count(waiting, "write")))
            .into_iter()
            .collect();
        let due = next(&self.session.state, &self.facts, &self.policy);
        if let [Action::Stop(stop)] = &due[..] {
            return Ok((Some(Ending::Stop(stop.clone())), deeds));
        }
        let stage = self.stage().await?;
        let mut calls = self.plan(&stage, &due).await?.1.into_iter();
        let (head, coder) = (stage.subject.head.short(), list(&self.policy.coder));
        deeds.extend(due.iter().map(|action| match action {
            Action::Review(name) => {
                format!("ask {name} to review {head}, in {}", count(calls.next().unwrap_or(1), "call"))
            }
            Action::Check(Check::Gate) => format!("run `{}` on {head}", list(&self.policy.test_command)),
            Action::Check(Check::Repro(item)) => format!("run the reproduction of {item}"),
            Action::Flag => format!(
                "record {} to tests, then ask for reviews",
                count(self.facts.suspicions.len(), "suspicious change")
            ),
            Action::Arbitrate(item) => format!("ask {} to rule on {item}", list(&self.policy.arbiter)),
            Action::Triage => format!("ask {coder} to triage the findings"),
            Action::Fix | Action::Stop(_) => {
                format!("ask {coder} to answer {}", count(stage.standing().open_items().len(), "open item"))
            }
        }));
        deeds.extend((self.policy.mode == Mode::Loop).then(|| {
            format!(
                "go on with {coder} as the coder, for at most {}",
                count(stage.standing().round_limit() as usize, "round")
            )
        }));
        Ok((None, deeds))
    }

    /// The fix that this invocation recorded last.
    pub fn new_fix(&self) -> Option<&Fix> {
        self.session.state.rounds.iter().skip(self.rounds_at_start).rev().find_map(|round| round.fix.as_ref())
    }

    pub fn asked_coder(&self) -> bool {
        self.facts.tried.contains(&Action::Fix)
    }

    pub fn commands(&self) -> Commands {
        self.session.with_decide(self.purpose.commands.clone())
    }

    pub fn outcome(&self, ending: Option<&Ending>) -> Outcome {
        let mut outcome = self.session.outcome(&self.policy, ending, &self.commands());
        outcome.log_dir =
            self.workshop.as_ref().map(|workshop| workshop.desk.logs.clone()).filter(|logs| logs.exists());
        outcome
    }

    /// The outcome, noted for `status --all`.
    pub fn finish(&self, ending: &Ending) -> Outcome {
        let outcome = self.outcome(Some(ending));
        if let Err(error) = self.session.save_summary(&outcome, &self.purpose.commands) {
            self.session.setup.note(format!("{error:#}"));
        }
        outcome
    }
}
