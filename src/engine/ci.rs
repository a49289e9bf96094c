//! What a pull request's checks say of one commit.

use std::time::Duration;

use super::Sha;

/// The status that a managed workflow leaves on the head that it tested.
pub const MANAGED_STATUS: &str = "final-ci/exact-head";

/// Ordered so that, of two checks of one name, the greater speaks for both.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    Passed,
    Running,
    /// For this long, if GitHub says.
    Queued(Option<Duration>),
    /// It was cancelled, or could not start, and so says nothing of the code.
    Aborted,
    Failed,
}

/// A check run or a commit status.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Job {
    pub name: String,
    pub progress: Progress,
    pub url: String,
    /// What it says of itself.
    pub summary: String,
    /// An Actions job has a log under this id.
    pub log: Option<u64>,
    /// Only a status has one.
    pub creator: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Board {
    pub head: Sha,
    /// One of each name.
    pub jobs: Vec<Job>,
    /// By the base's protection, as far as we may see it.
    pub required: Vec<String>,
    /// Those of the base's tip; read only where they could matter.
    pub base_jobs: Vec<Job>,
    /// The repository has workflows, but whoever pushed the head does not start them.
    pub is_muted: bool,
    /// Since this invocation first saw the head, and since it began to wait for it.
    pub seen_for: Duration,
    pub waited: Duration,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Rules {
    /// Poll until the checks have ended.
    pub waits: bool,
    pub merges: bool,
    /// With managed CI: whose status counts.
    pub managed_by: Option<String>,
    pub timeout: Duration,
    pub startup: Duration,
    pub queued_grace: Duration,
    pub merge_attempts: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Green,
    /// The start-up time has passed, and there is no sign that the repository has any CI.
    NoCi,
    /// The names of what is running or has yet to report; none if nothing at all has.
    Pending(Vec<String>),
    Stalled(Vec<Job>),
    Red(Vec<Job>),
    /// All that fails, fails on the base too.
    Inherited(Vec<Job>),
}

impl Board {
    /// A managed status by anybody else is as good as absent.
    pub fn counted<'a>(&'a self, rules: &'a Rules) -> impl Iterator<Item = &'a Job> {
        let is_forged = |job: &Job| {
            let is_by =
                |actor: &String| job.creator.as_ref().is_some_and(|creator| creator.eq_ignore_ascii_case(actor));
            job.name == MANAGED_STATUS && rules.managed_by.as_ref().is_some_and(|actor| !is_by(actor))
        };
        self.jobs.iter().filter(move |job| !is_forged(job))
    }

    pub fn is_inherited(&self, job: &Job) -> bool {
        self.base_jobs.iter().any(|on_base| on_base.name == job.name && on_base.progress == Progress::Failed)
    }

    /// `awaited` are checks that must report besides the required ones.
    pub fn judge(&self, rules: &Rules, awaited: &[&str]) -> Verdict {
        let jobs = |is_wanted: &dyn Fn(&Job) -> bool| {
            self.counted(rules).filter(|job| is_wanted(job)).cloned().collect::<Vec<_>>()
        };
        let is_stalled = |job: &Job| match job.progress {
            Progress::Queued(time) => time.unwrap_or(self.seen_for) >= rules.queued_grace,
            progress => progress == Progress::Aborted,
        };
        let (inherited, red): (Vec<_>, Vec<_>) =
            jobs(&|job| job.progress == Progress::Failed).into_iter().partition(|job| self.is_inherited(job));
        let running = jobs(&|job| matches!(job.progress, Progress::Running | Progress::Queued(_)) && !is_stalled(job));
        let expected = self.required.iter().map(String::as_str).chain(awaited.iter().copied());
        let mut pending: Vec<String> = running.into_iter().map(|job| job.name).collect();
        let is_running = !pending.is_empty();
        for name in expected.chain(rules.managed_by.as_ref().map(|_| MANAGED_STATUS)) {
            if self.counted(rules).all(|job| job.name != name) && !pending.iter().any(|known| known == name) {
                pending.push(name.to_owned());
            }
        }
        let stalled = jobs(&is_stalled);
        if !red.is_empty() {
            Verdict::Red(red)
        } else if !stalled.is_empty() && !is_running {
            Verdict::Stalled(stalled)
        } else if !pending.is_empty() {
            Verdict::Pending(pending)
        } else if !inherited.is_empty() {
            Verdict::Inherited(inherited)
        } else if !self.jobs.is_empty() {
            Verdict::Green
        } else if self.base_jobs.is_empty() && !self.is_muted && self.seen_for >= rules.startup {
            Verdict::NoCi
        } else {
            Verdict::Pending(pending)
        }
    }

    /// A board on which nothing has appeared is given only the start-up time.
    pub fn time_left(&self, rules: &Rules) -> Duration {
        let left = rules.timeout.saturating_sub(self.waited);
        if self.jobs.is_empty() && rules.managed_by.is_none() {
            left.min(rules.startup.saturating_sub(self.seen_for))
        } else {
            left
        }
    }
}
