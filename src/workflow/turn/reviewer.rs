//! The turns that only read: a review, a triage and an arbitration.

use std::cell::Cell;
use std::collections::HashSet;

use anyhow::Result;
use futures_util::future::try_join_all;

use super::context::{TaskContext, TaskResult};
use super::reading::{ReadingPlan, WHOLE_CHANGE_FILE};
use super::{judging, terms};
use crate::engine::coverage::CoverageAccount;
use crate::engine::{
    Call, Carrying, Cause, Choice, Compliance, Decider, Decision, Disposition, Entry, Fault,
    Finding, Item, ItemId, Raised, RecordId, Review, Role, Ruling, Severity,
};
use crate::seat::reply::{Followup, ReviewReply};
use crate::seat::{Request, Seat, Turn};
use crate::text::{clip, list, one_line, sha256};
use crate::{prompt, store};

/// Reads the parts at the same time, and joins them into one review.
pub async fn review(
    task_context: TaskContext,
    seat: Seat,
    reading: ReadingPlan,
) -> Result<TaskResult> {
    let has_failed = Cell::new(false);
    let turns = try_join_all(
        (0..reading.parts.len())
            .map(|part| read_part(&task_context, &seat, &reading, part, &has_failed)),
    )
    .await?;
    let TaskContext {
        resources,
        subject,
        base_tip,
        context,
        ..
    } = &task_context;
    let mut review = Review {
        read: Some(terms::of(&resources.scope, subject, base_tip, context, &seat).await?),
        is_fresh: task_context.policy.carrying == Carrying::Fresh,
        call: Call {
            seat: seat.name.clone(),
            ..Call::default()
        },
        named_model: task_context.policy.models.get(&seat.name).cloned(),
        complete: true,
        ..Review::default()
    };
    let mut keys = Vec::new();
    let mut fingerprints = Vec::new();
    let mut summaries = Vec::new();
    let mut findings = Vec::new();
    let mut reported = HashSet::new();
    // The first failure, with the usage of all failed calls.
    let mut failure: Option<(Call, Fault)> = None;
    for (key, turn) in turns.into_iter().flatten() {
        let reply = match turn.outcome {
            Ok(reply) => reply,
            Err(fault) => {
                match &mut failure {
                    Some((call, _)) => call.usage += turn.call.usage,
                    None => failure = Some((turn.call, fault)),
                }
                continue;
            }
        };
        review.call.usage += turn.call.usage;
        review.call.model = turn.call.model;
        review.call.agent_id = turn.call.agent_id;
        review.complete &= !reply.says_incomplete;
        review.says_blocking |= reply.says_blocking;
        for ruling in reply.rulings {
            keep_stricter(&mut review.rulings, ruling);
        }
        review.merges.extend(reply.merges);
        review.requirement_answers.extend(
            reply
                .requirement_answers
                .of(&task_context.subject.requirements),
        );
        review.unreviewed_files.extend(reply.unreviewed_files);
        for mut finding in reply.findings {
            if task_context.context.plan.is_none() {
                finding.concern = None;
            }
            if reported.insert(finding.key()) {
                findings.push(finding);
            }
        }
        if !summaries.contains(&reply.summary) {
            summaries.push(reply.summary);
        }
        keys.push(key);
        fingerprints.push(turn.fingerprint);
    }
    // The parts that were answered stay in the journal, so that the next run pays only for the rest.
    if let Some((call, fault)) = failure {
        return Ok(task_context.failed(call, fault));
    }
    let CoverageAccount {
        named,
        excluded,
        missing,
    } = reading.account;
    review
        .unreviewed_files
        .retain(|file| !named.contains(file) && !excluded.contains(file));
    review.unreviewed_files.extend(missing);
    review.complete &= review.unreviewed_files.is_empty();
    review.summary = summaries.join("\n");
    review.named_files = named;
    review.excluded_files = excluded;
    judging::mark_reopenings(&task_context, &mut review.rulings).await?;
    let item_lines = judging::judge_findings(&task_context, &seat.name, &mut findings).await?;
    review.raised = Raised {
        findings,
        ..Raised::default()
    };
    account_for_requirements(&task_context, &mut review);
    // The reviewer may repeat its earlier review of this round word for word.
    if review.is_fresh {
        fingerprints.push("fresh".into());
    }
    Ok(TaskResult {
        id: RecordId::of(&[&list(fingerprints)]),
        entry: Entry::Review(review),
        turns: keys,
        item_lines,
    })
}

