//! Keeps the engine's board of the bots up to date, and waits for them.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::reading::Authors;
use crate::config::{JudgeMode, Layer, Settings};
use crate::engine::bots::{BotAnswer, BotRules, BotStatus, Opinions};
use crate::engine::{Action, Event, SeatName, Sha, next};
use crate::report::threads::{JudgeView, phase};
use crate::seat::Roster;
use crate::text::list;
use crate::workflow::run::Run;
use crate::workflow::session::Session;
use crate::workflow::targets::Target;

/// A bot that reviews new pull requests by itself has done so by then.
const FIRST_REVIEW: Duration = Duration::from_secs(180);

const ONLY_FOR_BOTS: [&str; 11] = [
    "max_rereview_requests",
    "bot_timeout",
    "bot_poll_interval",
    "bot_quiet_period",
    "min_severity",
    "drop_unknown_severity",
    "resolve_outdated",
    "resolve_addressed_by_reply",
    "judge",
    "judge_model",
    "judge_mode",
];

/// What this invocation knows of the bots beyond the board.
#[derive(Default)]
pub struct BotPoller {
    authors: Authors,
    bot_wait: Option<BotWait>,
    pub opinions: Opinions,
    pub judge_name: SeatName,
    pub judge: Option<JudgeView>,
    pub risks: Vec<String>,
    /// The threads that it has resolved.
    pub resolved: Vec<String>,
    /// The last round that it has told of.
    pub announced: Option<u32>,
}

/// The watch over one head.
struct BotWait {
    head: Sha,
    fingerprint: Vec<(u64, Timestamp)>,
    stirred: Option<Instant>,
    waiting: Option<Instant>,
    patience: Duration,
}

impl BotPoller {
    pub fn new(roster: &Roster, settings: &Settings) -> Result<Self> {
        Ok(Self {
            authors: Authors::among(roster.reviewers.iter().map(|seat| &seat.spec), settings)?,
            ..Self::default()
        })
    }

    pub fn authors(&self) -> &Authors {
        &self.authors
    }

    /// A bot that has just been asked has all its time before it.
    pub fn start_afresh(&mut self) {
        self.bot_wait
            .iter_mut()
            .for_each(|bot_wait| (bot_wait.waiting, bot_wait.patience) = (None, Duration::ZERO));
    }
}

/// `None` unless a bot is among the reviewers of a pull request.
pub fn rules(session: &Session, reviewers: &[SeatName]) -> Option<BotRules> {
    let settings = session.settings();
    (matches!(session.target, Target::Pull(_)) && reviewers.iter().any(SeatName::is_on_github))
        .then(|| BotRules {
            cap: settings.max_rereview_requests,
            timeout: settings.bot_timeout.0,
            quiet_period: settings.bot_quiet_period.0,
            filter: settings.thread_filter(),
            insists: settings.block_on.is_none() && reviewers.iter().all(SeatName::is_on_github),
            consults: settings.judge_mode() == JudgeMode::OnCycle,
            has_judge: settings.judge_mode() != JudgeMode::Off,
        })
}

/// Settings may name a bot beside other reviewers, who then do without it where there is no pull request.
pub fn without_bots(session: &mut Session, settings: &mut Settings) {
    let (bots, others): (Vec<_>, Vec<_>) = settings
        .reviewers
        .iter()
        .cloned()
        .partition(|seat| seat.bot().is_some());
    if !matches!(session.target, Target::Pull(_)) && !bots.is_empty() && !others.is_empty() {
        session.note(format!("{} will review only a pull request", list(bots)));
        settings.reviewers = others;
    }
}

