//! The result of a command, from its session.

use crate::engine::{Policy, Stop};
use crate::report::{Commands, Ending, Outcome, StopReason};
use crate::seat::host;
use crate::seat::host::HostRequest;
use crate::workflow::bots::reading;
use crate::workflow::session::Session;

/// What GitHub calls a deleted account.
const DELETED_ACCOUNT: &str = "ghost";

pub fn of(
    session: &Session,
    policy: &Policy,
    ending: Option<&Ending>,
    commands: &Commands,
) -> Outcome {
    let target = session.target();
    let mut outcome = Outcome::new(
        &session.common().name,
        &session.head_status(policy),
        ending,
        commands,
    );
    outcome.steer_args = Some(session.common().steer_args.clone());
    outcome.notes.extend_from_slice(session.notes());
    for request in reading::change_requests(session, policy) {
        outcome.ready_to_merge = false;
        outcome
            .changes_requested_by
            .push(request.author.unwrap_or_else(|| DELETED_ACCOUNT.into()));
    }
    if let Some(pull) = target.pull()
        && outcome.ready_to_merge
        && outcome.stop_reason != Some(StopReason::Merged)
    {
        outcome.merge_command = pull.merge_command(session.head());
    }
    outcome.open_threads = reading::open_threads(session);
    if let Some(issue) = target.issue() {
        issue.add_pull_to(&mut outcome);
        outcome.plan_url = issue.plan_url(session.history());
    }
    if matches!(ending, Some(Ending::Stop(Stop::Host(_))))
        && let Some(request) = awaited_requests(session, policy).first()
    {
        outcome.await_host(&request.dir, request.command());
    }
    if let Some(work) = target.work() {
        outcome.plan_file = Some(work.plan_file.clone());
        outcome.changed_files = session.scope().changed_files(session.subject());
    }
    outcome
}

/// The requests to the host that are unanswered, and about the subject as it is now.
pub fn awaited_requests(session: &Session, policy: &Policy) -> Vec<HostRequest> {
    let round = session.head_status(policy).round_number();
    let mut requests = host::waiting(&session.common().journal);
    requests
        .retain(|request| request.saved.round == round && request.saved.head == *session.head());
    requests
}
