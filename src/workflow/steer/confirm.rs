//! A person's acceptance of a plan or of its code, which holds only for what was reviewed.

use anyhow::Result;

use crate::engine::{Choice, HeadStatus, SubjectKind, immediate_stop, plan};
use crate::error::failure;
use crate::text::{clip, list};
use crate::workflow::session::{Session, artifacts, policy, summary};
use crate::workflow::targets::{TargetName, WorkRef};

/// The choice that accepts the work, or why it cannot be made.
pub async fn confirmation(session: &mut Session, accepts_changes: bool) -> Result<Choice> {
    // The person may have taken minutes to answer the prompt, so the target is read again.
    session.observe().await?;
    if let Some(earlier) = &session.state().confirmation {
        return Ok(earlier.choice.clone());
    }
    let policy = policy::in_force(session);
    let go_on = summary::last_commands(session).again;
    let what = if policy.subject_kind == SubjectKind::Plan {
        "plan"
    } else {
        "code"
    };
    let Some(reviewed) = session
        .state()
        .rounds
        .iter()
        .rfind(|round| round.is_reviewed())
    else {
        return Err(failure(
            format!("the {what} has not been reviewed"),
            format!("go on with: {go_on}"),
        ));
    };
    let edited = artifacts::edited_plan(session)?;
    let head = match &edited {
        Some(text) => plan::subject_of(&session.secrets().scrub(text)),
        None => session.subject().head.clone(),
    };
    let uncommitted = match session.target().work() {
        Some(work) if work.half == SubjectKind::Code => work.uncommitted_files().await?,
        _ => Vec::new(),
    };
    let changed = head != reviewed.subject.head || !uncommitted.is_empty();
    if changed && !accepts_changes {
        let mut detail = String::new();
        let mut first = "";
        if !uncommitted.is_empty() {
            detail = format!(" (uncommitted: {})", clip(&list(uncommitted), 200));
            first = "take those away, or commit them and ";
        }
        return Err(failure(
            format!("the {what} has changed since its review{detail}"),
            format!(
                "{first}have it reviewed with `{go_on}`, or add --accept-changed-inputs --reason TEXT"
            ),
        ));
    }
    let as_reviewed = HeadStatus::new(session.state(), &reviewed.subject, &policy);
    let has_ended =
        immediate_stop(&as_reviewed, Vec::new()).is_some_and(|stop| stop.ends_the_loop());
    if !changed && !has_ended {
        return Err(failure(
            format!("the review of the {what} has not ended"),
            format!("go on with: {go_on}"),
        ));
    }
    Ok(Choice::Confirm { head, changed })
}

/// The session that takes a `--revise` note. Until there is code, that is the session of the confirmed plan.
pub async fn for_revision(session: Session) -> Result<Session> {
    match session.target().work() {
        Some(work) if work.awaits_code()? => {
            let plan = TargetName::Work(WorkRef {
                task: Some(work.task.clone()),
                half: Some(SubjectKind::Plan),
            });
            Session::open(session.env().clone(), &plan, session.intent()).await
        }
        _ => Ok(session),
    }
}
