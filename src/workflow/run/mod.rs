//! The one loop: ask the engine what is due, do it concurrently, record each result, ask again.
//! A first run, a resumed one and a step all come through here.

pub mod dispatch;
pub mod dry_run;
pub mod failover;
pub mod host;
pub mod preflight;

use std::rc::Rc;

use anyhow::Result;
use dispatch::{Dispatcher, Task};
use failover::with_recorded_stand_ins;
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;

use super::bots;
use super::bots::BotPoller;
use crate::config::SeatSpec;
use crate::engine::{
    Action, Cause, Check, Choice, Entry, Event, Facts, Fix, HeadStatus, Mode, Policy, Stop,
    SubjectKind, next,
};
use crate::error::failure;
use crate::git::Repository;
use crate::prompt::memory::Refresh;
use crate::report::{Commands, Ending, Outcome};
use crate::seat::{Roster, Wanted};
use crate::text::{clip, count};
use crate::workflow::pull::ci::HeadWatch;
use crate::workflow::session::Session;
use crate::workflow::session::policy::{as_last_run, for_run, recorded_policy};
use crate::workflow::turn::context::{RunResources, TaskContext, TaskResult};
use crate::workflow::turn::scripts::Scripts;
use crate::workflow::turn::{briefing, judging};

/// What a command wants of the loop.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunOptions {
    pub mode: Mode,
    pub default_rounds: u32,
    pub is_step: bool,
    /// Only a flag can ask for it, and no setting.
    #[serde(default)]
    pub merges: bool,
    pub refresh: Refresh,
    pub commands: Commands,
}

pub struct Run {
    pub session: Session,
    pub options: RunOptions,
    pub scripts: Scripts,
    pub roster: Roster,
    pub policy: Rc<Policy>,
    pub facts: Facts,
    /// The number of the round that `facts` is about.
    round: u32,
    announced: Option<u32>,
    resources: Option<Rc<RunResources>>,
    rounds_at_start: usize,
    pub watch: Option<HeadWatch>,
    pub bot_poller: BotPoller,
}

