//! Makes ready the tasks that the engine asks for.

use std::rc::Rc;

use anyhow::Result;

use super::dispatch::{Dispatcher, PreparedTask};
use super::{Run, preflight};
use crate::engine::{Event, SubjectKind, Task};
use crate::git::Repository;
use crate::text::count;
use crate::workflow::bots::host_cycle;
use crate::workflow::session::summary;
use crate::workflow::turn::briefing;
use crate::workflow::turn::context::{RunResources, TaskContext};

impl Run {
    /// The run as it stands, for a task. The first call also makes every check that must come before an agent is paid.
    pub async fn task_context(&mut self) -> Result<TaskContext> {
        let resources = self.prepared_resources().await?;
        let session = &self.session;
        let common = session.common();
        let commit = match self.policy.subject_kind {
            SubjectKind::Plan => &common.base_tip,
            SubjectKind::Code => session.head(),
        };
        let mut handover = session.target().handover(commit)?;
        if let Some(command) = host_cycle::summary_command(&self.options.commands) {
            handover += &format!(
                " Before you push, run `{command}`, which tests your commit. Push only if it passes."
            );
        }
        Ok(TaskContext {
            context: Rc::new(briefing::current(session, &resources.context).await?),
            resources,
            state: session.state().clone(),
            subject: session.subject().clone(),
            policy: self.policy.clone(),
            commit: commit.clone(),
            base_tip: common.base_tip.clone(),
            own_tree: common
                .repository
                .as_ref()
                .map_or(session.env().dir.as_path(), Repository::root)
                .into(),
            handover,
            opinions: self.judge.opinions().clone(),
        })
    }

    pub(super) async fn dispatcher(&mut self) -> Result<Dispatcher<'_>> {
        let task_context = self.task_context().await?;
        // A push to a fork ends the trust in it.
        let turn_runner = &task_context.resources.turn_runner;
        turn_runner
            .inheritance
            .set(preflight::inheritance(&self.session));
        Ok(Dispatcher {
            task_context,
            roster: &self.roster,
            facts: &self.facts,
            conversation: self.session.target().conversation(),
            is_step: self.options.is_step,
        })
    }

    /// Prepares the tasks, and announces their round if it is a new one.
    pub(super) async fn prepare_round(&mut self, tasks: Vec<Task>) -> Result<Vec<PreparedTask>> {
        if tasks.is_empty() {
            return Ok(Vec::new());
        }
        let is_first_work = self.resources.is_none();
        let dispatcher = self.dispatcher().await?;
        let mut prepared = Vec::new();
        for task in tasks {
            prepared.push(dispatcher.prepare(task).await?);
        }
        if is_first_work {
            self.save_summary()?;
        }
        let is_new_round = self.announced_round != Some(self.round);
        self.announced_round = Some(self.round);
        if is_new_round && self.round > 0 {
            (self.session.env().emit)(Event::RoundStarted {
                number: self.round,
                head: self.session.head().clone(),
            });
            // Saving the summary has just published the view.
            if !is_first_work {
                summary::publish_view(&self.session, &self.outcome(None));
            }
        }
        let most_parts = prepared
            .iter()
            .map(|task| task.calls)
            .max()
            .unwrap_or_default();
        if most_parts > 1 {
            let calls = count(prepared.iter().map(|task| task.calls).sum(), "call");
            self.session.env().note(format!(
                "the diff is over the prompt budget, and is read in up to {most_parts} parts: {calls} in this round"
            ));
        }
        Ok(prepared)
    }

    async fn prepared_resources(&mut self) -> Result<Rc<RunResources>> {
        if let Some(resources) = &self.resources {
            return Ok(resources.clone());
        }
        let resources = preflight::prepare(
            &mut self.session,
            &self.options,
            &self.roster,
            &self.scripts,
            &self.policy,
        )
        .await?;
        Ok(self.resources.insert(Rc::new(resources)).clone())
    }
}