/// The reader of one part may object to an item that the reader of another has resolved.
fn keep_stricter(rulings: &mut Vec<Ruling>, ruling: Ruling) {
    match rulings
        .iter_mut()
        .find(|earlier| earlier.item == ruling.item)
    {
        Some(earlier) if earlier.disposition < ruling.disposition => *earlier = ruling,
        Some(_) => {}
        None => rulings.push(ruling),
    }
}

/// Keeps the strictest answer to each requirement. An unmet requirement becomes a finding, unless the review
/// upholds an item for it.
pub fn account_for_requirements(task_context: &TaskContext, review: &mut Review) {
    let stated = std::mem::take(&mut review.requirement_answers);
    for requirement in &task_context.context.requirements {
        let answers = stated.iter().filter(|answer| answer.id == requirement.id);
        let strictest = answers.max_by_key(|answer| {
            (
                answer.compliance == Compliance::Blocked,
                answer.compliance == Compliance::Addressed,
            )
        });
        let Some(answer) = strictest else { continue };
        let title = format!(
            "Requirement {} is not met: {}",
            requirement.id.short(),
            clip(&one_line(&requirement.text), 120)
        );
        let is_upheld = review.rulings.iter().any(|ruling| {
            ruling.disposition == Disposition::Upheld
                && task_context
                    .state
                    .item(&ruling.item)
                    .is_some_and(|item| item.finding().title == title)
        });
        if answer.compliance == Compliance::Blocked && !is_upheld {
            review.raised.findings.push(Finding::from_text(
                Severity::High,
                &format!("{title}\n{}", answer.evidence),
            ));
        }
        review.requirement_answers.push(answer.clone());
    }
}

/// `None` if another part has failed, since the same failure would be paid for again.
async fn read_part(
    task_context: &TaskContext,
    seat: &Seat,
    reading: &ReadingPlan,
    part: usize,
    has_failed: &Cell<bool>,
) -> Result<Option<(String, Turn<ReviewReply>)>> {
    let _job = task_context.resources.jobs.acquire().await?;
    if has_failed.get() {
        return Ok(None);
    }
    let slot = task_context.readers_checkout(seat).await?;
    let workdir = slot.checkout.path();
    if let Some(whole) = reading.whole_change_for_file() {
        // The change could have put a symbolic link of that name there, which writing would follow.
        store::remove_file(&workdir.join(WHOLE_CHANGE_FILE))?;
        store::write(&workdir.join(WHOLE_CHANGE_FILE), whole)?;
    }
    let parts = reading.parts.len();
    let mut request = Request {
        label: if parts == 1 {
            seat.name.to_string()
        } else {
            format!("{} {}/{parts}", seat.name, part + 1)
        },
        files: reading.parts[part].files.clone(),
        prompt: reading.prompt(task_context, part, workdir)?,
        ..task_context.request(
            seat,
            Role::Reviewer,
            &reading.items_of(part),
            &format!("{part} {}", sha256(&reading.parts[part].patch)),
        )?
    };
    if seat.is_host() {
        let change = task_context
            .resources
            .scope
            .change(&task_context.subject)
            .await?;
        let patch = change
            .files
            .iter()
            .map(|file| file.patch.as_str())
            .collect();
        request.attachments.push(("pr-diff.diff", patch));
    }
    let turn_runner = &task_context.resources.turn_runner;
    let mut turn = turn_runner
        .ask::<ReviewReply>(seat, &request, workdir)
        .await?;
    // An ACP agent runs the commands that its own settings allow, and its verdict would then be on other code.
    if seat.is_acp() && turn.outcome.is_ok() {
        let edited = slot.checkout.rewritten_files(&task_context.commit).await?;
        if let Some(file) = edited.first() {
            turn_runner.journal.forget_turn(&request.key)?;
            let message = format!(
                "it changed {} while it reviewed; set the agent to ask before it runs a command",
                file.display()
            );
            turn.outcome = Err(Fault::new(Cause::Other, message));
        }
    }
    if turn.outcome.is_err() {
        has_failed.set(true);
    }
    Ok(Some((request.key, turn)))
}

