//! Takes back "ready to merge" when the checks of a pull request say otherwise.

use super::messages::ci::{job_lines, joined_names, names_of};
use super::{CiView, Commands, Outcome};
use crate::engine::HeadStatus;
use crate::engine::ci::{CiJob, CiRules, CiStatus, CiVerdict};

pub const TOKEN_FOR_CHECKS: &str = "give the token read access to checks, statuses and actions. A fine-grained token \
    cannot have it in a private repository: use `gh auth login`, a classic token with the repo scope, or an app's token";

impl Outcome {
    /// An approval holds whatever the checks say, but a head on which a check fails or has stalled
    /// is not ready to merge.
    pub fn apply_ci_status(
        &mut self,
        ci_status: &CiStatus,
        rules: &CiRules,
        head_status: &HeadStatus<'_>,
        commands: &Commands,
    ) {
        // Without a merge command, the pull request is closed or is not ready anyway.
        if self.merge_command.is_none() {
            return;
        }
        let failing: Vec<&CiJob> = ci_status.failing(rules).collect();
        if failing
            .iter()
            .any(|job| !ci_status.is_inherited(job) && !head_status.has_dismissed(job))
        {
            self.next_command = Some(commands.fix.clone());
        }
        if !failing.is_empty() {
            self.withhold_merge(&format!("CI fails: {}.", joined_names(&names_of(failing))));
        } else if let CiVerdict::Stalled(jobs) = ci_status.judge(rules, &[]) {
            self.withhold_merge(&format!(
                "CI has stalled. Rerun or approve this on GitHub:{}",
                job_lines(&jobs)
            ));
        }
    }

    pub fn heed_unreadable_checks(&mut self) {
        self.ci = Some(CiView {
            state: "unreadable",
            checks: Vec::new(),
            passed: 0,
        });
        if self.merge_command.is_some() {
            self.withhold_merge(&format!(
                "the checks cannot be read. To have them read, {TOKEN_FOR_CHECKS}."
            ));
        }
    }

    fn withhold_merge(&mut self, reason: &str) {
        self.ready_to_merge = false;
        self.merge_command = None;
        self.message += &format!(" It is not ready to merge, since {reason}");
    }
}
