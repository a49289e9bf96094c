//! The coder's turn, in a checkout that survives a kill.

use anyhow::Result;

use super::context::{RunResources, TaskContext, TaskResult};
use super::{coder_tools, judging, vetting};
use crate::engine::{
    Cause, Commits, Entry, Event, FailedTurn, Fault, Fix, RecordId, Response, Role, Sha, Stance,
    State,
};
use crate::git::{Checkout, Leftovers, Work};
use crate::prompt;
use crate::seat::reply::{Draft, Followup, Implementation};
use crate::seat::{Request, Seat, Turn};
use crate::text::{clip, inert_message, list, one_line};
use crate::workflow::targets::coder_checkout::CoderCheckout;

pub async fn fix(task_context: TaskContext, coder: Seat) -> Result<TaskResult> {
    let resources = &task_context.resources;
    let head_status = task_context.head_status();
    let head = &task_context.subject.head;
    let items = vetting::briefs_to_fix(&task_context);
    let mut request: Request =
        task_context.request(&coder, Role::Coder, &items, &task_context.since_decisions())?;
    // The host works in the user's own tree, and its commits are noticed when they arrive.
    let mut checkout = None;
    let mut resumed = false;
    let mut handover = None;
    let testing = if coder.is_host() {
        handover = Some(task_context.handover.clone());
        coder_tools::advise_coder(&task_context, &task_context.own_tree, None)?
    } else {
        let (taken, has_edits) = take_checkout(&task_context, &coder, head, &request.key).await?;
        let equipment = coder_tools::equip(&task_context, &taken, head).await?;
        request.environment = equipment.environment;
        checkout = Some(taken);
        resumed = has_edits;
        equipment.advice + &vetting::last_rejection(&task_context)
    };
    let workdir = checkout
        .as_ref()
        .map_or(task_context.own_tree.as_path(), Checkout::path);

    let asking = prompt::Fix {
        brief: task_context.brief(workdir, &items),
        testing,
        resumed,
        handover,
        may_ask: task_context.may_ask(),
    };
    let Turn {
        call,
        fingerprint,
        outcome,
    } = if head_status.is_unwritten() {
        request.prompt = prompt::implement(&asking)?;
        resources
            .turn_runner
            .ask::<Draft<Implementation>>(&coder, &request, workdir)
            .await?
    } else {
        request.prompt = prompt::fix(&asking)?;
        resources
            .turn_runner
            .ask::<Followup>(&coder, &request, workdir)
            .await?
            .map(|followup| Draft::Work(Implementation(followup)))
    };
    let mut fix = match outcome {
        Ok(Draft::Work(Implementation(followup))) => Fix {
            response: followup.into_response(call, &request.requirements),
            ..Fix::default()
        },
        Ok(Draft::Question(text)) => {
            return Ok(task_context.asked(fingerprint, call, text, request.key));
        }
        Err(fault) => return Ok(task_context.failed(call, fault)),
    };
    let commit = match &checkout {
        Some(checkout) => commit_turn(&task_context, &coder, checkout, &mut fix.response).await?,
        None => None,
    };
    let id = RecordId::of(&[&fingerprint, commit.as_ref().map_or("", Sha::as_str)]);
    let entry = match commit {
        Some(to) => {
            let commits = Commits {
                from: head.clone(),
                to,
            };
            fix.reversal = judging::reversal(&task_context, &commits, &fix).await?;
            Entry::Fix(Fix {
                commits: Some(commits),
                ..fix
            })
        }
        None if head_status.is_rebuttal(&fix.response) => Entry::Fix(fix),
        None => Entry::FailedTurn(FailedTurn {
            call: fix.response.call,
            fault: Fault::new(Cause::NoProgress, fix.response.summary),
        }),
    };
    Ok(TaskResult::new(id, entry, vec![request.key]))
}

async fn commit_turn(
    task_context: &TaskContext,
    coder: &Seat,
    checkout: &Checkout,
    response: &mut Response,
) -> Result<Option<Sha>> {
    coder_tools::format(task_context, checkout).await?;
    let message = commit_message(&task_context.state, response);
    let Work { commit, left_out } = commit(
        task_context,
        coder,
        checkout,
        &task_context.subject.head,
        &message,
    )
    .await?;
    if !left_out.is_empty() {
        let text = format!(
            "not committed, as ignored, in a submodule or under a git filter: {}",
            clip(&list(left_out), 200)
        );
        (task_context.resources.turn_runner.emit)(Event::Note(format!(
            "{text}; the edits are in {}",
            checkout.path().display()
        )));
        response.summary += &format!("\n\n({text})");
    }
    Ok(commit)
}

