//! Reads a pull request's checks and conflicts for the engine, and waits for the checks.

use std::time::Duration;

use anyhow::{Context, Result};

use super::{expected_ci, merging};
use crate::config::Settings;
use crate::engine::ci::{
    CiJob, CiRules, CiStatus, CiVerdict, Expected, LeftOut, Progress, Reported,
};
use crate::engine::{Action, Event, Facts, HeadStatus, LandingAction, Policy, Sha, next};
use crate::error::failure;
use crate::github::ApiError;
use crate::process::clock::Instant;
use crate::process::environment::variable;
use crate::report::{CiView, Commands, Outcome, TOKEN_FOR_CHECKS};
use crate::text::{clip, list};
use crate::workflow::session::Session;
use crate::workflow::targets::{Conversation, TargetCommon};

const ACTIONS_LOGIN: &str = "github-actions[bot]";
const TASK_LABEL: &str = "CI";
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct CiWatcher {
    watch: Option<HeadWatch>,
}

/// What this invocation knows of one head's checks.
struct HeadWatch {
    head: Sha,
    first_seen: Instant,
    waiting_since: Option<Instant>,
    /// Read once, when a wait could begin.
    expected: Option<Expected>,
    /// The token may not read the checks.
    is_refused: bool,
}

impl CiWatcher {
    /// Renews the facts that only a pull request has.
    pub async fn observe(
        &mut self,
        session: &mut Session,
        policy: &Policy,
        facts: &mut Facts,
    ) -> Result<()> {
        let Some(rules) = &policy.ci else {
            return Ok(());
        };
        let thread = &session.conversation()?.thread;
        merging::require_ci_not_held(thread, rules)?;
        facts.merged |= thread.pull.as_ref().is_some_and(|pull| pull.merged);
        facts.conflicts = Some(if facts.merged {
            Vec::new()
        } else {
            conflicts(session).await?
        });
        let known = checks_in_thread(session)?;
        if thread.viewer == ACTIONS_LOGIN && policy.mode.fixes() {
            session.note("this is Actions' own token, whose pushes start no CI; use an app's or a personal token to have fixes checked".into());
        }
        self.watch.take_if(|watch| watch.head != *session.head());
        let watch = self
            .watch
            .get_or_insert_with(|| HeadWatch::of(session.head()));
        facts.ci_status = match watch.read_status(session, rules, known).await {
            Ok(status) => Some(status),
            Err(error) if matches!(error.downcast_ref(), Some(ApiError::Refused { .. })) => {
                let message = format!("the checks cannot be read: {error}");
                if rules.waits {
                    return Err(failure(message, TOKEN_FOR_CHECKS));
                }
                session.note(message);
                watch.is_refused = true;
                None
            }
            Err(error) => return Err(error),
        };
        Ok(())
    }

    /// Polls until the engine would do something else, or either branch moves.
    pub async fn wait(
        &mut self,
        session: &Session,
        policy: &Policy,
        facts: &mut Facts,
    ) -> Result<()> {
        let watch = self.watch.as_mut().context("there is no pull request")?;
        watch.waiting_since.get_or_insert_with(Instant::now);
        let emit = &session.env().emit;
        emit(Event::TaskStarted {
            label: TASK_LABEL.into(),
            model: None,
            doing: waiting_for(policy, facts),
        });
        let result = watch.poll(session, policy, facts).await;
        emit(Event::TaskEnded {
            label: TASK_LABEL.into(),
        });
        result
    }

    pub fn add_to_outcome(
        &self,
        outcome: &mut Outcome,
        head_status: &HeadStatus<'_>,
        facts: &Facts,
        commands: &Commands,
    ) {
        let Some(rules) = &head_status.policy.ci else {
            return;
        };
        if let Some(status) = &facts.ci_status {
            outcome.ci = Some(CiView::new(status, &status.judge(rules, &[])));
            outcome.apply_ci_status(status, rules, head_status, commands);
        } else if self.watch.as_ref().is_some_and(|watch| watch.is_refused) {
            outcome.heed_unreadable_checks();
        }
    }
}

impl HeadWatch {
    fn of(head: &Sha) -> Self {
        Self {
            head: head.clone(),
            first_seen: Instant::now(),
            waiting_since: None,
            expected: None,
            is_refused: false,
        }
    }

    async fn poll(&mut self, session: &Session, policy: &Policy, facts: &mut Facts) -> Result<()> {
        let Conversation { client, thread, .. } = session.conversation()?;
        let rules = policy.ci.as_ref().context("there is no pull request")?;
        let interval = session.settings().ci_poll_interval.0.max(SHORTEST_PAUSE);
        let mut first_tips = None;
        loop {
            let (checks, tips) = client.checks(thread, &self.head).await?;
            let status = self.read_status(session, rules, Some(checks)).await?;
            let pause = interval.min(status.longest_pause(rules));
            facts.ci_status = Some(status);
            let has_moved = *first_tips.get_or_insert_with(|| tips.clone()) != tips;
            if has_moved
                || next(session.state(), facts, policy) != [Action::Landing(LandingAction::AwaitCi)]
            {
                return Ok(());
            }
            (session.env().emit)(Event::TaskProgress {
                label: TASK_LABEL.into(),
                model: None,
                doing: Some(waiting_for(policy, facts)),
                tokens: None,
                bytes: 0,
            });
            tokio::time::sleep(pause).await;
        }
    }

