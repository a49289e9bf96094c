//! Keeps a thread readable: one status comment that is edited in place, and no superseded record in view.
//!
//! Neither decides anything, so a failure here is noted and the run goes on.

use anyhow::Result;

use crate::engine::{Policy, StopReason, SubjectKind};
use crate::ledger::threads::{self, ReceiptKind};
use crate::report::{self, Commands, Outcome, ReceiptContext};
use crate::workflow::session::effect::Effect;
use crate::workflow::session::{Session, own_comments};

/// One request hides this many comments. GitHub counts each as a write.
const MOST_MINIMIZED: usize = 40;

/// The commands that a comment may name. They hold nothing of this machine, or of what was typed on it.
pub fn commands(session: &Session, policy: &Policy) -> Commands {
    let url = session.conversation().map_or("", |it| &it.thread.url);
    let again = match (session.target().pull(), policy.subject_kind) {
        (Some(_), _) if policy.has_only_bots() => format!("agent-loop threads {url}"),
        (Some(_), _) => format!("agent-loop pr {url}"),
        (None, SubjectKind::Plan) => format!("agent-loop issue {url} --plan-first"),
        (None, SubjectKind::Code) => format!("agent-loop issue {url}"),
    };
    Commands {
        is_for_comment: true,
        ..Commands::all(&again)
    }
}

/// Whether a run has begun a status comment, which every later command then keeps true.
pub fn exists(session: &Session) -> bool {
    let settings = session.settings();
    let conversation = session.target().conversation();
    (settings.status_comment || settings.sticky_receipt)
        && conversation.is_some_and(|it| !own_comments::status_comments(it).is_empty())
}

/// Whether the status comment gives this as the reason why the run has stopped.
pub fn states(session: &Session, reason: StopReason) -> bool {
    let comments = session
        .target()
        .conversation()
        .map(own_comments::status_comments);
    let first = comments.and_then(|comments| comments.first().copied());
    exists(session) && first.is_some_and(|comment| report::receipt_states(&comment.body, reason))
}

/// `outcome` must have been made with [`commands`].
pub fn text(
    session: &Session,
    policy: &Policy,
    outcome: &Outcome,
    is_running: bool,
) -> Result<String> {
    let context = ReceiptContext {
        repository_url: session.conversation()?.thread.repository_url(),
        subject_kind: policy.subject_kind,
        again: &commands(session, policy).again,
        is_running,
    };
    Ok(session.secrets().scrub(&report::receipt(outcome, &context)))
}

pub async fn set(session: &mut Session, text: &str) -> Result<()> {
    let body = threads::receipt(text, ReceiptKind::Sticky);
    if own_comments::has_status(session.conversation()?, &body) {
        return Ok(());
    }
    if let Err(error) = session.send_ahead(&Effect::Receipt { body }).await {
        session.note(format!("the status comment could not be updated: {error}"));
    }
    Ok(())
}

pub async fn hide_superseded(session: &mut Session) {
    let Some(conversation) = session.target().conversation() else {
        return;
    };
    // A thread that an earlier release or the other tool has finished is left as it is.
    if !session.has_written() && !exists(session) {
        return;
    }
    let thread = &conversation.thread;
    let superseded = session.history().superseded_comments();
    let mut node_ids = Vec::new();
    for comment in &thread.comments {
        let is_own = comment.author.as_ref() == Some(&thread.viewer);
        let may_hide = is_own || thread.viewer_can_write != Some(false);
        if may_hide && !comment.is_minimized && superseded.contains(&comment.id) {
            node_ids.push(comment.node_id.clone());
        }
    }
    node_ids.retain(|id| session.outbox_mut().is_first_time(format!("minimize{id}")));
    for node_ids in node_ids.chunks(MOST_MINIMIZED) {
        let effect = Effect::Minimize {
            node_ids: node_ids.to_vec(),
        };
        if let Err(error) = session.send_ahead(&effect).await {
            return session.note(format!("superseded comments could not be hidden: {error}"));
        }
    }
}
