//! What we write for the bots: requests for a review, replies, and the resolving of stale threads.

use anyhow::Result;

use crate::engine::bots::{BotThread, Request, ResolveRules, ThreadUpdate, Trigger};
use crate::engine::{Action, Event, bots};
use crate::github::CommentId;
use crate::ledger::threads;
use crate::report::threads::{cycle_receipt, tally};
use crate::text::{count, digest};
use crate::workflow::run::Run;
use crate::workflow::session::effects::Effect;

impl Run {
    /// Does one of the actions that leave no record.
    pub async fn attend_to_bots(&mut self, action: Action) -> Result<()> {
        // A bot is sent for only by a run that could act on its answer.
        self.dispatcher().await?;
        match &action {
            Action::Summon(request) => self.summon(request).await?,
            Action::Consult => self.consult().await?,
            _ => return self.await_bots().await,
        }
        self.facts.tried.push(action);
        Ok(())
    }

    async fn summon(&mut self, request: &Request) -> Result<()> {
        let bot = self
            .bot_poller
            .authors()
            .bots
            .iter()
            .find(|bot| bot.seat == request.bot);
        let trigger = bot.map_or(Trigger::Push, |bot| bot.trigger.clone());
        self.narrate(&format!(
            "requesting a review of {} from {}",
            request.head.short(),
            request.bot
        ));
        if let Trigger::Reviewer(login) = &trigger {
            self.session.enqueue(
                digest(&[login, request.head.as_str()]),
                &Effect::RequestReviewer {
                    login: login.clone(),
                },
            )?;
        }
        self.session.post(threads::request(request, &trigger))?;
        self.bot_poller.start_afresh();
        self.session.send_waiting().await
    }

    /// Replies and resolves, whether or not the run can go on.
    pub async fn tend_threads(&mut self) -> Result<()> {
        self.announce_cycle();
        let mut has_written = false;
        for effect in self.thread_effects() {
            let identity = digest(&[&serde_json::to_string(&effect)?]);
            // What GitHub refuses, or does not show yet, is not sent again.
            if self.session.posted.insert(identity.clone()) {
                self.session.enqueue(identity, &effect)?;
                self.session.flush(&self.policy).await?;
                self.bot_poller
                    .resolved
                    .extend(if let Effect::ResolveThread { id } = effect {
                        Some(id)
                    } else {
                        None
                    });
                has_written = true;
            }
        }
        if has_written {
            self.observe_bots().await?;
        }
        Ok(())
    }

    /// For a dry run.
    pub fn thread_steps(&self) -> Vec<String> {
        let effects = self.thread_effects();
        let replies = effects
            .iter()
            .filter(|effect| matches!(effect, Effect::Reply { .. }))
            .count();
        let stale = effects
            .iter()
            .filter(|effect| matches!(effect, Effect::ResolveThread { .. }))
            .count();
        let steps = [
            ("reply in", replies, "thread"),
            ("resolve", stale, "stale thread"),
        ];
        steps
            .iter()
            .filter(|step| step.1 > 0)
            .map(|(verb, number, noun)| format!("{verb} {}", count(*number, noun)))
            .collect()
    }

    fn thread_effects(&self) -> Vec<Effect> {
        let Some(bot_status) = self
            .facts
            .bots
            .as_ref()
            .filter(|_| self.policy.mode.fixes())
        else {
            return Vec::new();
        };
        let settings = self.session.settings();
        let resolve_rules = ResolveRules {
            outdated: settings.resolve_outdated,
            addressed_by_reply: settings.resolve_addressed_by_reply,
        };
        let reply = |bot_thread: &BotThread, body| Effect::Reply {
            thread: bot_thread.thread.id.clone(),
            to: CommentId(bot_thread.thread.opening.id),
            body,
        };
        let effect = |update| match update {
            ThreadUpdate::Fixed {
                bot_thread,
                commit,
                note,
            } => reply(bot_thread, threads::fixed(commit, note)),
            ThreadUpdate::Declined {
                bot_thread,
                by,
                reason,
            } => reply(bot_thread, threads::declined(&by, reason)),
            ThreadUpdate::Resolve(bot_thread) => Effect::ResolveThread {
                id: bot_thread.thread.id.clone(),
            },
            ThreadUpdate::Delete(id) => Effect::DeleteInline {
                comment: CommentId(id),
            },
        };
        bots::thread_updates(
            &self.session.head_status(&self.policy),
            bot_status,
            resolve_rules,
        )
        .into_iter()
        .map(effect)
        .collect()
    }

    /// The receipt of the cycle that a fix has just ended, or at the start what was fetched.
    fn announce_cycle(&mut self) {
        let (Some(bot_status), head_status) =
            (&self.facts.bots, self.session.head_status(&self.policy))
        else {
            return;
        };
        match self
            .bot_poller
            .announced
            .replace(head_status.round_number())
        {
            Some(round) if round == head_status.round_number() => return,
            None => self.narrate(&format!("fetched {}", tally(&bot_status.bot_threads))),
            Some(_) => {}
        }
        if let Some(receipt) = cycle_receipt(&head_status).filter(|_| self.new_fix().is_some()) {
            (self.session.env.emit)(Event::Phase(receipt));
        }
    }
}
