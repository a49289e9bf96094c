//! A person's acceptance of a plan or of its code, which holds only for what was reviewed.

use anyhow::Result;

use super::status::ending;
use crate::engine::{Choice, HeadStatus, Stop, SubjectKind, plan};
use crate::error::failure;
use crate::report::Ending;
use crate::text::{clip, list};
use crate::workflow::session::Session;
use crate::workflow::targets::{TargetName, WorkRef};

impl Session {
    /// The choice that accepts the work, or why it cannot be made.
    pub async fn confirmation(&mut self, accepts_changes: bool) -> Result<Choice> {
        // A prompt may have waited for minutes.
        self.observe().await?;
        if let Some(earlier) = &self.state.confirmation {
            return Ok(earlier.choice.clone());
        }
        let (policy, go_on) = (self.policy_in_force(), self.commands().again);
        let what = if policy.subject_kind == SubjectKind::Plan {
            "plan"
        } else {
            "code"
        };
        let Some(reviewed) = self.state.rounds.iter().rfind(|round| round.is_reviewed()) else {
            return Err(failure(
                format!("the {what} has not been reviewed"),
                format!("go on with: {go_on}"),
            ));
        };
        let edited = self.edited_plan()?;
        let head = edited.as_ref().map_or_else(
            || self.subject.head.clone(),
            |text| plan::subject_of(&self.secrets().scrub(text)),
        );
        let uncommitted = match (self.target.work(), &self.common().repository) {
            (Some(work), Some(repository)) if policy.subject_kind == SubjectKind::Code => {
                work.uncommitted_files(repository).await?
            }
            _ => Vec::new(),
        };
        let changed = head != reviewed.subject.head || !uncommitted.is_empty();
        if changed && !accepts_changes {
            let (detail, first) = match uncommitted.is_empty() {
                true => (String::new(), ""),
                false => (
                    format!(" (uncommitted: {})", clip(&list(uncommitted), 200)),
                    "take those away, or commit them and ",
                ),
            };
            return Err(failure(
                format!("the {what} has changed since its review{detail}"),
                format!(
                    "{first}have it reviewed with `{go_on}`, or add --accept-changed-inputs --reason TEXT"
                ),
            ));
        }
        let has_ended = matches!(ending(&HeadStatus::new(&self.state, &reviewed.subject, &policy), Vec::new()), Some(Ending::Stop(stop)) if stop.ends_the_loop());
        if !changed && !has_ended {
            return Err(failure(
                format!("the review of the {what} has not ended"),
                format!("go on with: {go_on}"),
            ));
        }
        Ok(Choice::Confirm { head, changed })
    }

    /// The session to which a note goes: until there is code, that of the confirmed plan.
    pub async fn for_revision(self) -> Result<Self> {
        match self.target.work() {
            Some(work) if work.awaits_code()? => {
                let plan = TargetName::Work(WorkRef {
                    task: Some(work.task.clone()),
                    half: Some(SubjectKind::Plan),
                });
                Self::open(self.env.clone(), &plan, self.intent).await
            }
            _ => Ok(self),
        }
    }

    /// In `work`, more rounds are granted only by somebody who has seen the last ones.
    pub fn require_round_limit(&self, extension: &Choice, reason: &str) -> Result<()> {
        let policy = self.policy_in_force();
        // The same command again, as after a kill, records nothing.
        let is_repeated = self
            .latest_decisions()
            .any(|it| it.choice == *extension && it.reason == reason);
        let is_at_limit = matches!(
            ending(&self.head_status(&policy), Vec::new()),
            Some(Ending::Stop(
                Stop::RoundLimit(_) | Stop::NotConverging | Stop::GateFailed
            ))
        );
        if is_at_limit || is_repeated || !policy.confirms {
            return Ok(());
        }
        Err(failure(
            "the run has not stopped at its round limit",
            format!("go on with: {}", self.commands().again),
        ))
    }
}
