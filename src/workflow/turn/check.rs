//! Runs the gate, or a finding's `repro` command, in a checkout of its own.

use std::path::Path;

use anyhow::{Context, Result};

use super::context::{RunResources, TaskContext, TaskResult};
use super::gate_env::cannot_start;
use crate::config::CheckSpec;
use crate::engine::{
    Check, CheckResult, CheckStatus, Entry, Event, Item, ItemId, RecordId, Sha, id_text,
};
use crate::gate;
use crate::gate::{GateOutcome, Runner, Runtimes};
use crate::git::{Checkout, Pool};
use crate::prompt::testing::{Testing, advice};
use crate::text::{clip, one_line, tail};

/// How many commands a coder is told the run times of.
const MOST_ADVISED: usize = 10;

/// If the gate cannot start, a step reports that in its result, and a loop fails with an error.
pub async fn run_gate(task_context: TaskContext, is_step: bool) -> Result<TaskResult> {
    let policy = &task_context.policy;
    let command = policy
        .test_command
        .as_deref()
        .context("the check has no command")?;
    let folder = policy.test_workdir.as_deref();
    let outcome = with_progress(&task_context, "Tests", command, async |runner| {
        gate(&task_context, runner).await
    })
    .await?;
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
) -> Option<&'a gate::Finished> {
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
    let result = CheckResult {
        check,
        command: command.to_owned(),
        folder: folder.map(Into::into),
        exit_code: outcome.exit_code(),
        output_tail: outcome.output_tail(),
        error: not_started.map(|failed| failed.output_tail.clone()),
        for_coder: task_context.policy.mode.loops(),
        parts: outcome
            .checks
            .iter()
            .map(|check| check.part.clone())
            .collect(),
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
async fn with_progress<T>(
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
    let mut outcome = gate_on(&task_context.resources, runner, &task_context.subject.head).await?;
    let is_ordinary_failure = !outcome.passed()
        && outcome
            .failures()
            .all(|check| check.part.status == CheckStatus::Failed);
    let base = match &task_context.subject.base {
        Some(base) if is_ordinary_failure => base,
        _ => return Ok(outcome),
    };
    let known = &task_context.resources.gate_env.on_base;
    if !known.borrow().contains_key(base) {
        (runner.note)(format!(
            "the tests fail; trying them on the base, {}",
            base.short()
        ));
        let logs = runner.logs.join("base");
        let base_runner = Runner {
            logs: &logs,
            ..runner
        };
        match gate_on(&task_context.resources, base_runner, base).await {
            Ok(on_base) => {
                known.borrow_mut().insert(base.clone(), on_base);
            }
            Err(error) => {
                (runner.note)(format!("the tests cannot be tried on the base: {error:#}"))
            }
        }
    }
    if let Some(on_base) = known.borrow().get(base) {
        outcome.compare(on_base);
    }
    Ok(outcome)
}

async fn gate_on(
    RunResources {
        mirror, gate_env, ..
    }: &RunResources,
    runner: Runner<'_>,
    commit: &Sha,
) -> Result<GateOutcome> {
    let tree = mirror.tree(commit).await?;
    if let Some(pass) = gate_env.passes.find(&tree) {
        return Ok(pass);
    }
    let slot = Pool::for_gates(mirror.home())
        .take(mirror, commit, &[])
        .await?;
    gate_env
        .copy_files_into(&slot.checkout, runner.note)
        .await?;
    let outcome = match failed_setup(runner, &slot.checkout).await? {
        Some(failed) => GateOutcome {
            checks: vec![failed],
        },
        None => {
            runner
                .run_all(&runner.settings.gate_checks(), slot.checkout.path())
                .await?
        }
    };
    slot.checkout.remove_copied_files()?;
    gate_env.passes.keep(&tree, &outcome)?;
    Ok(outcome)
}

/// A reviewer wrote the command, so its checkout gets none of the user's files. A failed set-up does not count as a
/// reproduction: the gate reports it.
async fn repro(
    task_context: &TaskContext,
    runner: Runner<'_>,
    command: &str,
) -> Result<GateOutcome> {
    let mirror = &task_context.resources.mirror;
    let slot = Pool::for_repros(mirror.home())
        .take(mirror, &task_context.subject.head, &[])
        .await?;
    let runner = Runner {
        runtimes: None,
        ..runner
    };
    let finished = match failed_setup(runner, &slot.checkout).await? {
        Some(mut failed) => {
            failed.part.status = CheckStatus::NotStarted;
            failed.part.exit_code = None;
            gate::Finished {
                output_tail: "the set-up command failed".into(),
                ..failed
            }
        }
        None => {
            runner
                .run(
                    &CheckSpec::new("repro", command),
                    slot.checkout.path(),
                    Path::new(""),
                )
                .await?
        }
    };
    Ok(GateOutcome {
        checks: vec![finished],
    })
}

async fn failed_setup(runner: Runner<'_>, checkout: &Checkout) -> Result<Option<gate::Finished>> {
    Ok(gate::set_up(runner, checkout)
        .await?
        .filter(|finished| finished.part.fails_the_gate()))
}

/// Readies the coder's checkout for running tests, and returns what its prompt says about them.
pub async fn equip_coder(task_context: &TaskContext, checkout: &Checkout) -> Result<String> {
    let RunResources {
        turn_runner,
        gate_env,
        ..
    } = &*task_context.resources;
    let note = |text| (turn_runner.emit)(Event::Note(text));
    gate_env.copy_files_into(checkout, &note).await?;
    let mut failed = None;
    // The set-up is skipped if an interrupted turn left edits, since its changes could not be told from the
    // coder's.
    if let Some(command) = &task_context.settings().setup_command
        && !checkout.has_edits().await?
    {
        failed = with_progress(task_context, "Set-up", command, async |runner| {
            failed_setup(runner, checkout).await
        })
        .await?;
        checkout.discard_edits().await?;
    }
    if let Some(failed) = &failed {
        note(format!(
            "setup_command {} in the coder's checkout",
            failed.part.status
        ));
    }
    advise_coder(task_context, checkout.path(), failed.as_ref())
}

/// What a prompt says about running tests in the tree at `root`.
pub fn advise_coder(
    task_context: &TaskContext,
    root: &Path,
    failed_setup: Option<&gate::Finished>,
) -> Result<String> {
    let gate_env = &task_context.resources.gate_env;
    let settings = task_context.settings();
    let binary = std::env::current_exe()
        .ok()
        .filter(|path| path.exists())
        .unwrap_or_else(|| "agent-loop".into());
    let wrapper = [
        &binary,
        Path::new("run-tests"),
        Path::new("--memory-dir"),
        gate_env.runtimes.dir(),
    ];
    advice(&Testing {
        wrapper: shell_words::join(wrapper.map(Path::to_string_lossy)),
        ceiling_seconds: settings.test_ceiling().as_secs(),
        learned: gate_env
            .secrets
            .scrub(&learned_timeouts(task_context, root)),
        test_command: task_context.policy.test_command.as_deref(),
        test_workdir: task_context.policy.test_workdir.as_deref(),
        failed_setup: failed_setup.map(|failed| tail(&failed.output_tail, 1_500).into()),
    })
}

fn learned_timeouts(task_context: &TaskContext, root: &Path) -> String {
    let ceiling = task_context.settings().test_ceiling();
    let sandboxed = Runtimes::within(root);
    let mut seen = Vec::new();
    let mut lines = Vec::new();
    let shared = &task_context.resources.gate_env.runtimes;
    let timeouts = sandboxed
        .advice(root, ceiling)
        .chain(shared.advice(root, ceiling));
    for (test, timeout) in timeouts {
        if lines.len() < MOST_ADVISED && !seen.contains(&test) {
            let place = if test.folder.as_os_str().is_empty() {
                String::new()
            } else {
                format!(" (in {})", test.folder.display())
            };
            lines.push(format!(
                "{} for {}{place}",
                timeout.as_secs(),
                clip(&one_line(&test.command), 300)
            ));
            seen.push(test);
        }
    }
    lines.join("\n")
}
