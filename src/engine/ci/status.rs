//! All the checks on a head, and the verdict that they add up to.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{CiJob, Progress};
use crate::engine::Sha;

/// The status that a managed workflow leaves on the head that it tested.
pub const MANAGED_STATUS: &str = "final-ci/exact-head";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CiStatus {
    pub head: Sha,
    /// One check of each name.
    pub jobs: Vec<CiJob>,
    /// The checks that the base's protection and rulesets require, as far as the token may read
    /// them.
    pub required: Vec<String>,
    /// The checks of the base's tip and of the previous head, which this head should get too. They
    /// are fetched only when the run waits for CI.
    pub usual: Vec<String>,
    /// The checks of the base's tip. They are fetched only when they could change the verdict.
    pub base_jobs: Vec<CiJob>,
    /// The repository has workflows, but whoever pushed the head does not start them.
    pub is_muted: bool,
    /// `seen_for` is the time since this invocation first saw the head, and `waited` the time since
    /// it began to wait for the checks.
    pub seen_for: Duration,
    pub waited: Duration,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CiRules {
    /// Poll until the checks have ended.
    pub waits: bool,
    pub merges: bool,
    /// With managed CI, the login whose status counts.
    pub managed_by: Option<String>,
    /// The names of the checks that are left out of every [`CiStatus`].
    pub ignored: Vec<String>,
    pub timeout: Duration,
    pub startup: Duration,
    pub queued_grace: Duration,
    pub merge_attempts: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CiVerdict {
    Green,
    /// The start-up time has passed, and there is no sign that the repository has any CI.
    NoCi,
    /// The names of the checks that are running or have yet to report. Empty if no check has
    /// appeared.
    Pending(Vec<String>),
    /// The start-up time has passed, and these checks were skipped or have not appeared. They
    /// matter because an item or a merge awaits them, or because nothing else ran.
    NotRun(Vec<String>),
    Stalled(Vec<CiJob>),
    Red(Vec<CiJob>),
    /// Every failing check fails on the base too.
    Inherited(Vec<CiJob>),
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    names
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(Into::into)
        .collect()
}

impl CiStatus {
    /// The checks that count. A managed status that anybody else posted is treated as absent.
    pub fn counted<'a>(&'a self, rules: &'a CiRules) -> impl Iterator<Item = &'a CiJob> {
        let is_forged = |job: &CiJob| {
            let is_by = |actor: &String| {
                job.creator
                    .as_ref()
                    .is_some_and(|creator| creator.eq_ignore_ascii_case(actor))
            };
            job.name == MANAGED_STATUS
                && rules.managed_by.as_ref().is_some_and(|actor| !is_by(actor))
        };
        self.jobs.iter().filter(move |job| !is_forged(job))
    }

    pub fn is_inherited(&self, job: &CiJob) -> bool {
        self.base_jobs
            .iter()
            .any(|on_base| on_base.name == job.name && on_base.progress == Progress::Failed)
    }

    pub fn failing<'a>(&'a self, rules: &'a CiRules) -> impl Iterator<Item = &'a CiJob> {
        self.counted(rules)
            .filter(|job| job.progress == Progress::Failed)
    }

    /// `awaited` are the checks of open items, which must run and not merely report.
    pub fn judge(&self, rules: &CiRules, awaited: &[&str]) -> CiVerdict {
        let jobs = |is_wanted: &dyn Fn(&CiJob) -> bool| {
            self.counted(rules)
                .filter(|job| is_wanted(job))
                .cloned()
                .collect::<Vec<_>>()
        };
        let is_stalled = |job: &CiJob| match job.progress {
            Progress::Queued(time) => time.unwrap_or(self.seen_for) >= rules.queued_grace,
            progress => progress == Progress::Aborted,
        };
        let (inherited, red): (Vec<_>, Vec<_>) = jobs(&|job| job.progress == Progress::Failed)
            .into_iter()
            .partition(|job| self.is_inherited(job));
        let running = jobs(&|job| job.progress.is_underway() && !is_stalled(job));
        let is_running = !running.is_empty();
        let progress = |name: &str| {
            self.counted(rules)
                .find(|job| job.name == name)
                .map(|job| job.progress)
        };
        let is_absent = |name: &&str| progress(name).is_none();
        let has_not_run = |name: &&str| matches!(progress(name), None | Some(Progress::Skipped));
        let required = self
            .required
            .iter()
            .map(String::as_str)
            .chain(rules.managed_by.as_ref().map(|_| MANAGED_STATUS));
        let usual = self.usual.iter().map(String::as_str);
        let absent: Vec<&str> = usual.clone().filter(is_absent).collect();
        let mut unproven: Vec<&str> = awaited.iter().copied().filter(has_not_run).collect();
        if rules.merges {
            unproven.extend(&absent);
        }

        let mut pending: Vec<&str> = running.iter().map(|job| job.name.as_str()).collect();
        pending.extend(required.filter(is_absent));
        // Checks appear one by one, so the first to pass says nothing of the rest.
        let is_starting = self.seen_for < rules.startup;
        if is_starting {
            pending.extend(&absent);
            pending.extend(&unproven);
        }
        let pending = distinct(pending.into_iter());
        let unproven = distinct(unproven.into_iter());
        let stalled = jobs(&is_stalled);
        if !red.is_empty() {
            CiVerdict::Red(red)
        } else if !stalled.is_empty() && !is_running {
            CiVerdict::Stalled(stalled)
        } else if !pending.is_empty() {
            CiVerdict::Pending(pending)
        } else if !inherited.is_empty() {
            CiVerdict::Inherited(inherited)
        } else if !unproven.is_empty() {
            CiVerdict::NotRun(unproven)
        } else if self
            .counted(rules)
            .any(|job| job.progress == Progress::Passed)
        {
            CiVerdict::Green
        } else if is_starting {
            CiVerdict::Pending(pending)
        } else {
            match distinct(self.jobs.iter().map(|job| job.name.as_str()).chain(usual)) {
                signs if !signs.is_empty() => CiVerdict::NotRun(signs),
                _ if self.is_muted => CiVerdict::Pending(pending),
                _ => CiVerdict::NoCi,
            }
        }
    }

    /// How much longer to wait. A head on which no check has appeared gets only the start-up time.
    pub fn time_left(&self, rules: &CiRules) -> Duration {
        let left = rules.timeout.saturating_sub(self.waited);
        if self.jobs.is_empty() && rules.managed_by.is_none() {
            left.min(rules.startup.saturating_sub(self.seen_for))
        } else {
            left
        }
    }

    /// The longest time to sleep between polls. The verdict can change when the start-up time ends,
    /// even if no check has changed.
    pub fn longest_pause(&self, rules: &CiRules) -> Duration {
        let starting = rules.startup.checked_sub(self.seen_for);
        self.time_left(rules).min(starting.unwrap_or(Duration::MAX))
    }
}