impl Run {
    pub async fn observe_bots(&mut self) -> Result<()> {
        let Some(rules) = &self.policy.bots else {
            self.note_idle_flags();
            return Ok(());
        };
        let (
            session,
            BotPoller {
                authors,
                bot_wait,
                opinions,
                judge_name: judge,
                ..
            },
        ) = (&self.session, &mut self.bot_poller);
        let (activity, head) = (session.read_activity().await?, session.head());
        let bot_status = session.bot_status(authors, &activity).await?;
        let fingerprint = activity.fingerprint(&authors.bots);
        let is_recent = fingerprint.iter().any(|(_, at)| {
            Timestamp::now().duration_since(*at).unsigned_abs() < rules.quiet_period
        });
        let age = Duration::try_from(Timestamp::now().duration_since(activity.opened))
            .unwrap_or_default();
        let bot_wait = bot_wait
            .take_if(|bot_wait| bot_wait.head == *head)
            .unwrap_or_else(|| BotWait {
                head: head.clone(),
                fingerprint: fingerprint.clone(),
                stirred: (is_recent && bot_status.answers.values().any(BotAnswer::is_vague))
                    .then(Instant::now),
                waiting: None,
                patience: FIRST_REVIEW.saturating_sub(age).min(rules.timeout / 3),
            });
        let stirred = if bot_wait.fingerprint == fingerprint {
            bot_wait.stirred
        } else {
            Some(Instant::now())
        };

        self.facts.bots = Some(BotStatus {
            waited: bot_wait
                .waiting
                .map_or(Duration::ZERO, |since| since.elapsed()),
            still_for: stirred.map(|since| since.elapsed()),
            patience: bot_wait.patience,
            opinions: opinions.clone(),
            judge: judge.clone(),
            ..bot_status
        });
        self.bot_poller.bot_wait = Some(BotWait {
            fingerprint,
            stirred,
            ..bot_wait
        });
        Ok(())
    }

    fn note_idle_flags(&mut self) {
        let flags = self
            .session
            .env
            .stronger
            .last()
            .map(Layer::tree)
            .unwrap_or_default();
        let idle = list(
            ONLY_FOR_BOTS
                .into_iter()
                .filter(|key| !flags[key].is_null()),
        );
        if matches!(self.session.target, Target::Pull(_)) && !idle.is_empty() {
            self.session.note(format!(
                "no bot is a reviewer, so these have no effect: {idle}; add --reviewer bot:NAME"
            ));
        }
    }

    /// Polls until the engine would do something else.
    pub async fn await_bots(&mut self) -> Result<()> {
        let (label, emit) = ("Bots".to_owned(), self.session.env.emit.clone());
        let mut awaited = self.session.head_status(&self.policy).missing_reviewers();
        awaited.retain(|seat| seat.is_on_github());
        let doing = format!("waiting for {}", list(awaited));
        self.narrate(&doing);
        self.bot_poller
            .bot_wait
            .iter_mut()
            .for_each(|bot_wait| _ = bot_wait.waiting.get_or_insert_with(Instant::now));
        emit(Event::TaskStarted {
            label: label.clone(),
            model: None,
            doing,
        });
        let result = self.poll_bots().await;
        emit(Event::TaskEnded { label });
        result
    }

    async fn poll_bots(&mut self) -> Result<()> {
        while let Some((bot_status, rules)) =
            self.facts.bots.as_ref().zip(self.policy.bots.as_ref())
        {
            let (was_current, waited) = (bot_status.is_current, bot_status.waited);
            let settles_in = bot_status
                .still_for
                .and_then(|still| rules.quiet_period.checked_sub(still));
            let deadlines = [
                Some(rules.timeout.saturating_sub(waited)),
                bot_status.patience.checked_sub(waited),
                settles_in,
            ];
            tokio::time::sleep(
                deadlines
                    .into_iter()
                    .flatten()
                    .fold(self.session.settings().bot_pause(), Ord::min),
            )
            .await;
            self.observe_bots().await?;
            // A head that is not ours may be a newer one, which only git can tell.
            let has_moved = !was_current
                || self
                    .facts
                    .bots
                    .as_ref()
                    .is_some_and(|bot_status| !bot_status.is_current);
            if has_moved
                || next(&self.session.state, &self.facts, &self.policy) != [Action::AwaitBots]
            {
                break;
            }
        }
        Ok(())
    }

    pub fn narrate(&self, text: &str) {
        phase(&self.facts, &self.policy)
            .into_iter()
            .for_each(|phase| (self.session.env.emit)(phase.say(text)));
    }
}
