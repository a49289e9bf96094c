//! Checks a person's choices against the ledger, and records them.

use anyhow::Result;

use crate::engine::{
    Choice, Decider, Decision, Entry, Item, ItemId, ItemKind, Policy, Record, RecordId, Status,
    immediate_stop,
};
use crate::error::failure;
use crate::git::Identity;
use crate::text::{clip, list};
use crate::workflow::session::{Session, artifacts, policy, summary};

pub async fn record(
    session: &mut Session,
    choices: Vec<Choice>,
    reason: &str,
    policy: &Policy,
) -> Result<()> {
    let reason = clip(&session.secrets().scrub(reason.trim()), 4_000);
    let choices: Vec<Choice> = choices
        .iter()
        .map(|choice| resolve(session, choice, &reason, policy))
        .collect::<Result<_>>()?;
    let by = decider_name(session).await?;
    for choice in choices {
        // Confirming a plan that the person has edited records the edited plan first.
        if let Some(plan) = artifacts::edited_plan(session)?
            && matches!(choice, Choice::Confirm { .. })
            && session.state().confirmation.is_none()
        {
            session
                .append_plan(&plan, session.state().recorded_policy(), policy)
                .await?;
        }
        let decision = Decision {
            by: Decider::Person(by.clone()),
            choice,
            reason: reason.clone(),
        };
        if is_repeated(session, &decision) {
            session.note(format!(
                "already recorded: {} {}",
                decision.by, decision.choice
            ));
            continue;
        }
        let previous_id = session.history().records.last().map(|record| &record.id);
        let id = RecordId::of(&[&serde_json::to_string(&(&decision, previous_id))?]);
        let subject = match session.state().rounds.last() {
            Some(round) => round.subject.clone(),
            None => session.subject().clone(),
        };
        let round_number = session.state().last_round_number();
        session.append(
            Record::new(id, round_number, subject, Entry::Decision(decision)),
            policy,
        )?;
    }
    session.flush(policy).await?;
    artifacts::write(session, policy).await
}

/// Who is deciding: the GitHub account, or for a local run the user's name in git.
async fn decider_name(session: &Session) -> Result<String> {
    let Some(conversation) = session.target().conversation() else {
        let identity = Identity::of(session.common().repository.as_ref()).await?;
        return Ok(identity.name().unwrap_or("The user").to_owned());
    };
    let thread = &conversation.thread;
    if thread.viewer_can_write == Some(false) {
        return Err(failure(
            format!("{} has no write access, so cannot decide", thread.viewer),
            "ask a maintainer to run this command",
        ));
    }
    Ok(thread.viewer.clone())
}

/// Whether the decision is already in force. Running the same command twice, as after a kill, records it once.
fn is_repeated(session: &Session, decision: &Decision) -> bool {
    // A confirmation and a revision undo each other, so the state says which of them is in force.
    match (&decision.choice, &session.state().confirmation) {
        (Choice::Confirm { .. }, Some(confirmation)) => confirmation.choice == decision.choice,
        (Choice::Confirm { .. }, None) | (Choice::Revise, Some(_)) => false,
        _ => {
            let item = decision.choice.item();
            let is_about_the_same = |earlier: &&Decision| {
                *earlier == decision || (item.is_some() && earlier.choice.item() == item)
            };
            latest_decisions(session).find(is_about_the_same) == Some(decision)
        }
    }
}

/// The decisions that no other kind of record follows, newest first.
fn latest_decisions(session: &Session) -> impl Iterator<Item = &Decision> {
    session
        .history()
        .records
        .iter()
        .rev()
        .map_while(|record| match &record.entry {
            Entry::Decision(decision) => Some(decision),
            _ => None,
        })
}

/// The choice with its item under the id that the ledger shows, or why it cannot be made.
pub(super) fn resolve(
    session: &Session,
    choice: &Choice,
    reason: &str,
    policy: &Policy,
) -> Result<Choice> {
    if session.state().rounds.is_empty()
        && !matches!(choice, Choice::SkipDamage(_) | Choice::Answer)
    {
        let hint = match session.target().work() {
            Some(_) => format!("go on with: {}", summary::last_commands(session).again),
            None => "run a review first; for a pull request, pass --pr N".into(),
        };
        return Err(failure(
            format!("{} has no review to decide on", session.common().name),
            hint,
        ));
    }
    let head_status = session.head_status(policy);
    let find = |id: &ItemId| -> Result<&Item> {
        session.state().item(id).ok_or_else(|| {
            let open = list(head_status.open_items().iter().map(|item| &item.id));
            let hint = if open.is_empty() {
                "no finding is open".into()
            } else {
                format!("the open findings are {open}")
            };
            failure(format!("{} has no {id}", session.common().name), hint)
        })
    };
    let last_round = session.state().rounds.last();
    let is_at_last_head = last_round.is_some_and(|round| round.subject.head == *session.head());
    Ok(match choice {
        Choice::Dismiss(id) if *id == ItemId::gate() => {
            return Err(failure(
                format!("{id} closes only when the tests pass"),
                "fix them, or run again with a --test-command that is right",
            ));
        }
        Choice::Dismiss(id) if id.needs_proof() && find(id)?.kind == ItemKind::Gate => {
            return Err(failure(
                format!("{id} closes only when the head merges cleanly"),
                "merge the base, or have the coder do so",
            ));
        }
        // On a head that nobody has reviewed, the user may have undone the item's fix.
        Choice::Dismiss(id)
            if head_status.status(find(id)?) == Status::Resolved && is_at_last_head =>
        {
            return Err(failure(
                format!("{id} is already resolved"),
                format!(
                    "`agent-loop status{}` lists the open findings",
                    session.common().steer_args
                ),
            ));
        }
        Choice::Dismiss(id) => Choice::Dismiss(find(id)?.id.clone()),
        Choice::Uphold(id) => Choice::Uphold(find(id)?.id.clone()),
        Choice::Answer if session.state().clarifications.is_empty() => {
            return Err(failure(
                "no question has been asked",
                format!(
                    "`agent-loop status{}` shows where the run stands",
                    session.common().steer_args
                ),
            ));
        }
        Choice::Extend(_) => {
            require_round_limit(session, choice, reason)?;
            choice.clone()
        }
        other => other.clone(),
    })
}

/// In `work`, more rounds may be granted only at the round limit, so that the person has seen the earlier rounds.
fn require_round_limit(session: &Session, extension: &Choice, reason: &str) -> Result<()> {
    let policy = policy::in_force(session);
    // The same command again, as after a kill, records nothing.
    let is_repeated = latest_decisions(session)
        .any(|earlier| earlier.choice == *extension && earlier.reason == reason);
    let is_at_limit = immediate_stop(&session.head_status(&policy), Vec::new())
        .is_some_and(|stop| stop.is_at_round_limit());
    if is_at_limit || is_repeated || !policy.confirms {
        return Ok(());
    }
    Err(failure(
        "the run has not stopped at its round limit",
        format!("go on with: {}", summary::last_commands(session).again),
    ))
}
