//! Reads a pull request's checks for the engine, waits for them, and turns their results into records.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::config::Settings;
use crate::engine::ci::{
    CiJob, CiRules, CiStatus, CiVerdict, Expected, LeftOut, Progress, Reported,
};
use crate::engine::{Action, Check, CheckResult, Entry, Event, Policy, RecordId, Sha, next};
use crate::error::failure;
use crate::github::ApiError;
use crate::process::environment::variable;
use crate::report::{CiView, Outcome, TOKEN_FOR_CHECKS};
use crate::text::{clip, list, pattern, printable, tail};
use crate::workflow::run::Run;
use crate::workflow::session::Session;
use crate::workflow::targets::Conversation;
use crate::workflow::turn::context::{TaskContext, TaskResult};

const LOG_BYTES: usize = 6_000;
const ACTIONS: &str = "github-actions[bot]";

/// When this invocation first saw a head, and when it began to wait for its checks.
pub struct HeadWatch {
    head: Sha,
    seen: Instant,
    waiting: Option<Instant>,
    expected: Option<Expected>,
    /// The token may not read its checks.
    is_refused: bool,
}

fn left_out(settings: &Settings) -> LeftOut<'_> {
    LeftOut {
        names: &settings.ignored_checks,
        own_run: variable("GITHUB_RUN_ID").and_then(|id| id.parse().ok()),
    }
}

