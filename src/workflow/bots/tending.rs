//! What we write for the bots: requests for a review, replies, and the resolving of stale threads.

use anyhow::Result;

use crate::engine::bots::{Chore, Request, Tidiness, Topic, Trigger};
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
        let bot = self.lookout.authors().bots.iter().find(|bot| bot.seat == request.bot);
        let trigger = bot.map_or(Trigger::Push, |bot| bot.trigger.clone());
        self.narrate(&format!("requesting a review of {} from {}", request.head.short(), request.bot));
        if let Trigger::Reviewer(login) = &trigger {
            self.session
                .enqueue(digest(&[login, request.head.as_str()]), &Effect::RequestReviewer { login: login.clone() })?;
        }
        self.session.post(threads::request(request, &trigger))?;
        self.lookout.start_afresh();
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
                self.lookout.resolved.extend(if let Effect::ResolveThread { id } = effect { Some(id) } else { None });
                has_written = true;
            }
        }
        if has_written {
            self.observe_bots().await?;
        }
        Ok(())
    }

    /// For a dry run.
    pub fn thread_deeds(&self) -> Vec<String> {
        let effects = self.thread_effects();
        let replies = effects.iter().filter(|effect| matches!(effect, Effect::Reply { .. })).count();
        let stale = effects.iter().filter(|effect| matches!(effect, Effect::ResolveThread { .. })).count();
        let deeds = [("reply in", replies, "thread"), ("resolve", stale, "stale thread")];
        deeds
            .iter()
            .filter(|deed| deed.1 > 0)
            .map(|(verb, number, noun)| format!("{verb} {}", count(*number, noun)))
            .collect()
    }

    fn thread_effects(&self) -> Vec<Effect> {
        let Some(board) = self.facts.bots.as_ref().filter(|_| self.policy.mode.fixes()) else { return Vec::new() };
        let settings = self.session.settings();
        let tidiness =
            Tidiness { outdated: settings.resolve_outdated, addressed_by_reply: settings.resolve_addressed_by_reply };
        let reply = |topic: &Topic, body| Effect::Reply {
            thread: topic.thread.id.clone(),
            to: CommentId(topic.thread.opening.id),
            body,
        };
        let effect = |chore| match chore {
            Chore::Fixed { topic, commit, note } => reply(topic, threads::fixed(commit, note)),
            Chore::Declined { topic, by, reason } => reply(topic, threads::declined(&by, reason)),
            Chore::Resolve(topic) => Effect::ResolveThread { id: topic.thread.id.clone() },
            Chore::Delete(id) => Effect::DeleteInline { comment: CommentId(id) },
        };
        bots::chores(&self.session.standing(&self.policy), board, tidiness).into_iter().map(effect).collect()
    }

    /// The receipt of the cycle that a fix has just ended, or at the start what was fetched.
    fn announce_cycle(&mut self) {
        let (Some(board), standing) = (&self.facts.bots, self.session.standing(&self.policy)) else { return };
        match self.lookout.announced.replace(standing.round_number()) {
            Some(round) if round == standing.round_number() => return,
            None => self.narrate(&format!("fetched {}", tally(&board.topics))),
            Some(_) => {}
        }
        if let Some(receipt) = cycle_receipt(&standing).filter(|_| self.new_fix().is_some()) {
            (self.session.setup.emit)(Event::Phase(receipt));
        }
    }
}
