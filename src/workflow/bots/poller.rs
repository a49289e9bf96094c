//! Reads what the bots have written, asks them for reviews, and waits for their answers.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::judge::Judge;
use super::narration::narrate;
use super::reading;
use super::reading::Authors;
use crate::config::Settings;
use crate::engine::bots::{BotAnswer, BotRules, BotStatus, Request, Trigger};
use crate::engine::{Action, BotAction, Event, Facts, Policy, Sha, next};
use crate::ledger::threads;
use crate::process::clock::Instant;
use crate::seat::Roster;
use crate::text::{digest, list};
use crate::workflow::session::Session;
use crate::workflow::session::effect::Effect;

/// A bot that reviews new pull requests by itself has done so by this age of the pull request.
const FIRST_REVIEW: Duration = Duration::from_secs(180);
const TASK_LABEL: &str = "Bots";

pub struct BotPoller {
    authors: Authors,
    wait: Option<BotWait>,
}

/// The wait for the bots' answers on one head.
struct BotWait {
    head: Sha,
    /// Changes whenever a bot writes or edits anything.
    fingerprint: Vec<(u64, Timestamp)>,
    last_change: Option<Instant>,
    waiting_since: Option<Instant>,
    /// How long a bot may take to review unasked, before it is asked.
    patience: Duration,
}

impl BotPoller {
    pub fn new(roster: &Roster, settings: &Settings) -> Result<Self> {
        let seats = roster.reviewers.iter().map(|seat| &seat.spec);
        Ok(Self {
            authors: Authors::among(seats, settings)?,
            wait: None,
        })
    }

    /// False where only people's threads are read.
    pub fn has_bots(&self) -> bool {
        !self.authors.bots.is_empty()
    }

    /// Renews `facts.bots`.
    pub async fn observe(
        &mut self,
        session: &Session,
        rules: &BotRules,
        facts: &mut Facts,
    ) -> Result<()> {
        let activity = reading::read_activity(session).await?;
        let status = reading::bot_status(session, &self.authors, &activity).await?;
        let fingerprint = activity.fingerprint(&self.authors.bots);
        self.wait.take_if(|wait| wait.head != *session.head());
        let wait = self.wait.get_or_insert_with(|| {
            let now = Timestamp::now();
            let is_recent = fingerprint
                .iter()
                .any(|(_, at)| now.duration_since(*at).unsigned_abs() < rules.quiet_period);
            let may_be_half_way = is_recent && status.answers.values().any(BotAnswer::is_vague);
            let age = Duration::try_from(now.duration_since(activity.opened)).unwrap_or_default();
            BotWait {
                head: session.head().clone(),
                fingerprint: fingerprint.clone(),
                last_change: may_be_half_way.then(Instant::now),
                waiting_since: None,
                patience: FIRST_REVIEW.saturating_sub(age).min(rules.timeout / 3),
            }
        });
        if wait.fingerprint != fingerprint {
            wait.fingerprint = fingerprint;
            wait.last_change = Some(Instant::now());
        }
        facts.bots = Some(BotStatus {
            waited: wait.waiting_since.map_or(Duration::ZERO, Instant::elapsed),
            still_for: wait.last_change.map(Instant::elapsed),
            patience: wait.patience,
            ..status
        });
        Ok(())
    }

    pub async fn request_review(&mut self, session: &mut Session, request: &Request) -> Result<()> {
        let bot = self.authors.bots.iter().find(|bot| bot.seat == request.bot);
        let trigger = bot.map_or(Trigger::Push, |bot| bot.trigger.clone());
        if let Trigger::Reviewer(login) = &trigger {
            let effect = Effect::RequestReviewer {
                login: login.clone(),
            };
            session
                .outbox_mut()
                .queue(digest(&[login, request.head.as_str()]), &effect)?;
        }
        // A bot that has just been asked has all its time before it.
        if let Some(wait) = &mut self.wait {
            wait.waiting_since = None;
            wait.patience = Duration::ZERO;
        }
        session.post(threads::request(request, &trigger)).await
    }

    /// Polls until the engine would do something else.
    pub async fn wait(
        &mut self,
        session: &Session,
        policy: &Policy,
        facts: &mut Facts,
        judge: &Judge,
    ) -> Result<()> {
        let mut awaited = session.head_status(policy).missing_reviewers();
        awaited.retain(|seat| seat.is_on_github());
        let doing = format!("waiting for {}", list(awaited));
        narrate(session, policy, facts, &doing);
        if let Some(wait) = &mut self.wait {
            wait.waiting_since.get_or_insert_with(Instant::now);
        }
        let emit = &session.env().emit;
        emit(Event::TaskStarted {
            label: TASK_LABEL.into(),
            model: None,
            doing,
        });
        let result = self.poll(session, policy, facts, judge).await;
        emit(Event::TaskEnded {
            label: TASK_LABEL.into(),
        });
        result
    }

    async fn poll(
        &mut self,
        session: &Session,
        policy: &Policy,
        facts: &mut Facts,
        judge: &Judge,
    ) -> Result<()> {
        let Some(rules) = &policy.bots else {
            return Ok(());
        };
        while let Some(status) = &facts.bots {
            let was_current = status.is_current;
            tokio::time::sleep(
                time_to_next_deadline(status, rules).min(session.settings().bot_pause()),
            )
            .await;
            self.observe(session, rules, facts).await?;
            judge.add_to_facts(facts);
            // A head that is not ours may be a newer one, which only git can tell.
            let has_moved =
                !was_current || facts.bots.as_ref().is_some_and(|status| !status.is_current);
            if has_moved || next(session.state(), facts, policy) != [Action::Bots(BotAction::Await)]
            {
                break;
            }
        }
        Ok(())
    }
}

fn time_to_next_deadline(status: &BotStatus, rules: &BotRules) -> Duration {
    let until_timeout = rules.timeout.saturating_sub(status.waited);
    let until_request = status.patience.checked_sub(status.waited);
    let until_quiet = status
        .still_for
        .and_then(|still| rules.quiet_period.checked_sub(still));
    [until_request, until_quiet]
        .into_iter()
        .flatten()
        .fold(until_timeout, Duration::min)
}
