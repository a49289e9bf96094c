//! `undo`: takes a run's fixes back. Each way is one step for git, and doing it again changes nothing.

use anyhow::Result;
use serde::Serialize;

use super::fixes;
use crate::engine::commit_message::CommitMessage;
use crate::engine::{Commits, MadeFix, Mode, Sha};
use crate::error::failure;
use crate::git::Identity;
use crate::report::FileView;
use crate::text::{inert_message, list, shell_quote};
use crate::workflow::env::command::Intent;
use crate::workflow::session::{Session, summary};
use crate::workflow::targets::Delivery;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// The working tree's files are edited back.
    Restore,
    MoveBranch,
    Revert,
    /// The fixes are gone already.
    None,
}

#[derive(Serialize)]
pub struct Undone {
    pub target: String,
    pub method: Method,
    /// The rounds whose fixes these are.
    pub rounds: Vec<u32>,
    /// What the undoing changes.
    pub files: Vec<FileView>,
    /// The command that gets the fixes back.
    pub restore_command: Option<String>,
    pub dry_run: bool,
}

/// With a session that only reads, says what would be done.
pub async fn undo(session: &mut Session, round: Option<u32>) -> Result<Undone> {
    require_no_waiting_fix(session)?;
    let selected = fixes::select(session, round).await?;
    let name = session.common().name.clone();
    if selected.is_empty() {
        return Err(failure(
            format!("there is nothing to undo: no fix was made on {name}"),
            "for another run, pass --uncommitted, --branch NAME or --pr N",
        ));
    }
    let rounds: Vec<u32> = selected.iter().map(|made| made.round).collect();
    let head = session.head().clone();
    let droppable = droppable_commits(session, &selected).await?;
    let result = match &droppable {
        Some(commits) => commits.from.clone(),
        None => without_fixes(session, &selected).await?,
    };
    let method = if session
        .common()
        .mirror
        .have_same_tree(&head, &result)
        .await?
    {
        Method::None
    } else if droppable.is_some() {
        Method::MoveBranch
    } else if session.target().is_working_tree() {
        Method::Restore
    } else {
        Method::Revert
    };
    let message = revert_message(&selected);
    let change = Commits {
        from: head,
        to: result,
    };
    let mut undone = Undone {
        target: name,
        method,
        rounds,
        files: session
            .scope()
            .files_changed_by(std::slice::from_ref(&change))
            .await?,
        restore_command: None,
        dry_run: session.intent() == Intent::Read,
    };
    if undone.dry_run || method == Method::None {
        return Ok(undone);
    }
    let command = match (session.target().local(), &droppable) {
        (Some(local), Some(commits)) => local.drop_commits(commits).await?,
        (Some(local), None) if method == Method::Restore => {
            local.restore(&change.from, &change.to).await?
        }
        _ => revert(session, &change, message).await?,
    };
    undone.restore_command = Some(command);
    Ok(undone)
}

/// A fix that is not in the ledger would be left in, or would arrive later.
fn require_no_waiting_fix(session: &Session) -> Result<()> {
    if !session.outbox().holds_fix()? {
        return Ok(());
    }
    Err(failure(
        "the last run ended before it had recorded its fix",
        format!(
            "let it finish first: {}",
            summary::last_commands(session).fix
        ),
    ))
}

/// The fixes as one span of commits, if the branch can be moved back over them.
async fn droppable_commits(session: &Session, fixes: &[MadeFix<'_>]) -> Result<Option<Commits>> {
    let Some(local) = session.target().local() else {
        return Ok(None);
    };
    // Later fixes may have been dropped before.
    let Some(last) = fixes
        .iter()
        .position(|made| made.commits.to == *session.head())
    else {
        return Ok(None);
    };
    let on_branch = &fixes[..=last];
    // What the host committed cannot be told from what the user did.
    let are_ours = on_branch
        .iter()
        .all(|made| made.fix.response.call.usage.calls > 0);
    match &session.state().spans_of(on_branch)[..] {
        [span] if are_ours && local.may_drop(span).await? => Ok(Some(span.clone())),
        _ => Ok(None),
    }
}

/// A commit whose tree is the head's without the fixes.
async fn without_fixes(session: &Session, fixes: &[MadeFix<'_>]) -> Result<Sha> {
    // Fixes of the same lines come out together, unless some of them are out already.
    let together = session.state().spans_of(fixes);
    let one_by_one: Vec<Commits> = fixes.iter().map(|made| made.commits.clone()).collect();
    for spans in [together, one_by_one] {
        if let Some(result) = without_spans(session, &spans).await? {
            return Ok(result);
        }
    }
    Err(failure(
        "nothing is undone, since the lines of the fix have been changed again",
        format!(
            "take it out by hand; `agent-loop show --diff{}` shows it",
            session.common().steer_args
        ),
    ))
}

/// `None` on a conflict.
async fn without_spans(session: &Session, spans: &[Commits]) -> Result<Option<Sha>> {
    let mut result = session.head().clone();
    for Commits { from, to } in spans.iter().rev() {
        match session
            .common()
            .mirror
            .with_edits(&result, to, from)
            .await?
        {
            Some(next) => result = next,
            None => return Ok(None),
        }
    }
    Ok(Some(result))
}

fn revert_message(fixes: &[MadeFix<'_>]) -> CommitMessage {
    let subject = match fixes {
        [only] => {
            let fix = CommitMessage::proposed(&only.fix.response.summary);
            format!("Revert \"{}\"", fix.subject())
        }
        _ => "Revert the fixes of the review".into(),
    };
    let commits = list(fixes.iter().map(|made| made.commits.to.short()));
    CommitMessage::read(&format!("{subject}\n\nThis reverts {commits}."))
}

/// Commits the tree of `change.to` on the branch. Returns the command that gets the fixes back.
async fn revert(
    session: &mut Session,
    change: &Commits,
    mut message: CommitMessage,
) -> Result<String> {
    let identity = match session.target().local() {
        Some(_) => {
            Identity::of(session.common().repository.as_ref())
                .await?
                .or_else(None)
                .await?
        }
        None => session.target().require_writable(Mode::Loop).await?,
    };
    if identity.signs_off() {
        message.add_trailers([format!("Signed-off-by: {}", identity.committer().await?)]);
    }
    let text = inert_message(&message.to_string());
    let mirror = &session.common().mirror;
    let commit = mirror
        .commit_as(&identity, &change.to, &change.from, &text)
        .await?;
    let commits = Commits {
        from: change.from.clone(),
        to: commit.clone(),
    };
    let why = match session.put_on_branch(&commits).await? {
        Delivery::Landed(_) | Delivery::Edited(_) => return revert_command(session, &commit).await,
        Delivery::Replayed(_, replayed) => return revert_command(session, &replayed.to).await,
        Delivery::Blocked(why) | Delivery::Overtaken(why) => why,
        Delivery::Lost => "the cache was removed meanwhile".into(),
    };
    Err(failure(
        format!("nothing is undone: {why}"),
        "commit or stash what is in the way, and run the command again",
    ))
}

async fn revert_command(session: &Session, commit: &Sha) -> Result<String> {
    let revert = format!("revert --no-edit {commit}");
    if let Some(local) = session.target().local() {
        return local.git_command(&revert).await;
    }
    let branch = shell_quote(&session.target().head_branch().unwrap_or_default());
    Ok(format!(
        "git switch {branch} && git pull && git {revert} && git push"
    ))
}
