//! Reports on an issue whose work has gone to a pull request. The code's reviews are in that pull request's ledger.

use anyhow::Result;

use crate::ledger::notice;
use crate::report::{Outcome, StopReason};
use crate::workflow::env::command::Intent;
use crate::workflow::session::Session;
use crate::workflow::steer::status;
use crate::workflow::targets::{Conversation, ForkTrust, TargetName};

/// The number of the pull request that the issue has gone to, and whether that is merged.
pub fn pull_request(session: &Session) -> Option<(u32, bool)> {
    let pull = session.target().issue()?.pull.as_ref()?;
    Some((pull.number, pull.merged))
}

/// The result, if the issue's pull request is merged.
pub async fn merged_outcome(session: &Session) -> Result<Option<Outcome>> {
    let Some(issue) = session.target().issue() else {
        return Ok(None);
    };
    let Some((number, true)) = pull_request(session) else {
        return Ok(None);
    };
    let mut outcome = status_of_pull(session, number).await?;
    outcome.merge_command = None;
    issue.add_pull_to(&mut outcome);
    Ok(Some(outcome))
}

/// Adds to an issue's status that of the pull request of its latest plan, or of its work without a plan.
pub async fn follow(session: &Session, of_issue: &mut Outcome) -> Result<()> {
    let Some(issue) = session.target().issue() else {
        return Ok(());
    };
    let Conversation {
        client,
        thread,
        trust,
        ..
    } = &issue.conversation;
    let has_plan = !of_issue.rounds.is_empty();
    let handoffs = notice::handoffs(thread.number, &thread.comments, trust);
    let latest = handoffs
        .into_iter()
        .rfind(|(_, hash)| !has_plan || *hash == of_issue.plan_hash);
    let Some((number, _)) = latest else {
        return Ok(());
    };
    let pull = client.pull(&thread.repo, number).await?;
    let mut of_pull = status_of_pull(session, number).await?;
    let message = if pull.merged {
        format!(
            "Pull request #{number} is merged into {}.",
            pull.base_branch
        )
    } else if pull.closed {
        format!("Pull request #{number} was closed without merging.")
    } else {
        format!("The work is in pull request #{number}. {}", of_pull.message)
    };
    if pull.closed {
        of_pull.next_command = None;
        of_pull.merge_command = None;
        of_pull.ready_to_merge &= pull.merged;
        of_pull.stop_reason = pull.merged.then_some(StopReason::Merged);
    }
    if has_plan {
        of_issue.message += &format!("\n{message}");
        of_issue.next_command = of_pull.next_command;
    } else {
        *of_issue = Outcome { message, ..of_pull };
    }
    of_issue.pr = Some(number);
    of_issue.pr_url = Some(pull.url);
    Ok(())
}

async fn status_of_pull(session: &Session, number: u32) -> Result<Outcome> {
    let name = TargetName::Pull(session.conversation()?.reference(number), ForkTrust::None);
    let mut on_pull = Session::open(session.env().clone(), &name, Intent::Read).await?;
    status::read(&mut on_pull).await
}
