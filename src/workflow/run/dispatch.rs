//! Gives each of the engine's tasks the function that does it.

use std::future::ready;
use std::pin::Pin;

use anyhow::{Context, Result};

use crate::engine::{
    Check, Entry, Facts, Raised, RecordId, Review, SeatName, SubjectKind, Task, carry,
};
use crate::report::threads::phase;
use crate::seat::{Roster, Seat};
use crate::workflow::pull::ci_records;
use crate::workflow::targets::Conversation;
use crate::workflow::turn::context::{TaskContext, TaskResult};
use crate::workflow::turn::reading::ReadingPlan;
use crate::workflow::turn::{check, coder, conflict, guard, planner, reviewer, vetting};

type Work = Pin<Box<dyn Future<Output = Result<TaskResult>>>>;

pub struct PreparedTask {
    pub task: Task,
    /// For a review: the number of parts in which the change is read.
    pub calls: usize,
    /// Begins when it is first polled.
    pub work: Work,
}

pub struct Dispatcher<'a> {
    pub task_context: TaskContext,
    pub roster: &'a Roster,
    pub facts: &'a Facts,
    pub conversation: Option<&'a Conversation>,
    pub is_step: bool,
}

impl Dispatcher<'_> {
    pub async fn prepare(&self, task: Task) -> Result<PreparedTask> {
        let task_context = self.task_context.clone();
        let mut calls = 0;
        let work: Work = match &task {
            Task::Review(name) => {
                let seat = self.roster.reviewers.iter().find(|seat| seat.name == *name);
                let seat = seat.context("there is no such reviewer")?.clone();
                match task_context.policy.subject_kind {
                    SubjectKind::Plan => {
                        calls = 1;
                        Box::pin(planner::review(task_context, seat))
                    }
                    SubjectKind::Code => {
                        let reading = ReadingPlan::plan(&task_context, &seat).await?;
                        calls = reading.parts.len();
                        Box::pin(reviewer::review(task_context, seat, reading))
                    }
                }
            }
            Task::RecordLeftOpen => {
                let id = RecordId::new(task_context.key(&["left open"]));
                finished(TaskResult::new(
                    id,
                    Entry::Guard(self.left_open()?),
                    Vec::new(),
                ))
            }
            Task::Carry(name) => {
                let entry = Entry::Review(self.carried_review(name)?);
                let id = RecordId::new(task_context.key(&["carried", name.as_str()]));
                finished(TaskResult::new(id, entry, Vec::new()))
            }
            Task::Check(Check::Gate) => Box::pin(check::run_gate(task_context, self.is_step)),
            Task::RerunGate => Box::pin(check::rerun_gate(task_context)),
            Task::Check(Check::Repro(item)) => {
                Box::pin(check::run_repro(task_context, item.clone()))
            }
            Task::Check(Check::Merge) => {
                let files = self.facts.conflicts.as_deref().unwrap_or_default();
                finished(ci_records::merge_result(
                    &task_context,
                    self.conversation()?,
                    files,
                ))
            }
            Task::Check(Check::Ci(name)) => {
                let mut jobs = self.facts.ci_status.iter().flat_map(|status| &status.jobs);
                let job = jobs
                    .find(|job| job.name == *name)
                    .context("there is no such check")?;
                finished(ci_records::job_result(&task_context, self.conversation()?, job).await)
            }
            Task::Arbitrate(item) => {
                let arbiter = self.roster.arbiter.clone().context("there is no arbiter")?;
                Box::pin(reviewer::arbitrate(task_context, arbiter, item.clone()))
            }
            Task::Triage => Box::pin(reviewer::triage(task_context, self.coder()?)),
            Task::Fix => self.fix()?,
            Task::RecordGuardHits => {
                let earlier_tests = self
                    .facts
                    .earlier_tests_to_run(&task_context.policy)
                    .cloned();
                let hits = self.facts.suspicions.clone();
                Box::pin(guard::recording::record_hits(
                    task_context,
                    hits,
                    earlier_tests,
                ))
            }
            Task::Transcribe(entry) => {
                let id = RecordId::new(task_context.key(&[&serde_json::to_string(entry)?]));
                finished(TaskResult::new(id, Entry::clone(entry), Vec::new()))
            }
        };
        Ok(PreparedTask { task, calls, work })
    }

    pub fn left_open(&self) -> Result<Raised> {
        carry::left_open(&self.task_context.head_status(), &self.facts.precedents)
            .context("nothing was left open")
    }

    pub fn carried_review(&self, reviewer: &SeatName) -> Result<Review> {
        let head_status = self.task_context.head_status();
        carry::review(&head_status, &self.facts.precedents, reviewer)
            .context("there is no review to carry")
    }

    fn fix(&self) -> Result<Work> {
        let task_context = self.task_context.clone();
        let seat = self.coder()?;
        let turn: Work = if task_context.policy.subject_kind == SubjectKind::Plan {
            Box::pin(planner::write(task_context, seat))
        } else if self.facts.has_conflicts() && !seat.is_host() {
            Box::pin(conflict::resolve(task_context, seat))
        } else {
            Box::pin(coder::fix(task_context, seat))
        };
        match phase(self.facts, &self.task_context.policy) {
            Some(phase) => Ok(Box::pin(vetting::vetted(
                self.task_context.clone(),
                phase,
                turn,
            ))),
            None => Ok(turn),
        }
    }

    fn coder(&self) -> Result<Seat> {
        self.roster.coder.clone().context("there is no coder")
    }

    fn conversation(&self) -> Result<&Conversation> {
        self.conversation.context("there is no pull request")
    }
}

fn finished(result: TaskResult) -> Work {
    Box::pin(ready(Ok(result)))
}
