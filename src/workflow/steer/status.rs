//! `status`: what the ledger's own run would say of the live head.

use anyhow::Result;

use super::{outcome, status_comment};
use crate::engine::{Policy, Stop, immediate_stop};
use crate::report::{Commands, Ending, Outcome};
use crate::text::count;
use crate::workflow::bots::reading;
use crate::workflow::pull::ci_watcher;
use crate::workflow::session::{Session, policy, summary};

pub async fn read(session: &mut Session) -> Result<Outcome> {
    let commands = summary::last_commands(session);
    read_with(session, &commands).await
}

/// After a decision, makes the status comment say what `status` would, if there is such a comment.
pub(super) async fn update_comment(session: &mut Session) -> Result<()> {
    if !status_comment::exists(session) {
        return Ok(());
    }
    let policy = policy::in_force(session);
    let commands = status_comment::commands(session, &policy);
    let outcome = read_with(session, &commands).await?;
    let text = status_comment::text(session, &policy, &outcome, false)?;
    status_comment::set(session, &text).await
}

async fn read_with(session: &mut Session, commands: &Commands) -> Result<Outcome> {
    session.accept_recorded_exclusions();
    session.accept_any_instructions();
    if !session.outbox().is_empty() {
        let writes = count(session.outbox().len(), "write");
        session.note(format!(
            "{writes} from an earlier run on this machine will be sent by the next"
        ));
    }
    let policy = policy::in_force(session);
    reading::heed_late_objections(session, &policy).await?;
    let change_requests = reading::change_requests(session, &policy);
    let stop = immediate_stop(&session.head_status(&policy), change_requests)
        .or_else(|| wait_for_host(session, &policy));
    let mut outcome = outcome::of(session, &policy, stop.map(Ending::Stop).as_ref(), commands);
    ci_watcher::heed_checks(session, &mut outcome, &policy, commands).await?;
    Ok(outcome)
}

fn wait_for_host(session: &Session, policy: &Policy) -> Option<Stop> {
    let requests = outcome::awaited_requests(session, policy);
    if requests.is_empty() {
        return None;
    }
    Some(Stop::Host(
        requests
            .into_iter()
            .map(|request| request.saved.call.seat)
            .collect(),
    ))
}