impl Session {
    /// For a command that does not drive a run. The checks nearly always came with the thread.
    pub async fn heed_checks(&self, outcome: &mut Outcome, policy: &Policy) -> Result<()> {
        let Some(Conversation { client, thread, .. }) = self.target.conversation() else {
            return Ok(());
        };
        if outcome.merge_command.is_none() {
            return Ok(());
        }
        let reported = match thread
            .checks
            .clone()
            .filter(|checks| checks.commit == *self.head())
        {
            Some(known) => Ok(known),
            None => client
                .checks(thread, self.head())
                .await
                .map(|(reported, _)| reported),
        };
        match reported {
            Ok(reported) => {
                let ci_status = CiStatus {
                    jobs: reported.counted(&left_out(self.settings())),
                    ..CiStatus::default()
                };
                let rules = CiRules {
                    queued_grace: self.settings().ci_queued_grace.0,
                    ..CiRules::default()
                };
                outcome.heed(
                    &ci_status,
                    &rules,
                    &self.head_status(policy),
                    &self.commands(),
                );
            }
            Err(ApiError::Refused { .. }) => outcome.heed_unreadable_checks(),
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}

impl Run {
    pub fn report_ci(&self, outcome: &mut Outcome) {
        let Some(rules) = &self.policy.ci else { return };
        match &self.facts.ci_status {
            Some(ci_status) => {
                outcome.ci = Some(CiView::new(ci_status, &ci_status.judge(rules, &[])));
                outcome.heed(
                    ci_status,
                    rules,
                    &self.session.head_status(&self.policy),
                    &self.commands(),
                );
            }
            None if self.watch.as_ref().is_some_and(|watch| watch.is_refused) => {
                outcome.heed_unreadable_checks()
            }
            None => {}
        }
    }

    /// The facts that only a pull request has.
    pub async fn observe_landing(&mut self) -> Result<()> {
        let (Some(rules), Some(Conversation { thread, .. })) =
            (&self.policy.ci, self.session.target.conversation())
        else {
            return Ok(());
        };
        self.session.require_ci_not_held(rules)?;
        let (common, subject) = (self.session.common(), &self.session.subject);
        self.facts.merged |= thread.pull.as_ref().is_some_and(|pull| pull.merged);
        self.facts.change_requests = self.session.change_requests(&self.policy);
        let is_behind = subject.base.as_ref() != Some(&common.base_tip) && !self.facts.merged;
        self.facts.conflicts = Some(if is_behind {
            common
                .mirror
                .conflicts(&subject.head, &common.base_tip)
                .await?
        } else {
            Vec::new()
        });
        if self
            .watch
            .as_ref()
            .is_none_or(|watch| watch.head != subject.head)
        {
            self.watch = Some(HeadWatch {
                head: subject.head.clone(),
                seen: Instant::now(),
                waiting: None,
                expected: None,
                is_refused: false,
            });
        }
        let (known, waits) = (
            thread
                .checks
                .clone()
                .filter(|checks| checks.commit == subject.head),
            rules.waits,
        );
        if thread.viewer == ACTIONS && self.policy.mode.fixes() {
            self.session.note("this is Actions' own token, whose pushes start no CI; use an app's or a personal token to have fixes checked".into());
        }
        self.facts.ci_status = match self.read_ci_status(known).await {
            Ok(ci_status) => Some(ci_status),
            Err(error) if matches!(error.downcast_ref(), Some(ApiError::Refused { .. })) => {
                let message = format!("the checks cannot be read: {error}");
                if waits {
                    return Err(failure(message, TOKEN_FOR_CHECKS));
                }
                self.session.note(message);
                self.watch
                    .iter_mut()
                    .for_each(|watch| watch.is_refused = true);
                None
            }
            Err(error) => return Err(error),
        };
        Ok(())
    }

    /// What costs a request more is read only where it can change the verdict.
    async fn read_ci_status(&mut self, known: Option<Reported>) -> Result<CiStatus> {
        let (Conversation { client, thread, .. }, common) =
            (self.session.conversation()?, self.session.common());
        let (watch, rules) = self
            .watch
            .as_mut()
            .zip(self.policy.ci.as_ref())
            .context("there is no pull request")?;
        let reported = match known {
            Some(reported) => reported,
            None => client.checks(thread, &watch.head).await?.0,
        };
        let left_out = left_out(&common.settings);
        let jobs = reported.counted(&left_out);
        let is_bare = jobs.is_empty() && rules.waits;
        let begins_to_watch = rules.waits && watch.expected.is_none();
        // An ignored check still shows that its workflow leaves checks, and so is not missed by its own name.
        let none_ignored = LeftOut {
            names: &[],
            ..left_out
        };
        let jobs_on = async |commit| {
            anyhow::Ok(
                client
                    .checks(thread, commit)
                    .await?
                    .0
                    .counted(&none_ignored),
            )
        };
        let needs_base = begins_to_watch || jobs.iter().any(|job| job.progress == Progress::Failed);
        let base_jobs = if needs_base {
            jobs_on(&common.base_tip).await?
        } else {
            Vec::new()
        };
        if begins_to_watch {
            let mut earlier_jobs = base_jobs.clone();
            let mut heads = self
                .session
                .state
                .rounds
                .iter()
                .rev()
                .map(|round| &round.subject.head);
            if let Some(previous) = heads.find(|head| **head != watch.head) {
                earlier_jobs.extend(jobs_on(previous).await?);
            }
            watch.expected = Some(self.session.expected_checks(earlier_jobs).await?);
        }
        let expected = watch.expected.clone().unwrap_or_default();
        Ok(CiStatus {
            head: watch.head.clone(),
            jobs,
            required: expected.required(&reported, &left_out),
            usual: expected.usual(&reported, &left_out),
            base_jobs,
            is_muted: is_bare
                && thread.viewer == ACTIONS
                && common
                    .mirror
                    .may_have(&common.base_tip, ".github/workflows".as_ref())
                    .await?,
            seen_for: watch.seen.elapsed(),
            waited: watch
                .waiting
                .map_or(Duration::ZERO, |since| since.elapsed()),
        })
    }

    /// Polls until the engine would do something else, or either branch moves.
    pub async fn await_ci(&mut self) -> Result<()> {
        let (label, emit) = ("CI".to_owned(), self.session.env.emit.clone());
        self.watch
            .iter_mut()
            .for_each(|watch| _ = watch.waiting.get_or_insert_with(Instant::now));
        emit(Event::TaskStarted {
            label: label.clone(),
            model: None,
            doing: self.waiting_for(),
        });
        let result = self.poll(&label).await;
        emit(Event::TaskEnded { label });
        result
    }

    async fn poll(&mut self, label: &str) -> Result<()> {
        let (mut first_tips, mut pause) = (None, Duration::ZERO);
        loop {
            tokio::time::sleep(pause).await;
            let Conversation { client, thread, .. } = self.session.conversation()?;
            let (checks, tips) = client.checks(thread, self.session.head()).await?;
            let ci_status = self.read_ci_status(Some(checks)).await?;
            let left = self
                .policy
                .ci
                .as_ref()
                .map_or(Duration::ZERO, |rules| ci_status.longest_pause(rules));
            pause = self
                .session
                .settings()
                .ci_poll_interval
                .0
                .max(Duration::from_millis(10))
                .min(left);
            self.facts.ci_status = Some(ci_status);
            if *first_tips.get_or_insert_with(|| tips.clone()) != tips
                || next(&self.session.state, &self.facts, &self.policy) != [Action::AwaitCi]
            {
                return Ok(());
            }
            let doing = Some(self.waiting_for());
            (self.session.env.emit)(Event::TaskProgress {
                label: label.into(),
                model: None,
                doing,
                tokens: None,
                bytes: 0,
            });
        }
    }

    pub fn ci_verdict(&self) -> Option<CiVerdict> {
        self.facts
            .ci_status
            .as_ref()
            .zip(self.policy.ci.as_ref())
            .map(|(ci_status, rules)| ci_status.judge(rules, &[]))
    }

    fn waiting_for(&self) -> String {
        match self.ci_verdict() {
            Some(CiVerdict::Pending(names)) if !names.is_empty() => {
                format!("waiting for {}", clip(&list(names), 200))
            }
            _ => "waiting for checks to appear".into(),
        }
    }
}

pub async fn job_result(
    stage: &TaskContext,
    conversation: &Conversation,
    job: &CiJob,
) -> TaskResult {
    let passed = job.progress == Progress::Passed;
    let log = match job.log.filter(|_| !passed) {
        Some(id) => conversation.client.job_log(&conversation.thread, id).await,
        None => None,
    };
    let said = log
        .as_deref()
        .map(relevant_end)
        .filter(|end| !end.is_empty())
        .unwrap_or_else(|| clip(&job.summary, LOG_BYTES));
    result(
        stage,
        Check::Ci(job.name.clone()),
        job.name.clone(),
        passed,
        &format!("{said}\n{}", job.url),
    )
}

pub fn merge_result(
    stage: &TaskContext,
    conversation: &Conversation,
    files: &[String],
) -> TaskResult {
    let base = conversation
        .thread
        .pull
        .as_ref()
        .map(|pull| pull.base_branch.clone())
        .unwrap_or_default();
    let text = format!(
        "Merge {base} ({}) and resolve:\n{}",
        stage.base_tip.short(),
        clip(&files.join("\n"), LOG_BYTES)
    );
    result(stage, Check::Merge, base, files.is_empty(), &text)
}

fn result(
    stage: &TaskContext,
    check: Check,
    command: String,
    passed: bool,
    failure: &str,
) -> TaskResult {
    let earlier = stage
        .head_status()
        .round
        .iter()
        .flat_map(|round| &round.checks)
        .filter(|it| it.check == check)
        .count();
    let id = RecordId::new(stage.key(&[check.item().as_str(), &format!("{passed} {earlier}")]));
    let result = CheckResult {
        command,
        folder: None,
        parts: Vec::new(),
        exit_code: Some(i32::from(!passed)),
        output_tail: if passed {
            String::new()
        } else {
            stage.resources.turn_runner.secrets.scrub(failure.trim())
        },
        error: None,
        // The engine asks for no record of a failure that is not to be an item.
        for_coder: true,
        check,
    };
    TaskResult::new(id, Entry::Check(result), Vec::new())
}

/// A job goes on to clean up after the step that failed.
fn relevant_end(log: &str) -> String {
    let error = log.rfind("##[error]").map(|start| {
        log[start..]
            .find('\n')
            .map_or(log.len(), |length| start + length)
    });
    let end = printable(tail(&log[..error.unwrap_or(log.len())], 4 * LOG_BYTES));
    let bare = pattern!(r"(?m)^\x{feff}?[0-9-]{10}T[0-9:.]+Z ").replace_all(&end, "");
    tail(bare.trim(), LOG_BYTES).to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_log_is_cut_at_its_last_error() {
        let log = "2026-01-01T00:00:00.1Z \x1b[31mFAILED\x1b[0m add\r\n2026-01-01T00:00:00.2Z ##[error]Exit 1.\n2026-01-01T00:00:00.3Z Cleaning up";
        assert_eq!(super::relevant_end(log), "FAILED add\n##[error]Exit 1.");
    }
}