impl Run {
    pub async fn new(mut session: Session, options: RunOptions) -> Result<Self> {
        require_reviewable(&session, &options)?;
        if session.settings().managed_ci
            && !options.is_step
            && session.target.conversation().is_some()
            && !session.only_collects
        {
            session.hold_ci_back().await?;
        }
        let mut scripts = Scripts::resolve(&session).await?;
        bots::without_bots(&mut session, &mut scripts.settings);
        let roster = Roster::choose(
            &scripts.settings,
            &session.state,
            if options.mode == Mode::Review {
                Wanted::Reviewers
            } else {
                Wanted::CoderToo
            },
        )
        .await?;
        let roster = with_recorded_stand_ins(roster, &session, &scripts.settings);
        let (policy, rounds_at_start) = (
            Rc::new(for_run(&session, &options, &roster)),
            session.state.rounds.len(),
        );
        Ok(Self {
            bot_poller: BotPoller::new(&roster, session.settings())?,
            session,
            options,
            scripts,
            roster,
            policy,
            facts: Facts::default(),
            round: 0,
            announced: None,
            resources: None,
            rounds_at_start,
            watch: None,
        })
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    pub fn session_mut(&mut self) -> &mut Session {
        &mut self.session
    }

    /// Runs to a stop. It fails only if it has nothing to show for itself.
    pub async fn drive(&mut self) -> Result<Ending> {
        let mut result = self.drive_rounds().await;
        if matches!(result, Ok(Ending::Stop(Stop::Unavailable(_)))) && self.swap_roles() {
            result = self.drive_rounds().await;
        }
        while matches!(result, Ok(Ending::Stop(Stop::Quota(_)))) && self.seat_stand_ins() {
            result = self.drive_rounds().await;
        }
        if let Ok(ending) = &result {
            result = self.close(ending).await.and(result);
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
            Ok(Ending::Stop(Stop::NoProgress(turn)))
                if self.session.head_status(&self.policy).is_unwritten() =>
            {
                Err(failure(
                    format!(
                        "{} changed nothing, and said: \"{}\"",
                        turn.call.seat,
                        clip(turn.fault.message.trim(), 2_000)
                    ),
                    "say more of what is wanted, in the issue or with --instructions, and run again",
                ))
            }
            Ok(Ending::Stop(Stop::Host(_))) => self
                .session
                .write_tickets(&self.options, &self.policy)
                .and(result),
            Err(error) if self.session.has_written() => {
                Ok(Ending::Failed(self.session.failure_of(&error)))
            }
            result => result,
        }
    }

    async fn close(&mut self, ending: &Ending) -> Result<()> {
        self.close_bots(ending).await?;
        self.keep_receipts(Some(ending)).await
    }

    async fn drive_rounds(&mut self) -> Result<Ending> {
        let mut tasks = JoinSet::new();
        let mut running: Vec<Action> = Vec::new();
        // After an error nothing new starts, but what is already paid for is awaited and kept.
        let mut trouble: Option<anyhow::Error> = None;
        let mut is_stale = self.session.waiting_writes() > 0;
        loop {
            if running.is_empty() {
                trouble.take().map_or(Ok(()), Err)?;
                if let Some(ending) = self.refresh(is_stale).await? {
                    return Ok(ending);
                }
            }
            if trouble.is_none() {
                let mut due = next(&self.session.state, &self.facts, &self.policy);
                due.retain(|action| {
                    !running.contains(action) && (running.is_empty() || !action.comes_alone())
                });
                if let [Action::Stop(stop)] = &due[..] {
                    return Ok(Ending::Stop(stop.clone()));
                }
                match self.session.hold_lease().await {
                    Ok(false) => {}
                    Ok(true) => {
                        is_stale = true;
                        continue;
                    }
                    Err(error) => (due, trouble) = (Vec::new(), Some(error)),
                }
                if let [
                    action @ (Action::DispatchCi
                    | Action::Waive(_)
                    | Action::AwaitCi
                    | Action::Merge(_)),
                ] = &due[..]
                {
                    self.land(action.clone()).await?;
                    is_stale = !self.facts.merged;
                    continue;
                }
                if let Some(action) = due.iter().find(|it| {
                    matches!(it, Action::Summon(_) | Action::AwaitBots | Action::Consult)
                }) {
                    trouble = self.attend_to_bots(action.clone()).await.err();
                    is_stale = !matches!(action, Action::Summon(_));
                    continue;
                }
                match self.start(due).await {
                    Ok(started) => {
                        for Task { action, work, .. } in started {
                            running.push(action.clone());
                            tasks.spawn_local(async move { (action, work.await) });
                        }
                    }
                    Err(error) => trouble = Some(error),
                }
            }
            let mut finished = tasks.join_next().await;
            while let Some(task) = finished.take() {
                let (action, result) = task?;
                running.retain(|other| *other != action);
                // A check on GitHub can change its mind, and its record then tells that it is dealt with.
                if !matches!(action, Action::Check(Check::Ci(_) | Check::Merge)) {
                    self.facts.tried.push(action);
                }
                is_stale = true;
                trouble = trouble.or(self.record(result).await.err());
                // The rest is left to `take_stock`, which overlaps it with its look, and can end the run on a fix.
                if trouble.is_none() && !running.is_empty() {
                    let another_has_ended = || {
                        finished = tasks.try_join_next();
                        finished.is_some()
                    };
                    trouble = self
                        .session
                        .flush_until(&self.policy, another_has_ended)
                        .await
                        .err();
                }
            }
        }
    }

    /// With nothing running: empties the outbox, looks at the target again, and renews the facts.
    async fn refresh(&mut self, is_stale: bool) -> Result<Option<Ending>> {
        if is_stale {
            self.session.target.look_ahead();
        }
        if let Some(ending) = self.session.flush(&self.policy).await? {
            return Ok(Some(ending));
        }
        if is_stale {
            self.session.observe().await?;
            require_reviewable(&self.session, &self.options)?;
        }
        self.session.delete_copies().await;
        if self.policy.mode.fixes() {
            self.take_up_outside_work().await?;
        }
        if self
            .session
            .head_status(&self.policy)
            .missing_reviewers()
            .is_empty()
        {
            self.session.queue_inline_comments(&self.policy).await?;
            self.session.flush(&self.policy).await?;
        }
        self.session.publish_follow_ups(&self.policy).await?;
        self.session.write_artifacts(&self.policy).await?;
        self.renew_facts().await?;
        self.tend_threads().await?;
        self.keep_receipts(None).await.map(|()| None)
    }

    /// Records what the host, the user or an interrupted run has done in the coder's place.
    async fn take_up_outside_work(&mut self) -> Result<()> {
        if let Some(plan) = self
            .session
            .edited_plan()?
            .filter(|_| self.session.state.confirmation.is_none())
        {
            self.supply_plan(&plan).await?;
        }
        if !self.notice_hosts_commits().await? {
            self.session.adopt_pushed_work()?;
        }
        self.session.flush(&self.policy).await.map(drop)
    }

    pub async fn renew_facts(&mut self) -> Result<()> {
        let head_status = self.session.head_status(&self.policy);
        if head_status.round_number() != self.round || *head_status.subject != self.facts.subject {
            let was_a_round = std::mem::replace(&mut self.round, head_status.round_number()) > 0;
            self.facts = Facts {
                subject: head_status.subject.clone(),
                untrusted: self
                    .session
                    .target
                    .is_untrusted(&head_status.subject.head, head_status.state),
                suspicions: judging::suspicions(&self.session.scope, &head_status).await?,
                rounds_run: self.facts.rounds_run
                    + u32::from(was_a_round && !self.facts.tried.is_empty()),
                ..Facts::default()
            };
        }
        self.facts.handed_off = self
            .session
            .target
            .issue()
            .is_some_and(|issue| issue.pull.is_some());
        self.observe_bots().await?;
        self.observe_landing().await
    }

    /// The first call also makes every check that must come before an agent is paid.
    pub async fn dispatcher(&mut self) -> Result<Dispatcher<'_>> {
        let before_pushing = self.summary_command().map(|command| {
            format!(" Before you push, run `{command}`, which tests your commit. Push only if it passes.")
        });
        let Self {
            session,
            options,
            roster,
            scripts,
            policy,
            ..
        } = self;
        let resources = match &self.resources {
            Some(resources) => resources.clone(),
            None => Rc::new(preflight::prepare(session, options, roster, scripts, policy).await?),
        };
        self.resources = Some(resources.clone());
        let common = session.common();
        let commit = if policy.subject_kind == SubjectKind::Plan {
            &common.base_tip
        } else {
            &session.subject.head
        };
        let task_context = TaskContext {
            context: Rc::new(briefing::renewed(session, resources.context.clone())),
            resources,
            state: session.state.clone(),
            subject: session.subject.clone(),
            policy: policy.clone(),
            commit: commit.clone(),
            base_tip: common.base_tip.clone(),
            own_tree: common
                .repository
                .as_ref()
                .map_or(session.env.dir.as_path(), Repository::root)
                .into(),
            handover: session.target.handover(commit)?
                + before_pushing.as_deref().unwrap_or_default(),
            opinions: self
                .facts
                .bots
                .as_ref()
                .map(|board| board.opinions.clone())
                .unwrap_or_default(),
        };
        Ok(Dispatcher {
            task_context,
            roster,
            facts: &self.facts,
            conversation: session.target.conversation(),
            is_step: options.is_step,
        })
    }

