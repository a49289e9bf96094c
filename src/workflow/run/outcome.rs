//! A run's result.

use anyhow::Result;

use super::Run;
use crate::engine::Cause;
use crate::report::{Commands, Ending, Outcome};
use crate::workflow::pull::branch;
use crate::workflow::session::summary;
use crate::workflow::{stats, steer};

impl Run {
    /// With no `ending`, the run is under way.
    pub fn outcome(&self, ending: Option<&Ending>) -> Outcome {
        self.outcome_with(ending, &self.commands())
    }

    pub(super) fn outcome_with(&self, ending: Option<&Ending>, commands: &Commands) -> Outcome {
        let mut outcome = steer::outcome::of(&self.session, &self.policy, ending, commands);
        self.ci_watcher
            .add_to_outcome(&mut outcome, &self.head_status(), &self.facts, commands);
        outcome.approved_followups.clone_from(&self.follow_ups);
        outcome.reviewing.clone_from(&self.opening);
        outcome.stand_ins.clone_from(&self.roster.stand_ins);
        let failed = &self.facts.failed;
        let latest_reset = failed.iter().filter_map(|turn| turn.fault.resume_at).max();
        outcome.resume_at = outcome.resume_at.or(latest_reset);
        outcome.add_withheld(
            failed
                .iter()
                .filter(|turn| turn.was_withheld() && turn.fault.cause == Cause::Quota),
        );
        self.add_threads_to_outcome(&mut outcome, ending);
        let logs = self
            .resources
            .as_ref()
            .map(|resources| resources.turn_runner.logs.clone());
        outcome.log_dir = logs.filter(|logs| logs.exists());
        outcome
    }

    /// The result of `work` lists all the files of its change instead.
    async fn add_fixed_files(&self, outcome: &mut Outcome) -> Result<()> {
        if self.new_fix().is_none() || outcome.changed_files.is_some() {
            return Ok(());
        }
        let state = self.session.state();
        let spans = state.spans_of(&state.latest_fixes());
        outcome.fixed_files = self.session.scope().files_changed_by(&spans).await?;
        Ok(())
    }

    /// Notes for `status --all` and for the page that the run is under way.
    pub fn save_summary(&self) -> Result<()> {
        summary::save(&self.session, &self.outcome(None), &self.options.commands)
    }

    /// For an ending that the command reports as an error. The page must not go on showing an earlier result.
    pub(super) fn show_on_page(&self, ending: &Ending) {
        summary::publish_view(&self.session, &self.outcome(Some(ending)));
    }

    /// Ends the run, and notes its outcome for `status --all` and `stats`.
    pub async fn finish(&mut self, ending: &Ending) -> Outcome {
        self.release_lease().await;
        let mut outcome = self.outcome(Some(ending));
        self.add_remedy(&mut outcome, ending).await;
        if let Err(error) = self.add_fixed_files(&mut outcome).await {
            self.session.env().note(format!("{error:#}"));
        }
        match branch::command_to_get_fixes(&self.session).await {
            Ok(command) => outcome.pull_command = command,
            Err(error) => self.session.env().note(format!("{error:#}")),
        }
        let saved = summary::save(&self.session, &outcome, &self.options.commands);
        let counted = match ending {
            Ending::Stop(stop) if stop.is_final() => {
                stats::count_run(&self.session, &self.policy, Some(stop)).await
            }
            _ => Ok(()),
        };
        if let Err(error) = saved.and(counted) {
            self.session.env().note(format!("{error:#}"));
        }
        outcome
    }
}
