//! When a run calls on the poller, the judge and the threads of its review bots.

use anyhow::Result;

use super::Run;
use crate::config::JudgeMode;
use crate::engine::bots::{LoopOutcome, unjudged};
use crate::engine::{Action, BotAction, Event, Role, Stop};
use crate::report::threads::{Gathered, ThreadsView, cycle_receipt, tally};
use crate::report::{Ending, Outcome};
use crate::text::count;
use crate::workflow::bots::host_cycle::CycleSummary;
use crate::workflow::bots::{host_cycle, judge, narration, risks, seating, threads};
use crate::workflow::explain;
use crate::workflow::steer::outcome::awaited_requests;

impl Run {
    /// `threads --cycle-summary`.
    pub async fn summarise_cycle(&self, risks: &[String]) -> Result<CycleSummary> {
        host_cycle::summarise(&self.session, &self.policy, self.judge.opinions(), risks).await
    }

    pub(super) async fn observe_bots(&mut self) -> Result<()> {
        match &self.policy.bots {
            Some(rules) => {
                self.bot_poller
                    .observe(&self.session, rules, &mut self.facts)
                    .await?
            }
            None => seating::note_idle_flags(&mut self.session),
        }
        self.judge.add_to_facts(&mut self.facts);
        Ok(())
    }

    pub(super) async fn attend_to_bots(&mut self, action: BotAction) -> Result<()> {
        // A bot is asked only by a run that could act on its answer, which this checks.
        self.task_context().await?;
        match &action {
            BotAction::Await => {
                return self
                    .bot_poller
                    .wait(&self.session, &self.policy, &mut self.facts, &self.judge)
                    .await;
            }
            BotAction::AskJudge => self.consult_judge().await,
            BotAction::RequestReview(request) => {
                self.narrate(&format!(
                    "requesting a review of {} from {}",
                    request.head.short(),
                    request.bot
                ));
                self.bot_poller
                    .request_review(&mut self.session, request)
                    .await?;
            }
        }
        self.facts.tried.push(Action::Bots(action));
        Ok(())
    }

    /// Replies and resolves, whether or not the run can go on.
    pub(super) async fn update_bot_threads(&mut self) -> Result<()> {
        self.announce_cycle();
        let updates = threads::updates(&self.session, &self.policy, &self.facts);
        if threads::send(
            &mut self.session,
            &self.policy,
            updates,
            &mut self.bot_report.resolved_threads,
        )
        .await?
        {
            self.observe_bots().await?;
        }
        Ok(())
    }

    /// Gets the judge's last word, and gathers what the summary is made from.
    pub(super) async fn close_bots(&mut self, ending: &Ending) -> Result<()> {
        if self.facts.bots.is_none() {
            return Ok(());
        }
        let stop = match ending {
            Ending::Stop(stop) => Some(stop),
            _ => None,
        };
        let waits_for_host = matches!(stop, Some(Stop::Host(_)));
        if stop.is_some() && !waits_for_host {
            if self.session.settings().judge_mode() == JudgeMode::Off {
                judge::mention(&mut self.session, &self.policy, &self.facts)?;
            } else {
                self.consult_judge().await;
            }
        }
        self.bot_report.risks = risks::of_run(&self.session).await?;
        match stop.and_then(|stop| LoopOutcome::of(stop, &self.head_status())) {
            Some(outcome) => self.narrate(&format!("stopping: {outcome}")),
            None => self.narrate("stopping"),
        }
        let Some(command) = host_cycle::summary_command(&self.options.commands) else {
            return Ok(());
        };
        let mut requests = awaited_requests(&self.session, &self.policy).into_iter();
        let request =
            requests.find(|request| waits_for_host && request.saved.role == Some(Role::Coder));
        host_cycle::tell_hooks(&self.session, command, request, &self.outcome(Some(ending)))
    }

    pub(super) fn add_threads_to_outcome(&self, outcome: &mut Outcome, ending: Option<&Ending>) {
        let (Some(status), Some(rules)) = (&self.facts.bots, &self.policy.bots) else {
            return;
        };
        // People whose threads are answered have not thereby reviewed anything.
        if self.policy.has_only_bots() && !self.bot_poller.has_bots() {
            outcome.ready_to_merge = false;
            outcome.merge_command = None;
        }
        let gathered = Gathered {
            risks: self.bot_report.risks.clone(),
            resolved: &self.bot_report.resolved_threads,
            judge: self.judge.view().cloned(),
            commands: self.commands(),
        };
        outcome.threads = Some(ThreadsView::new(
            &self.head_status(),
            status,
            rules,
            ending,
            gathered,
        ));
    }

    async fn consult_judge(&mut self) {
        if self.judge.has_given_up() {
            return;
        }
        if let Err(error) = self.ask_judge().await {
            self.judge.give_up(&self.session, &explain(&error).message);
        }
        self.judge.add_to_facts(&mut self.facts);
    }

    async fn ask_judge(&mut self) -> Result<()> {
        let seat = self.judge.seat(&self.session, &self.scripts).await?;
        let Some(status) = self.facts.bots.clone() else {
            return Ok(());
        };
        if unjudged(&self.head_status(), &status).is_empty() {
            return Ok(());
        }
        let task_context = self.task_context().await?;
        let items = unjudged(&task_context.head_status(), &status);
        self.narrate(&format!(
            "asking {} about {}",
            seat.name,
            count(items.len(), "finding")
        ));
        self.judge.ask(&task_context, &seat, &status, &items).await
    }

    /// At the start, says what was fetched. After a fix, prints the receipt of the cycle that the fix ended.
    fn announce_cycle(&mut self) {
        let Some(status) = &self.facts.bots else {
            return;
        };
        let head_status = self.session.head_status(&self.policy);
        match self
            .bot_report
            .announced_round
            .replace(head_status.round_number())
        {
            Some(round) if round == head_status.round_number() => return,
            Some(_) => {}
            None => self.narrate(&format!("fetched {}", tally(&status.bot_threads))),
        }
        if self.new_fix().is_some()
            && let Some(receipt) = cycle_receipt(&head_status)
        {
            (self.session.env().emit)(Event::Phase(receipt));
        }
    }

    fn narrate(&self, text: &str) {
        narration::narrate(&self.session, &self.policy, &self.facts, text);
    }
}
