//! The one loop: ask the engine what is due, do it concurrently, record each result, ask again.
//! A first run, a resumed run and a step all come through here.

use anyhow::Result;
use tokio::task::JoinSet;

use super::dispatch::PreparedTask;
use super::{Run, ticket};
use crate::engine::{Action, BotAction, Choice, Due, DueWork, LandingAction, Stop, Task, next};
use crate::error::{FailureKind, failure};
use crate::git::Checkout;
use crate::report::Ending;
use crate::store;
use crate::text::clip;
use crate::workflow::pull::merging;
use crate::workflow::steer::decisions;
use crate::workflow::targets::TargetCommon;
use crate::workflow::targets::coder_checkout::CoderCheckout;
use crate::workflow::turn::context::TaskResult;

/// The tasks that are under way.
#[derive(Default)]
struct Running {
    tasks: Vec<Task>,
    work: JoinSet<(Task, Result<TaskResult>)>,
}

impl Run {
    /// Runs to a stop. It returns an error only if it has recorded nothing.
    pub async fn drive(&mut self) -> Result<Ending> {
        let ending = match self.drive_and_close().await {
            Ok(ending) => ending,
            Err(error) if self.session.has_written() => {
                let failure = self.session.outbox().explain(&error);
                let can_reach_github = failure.kind == FailureKind::Error;
                let ending = Ending::Failed(failure);
                if can_reach_github {
                    self.post_receipts(Some(&ending)).await?;
                }
                return Ok(ending);
            }
            Err(error) => {
                // The page has shown the run as under way since its first task.
                if self.resources.is_some() {
                    self.show_on_page(&Ending::Failed(self.session.outbox().explain(&error)));
                }
                return Err(error);
            }
        };
        match &ending {
            Ending::Stop(Stop::Damaged) => {
                self.show_on_page(&ending);
                let skip = self.commands().skip_damage();
                let hint = format!(
                    "restore it, or go on without it and have the head reviewed afresh: {skip}"
                );
                return Err(failure(self.outcome(Some(&ending)).message, hint));
            }
            Ending::Stop(Stop::NoProgress(turn)) if self.head_status().is_unwritten() => {
                self.show_on_page(&ending);
                let said = clip(turn.fault.message.trim(), 2_000);
                return Err(failure(
                    format!("{} changed nothing, and said: \"{said}\"", turn.call.seat),
                    "say more of what is wanted, in the issue or with --instructions, and run again",
                ));
            }
            Ending::Stop(Stop::Host(_)) => {
                ticket::write_all(&self.session, &self.options, &self.policy)?
            }
            _ => {}
        }
        Ok(ending)
    }

    async fn drive_and_close(&mut self) -> Result<Ending> {
        let mut ending = self.drive_rounds().await?;
        while matches!(ending, Ending::Stop(Stop::Unavailable(_))) && self.seat_next_agent().await {
            ending = self.drive_rounds().await?;
        }
        if matches!(ending, Ending::Stop(Stop::Unavailable(_))) && self.swap_roles() {
            ending = self.drive_rounds().await?;
        }
        while matches!(ending, Ending::Stop(Stop::Quota(_))) && self.seat_stand_ins().await {
            ending = self.drive_rounds().await?;
        }
        self.close_bots(&ending).await?;
        self.post_receipts(Some(&ending)).await?;
        self.remove_coder_checkout().await?;
        Ok(ending)
    }

    /// The checkout stays from round to round for what is installed in it, and goes once all its work is on the branch.
    async fn remove_coder_checkout(&self) -> Result<()> {
        let TargetCommon {
            journal, mirror, ..
        } = self.session.common();
        let Some(coder) = &self.roster.coder else {
            return Ok(());
        };
        if CoderCheckout::read(journal)?.is_some() || !self.session.outbox().is_empty() {
            return Ok(());
        }
        let folder = CoderCheckout::folder(journal, mirror, &coder.settings);
        // Edits that were left out of the commit are nowhere else.
        if folder.is_dir() && Checkout::at(&folder).has_edits().await.unwrap_or(false) {
            return Ok(());
        }
        store::discard_dir(&folder)
    }

