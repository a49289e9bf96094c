//! `--dry-run`: what a run would do first, in words. No agent is called, and nothing is written to the target.

use anyhow::Result;

use super::Run;
use crate::engine::{Action, Mode, next};
use crate::report::Ending;
use crate::text::{count, list};

impl Run {
    pub async fn dry_run(&mut self) -> Result<(Option<Ending>, Vec<String>)> {
        self.renew_facts().await?;
        let mut steps = Vec::from_iter(self.session.leftover_step());
        steps.extend(
            self.session
                .has_written()
                .then(|| "record the plan".to_owned()),
        );
        if let Some(issue) = self
            .session
            .target
            .issue()
            .filter(|issue| issue.pushed.is_some())
        {
            steps.push(format!(
                "open a pull request from {}, which is pushed already",
                issue.branch()
            ));
            return Ok((None, steps));
        }
        let due = next(&self.session.state, &self.facts, &self.policy);
        steps.extend(self.thread_steps());
        if let [Action::Stop(stop)] = &due[..] {
            let ending = Ending::Stop(stop.clone());
            steps.extend(self.receipt_steps(Some(&ending)));
            return Ok((Some(ending), steps));
        }
        let dispatcher = self.dispatcher().await?;
        for action in due {
            let tasks = dispatcher
                .tasks(Vec::from_iter(
                    matches!(action, Action::Review(_)).then(|| action.clone()),
                ))
                .await?;
            steps.push(dispatcher.describe(&action, tasks.iter().map(|task| task.calls).sum()));
        }
        if let Some(issue) = self
            .session
            .target
            .issue()
            .filter(|issue| issue.assignment.is_some())
        {
            steps.push(format!(
                "push {}, and open its pull request into {}",
                issue.branch(),
                issue.base_branch
            ));
        } else if self.policy.mode == Mode::Loop {
            let rounds = count(
                self.session.head_status(&self.policy).round_limit() as usize,
                "round",
            );
            steps.push(format!(
                "go on with {} as the coder, for at most {rounds}",
                list(&self.policy.coder)
            ));
        }
        steps.extend(
            self.policy
                .ci
                .iter()
                .filter(|rules| rules.merges)
                .map(|_| "merge only a head that is approved and has passed CI".into()),
        );
        steps.extend(self.receipt_steps(None));
        Ok((None, steps))
    }
}
