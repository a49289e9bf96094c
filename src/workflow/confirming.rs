//! A person's acceptance of a plan or of its code, which holds only for what was reviewed.

use anyhow::Result;

use super::Session;
use super::steer::ending;
use crate::engine::{Choice, Medium, Standing, Stop, plan};
use crate::error::failure;
use crate::report::Ending;
use crate::text::{clip, list};

impl Session {
    /// The choice that accepts the work, or why it cannot be made.
    pub async fn confirmation(&self, accepts_changes: bool) -> Result<Choice> {
        if let Some(earlier) = &self.state.confirmation {
            return Ok(earlier.choice.clone());
        }
        let (policy, go_on) = (self.recorded_policy(), self.commands().again);
        let what = if policy.medium == Medium::Plan { "plan" } else { "code" };
        let Some(reviewed) = self.state.rounds.iter().rfind(|round| round.is_reviewed()) else {
            return Err(failure(format!("the {what} has not been reviewed"), format!("go on with: {go_on}")));
        };
        let edited = self.edited_plan()?;
        let head = edited
            .as_ref()
            .map_or_else(|| self.subject.head.clone(), |text| plan::subject_of(&self.secrets().scrub(text)));
        let uncommitted = match self.site().repository.as_ref().filter(|_| policy.medium == Medium::Code) {
            Some(repository) => repository.uncommitted_files().await?,
            None => Vec::new(),
        };
        let changed = head != reviewed.subject.head || !uncommitted.is_empty();
        if changed && !accepts_changes {
            let detail = if uncommitted.is_empty() {
                String::new()
            } else {
                format!(" (uncommitted: {})", clip(&list(uncommitted), 200))
            };
            return Err(failure(
                format!("the {what} has changed since its review{detail}"),
                format!("have it reviewed with `{go_on}`, or add --accept-changed-inputs --reason TEXT"),
            ));
        }
        let has_ended = matches!(ending(&Standing::new(&self.state, &reviewed.subject, &policy)), Some(Ending::Stop(stop)) if stop.ends_the_loop());
        if !changed && !has_ended {
            return Err(failure(format!("the review of the {what} has not ended"), format!("go on with: {go_on}")));
        }
        Ok(Choice::Confirm { head, changed })
    }

    /// In `work`, more rounds are granted only by somebody who has seen the last ones.
    pub(super) fn require_round_limit(&self) -> Result<()> {
        let policy = self.recorded_policy();
        let is_repeated = self
            .state
            .rounds
            .last()
            .and_then(|round| round.decisions.last())
            .is_some_and(|it| matches!(it.choice, Choice::Extend(_)));
        let is_at_limit = matches!(
            ending(&self.standing(&policy)),
            Some(Ending::Stop(Stop::RoundLimit(_) | Stop::NotConverging | Stop::GateFailed))
        );
        if is_at_limit || is_repeated || !policy.confirms {
            return Ok(());
        }
        Err(failure("the run has not stopped at its round limit", format!("go on with: {}", self.commands().again)))
    }
}
