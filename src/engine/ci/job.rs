//! One check on a commit: a check run, a status or a whole Actions run.

use std::time::Duration;

/// Ordered so that, of two checks with one name, the greater counts for both.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    /// The check did not run, so it neither blocks nor proves anything.
    Skipped,
    Passed,
    #[default]
    Running,
    /// Holds how long the check has been queued, if GitHub says.
    Queued(Option<Duration>),
    /// The check was cancelled or could not start, so it says nothing of the code.
    Aborted,
    Failed,
}

impl Progress {
    pub fn is_underway(self) -> bool {
        matches!(self, Self::Running | Self::Queued(_))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum JobKind {
    #[default]
    CheckRun,
    Status,
    /// An Actions run as a whole.
    Workflow,
}

/// A run of GitHub Actions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WorkflowRun {
    pub id: u64,
    pub event: String,
    /// The workflow's name, and the path of its file if GitHub says.
    pub workflow: String,
    pub file: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CiJob {
    pub name: String,
    pub kind: JobKind,
    pub run: Option<WorkflowRun>,
    pub progress: Progress,
    pub url: String,
    /// The check's own description of its result.
    pub summary: String,
    /// An Actions job has a log under this id.
    pub log: Option<u64>,
    /// Who posted the status. Other kinds of check have no creator.
    pub creator: Option<String>,
}
