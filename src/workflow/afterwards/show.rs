//! `show`: gathers an item, the fixes or the calls of a run.

use std::path::Path;

use anyhow::Result;

use super::fixes;
use crate::engine::ItemId;
use crate::error::failure;
use crate::git::is_commit_id;
use crate::report::shown::{CallLog, FixDetail, ItemDetail};
use crate::report::{Excerpt, FileView};
use crate::store;
use crate::text::{decode_file, list, pattern};
use crate::workflow::session::{Session, logs, policy};

pub async fn item(session: &mut Session, id: &ItemId) -> Result<ItemDetail> {
    session.accept_recorded_exclusions();
    session.accept_any_instructions();
    let state = session.state();
    let Some(item) = state.item(id) else {
        let hint = match list(state.items.iter().map(|item| &item.id)) {
            ids if ids.is_empty() => "it has no findings".into(),
            ids => format!("its findings are {ids}"),
        };
        return Err(failure(
            format!("{} has no {id}", session.common().name),
            hint,
        ));
    };
    let finding = item.finding();
    let head = state
        .rounds
        .get(item.raised_in())
        .map(|round| &round.subject.head);
    let mut code = None;
    if let Some(head) = head.filter(|head| is_commit_id(head))
        && let Some(path) = &finding.file
        && let Some(bytes) = session.common().mirror.file(head, path).await?
    {
        code = Excerpt::of(finding, &decode_file(&bytes), &session.secrets());
    }
    let policy = policy::in_force(session);
    Ok(ItemDetail::new(item, &session.head_status(&policy), code))
}

pub async fn fixes(session: &Session, round: Option<u32>) -> Result<Vec<FixDetail>> {
    let mut details = Vec::new();
    for made in fixes::select(session, round).await? {
        let diff = session
            .scope()
            .diff(&made.commits.from, &made.commits.to)
            .await?;
        details.push(FixDetail {
            round: made.round,
            coder: made.fix.response.call.seat.clone(),
            summary: made.fix.response.summary.clone(),
            items: session.state().items_fixed_by(&made),
            commit: (!made.fix.is_uncommitted).then(|| made.commits.to.clone()),
            files: diff.files.iter().map(FileView::from).collect(),
            patch: diff.files.iter().map(|file| file.patch.as_str()).collect(),
        });
    }
    Ok(details)
}

/// The calls that this machine made for the run, oldest first.
pub fn calls(session: &Session, round: Option<u32>) -> Result<Vec<CallLog>> {
    let mut calls = Vec::new();
    for invocation in logs::folders(&session.common().journal)? {
        let mut numbered = Vec::new();
        for dir in store::entries(&invocation) {
            numbered.extend(call_in(&dir)?);
        }
        numbered.sort_by_key(|(number, _)| *number);
        calls.extend(numbered.into_iter().map(|(_, call)| call));
    }
    calls.retain(|call| round.is_none() || call.round == round);
    Ok(calls)
}

/// The call and its number within its invocation. `None` for the folder of a check.
fn call_in(dir: &Path) -> Result<Option<(u32, CallLog)>> {
    let folder = dir.file_name().unwrap_or_default().to_string_lossy();
    let Some(parts) = pattern!(r"^([0-9]{1,9})-(round-([0-9]+)-.*)$").captures(&folder) else {
        return Ok(None);
    };
    let text =
        |name: &str| anyhow::Ok(store::read(&dir.join(name))?.map(|bytes| decode_file(&bytes)));
    let Some(prompt) = text("prompt.md")? else {
        return Ok(None);
    };
    let call = CallLog {
        name: parts[2].to_owned(),
        round: parts[3].parse().ok(),
        dir: dir.to_owned(),
        prompt,
        reply: text("reply.md")?,
    };
    Ok(Some((parts[1].parse()?, call)))
}