    async fn start(&mut self, actions: Vec<Action>) -> Result<Vec<Task>> {
        if actions.is_empty() {
            return Ok(Vec::new());
        }
        let is_first = self.resources.is_none();
        let tasks = self.dispatcher().await?.tasks(actions).await?;
        if is_first {
            self.session
                .save_summary(&self.outcome(None), &self.options.commands)?;
        }
        if self.announced.replace(self.round) != Some(self.round) && self.round > 0 {
            (self.session.env.emit)(Event::RoundStarted {
                number: self.round,
                head: self.session.head().clone(),
            });
            // The first summary has just shown it.
            if !is_first {
                self.session.show(&self.outcome(None));
            }
        }
        if let Some(parts) = tasks
            .iter()
            .map(|task| task.calls)
            .max()
            .filter(|parts| *parts > 1)
        {
            let calls = count(tasks.iter().map(|task| task.calls).sum(), "call");
            let text = format!(
                "the diff is over the prompt budget, and is read in up to {parts} parts: {calls} in this round"
            );
            self.session.env.note(text);
        }
        Ok(tasks)
    }

    pub async fn record(&mut self, done: Result<TaskResult>) -> Result<()> {
        let done = done?;
        if let Entry::FailedTurn(turn) = &done.entry {
            self.facts.failed.push(turn.clone());
            if turn.was_withheld() {
                return Ok(());
            }
        }
        let recorded_policy = recorded_policy(&self.session.state, &self.policy, &self.roster);
        self.session
            .record(done, recorded_policy, &self.policy)
            .await?;
        self.session.show(&self.outcome(None));
        Ok(())
    }