    async fn drive_rounds(&mut self) -> Result<Ending> {
        let mut running = Running::default();
        // After an error nothing new starts, but the work that is already paid for is awaited and kept.
        let mut first_error: Option<anyhow::Error> = None;
        // Whether the target may have changed since it was last observed.
        let mut is_stale = !self.session.outbox().is_empty();
        loop {
            if running.tasks.is_empty() {
                if let Some(error) = first_error {
                    return Err(error);
                }
                if let Some(ending) = self.refresh(is_stale).await? {
                    return Ok(ending);
                }
            }
            if first_error.is_none() {
                let actions = next(self.session.state(), &self.facts, &self.policy);
                match Due::among(actions, &running.tasks) {
                    Due::Stop(stop) => return Ok(Ending::Stop(stop)),
                    Due::Work(work) => match self.begin(work, &mut running, &mut is_stale).await {
                        Ok(Begun::Finished) => continue,
                        Ok(Begun::Tasks) => {}
                        Err(error) => first_error = Some(error),
                    },
                }
            }
            is_stale |= !running.tasks.is_empty();
            self.record_finished(&mut running, &mut first_error).await?;
        }
    }

    async fn begin(
        &mut self,
        work: DueWork,
        running: &mut Running,
        is_stale: &mut bool,
    ) -> Result<Begun> {
        if self.hold_lease().await? {
            *is_stale = true;
            return Ok(Begun::Finished);
        }
        match work {
            DueWork::Landing(action) => {
                self.land(action).await?;
                *is_stale = !self.facts.merged;
                Ok(Begun::Finished)
            }
            DueWork::Bots(action) => {
                *is_stale = !matches!(action, BotAction::RequestReview(_));
                self.attend_to_bots(action).await?;
                Ok(Begun::Finished)
            }
            DueWork::Tasks(tasks) => {
                for PreparedTask { task, work, .. } in self.prepare_round(tasks).await? {
                    running.tasks.push(task.clone());
                    running.work.spawn_local(async move { (task, work.await) });
                }
                Ok(Begun::Tasks)
            }
        }
    }

    /// Waits for one task to end, and records it and any others that have ended meanwhile.
    async fn record_finished(
        &mut self,
        running: &mut Running,
        first_error: &mut Option<anyhow::Error>,
    ) -> Result<()> {
        let mut finished = running.work.join_next().await;
        while let Some(joined) = finished.take() {
            let (task, result) = joined?;
            running.tasks.retain(|other| *other != task);
            self.facts.note_finished(task);
            let recorded = match result {
                Ok(result) => self.record(result).await,
                Err(error) => Err(error),
            };
            if let Err(error) = recorded {
                first_error.get_or_insert(error);
            }
            // The last record is left to `refresh`, which sends it while it fetches, and can end the run on a fix.
            if first_error.is_none() && !running.tasks.is_empty() {
                let another_has_ended = || {
                    finished = running.work.try_join_next();
                    finished.is_some()
                };
                *first_error = self
                    .session
                    .flush_until(&self.policy, another_has_ended)
                    .await
                    .err();
            }
        }
        Ok(())
    }

    async fn land(&mut self, action: LandingAction) -> Result<()> {
        let Self {
            session,
            policy,
            facts,
            ..
        } = self;
        match &action {
            LandingAction::Merge(clearance) => {
                return merging::merge(session, clearance, policy, facts).await;
            }
            LandingAction::AwaitCi => return self.ci_watcher.wait(session, policy, facts).await,
            LandingAction::DispatchCi => merging::queue_dispatch(session).await?,
            LandingAction::Waive(item) => {
                if session.conversation()?.thread.viewer_can_write != Some(false) {
                    let dismissal = vec![Choice::Dismiss(item.clone())];
                    decisions::record(session, dismissal, "Its check is ignored.", policy).await?;
                }
            }
        }
        facts.tried.push(Action::Landing(action));
        Ok(())
    }
}

/// What became of the work that was due.
enum Begun {
    /// It is done, so the engine is asked again at once.
    Finished,
    /// It is running, beside any earlier tasks.
    Tasks,
}
