//! The runs on this machine, for `status --all`.

use serde::Serialize;

use crate::store::{Dirs, Journal};
use crate::workflow::session::summary::RunSummary;

/// A run as of its last invocation.
#[derive(Serialize)]
pub struct KnownRun {
    #[serde(flatten)]
    pub summary: RunSummary,
    /// The process that is working on the run now.
    pub running: Option<u32>,
}

/// Newest first.
pub fn all(dirs: &Dirs) -> Vec<KnownRun> {
    let mut runs = Vec::new();
    for journal in Journal::all(dirs) {
        if let Some(summary) = RunSummary::read(&journal) {
            runs.push(KnownRun {
                summary,
                running: journal.holder(),
            });
        }
    }
    runs.sort_by_key(|run| std::cmp::Reverse(run.summary.updated_at));
    runs
}
