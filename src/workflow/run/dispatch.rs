//! Turns the engine's actions into tasks, or for a dry run into words.

use std::pin::Pin;

use anyhow::{Context, Result, bail};

use crate::engine::{Action, Check, Entry, Facts, Finding, Raised, RecordId, SubjectKind};
use crate::report::threads::phase;
use crate::seat::Roster;
use crate::text::{count, list};
use crate::workflow::bots;
use crate::workflow::pull::ci;
use crate::workflow::targets::Conversation;
use crate::workflow::turn::context::{TaskContext, TaskResult};
use crate::workflow::turn::reading::ReadingPlan;
use crate::workflow::turn::{check, coder, conflict, planner, reviewer};

/// Work that begins when it is first polled.
pub struct Task {
    pub action: Action,
    /// For a review: the parts in which it is read.
    pub calls: usize,
    pub work: Pin<Box<dyn Future<Output = Result<TaskResult>>>>,
}

pub struct Dispatcher<'a> {
    pub task_context: TaskContext,
    pub roster: &'a Roster,
    pub facts: &'a Facts,
    pub conversation: Option<&'a Conversation>,
    pub is_step: bool,
}

impl Dispatcher<'_> {
    pub async fn tasks(&self, actions: Vec<Action>) -> Result<Vec<Task>> {
        let mut tasks = Vec::new();
        for action in actions {
            tasks.push(self.task(action).await?);
        }
        Ok(tasks)
    }

    async fn task(&self, action: Action) -> Result<Task> {
        let (task_context, mut calls) = (self.task_context.clone(), 0);
        let is_plan = task_context.policy.subject_kind == SubjectKind::Plan;
        let conversation = || self.conversation.context("there is no pull request");
        let has_conflicts = self
            .facts
            .conflicts
            .as_ref()
            .is_some_and(|files| !files.is_empty());
        let coder = || self.roster.coder.clone().context("there is no coder");
        let work: Pin<Box<dyn Future<Output = _>>> = match action.clone() {
            Action::Review(name) => {
                let seat = self.roster.reviewers.iter().find(|seat| seat.name == name);
                let seat = seat.context("there is no such reviewer")?;
                if is_plan {
                    calls = 1;
                    Box::pin(planner::review(task_context, seat.clone()))
                } else {
                    let reading = ReadingPlan::plan(&task_context, seat).await?;
                    calls = reading.parts.len();
                    Box::pin(reviewer::review(task_context, seat.clone(), reading))
                }
            }
            Action::Check(Check::Merge) => {
                let done = ci::merge_result(
                    &task_context,
                    conversation()?,
                    self.facts.conflicts.as_deref().unwrap_or_default(),
                );
                Box::pin(std::future::ready(Ok(done)))
            }
            Action::Check(Check::Ci(name)) => {
                let job = self
                    .facts
                    .ci_status
                    .iter()
                    .flat_map(|board| &board.jobs)
                    .find(|job| job.name == name);
                Box::pin(std::future::ready(Ok(ci::job_result(
                    &task_context,
                    conversation()?,
                    job.context("there is no such check")?,
                )
                .await)))
            }
            Action::Check(check) => Box::pin(check::check(task_context, check, self.is_step)),
            Action::Arbitrate(item) => {
                let arbiter = self.roster.arbiter.clone().context("there is no arbiter")?;
                Box::pin(reviewer::arbitrate(task_context, arbiter, item))
            }
            Action::Triage => Box::pin(reviewer::triage(task_context, coder()?)),
            Action::Fix if is_plan => Box::pin(planner::write(task_context, coder()?)),
            Action::Fix if has_conflicts && !coder()?.is_host() => {
                Box::pin(conflict::resolve(task_context, coder()?))
            }
            Action::Fix => Box::pin(coder::fix(task_context, coder()?)),
            Action::Flag => Box::pin(std::future::ready(Ok(self.guard_hits()))),
            Action::Transcribe(entry) => {
                let id = RecordId::new(task_context.key(&[&serde_json::to_string(&entry)?]));
                Box::pin(std::future::ready(Ok(TaskResult::new(
                    id,
                    *entry,
                    Vec::new(),
                ))))
            }
            Action::Summon(_)
            | Action::AwaitBots
            | Action::Consult
            | Action::DispatchCi
            | Action::Waive(_)
            | Action::AwaitCi
            | Action::Merge(_)
            | Action::Stop(_) => {
                bail!("{action:?} is not a task")
            }
        };
        let work =
            match phase(self.facts, &self.task_context.policy).filter(|_| action == Action::Fix) {
                Some(phase) => Box::pin(bots::vetted(self.task_context.clone(), phase, work)),
                None => work,
            };
        Ok(Task {
            action,
            calls,
            work,
        })
    }

    /// They quote the change, which may hold a secret.
    fn guard_hits(&self) -> TaskResult {
        let scrub = |text: &String| self.task_context.resources.turn_runner.secrets.scrub(text);
        let scrubbed = |hit: &Finding| Finding {
            title: scrub(&hit.title),
            quote: hit.quote.as_ref().map(scrub),
            ..hit.clone()
        };
        let raised = Raised {
            findings: self.facts.suspicions.iter().map(scrubbed).collect(),
            ..Raised::default()
        };
        TaskResult::new(
            RecordId::new(self.task_context.key(&["guard"])),
            Entry::Guard(raised),
            Vec::new(),
        )
    }

    /// What follows "would".
    pub fn describe(&self, action: &Action, calls: usize) -> String {
        let (head, policy) = (
            self.task_context.head_status().subject_name(),
            &self.task_context.policy,
        );
        match action {
            Action::Review(name) => {
                format!("ask {name} to review {head}, in {}", count(calls, "call"))
            }
            Action::Check(Check::Gate) => format!("run `{}` on {head}", list(&policy.test_command)),
            Action::Check(Check::Repro(item)) => format!("run the reproduction of {item}"),
            Action::Flag => {
                format!(
                    "record {} to tests, then ask for reviews",
                    count(self.facts.suspicions.len(), "change")
                )
            }
            Action::Arbitrate(item) => format!("ask {} to rule on {item}", list(&policy.arbiter)),
            Action::Triage => format!("ask {} to triage the findings", list(&policy.coder)),
            Action::Fix if self.task_context.head_status().is_unwritten() => {
                format!(
                    "ask {} to write the {}",
                    list(&policy.coder),
                    if policy.subject_kind == SubjectKind::Plan {
                        "plan"
                    } else {
                        "code"
                    }
                )
            }
            Action::Fix => {
                let open = self.task_context.head_status().items_to_fix().len();
                format!(
                    "ask {} to answer {}",
                    list(&policy.coder),
                    count(open, "open item")
                )
            }
            Action::Check(Check::Ci(name)) => format!("record the result of the check {name}"),
            Action::Check(Check::Merge) => format!("record whether {head} conflicts with its base"),
            Action::DispatchCi => format!("start the managed CI on {head}, and wait for it"),
            Action::Waive(item) => format!("dismiss {item}, whose check is ignored"),
            Action::AwaitCi => format!("wait for the checks on {head}"),
            Action::Merge(_) => format!("merge {head}"),
            Action::Transcribe(entry) => match &**entry {
                Entry::Review(review) => {
                    format!(
                        "record {} from {}",
                        count(review.raised.findings.len(), "finding"),
                        review.call.seat
                    )
                }
                Entry::FailedTurn(turn) => {
                    format!(
                        "record that {} gave no review: {}",
                        turn.call.seat, turn.fault.cause
                    )
                }
                _ => "record a maintainer's word in a thread as a dismissal".into(),
            },
            Action::Summon(request) => {
                format!("ask {} to review {head}, and wait for it", request.bot)
            }
            Action::AwaitBots => format!("wait for the bots' review of {head}"),
            Action::Consult => "ask the judge about the open findings".into(),
            Action::Stop(_) => "stop".into(),
        }
    }
}
