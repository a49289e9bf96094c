//! The policy of a command that seats nobody, and what a target adds to any policy.

use super::Session;
use crate::engine::{Policy, SubjectKind};
use crate::workflow::targets::recorded_policy;

/// The policy that the last run went by, under today's settings.
pub fn in_force(session: &Session) -> Policy {
    let mut settings = session.settings().clone();
    let flags = session.env().stronger.last();
    let names_reviewers = flags.is_some_and(|flags| flags.tree()["reviewers"].is_array());
    // Each half of `work` may have reviewers of its own, whom the settings do not name.
    if session.target().work().is_some() && !names_reviewers {
        settings.reviewers.clear();
    }
    fit_to_target(
        session,
        recorded_policy::as_recorded(&settings, session.state()),
    )
}

/// Adds what the target decides, whatever the settings say.
pub fn fit_to_target(session: &Session, mut policy: Policy) -> Policy {
    let target = session.target();
    policy.subject_kind = target.subject_kind();
    policy.confirms = target.needs_confirmation();
    policy.drafts = target.starts_from_a_task();
    if policy.subject_kind == SubjectKind::Plan {
        policy.test_command = None;
        policy.test_workdir = None;
        policy.verify_findings = false;
    }
    // In `work`, only a person's decision raises the limit that the task began with.
    if policy.confirms
        && let Some(first) = session
            .state()
            .rounds
            .iter()
            .find_map(|round| round.recorded_policy.as_ref())
    {
        policy.max_rounds = first.max_rounds;
    }
    policy
}
