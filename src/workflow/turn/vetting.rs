//! The coder's turn where a bot is seated. Each push costs a review, so a fix passes the gate first.

use anyhow::Result;

use super::check;
use super::context::{TaskContext, TaskResult};
use crate::engine::bots::items_to_fix;
use crate::engine::{Cause, Entry, Event, FailedTurn, Fault, Fix, RecordId, Subject};
use crate::prompt;
use crate::prompt::ItemBrief;
use crate::report::threads::{Phase, by_severity};
use crate::text::tail;

/// The items that the coder is given in this turn, each with what the judge thinks of it.
pub fn briefs_to_fix(task_context: &TaskContext) -> Vec<ItemBrief> {
    let items = items_to_fix(&task_context.head_status(), &task_context.opinions);
    let mut briefs = prompt::first_batch(&items, task_context.settings().prompt_budget * 5 / 8);
    for brief in &mut briefs {
        if let Some(opinion) = task_context.opinions.get(&brief.id) {
            brief.text += &format!("\nA second opinion calls it {opinion}");
        }
    }
    briefs
}

/// Runs the coder's turn, then the gate on its fix. A fix that fails the gate becomes a failed turn.
pub async fn vetted(
    task_context: TaskContext,
    phase: Phase,
    turn: impl Future<Output = Result<TaskResult>>,
) -> Result<TaskResult> {
    let emit = &task_context.resources.turn_runner.emit;
    let mirror = &task_context.resources.mirror;
    let items = items_to_fix(&task_context.head_status(), &task_context.opinions);
    emit(phase.say(&format!("fixing {}", by_severity(&items))));
    let done = turn.await?;
    let Entry::Fix(Fix {
        commits: Some(commits),
        response,
        ..
    }) = &done.entry
    else {
        return Ok(done);
    };
    let fix = &commits.to;
    if let Some(command) = &task_context.policy.test_command {
        emit(phase.say(&format!("verifying {} with `{command}`", fix.short())));
        let on_fix = TaskContext {
            subject: Subject {
                head: fix.clone(),
                ..task_context.subject.clone()
            },
            ..task_context.clone()
        };
        let Entry::Check(result) = check::run_gate(on_fix, true).await?.entry else {
            anyhow::bail!("the checks gave no result")
        };
        emit(phase.say(&format!("verification {}", result.summary())));
        if !result.passed() {
            emit(Event::Note(format!(
                "the fix {} is kept aside. To take it: {}",
                fix.short(),
                mirror.how_to_take(fix)
            )));
            let message = format!(
                "the tests {} on {}\n{}",
                result.summary(),
                fix.short(),
                tail(&result.output_tail, 3_000)
            );
            let fault = Fault::new(Cause::Rejected, message);
            let entry = Entry::FailedTurn(FailedTurn {
                call: response.call.clone(),
                fault,
            });
            // The rejection gets an id of its own, since the same fix may pass later and must then be a new record.
            return Ok(TaskResult {
                id: RecordId::of(&[done.id.as_str(), "rejected"]),
                entry,
                ..done
            });
        }
    }
    emit(phase.say(&format!("pushing {}", fix.short())));
    Ok(done)
}
