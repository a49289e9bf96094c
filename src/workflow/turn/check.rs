//! Runs the gate, or a finding's `repro` command, in a checkout of its own.

use std::path::Path;

use anyhow::{Context, Result};

use super::context::{RunResources, TaskContext, TaskResult};
use super::gate_env::{GateEnv, cannot_start};
use crate::config::CheckSpec;
use crate::engine::{
    Check, CheckResult, CheckStatus, Entry, Event, Item, ItemId, RecordId, id_text,
};
use crate::gate::{Finished, GateOutcome, Runner};
use crate::git::Pool;

/// If the gate cannot start, a step reports that in its result, and a loop fails with an error.
pub async fn run_gate(task_context: TaskContext, is_step: bool) -> Result<TaskResult> {
    let (command, outcome) = gate_with_progress(&task_context).await?;
    let folder = task_context.policy.test_workdir.as_deref();
    if !is_step && let Some(failed) = never_started(&task_context, &outcome, command, folder) {
        return Err(cannot_start(&failed.part.name, &failed.output_tail));
    }
    Ok(to_record(
        &task_context,
        Check::Gate,
        command,
        folder,
        &outcome,
    ))
}

/// Runs a gate that has just failed. The checks that pass this time are flaky.
pub async fn rerun_gate(task_context: TaskContext) -> Result<TaskResult> {
    let emit = &task_context.resources.turn_runner.emit;
    emit(Event::Note(
        "only the tests stand in the way; running them once more".into(),
    ));
    let (command, mut outcome) = gate_with_progress(&task_context).await?;
    if let Some(first) = task_context.head_status().gate() {
        outcome.mark_flaky(&first.parts);
    }
    let folder = task_context.policy.test_workdir.as_deref();
    Ok(to_record(
        &task_context,
        Check::Gate,
        command,
        folder,
        &outcome,
    ))
}

async fn gate_with_progress(task_context: &TaskContext) -> Result<(&str, GateOutcome)> {
    let command = task_context.policy.test_command.as_deref();
    let command = command.context("the check has no command")?;
    let run = async |runner: Runner<'_>| gate(task_context, runner).await;
    Ok((
        command,
        with_progress(task_context, "Tests", command, run).await?,
    ))
}

pub async fn run_repro(task_context: TaskContext, item: ItemId) -> Result<TaskResult> {
    let _job = task_context.resources.jobs.acquire().await?;
    let command = task_context
        .state
        .item(&item)
        .and_then(Item::repro)
        .context("the check has no command")?;
    let label = format!("Repro {item}");
    let outcome = with_progress(&task_context, &label, command, async |runner| {
        repro(&task_context, runner, command).await
    })
    .await?;
    Ok(to_record(
        &task_context,
        Check::Repro(item),
        command,
        None,
        &outcome,
    ))
}

/// The check that could not start, unless the command did start on an earlier head. In that case the change broke
/// the command, and it counts as an ordinary failure.
fn never_started<'a>(
    task_context: &TaskContext,
    outcome: &'a GateOutcome,
    command: &str,
    folder: Option<&Path>,
) -> Option<&'a Finished> {
    if task_context.state.has_run(command, folder) {
        return None;
    }
    outcome.not_started()
}

fn to_record(
    task_context: &TaskContext,
    check: Check,
    command: &str,
    folder: Option<&Path>,
    outcome: &GateOutcome,
) -> TaskResult {
    let not_started = never_started(task_context, outcome, command, folder);
    let has_setup_problem = outcome
        .failures()
        .any(|check| check.part.setup_problem.is_some());
    let result = CheckResult {
        check,
        command: command.to_owned(),
        folder: folder.map(Into::into),
        exit_code: outcome.exit_code(),
        output_tail: outcome.output_tail(),
        error: not_started.map(|failed| failed.output_tail.clone()),
        for_coder: task_context.policy.mode.loops() && !has_setup_problem,
        parts: outcome.parts(),
    };
    // A rerun with the same outcome is the same record. A change of outcome is a new one.
    let text = id_text::of_check_result(&result);
    let of_round = task_context
        .head_status()
        .round
        .into_iter()
        .flat_map(|round| &round.checks);
    let earlier: Vec<&CheckResult> = of_round
        .filter(|earlier| earlier.check == result.check)
        .collect();
    let repeats_the_last = earlier
        .last()
        .is_some_and(|last| id_text::of_check_result(last) == text);
    let place = earlier.len() - usize::from(repeats_the_last);
    let id = RecordId::new(task_context.key(&[&text, &place.to_string()]));
    TaskResult::new(id, Entry::Check(result), Vec::new())
}

