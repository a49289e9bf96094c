//! The coder's turn on a conflict: we merge the base, it resolves the marked files, and we commit the merge.

use anyhow::Result;

use super::coder::{commit, take_checkout};
use super::coder_tools;
use super::context::{TaskContext, TaskResult};
use crate::engine::{Cause, Commits, Entry, FailedTurn, Fault, Fix, RecordId, Role};
use crate::git::MarkedMerge;
use crate::prompt;
use crate::seat::reply::Followup;
use crate::seat::{Request, Seat};
use crate::text::{clip, inert_message, list};

/// The most conflicts without markers that are named, since the names go into prompts and a comment.
const MOST_NAMED: usize = 50;

pub async fn resolve(task_context: TaskContext, coder: Seat) -> Result<TaskResult> {
    let resources = &task_context.resources;
    let head = &task_context.subject.head;
    let base_tip = &task_context.base_tip;
    let sides = [head, base_tip];
    let MarkedMerge {
        commit: marked,
        files,
    } = resources.mirror.marked_merge(head, base_tip).await?;
    let with_markers = resources
        .mirror
        .still_marked(&files, &marked, sides)
        .await?;
    let unmarked_conflicts: Vec<String> = files
        .iter()
        .filter(|file| !with_markers.contains(file))
        .take(MOST_NAMED)
        .cloned()
        .collect();
    let items = prompt::briefs(
        &task_context.head_status().items_to_fix(),
        task_context.settings().prompt_budget / 2,
    );
    let request = task_context.request(
        &coder,
        Role::Coder,
        &items,
        &format!("{} {marked}", task_context.since_decisions()),
    )?;
    let (checkout, resumed) = take_checkout(&task_context, &coder, &marked, &request.key).await?;
    let equipment = coder_tools::equip(&task_context, &checkout, &marked).await?;
    let brief = prompt::Brief {
        base: base_tip,
        ..task_context.brief(checkout.path(), &items)
    };
    let asking = prompt::Fix {
        brief,
        testing: equipment.advice,
        resumed,
        handover: None,
        may_ask: false,
    };
    let prompt = prompt::resolve(&asking, &unmarked_conflicts)?;
    let request = Request {
        prompt,
        files: files.clone(),
        environment: equipment.environment,
        ..request
    };

    let turn = resources
        .turn_runner
        .ask::<Followup>(&coder, &request, checkout.path())
        .await?;
    let response = match turn.outcome {
        Ok(reply) => reply.into_response(turn.call, &request.requirements),
        Err(fault) => return Ok(task_context.failed(turn.call, fault)),
    };
    // A file that one side deleted has no markers, and may be right as it is.
    let edits = commit(
        &task_context,
        &coder,
        &checkout,
        &marked,
        "Resolve the conflicts",
    )
    .await?
    .commit;
    let resolved = edits.as_ref().unwrap_or(&marked);
    let left = resources
        .mirror
        .still_marked(&files, resolved, sides)
        .await?;
    let id = RecordId::new(turn.fingerprint);
    let flaw = if !left.is_empty() {
        Some(format!(
            "conflict markers are left in {}",
            clip(&list(left), 200)
        ))
    } else if !response.settles_the_conflict() {
        Some("it does not report the conflict as resolved".to_owned())
    } else {
        None
    };
    if let Some(flaw) = flaw {
        let message = format!("{} ({flaw})", clip(&response.summary, 200));
        let stall = FailedTurn {
            call: response.call,
            fault: Fault::new(Cause::NoProgress, message),
        };
        return Ok(TaskResult::new(
            id,
            Entry::FailedTurn(stall),
            vec![request.key],
        ));
    }
    let message = inert_message(&format!(
        "Merge {} and resolve its conflicts\n\n{}",
        base_tip.short(),
        clip(&response.summary, 4_000)
    ));
    let to = checkout
        .commit_merge(resolved, sides, &resources.identity, &message)
        .await?;
    resources.mirror.keep(checkout.path(), &to).await?;
    resources.mirror.release(resolved).await?;
    let fix = Fix {
        response,
        commits: Some(Commits {
            from: head.clone(),
            to,
        }),
        unmarked_conflicts,
        ..Fix::default()
    };
    Ok(TaskResult::new(id, Entry::Fix(fix), vec![request.key]))
}