/// The checkout at the head, and whether it holds the work of an interrupted turn.
pub async fn take_checkout(
    task_context: &TaskContext,
    coder: &Seat,
    head: &Sha,
    turn: &str,
) -> Result<(Checkout, bool)> {
    let resources = &task_context.resources;
    let journal = &resources.turn_runner.journal;
    let mirror = &resources.mirror;
    if let Some(underway) =
        CoderCheckout::read(journal)?.filter(|underway| underway.checkout.join(".git").exists())
    {
        let checkout = Checkout::at(&underway.checkout);
        if underway.from == *head {
            checkout.restore(mirror, head, coder.hidden_files())?;
            checkout.adopt(&resources.identity)?;
            checkout.hide().await?;
            let resumed = checkout.differs_from(head).await;
            return Ok((checkout, resumed));
        }
        keep_interrupted_work(task_context, coder, &checkout, &underway.from, head).await?;
    }
    // The checkout is about to be reset, so a saved reply would describe edits that are not there.
    journal.forget_turn(turn)?;
    CoderCheckout::end(journal)?;
    let dir = resources.own_home(coder).map_or_else(
        || journal.coder_checkout(),
        |home| home.join(journal.name()),
    );
    let checkout = Checkout::at(&dir);
    checkout
        .reset(mirror, head, coder.hidden_files(), Leftovers::KeepIgnored)
        .await?;
    checkout.adopt(&resources.identity)?;
    // Before the turn is noted as begun, or a submodule at its earlier commit would be taken for the coder's edit.
    coder_tools::fill(task_context, &checkout, head).await;
    CoderCheckout {
        from: head.clone(),
        checkout: dir,
        mirror: mirror.home().into(),
    }
    .begin(journal)?;
    Ok((checkout, false))
}

/// Commits the edits of a turn that began at `start`, and tells the user how to get them, unless `head` has them.
async fn keep_interrupted_work(
    task_context: &TaskContext,
    coder: &Seat,
    checkout: &Checkout,
    start: &Sha,
    head: &Sha,
) -> Result<()> {
    let RunResources {
        mirror,
        turn_runner,
        ..
    } = &*task_context.resources;
    if !mirror.has(start).await? {
        return Ok(());
    }
    let message = "Unfinished work of an interrupted fix";
    let work = commit(task_context, coder, checkout, start, message).await?;
    if let Some(kept) = work.commit
        && !mirror.is_ancestor(&kept, head).await?
    {
        let text = format!(
            "the head moved under an interrupted fix, whose work is kept aside. To take it: {}",
            mirror.how_to_take(&kept)
        );
        (turn_runner.emit)(Event::Note(text));
    }
    Ok(())
}

/// Commits what the coder left, and copies the commit into the mirror.
pub async fn commit(
    task_context: &TaskContext,
    coder: &Seat,
    checkout: &Checkout,
    start: &Sha,
    message: &str,
) -> Result<Work> {
    let resources = &task_context.resources;
    checkout.restore(&resources.mirror, start, coder.hidden_files())?;
    checkout.adopt(&resources.identity)?;
    let work = checkout
        .commit_work(start, &resources.identity, message)
        .await?;
    if let Some(commit) = &work.commit {
        resources.mirror.keep(checkout.path(), commit).await?;
    }
    Ok(work)
}

/// The coder's summary, then the findings that it says are fixed.
fn commit_message(state: &State, response: &Response) -> String {
    let (first_line, rest) = response
        .summary
        .split_once('\n')
        .unwrap_or((&response.summary, ""));
    let subject = clip(first_line.trim().trim_end_matches('.'), 72);
    let body = if subject.ends_with('…') {
        &response.summary
    } else {
        rest
    };
    let mut fixed = String::new();
    for answer in &response.answers {
        if answer.stance == Stance::Addressed
            && let Some(item) = state.item(&answer.item)
        {
            fixed += &format!("\n- {}", one_line(&item.finding().title));
            if let Some(place) = item.finding().location() {
                fixed += &format!(" ({place})");
            }
        }
    }
    let mut paragraphs = vec![subject, textwrap::fill(&clip(body.trim(), 4_000), 72)];
    if !fixed.is_empty() {
        paragraphs.push(format!("Answers the review:{}", clip(&fixed, 8_000)));
    }
    paragraphs.retain(|text| !text.is_empty());
    inert_message(&paragraphs.join("\n\n"))
}
