//! The last steps of a pull request: holding its CI back, starting it once, and the merge.

use std::time::Duration;

use anyhow::{Context, Result};

use crate::engine::ci::{CiRules, CiVerdict};
use crate::engine::{Clearance, Facts, Policy};
use crate::error::usage;
use crate::github::Thread;
use crate::workflow::session::effect::Effect;
use crate::workflow::session::managed_ci::LABEL;
use crate::workflow::session::{Session, managed_ci};
use crate::workflow::targets::Conversation;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LATER_PAUSE: Duration = Duration::from_secs(5);

/// For managed CI. It must be called before anything is pushed.
pub async fn hold_ci_back(session: &mut Session) -> Result<()> {
    managed_ci::workflow(session.common()).await?;
    let Some(pull) = session.target().pull() else {
        return Ok(());
    };
    if pull
        .conversation
        .thread
        .pull
        .as_ref()
        .is_some_and(|pull| pull.is_fork)
    {
        return Err(usage(
            "a fork's branch cannot be dispatched on, so its CI cannot be managed",
            "leave --managed-ci out",
        ));
    }
    session.send_ahead(&Effect::HoldCiBack).await
}

/// The label makes the workflow skip its tests, and the checks that are left may well pass.
pub(super) fn require_ci_not_held(thread: &Thread, rules: &CiRules) -> Result<()> {
    let is_held = !thread.closed
        && thread
            .labels
            .iter()
            .any(|label| label.eq_ignore_ascii_case(LABEL));
    if is_held && rules.merges && rules.managed_by.is_none() {
        return Err(usage(
            format!(
                "the label {LABEL} holds this pull request's CI back, so its checks prove nothing"
            ),
            "add --managed-ci, or remove the label and have CI run",
        ));
    }
    Ok(())
}

pub async fn queue_dispatch(session: &mut Session) -> Result<()> {
    let head = session.head().clone();
    if managed_ci::was_dispatched(session.conversation()?, &head).await? {
        return Ok(());
    }
    session
        .outbox_mut()
        .queue(format!("dispatch{head}"), &Effect::Dispatch { head })
}

/// A merge never goes in the outbox: only a run that was told to merge may do so, on what it has just seen.
pub async fn merge(
    session: &mut Session,
    clearance: &Clearance,
    policy: &Policy,
    facts: &mut Facts,
) -> Result<()> {
    let rules = policy.ci.as_ref().context("there is no pull request")?;
    if facts.ci_verdict(policy) == Some(CiVerdict::NoCi) {
        let waited = rules.startup.as_secs_f64();
        session.note(format!(
            "no check appeared within {waited} s, so the repository is taken to have no CI"
        ));
    }
    let Conversation { client, thread, .. } = session.conversation()?;
    let settings = session.settings();
    let Err(refusal) = client
        .merge(thread, clearance.head(), settings.merge_method)
        .await?
    else {
        facts.merged = true;
        return Ok(());
    };
    let is_last_attempt = facts.refusals.len() + 1 >= rules.merge_attempts;
    if refusal.may_pass && !is_last_attempt {
        let pause = if facts.refusals.is_empty() {
            FIRST_PAUSE
        } else {
            LATER_PAUSE
        };
        tokio::time::sleep(pause.min(settings.ci_poll_interval.0)).await;
    }
    facts.refusals.push(refusal);
    Ok(())
}
