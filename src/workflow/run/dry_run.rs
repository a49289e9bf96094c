//! `--dry-run`: what a run would do first, in words. No agent is called, and nothing is written to the target.

use anyhow::Result;

use super::Run;
use super::dispatch::Dispatcher;
use crate::engine::judge::duplicate;
use crate::engine::{
    Action, BotAction, Check, Entry, LandingAction, Mode, SubjectKind, Task, next,
};
use crate::report::Ending;
use crate::text::{count, list};
use crate::workflow::bots::threads;
use crate::workflow::turn::context::TaskResult;

impl Run {
    /// Returns the stop that the run would reach at once, if any, and its steps. Each step follows the word "would".
    pub async fn dry_run(&mut self) -> Result<(Option<Ending>, Vec<String>)> {
        self.renew_facts().await?;
        let mut steps = Vec::from_iter(self.session.outbox().dry_run_step());
        let commands = &self.session.history().commands;
        steps.extend(
            commands
                .iter()
                .map(|it| format!("answer the command at {}", it.url)),
        );
        if self.session.has_written() {
            steps.push("record the plan".into());
        }
        if let Some(issue) = self.session.target().issue()
            && issue.pushed.is_some()
        {
            steps.push(format!(
                "open a pull request from {}, which is pushed already",
                issue.branch()
            ));
            return Ok((None, steps));
        }
        steps.extend(threads::dry_run_steps(&threads::updates(
            &self.session,
            &self.policy,
            &self.facts,
        )));
        steps.extend(self.assume_carried_reviews().await?);
        let due = next(self.session.state(), &self.facts, &self.policy);
        let mut ending = None;
        if let [Action::Stop(stop)] = &due[..] {
            ending = Some(Ending::Stop(stop.clone()));
        } else {
            let dispatcher = self.dispatcher().await?;
            for action in due {
                steps.push(describe(&dispatcher, action).await?);
            }
            steps.extend(self.later_steps());
        }
        steps.extend(self.dry_run_receipt(ending.as_ref())?);
        Ok((ending, steps))
    }

    /// Carrying a review calls nobody, so a dry run can go on to what follows it.
    async fn assume_carried_reviews(&mut self) -> Result<Vec<String>> {
        let mut steps = Vec::new();
        while let [
            Action::Task(task @ (Task::Carry(_) | Task::RecordLeftOpen)),
            ..,
        ] = &next(self.session.state(), &self.facts, &self.policy)[..]
        {
            let dispatcher = self.dispatcher().await?;
            steps.push(describe_task(&dispatcher, task.clone()).await?);
            let TaskResult {
                id,
                mut entry,
                item_lines,
                ..
            } = dispatcher.prepare(task.clone()).await?.work.await?;
            duplicate::number_findings(&self.head_status(), &mut entry, &item_lines);
            let record = self.record_in_round(id, entry);
            self.session.assume(&record);
            self.facts.note_finished(task.clone());
        }
        Ok(steps)
    }

    fn later_steps(&self) -> Vec<String> {
        let mut steps = Vec::new();
        if let Some(issue) = self.session.target().issue()
            && issue.assignment.is_some()
        {
            steps.push(format!(
                "push {}, and open its pull request into {}",
                issue.branch(),
                issue.base_branch
            ));
        } else if self.policy.mode == Mode::Loop {
            let rounds = count(self.head_status().round_limit() as usize, "round");
            steps.push(format!(
                "go on with {} as the coder, for at most {rounds}",
                list(&self.policy.coder)
            ));
        }
        if self.policy.ci.as_ref().is_some_and(|rules| rules.merges) {
            steps.push("merge only a head that is approved and has passed CI".into());
        }
        steps
    }
}

async fn describe(dispatcher: &Dispatcher<'_>, action: Action) -> Result<String> {
    let head = dispatcher.task_context.head_status().subject_name();
    Ok(match action {
        Action::Task(task) => describe_task(dispatcher, task).await?,
        Action::Bots(BotAction::RequestReview(request)) => {
            format!("ask {} to review {head}, and wait for it", request.bot)
        }
        Action::Bots(BotAction::Await) => format!("wait for the bots' review of {head}"),
        Action::Bots(BotAction::AskJudge) => "ask the judge about the open findings".into(),
        Action::Landing(LandingAction::DispatchCi) => {
            format!("start the managed CI on {head}, and wait for it")
        }
        Action::Landing(LandingAction::Waive(item)) => {
            format!("dismiss {item}, whose check is ignored")
        }
        Action::Landing(LandingAction::AwaitCi) => format!("wait for the checks on {head}"),
        Action::Landing(LandingAction::Merge(_)) => format!("merge {head}"),
        Action::Stop(_) => "stop".into(),
    })
}

async fn describe_task(dispatcher: &Dispatcher<'_>, task: Task) -> Result<String> {
    let head_status = dispatcher.task_context.head_status();
    let head = head_status.subject_name();
    let policy = head_status.policy;
    let coder = list(&policy.coder);
    Ok(match &task {
        Task::Review(name) => {
            let calls = dispatcher.prepare(task.clone()).await?.calls;
            format!("ask {name} to review {head}, in {}", count(calls, "call"))
        }
        Task::RecordLeftOpen => {
            let raised = dispatcher.left_open()?;
            let items = count(raised.findings.len(), "open finding");
            format!("take over {items} from {}", list(raised.left_open_on))
        }
        Task::Carry(name) => {
            let origin = dispatcher.carried_review(name)?.carried_from;
            format!(
                "carry {name}'s review of the same change from {}",
                list(origin)
            )
        }
        Task::Check(Check::Gate) | Task::RerunGate => {
            format!("run `{}` on {head}", list(&policy.test_command))
        }
        Task::Check(Check::Repro(item)) => format!("run the reproduction of {item}"),
        Task::Check(Check::Ci(name)) => format!("record the result of the check {name}"),
        Task::Check(Check::Merge) => format!("record whether {head} conflicts with its base"),
        Task::RecordGuardHits if dispatcher.facts.earlier_tests_to_run(policy).is_some() => {
            format!("run the earlier tests on the code of {head}, then ask for reviews")
        }
        Task::RecordGuardHits => {
            format!(
                "record {} to tests, then ask for reviews",
                count(dispatcher.facts.suspicions.len(), "change")
            )
        }
        Task::Arbitrate(item) => format!("ask {} to rule on {item}", list(&policy.arbiter)),
        Task::Triage => format!("ask {coder} to triage the findings"),
        Task::Fix if head_status.is_unwritten() => match policy.subject_kind {
            SubjectKind::Plan => format!("ask {coder} to write the plan"),
            SubjectKind::Code => format!("ask {coder} to write the code"),
        },
        Task::Fix => format!(
            "ask {coder} to answer {}",
            count(head_status.items_to_fix().len(), "open finding")
        ),
        Task::Transcribe(entry) => match &**entry {
            Entry::Review(review) => format!(
                "record {} from {}",
                count(review.raised.findings.len(), "finding"),
                review.call.seat
            ),
            Entry::FailedTurn(turn) => format!(
                "record that {} gave no review: {}",
                turn.call.seat, turn.fault.cause
            ),
            Entry::Guard(raised) => format!(
                "give the coder the changes that {} requests, as {}",
                raised.raiser(),
                count(raised.findings.len(), "finding")
            ),
            _ => "record a maintainer's word in a thread as a dismissal".into(),
        },
    })
}