pub async fn triage(task_context: TaskContext, coder: Seat) -> Result<TaskResult> {
    let slot = task_context.readers_checkout(&coder).await?;
    let items = prompt::first_batch(
        &task_context.head_status().open_items(),
        task_context.settings().prompt_budget * 5 / 8,
    );
    let request = Request {
        prompt: prompt::triage(&task_context.brief(slot.checkout.path(), &items))?,
        ..task_context.request(&coder, Role::Triage, &items, "")?
    };
    let turn = task_context
        .resources
        .turn_runner
        .ask::<Followup>(&coder, &request, slot.checkout.path())
        .await?;
    Ok(match turn.outcome {
        Ok(reply) => TaskResult::new(
            RecordId::new(turn.fingerprint),
            Entry::Triage(reply.into_response(turn.call, &request.requirements)),
            vec![request.key],
        ),
        Err(fault) => task_context.failed(turn.call, fault),
    })
}

pub async fn arbitrate(
    task_context: TaskContext,
    arbiter: Seat,
    disputed: ItemId,
) -> Result<TaskResult> {
    let _job = task_context.resources.jobs.acquire().await?;
    let slot = task_context.readers_checkout(&arbiter).await?;
    let budget = task_context.settings().prompt_budget;
    let items = prompt::briefs(task_context.state.item(&disputed).as_slice(), budget / 4);
    let change = task_context
        .resources
        .scope
        .change(&task_context.subject)
        .await?;
    let file = items
        .first()
        .and_then(|item| change.file(item.file.as_ref()?));
    let patch = file
        .map(|file| clip(&file.patch, budget / 4))
        .unwrap_or_default();
    let request = Request {
        label: format!("{} on {disputed}", arbiter.name),
        files: file.iter().map(|file| file.path.clone()).collect(),
        prompt: prompt::arbitration(&prompt::Arbitration {
            brief: task_context.brief(slot.checkout.path(), &items),
            patch: &patch,
            plan: task_context.plan(),
        })?,
        ..task_context.request(&arbiter, Role::Arbiter, &items, "")?
    };
    let turn = task_context
        .resources
        .turn_runner
        .ask::<ReviewReply>(&arbiter, &request, slot.checkout.path())
        .await?;
    let is_urgent = task_context
        .state
        .item(&disputed)
        .is_some_and(Item::is_urgent);
    let ruling = turn
        .outcome
        .and_then(|reply| arbiters_choice(reply, disputed, is_urgent));
    Ok(match ruling {
        Ok((choice, reason)) => {
            let decision = Decision {
                by: Decider::Arbiter(turn.call),
                choice,
                reason,
            };
            TaskResult::new(
                RecordId::new(turn.fingerprint),
                Entry::Decision(decision),
                vec![request.key],
            )
        }
        Err(fault) => TaskResult {
            turns: vec![request.key],
            ..task_context.failed(turn.call, fault)
        },
    })
}

/// The arbiter's choice and its reason. A reply that dismisses the item but also objects or skips files is no
/// ruling, so a person decides.
fn arbiters_choice(
    reply: ReviewReply,
    disputed: ItemId,
    is_urgent: bool,
) -> Result<(Choice, String), Fault> {
    let no_ruling = |problem: &str| {
        Fault::new(
            Cause::Other,
            format!("it {problem} {disputed}. {}", clip(&reply.summary, 300)),
        )
    };
    let ruling = match reply.rulings.first() {
        Some(ruling) if !reply.says_incomplete => ruling,
        _ => return Err(no_ruling("did not rule on")),
    };
    let reason = if ruling.note.is_empty() {
        reply.summary.clone()
    } else {
        ruling.note.clone()
    };
    match ruling.disposition {
        Disposition::Upheld => Ok((Choice::Uphold(disputed), reason)),
        Disposition::Deferred if is_urgent => Ok((Choice::Uphold(disputed), reason)),
        _ if reply.objects() || !reply.unreviewed_files.is_empty() => {
            Err(no_ruling("gave no clear ruling on"))
        }
        Disposition::Resolved | Disposition::Deferred => Ok((Choice::Dismiss(disputed), reason)),
    }
}
