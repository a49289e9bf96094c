//! The turns about a plan, writing it and reviewing it.

use std::path::Path;

use anyhow::Result;

use super::context::{TaskContext, TaskResult};
use super::judging;
use super::reviewer::account_for_requirements;
use crate::config::Settings;
use crate::engine::plan::subject_of;
use crate::engine::{
    Cause, Entry, FailedTurn, Fault, Finding, Fix, Raised, RecordId, Review, Role,
};
use crate::prompt::ItemBrief;
use crate::seat::reply::{Draft, PlanBody, PlanReply, PlanReview};
use crate::seat::{Request, Seat, Turn};
use crate::text::clip;
use crate::workflow::session::plan_size_limit;
use crate::{ledger, prompt};

fn request(
    task_context: &TaskContext,
    seat: &Seat,
    role: Role,
    items: &[ItemBrief],
    workdir: &Path,
) -> Result<Request> {
    let distinction = if role == Role::Planner {
        task_context.since_decisions()
    } else {
        String::new()
    };
    let request = task_context.request(seat, role, items, &distinction)?;
    let prompt = prompt::plan(&prompt::Planning {
        brief: task_context.brief(workdir, items),
        kind: request.kind,
        plan: task_context.plan(),
        block_on: task_context.policy.block_on,
        settled: clip(
            &prompt::settled(&task_context.head_status()),
            task_context.settings().prompt_budget / 16,
        ),
        may_ask: task_context.may_ask(),
    })?;
    Ok(Request { prompt, ..request })
}

pub async fn write(task_context: TaskContext, planner: Seat) -> Result<TaskResult> {
    let slot = task_context.readers_checkout(&planner).await?;
    let head_status = task_context.head_status();
    let items = prompt::first_batch(
        &head_status.open_items(),
        task_context.settings().prompt_budget * 3 / 8,
    );
    let request = request(
        &task_context,
        &planner,
        Role::Planner,
        &items,
        slot.checkout.path(),
    )?;
    let Turn {
        call,
        fingerprint,
        outcome,
    } = task_context
        .resources
        .turn_runner
        .ask::<Draft<PlanReply>>(&planner, &request, slot.checkout.path())
        .await?;
    let PlanReply { body, followup } = match outcome {
        Ok(Draft::Work(reply)) => reply,
        Ok(Draft::Question(text)) => {
            return Ok(task_context.asked(fingerprint, call, text, request.key));
        }
        Err(fault) => return Ok(task_context.failed(call, fault)),
    };
    let plan = match body {
        PlanBody::Structured(object) => ledger::plan::render(&object),
        PlanBody::Markdown(text) => text,
    };
    if let Some(flaw) = flaw_of(&plan, task_context.settings()) {
        return Ok(TaskResult {
            turns: vec![request.key],
            ..task_context.failed(call, Fault::new(Cause::Malformed, flaw))
        });
    }
    let response = followup.into_response(call, &request.requirements);
    let entry =
        if subject_of(&plan) == task_context.subject.head && !head_status.is_rebuttal(&response) {
            Entry::FailedTurn(FailedTurn {
                call: response.call,
                fault: Fault::new(Cause::NoProgress, response.summary),
            })
        } else {
            Entry::Fix(Fix {
                response,
                plan: Some(plan),
                ..Fix::default()
            })
        };
    Ok(TaskResult::new(
        RecordId::new(fingerprint),
        entry,
        vec![request.key],
    ))
}

/// Why the plan cannot be recorded, if it cannot.
fn flaw_of(plan: &str, settings: &Settings) -> Option<String> {
    if plan.len() > plan_size_limit(settings) {
        return Some(format!(
            "its plan has {} bytes, over a third of --prompt-budget",
            plan.len()
        ));
    }
    if ledger::plan::is_blank(plan) {
        return Some("its plan is empty".into());
    }
    None
}

pub async fn review(task_context: TaskContext, seat: Seat) -> Result<TaskResult> {
    let _job = task_context.resources.jobs.acquire().await?;
    let slot = task_context.readers_checkout(&seat).await?;
    let items = prompt::briefs(
        &task_context.head_status().items_to_rule_on(),
        task_context.settings().prompt_budget / 4,
    );
    let request = request(
        &task_context,
        &seat,
        Role::Reviewer,
        &items,
        slot.checkout.path(),
    )?;
    let turn = task_context
        .resources
        .turn_runner
        .ask::<PlanReview>(&seat, &request, slot.checkout.path())
        .await?;
    let reply = match turn.outcome {
        Ok(PlanReview(reply)) => reply,
        Err(fault) => return Ok(task_context.failed(turn.call, fault)),
    };
    // A plan has no lines to anchor a finding to, and nothing to run.
    let plain = |finding: Finding| Finding {
        quote: None,
        line: None,
        repro: None,
        concern: None,
        ..finding
    };
    let mut review = Review {
        call: turn.call,
        named_model: task_context.policy.models.get(&seat.name).cloned(),
        summary: reply.summary,
        raised: Raised {
            findings: reply.findings.into_iter().map(plain).collect(),
            ..Raised::default()
        },
        rulings: reply.rulings,
        merges: reply.merges,
        complete: !reply.says_incomplete && reply.unreviewed_files.is_empty(),
        says_blocking: reply.says_blocking,
        unreviewed_files: reply.unreviewed_files,
        requirement_answers: reply.requirement_answers.of(&request.requirements),
        ..Review::default()
    };
    judging::mark_reopenings(&task_context, &mut review.rulings).await?;
    account_for_requirements(&task_context, &mut review);
    Ok(TaskResult::new(
        RecordId::new(turn.fingerprint),
        Entry::Review(review),
        vec![request.key],
    ))
}
