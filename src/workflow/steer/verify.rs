//! `verify`: whether the live head has the approvals that the settings require.

use anyhow::Result;

use super::outcome;
use crate::engine::{State, Subject, immediate_stop};
use crate::error::usage;
use crate::report::{Commands, Ending, Outcome};
use crate::text::{list, shell_join};
use crate::workflow::bots::reading;
use crate::workflow::pull::ci_watcher;
use crate::workflow::session::{Session, policy, summary};
use crate::workflow::targets::recorded_policy;

pub async fn run(session: &mut Session) -> Result<Outcome> {
    session.accept_any_instructions();
    let settings = session.settings();
    if settings.reviewers.is_empty() {
        return Err(usage(
            "verify needs to know whose approval is required",
            "pass --reviewers, or set `reviewers` in .agent-loop.toml on the base branch",
        ));
    }
    let mut policy = policy::fit_to_target(
        session,
        recorded_policy::as_required(settings, session.state()),
    );
    policy.confirms = false;
    let seats = shell_join(settings.reviewers.iter().map(ToString::to_string));
    let review_command = format!("{} --reviewers {seats}", session.common().loop_command);
    let commands = summary::with_decide(session, Commands::all(&review_command));

    reading::heed_late_objections(session, &policy).await?;
    let stop = immediate_stop(
        &session.head_status(&policy),
        reading::change_requests(session, &policy),
    );
    let mut outcome = outcome::of(session, &policy, stop.map(Ending::Stop).as_ref(), &commands);
    ci_watcher::heed_checks(
        session,
        &mut outcome,
        &policy,
        &summary::last_commands(session),
    )
    .await?;
    if let Some(difference) = narrower_review(session.state(), session.subject()) {
        outcome.message += &format!(" An earlier review of it {difference}.");
    }
    Ok(outcome)
}

/// How the last review of this head falls short of the subject, if it does.
fn narrower_review(state: &State, subject: &Subject) -> Option<String> {
    let reviewed = &state.rounds.last()?.subject;
    if reviewed.head != subject.head || reviewed.covers(subject) {
        None
    } else if reviewed.base == subject.base {
        Some(format!("excluded {}", list(&reviewed.excluded)))
    } else {
        Some("had another merge base".into())
    }
}
