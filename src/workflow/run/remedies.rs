//! For the stops at which the same command would only stop again, says what to change in it.

use jiff::{SignedDuration, Timestamp};

use super::Run;
use crate::engine::{Budget, Cause, SeatName, Stop};
use crate::report::{Ending, Outcome, with_flag};
use crate::text::list;

/// A quota that resets later than this is not worth waiting for.
const LONG_WAIT: SignedDuration = SignedDuration::from_hours(24);
/// About what a review's prompt takes beside its diff.
const PROMPT_OVERHEAD: usize = 5_000;
const LEAST_PROMPT_BUDGET: usize = 8_000;

impl Run {
    pub(super) async fn add_remedy(&self, outcome: &mut Outcome, ending: &Ending) {
        let again = &self.options.commands.again;
        match ending {
            Ending::Stop(Stop::Budget(spent)) => {
                if let Some((flag, value)) = Budget::raised(spent) {
                    outcome.next_command = Some(with_flag(again, &flag, &value));
                }
            }
            Ending::Stop(Stop::Unavailable(_))
                if !self.failed_with(Cause::PromptTooLong).is_empty() =>
            {
                let Some(budget) = self.smaller_prompt_budget().await else {
                    outcome.message += " Even the least --prompt-budget is too much for it: name a model with a larger context.";
                    return;
                };
                outcome.message += " With a smaller --prompt-budget, the change is read in parts.";
                outcome.next_command =
                    Some(with_flag(again, "--prompt-budget", &budget.to_string()));
            }
            Ending::Stop(Stop::Quota(Some(time))) if *time > Timestamp::now() + LONG_WAIT => {
                outcome
                    .message
                    .extend(self.offer_of_other_reviewers().await);
            }
            _ => {}
        }
    }

    fn failed_with(&self, cause: Cause) -> Vec<&SeatName> {
        let failed = self.facts.failed.iter();
        let failed = failed.filter(|turn| turn.fault.cause == cause);
        failed.map(|turn| &turn.call.seat).collect()
    }

    /// About half the size of the prompt that was refused.
    async fn smaller_prompt_budget(&self) -> Option<usize> {
        let change = self
            .session
            .scope()
            .change(self.session.subject())
            .await
            .ok()?;
        let diff: usize = change.files.iter().map(|file| file.patch.len()).sum();
        let budget = self.session.settings().prompt_budget;
        let half = budget.min(diff + PROMPT_OVERHEAD) / 2;
        let smaller = half.next_multiple_of(1_000).max(LEAST_PROMPT_BUDGET);
        (smaller < budget).then_some(smaller)
    }

    async fn offer_of_other_reviewers(&self) -> Option<String> {
        let absent = self.failed_with(Cause::Quota);
        let roster = self
            .roster
            .with_other_reviewers(&absent, self.session.settings(), self.session.state())
            .await?;
        let specs: Vec<String> = roster
            .reviewers
            .iter()
            .map(|seat| seat.spec.to_string())
            .collect();
        let mut command = with_flag(&self.options.commands.again, "--reviewer", &specs.join(","));
        let mut caveat = "";
        if let Some(coder) = &roster.coder
            && roster.is_same_vendor()
            && self.policy.mode.fixes()
        {
            command = with_flag(&command, "--coder", &coder.spec.to_string());
            caveat = ", of the coder's own vendor";
        }
        let names = list(roster.reviewers.iter().map(|seat| &seat.name));
        Some(format!("\nTo go on now with {names}{caveat}: {command}"))
    }
}
