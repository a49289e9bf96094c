//! The files that `work` keeps for its user: `plan.md`, which they may edit, and each code round's
//! tree and patch.

use anyhow::Result;

use super::Session;
use super::scope::base_of;
use crate::engine::{Policy, SubjectKind};
use crate::workflow::targets::{TargetCommon, plan_file};
use crate::{report, store};

/// The text of `plan.md`, if the user has changed it.
pub fn edited_plan(session: &Session) -> Result<Option<String>> {
    match session.target().work() {
        Some(work) if work.half == SubjectKind::Plan => {
            plan_file::edit_of(&work.plan_file, session.head(), &session.secrets())
        }
        _ => Ok(None),
    }
}

/// Brings the files in line with the ledger. An edit that is not yet recorded is left alone.
pub async fn write(session: &Session, policy: &Policy) -> Result<()> {
    let Some(work) = session.target().work() else {
        return Ok(());
    };
    let Some((hash, plan)) = session.state().plan() else {
        return write_rounds(session).await;
    };
    if edited_plan(session)?.is_some() {
        return Ok(());
    }
    let revisions = report::revision_record(&session.head_status(policy));
    plan_file::write(&work.plan_file, plan, hash, &revisions)
}

async fn write_rounds(session: &Session) -> Result<()> {
    let TargetCommon {
        mirror, journal, ..
    } = session.common();
    for round in &session.state().rounds {
        let dir = journal.dir().join(format!("rounds/{}", round.number));
        let head = &round.subject.head;
        if dir.join("tree").exists() || !mirror.has(head).await? {
            continue;
        }
        if let Some(patch) = mirror.patch(base_of(&round.subject), head).await? {
            store::write(&dir.join("change.patch"), patch)?;
        }
        let tree = format!("commit {head}\ntree {}\n", mirror.tree(head).await?);
        store::write_atomically(&dir.join("tree"), tree.as_bytes())?;
    }
    Ok(())
}