/// Runs `work` as a task in the progress display, with a log folder of its own.
pub(super) async fn with_progress<T>(
    task_context: &TaskContext,
    label: &str,
    doing: &str,
    work: impl AsyncFnOnce(Runner<'_>) -> Result<T>,
) -> Result<T> {
    let RunResources {
        turn_runner,
        gate_env,
        ..
    } = &*task_context.resources;
    let printed = std::cell::Cell::new(0);
    let runner = Runner {
        settings: &turn_runner.settings,
        secrets: &gate_env.secrets,
        logs: &turn_runner.new_folder(&format!(
            "round-{}-{label}",
            task_context.head_status().round_number()
        ))?,
        runtimes: Some(&gate_env.runtimes),
        isolation: None,
        note: &|text| (turn_runner.emit)(Event::Note(text)),
        watch: &|check, output| {
            printed.set(printed.get() + output.len() as u64);
            let doing = Some(gate_env.secrets.scrub(&check.command));
            let label = label.into();
            let bytes = printed.get();
            (turn_runner.emit)(Event::TaskProgress {
                label,
                model: None,
                doing,
                tokens: None,
                bytes,
            });
        },
    };
    (turn_runner.emit)(Event::TaskStarted {
        label: label.into(),
        model: None,
        doing: gate_env.secrets.scrub(doing),
    });
    let result = work(runner).await;
    (turn_runner.emit)(Event::TaskEnded {
        label: label.into(),
    });
    result
}

/// Runs the gate on the head. An ordinary failure is then tried on the base, but a timeout or a leak is not risked
/// twice.
async fn gate(task_context: &TaskContext, runner: Runner<'_>) -> Result<GateOutcome> {
    let GateEnv {
        checkouts, on_base, ..
    } = &task_context.resources.gate_env;
    let head = task_context.revision(&task_context.subject.head);
    let mut outcome = checkouts.run_gate(runner, head).await?;
    let is_ordinary = |check: &Finished| {
        matches!(
            check.part.status,
            CheckStatus::Failed | CheckStatus::NotStarted
        )
    };
    let base = match &task_context.subject.base {
        Some(base) if !outcome.passed() && outcome.failures().all(is_ordinary) => base,
        _ => return Ok(outcome),
    };
    if !on_base.borrow().contains_key(base) {
        (runner.note)(format!(
            "the tests fail; trying them on the base, {}",
            base.short()
        ));
        let logs = runner.logs.join("base");
        let base_runner = Runner {
            logs: &logs,
            ..runner
        };
        match checkouts
            .run_gate(base_runner, task_context.revision(base))
            .await
        {
            Ok(outcome) => {
                on_base.borrow_mut().insert(base.clone(), outcome);
            }
            Err(error) => {
                (runner.note)(format!("the tests cannot be tried on the base: {error:#}"))
            }
        }
    }
    if let Some(on_base) = on_base.borrow().get(base) {
        outcome.compare(on_base);
    }
    Ok(outcome)
}

/// A reviewer wrote the command, so its checkout gets none of the user's files. A checkout that cannot be made ready
/// does not count as a reproduction: the gate reports it.
async fn repro(
    task_context: &TaskContext,
    runner: Runner<'_>,
    command: &str,
) -> Result<GateOutcome> {
    let RunResources {
        mirror, gate_env, ..
    } = &*task_context.resources;
    let checkouts = &gate_env.checkouts;
    let head = &task_context.subject.head;
    let slot = Pool::for_repros(mirror.home())
        .take(mirror, head, &[])
        .await?;
    let checkout = &slot.checkout;
    if let Err(error) = checkouts
        .fill(checkout, task_context.revision(head), runner.note)
        .await
    {
        return Ok(GateOutcome::unfit_checkout(&error));
    }
    let runner = Runner {
        runtimes: None,
        ..checkouts.isolated(runner, head).await?
    };
    let finished = match checkouts.set_up(runner, checkout, head).await? {
        Some(mut failed) => {
            failed.part.status = CheckStatus::NotStarted;
            failed.part.exit_code = None;
            Finished {
                output_tail: "the set-up command failed".into(),
                ..failed
            }
        }
        None => {
            let check = CheckSpec::new("repro", command);
            runner.run(&check, checkout.path(), Path::new("")).await?
        }
    };
    Ok(GateOutcome {
        checks: vec![finished],
    })
}