    /// Whatever costs another request is read only where it can change the verdict.
    async fn read_status(
        &mut self,
        session: &Session,
        rules: &CiRules,
        known: Option<Reported>,
    ) -> Result<CiStatus> {
        let Conversation { client, thread, .. } = session.conversation()?;
        let common = session.common();
        let reported = match known {
            Some(reported) => reported,
            None => client.checks(thread, &self.head).await?.0,
        };
        let left_out = left_out(&common.settings);
        let jobs = expected_ci::counted(session, &reported, &left_out).await?;
        let begins_to_watch = rules.waits && self.expected.is_none();
        let has_failure = jobs.iter().any(|job| job.progress == Progress::Failed);
        let mut base_jobs = Vec::new();
        if begins_to_watch || has_failure {
            base_jobs = all_jobs_on(session, &common.base_tip).await?;
        }
        if begins_to_watch {
            let mut earlier_jobs = base_jobs.clone();
            let mut heads = session
                .state()
                .rounds
                .iter()
                .rev()
                .map(|round| &round.subject.head);
            if let Some(previous) = heads.find(|head| **head != self.head) {
                earlier_jobs.extend(all_jobs_on(session, previous).await?);
            }
            self.expected = Some(expected_ci::read(session, earlier_jobs).await?);
        }
        let expected = self.expected.clone().unwrap_or_default();
        let is_muted = jobs.is_empty()
            && rules.waits
            && thread.viewer == ACTIONS_LOGIN
            && common
                .mirror
                .may_have(&common.base_tip, ".github/workflows".as_ref())
                .await?;
        Ok(CiStatus {
            head: self.head.clone(),
            jobs,
            required: expected.required(&reported, &left_out),
            usual: expected.usual(&reported, &left_out),
            base_jobs,
            is_muted,
            seen_for: self.first_seen.elapsed(),
            waited: self.waiting_since.map_or(Duration::ZERO, Instant::elapsed),
        })
    }
}

/// Withholds the merge command where the checks forbid it, for a command that drives no run.
pub async fn heed_checks(
    session: &Session,
    outcome: &mut Outcome,
    policy: &Policy,
    commands: &Commands,
) -> Result<()> {
    if outcome.merge_command.is_none() {
        return Ok(());
    }
    let Conversation { client, thread, .. } = session.conversation()?;
    let reported = match checks_in_thread(session)? {
        Some(known) => Ok(known),
        None => client
            .checks(thread, session.head())
            .await
            .map(|(reported, _)| reported),
    };
    match reported {
        Ok(reported) => {
            let settings = session.settings();
            let status = CiStatus {
                jobs: expected_ci::counted(session, &reported, &left_out(settings)).await?,
                ..CiStatus::default()
            };
            let rules = CiRules {
                queued_grace: settings.ci_queued_grace.0,
                ..CiRules::default()
            };
            outcome.apply_ci_status(&status, &rules, &session.head_status(policy), commands);
        }
        Err(ApiError::Refused { .. }) => outcome.heed_unreadable_checks(),
        Err(error) => return Err(error.into()),
    }
    Ok(())
}

fn waiting_for(policy: &Policy, facts: &Facts) -> String {
    match facts.ci_verdict(policy) {
        Some(CiVerdict::Pending(names)) if !names.is_empty() => {
            format!("waiting for {}", clip(&list(names), 200))
        }
        _ => "waiting for checks to appear".into(),
    }
}

/// The head's checks nearly always come with the request that reads the thread.
fn checks_in_thread(session: &Session) -> Result<Option<Reported>> {
    let checks = session.conversation()?.thread.checks.clone();
    Ok(checks.filter(|checks| checks.commit == *session.head()))
}

/// Includes the ignored checks: they show that their workflow leaves checks, so the workflow is not missed by name.
async fn all_jobs_on(session: &Session, commit: &Sha) -> Result<Vec<CiJob>> {
    let Conversation { client, thread, .. } = session.conversation()?;
    let none_ignored = LeftOut {
        names: &[],
        ..left_out(session.settings())
    };
    let (reported, _) = client.checks(thread, commit).await?;
    expected_ci::counted(session, &reported, &none_ignored).await
}

fn left_out(settings: &Settings) -> LeftOut<'_> {
    LeftOut {
        names: &settings.ignored_checks,
        own_run: variable("GITHUB_RUN_ID").and_then(|id| id.parse().ok()),
    }
}

/// The files of the head that do not merge into the base's tip.
pub async fn conflicts(session: &Session) -> Result<Vec<String>> {
    let TargetCommon {
        mirror, base_tip, ..
    } = session.common();
    if session.subject().base.as_ref() == Some(base_tip) {
        return Ok(Vec::new());
    }
    mirror.conflicts(session.head(), base_tip).await
}