    /// Records a person's ruling, so that the run can be driven on.
    pub async fn decide(&mut self, choice: Choice, reason: &str) -> Result<()> {
        self.session
            .decide(vec![choice], reason, &self.policy)
            .await?;
        self.facts.tried.retain(|action| *action != Action::Fix);
        self.facts
            .failed
            .retain(|turn| turn.fault.cause != Cause::NoProgress);
        Ok(())
    }

    /// The fix that this invocation recorded last.
    pub fn new_fix(&self) -> Option<&Fix> {
        self.session
            .state
            .rounds
            .iter()
            .skip(self.rounds_at_start)
            .rev()
            .find_map(|round| round.fix.as_ref())
    }

    pub fn coder(&self) -> Option<&SeatSpec> {
        self.roster.coder.as_ref().map(|seat| &seat.spec)
    }

    pub fn confirms(&self) -> bool {
        self.policy.confirms
    }

    pub fn asked_coder(&self) -> bool {
        self.facts.tried.contains(&Action::Fix)
    }

    pub fn commands(&self) -> Commands {
        self.session.with_decide(self.options.commands.clone())
    }

    pub fn outcome(&self, ending: Option<&Ending>) -> Outcome {
        let mut outcome = self.session.outcome(&self.policy, ending, &self.commands());
        self.report_ci(&mut outcome);
        outcome.stand_ins.clone_from(&self.roster.stand_ins);
        outcome.resume_at = outcome.resume_at.or(self
            .facts
            .failed
            .iter()
            .filter_map(|turn| turn.fault.resume_at)
            .max());
        let withheld = self
            .facts
            .failed
            .iter()
            .filter(|turn| turn.was_withheld() && turn.fault.cause == Cause::Quota);
        outcome.add_withheld(withheld);
        self.add_threads(&mut outcome, ending);
        outcome.log_dir = self
            .resources
            .as_ref()
            .map(|resources| resources.turn_runner.logs.clone())
            .filter(|logs| logs.exists());
        outcome
    }

    /// The outcome, noted for `status --all` and `stats`.
    pub async fn finish(&mut self, ending: &Ending) -> Outcome {
        self.session.release_lease().await;
        let outcome = self.outcome(Some(ending));
        if let Err(error) = self
            .session
            .save_summary(&outcome, &self.options.commands)
            .and(self.count(ending, &outcome).await)
        {
            self.session.env.note(format!("{error:#}"));
        }
        outcome
    }
}

/// A run that was told to merge has done its job if it finds the approved head merged.
fn require_reviewable(session: &Session, options: &RunOptions) -> Result<()> {
    let is_merged = session
        .target
        .conversation()
        .and_then(|it| it.thread.pull.as_ref())
        .is_some_and(|pull| pull.merged);
    let was_approved = session.state.rounds.last().is_some_and(|last| {
        let policy = as_last_run(&session.state);
        last.subject.head == session.subject.head
            && HeadStatus::new(&session.state, &last.subject, &policy)
                .approval()
                .is_some()
    });
    if options.merges && is_merged && was_approved {
        Ok(())
    } else {
        session.target.require_reviewable()
    }
}
