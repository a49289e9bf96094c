//! What a coder gets for running tests, and the formatter that follows its turn.

use std::path::Path;

use anyhow::Result;

use super::check::with_progress;
use super::context::{RunResources, TaskContext};
use crate::config::{CheckSpec, FORMAT_COMMAND};
use crate::engine::{CheckStatus, Event, Sha};
use crate::gate::{Finished, Runtimes};
use crate::git::Checkout;
use crate::process::Environment;
use crate::prompt::testing::{Testing, advice};
use crate::text::{clip, one_line, shell_join, tail};

/// How many commands a coder is told the run times of.
const MOST_ADVISED: usize = 10;

pub struct Equipment {
    /// What the prompt says about running tests.
    pub advice: String,
    pub environment: Environment,
}

/// Fills a checkout that has just been reset. A coder can work without what is missing, so that is only noted.
pub async fn fill(task_context: &TaskContext, checkout: &Checkout, commit: &Sha) {
    let RunResources {
        turn_runner,
        gate_env,
        ..
    } = &*task_context.resources;
    let note = |text| (turn_runner.emit)(Event::Note(text));
    let filling = gate_env
        .checkouts
        .fill(checkout, task_context.revision(commit), &note);
    if let Err(error) = filling.await {
        note(format!("the coder's checkout is not whole: {error:#}"));
    }
}

/// Readies the coder's checkout of `commit` for running tests.
pub async fn equip(
    task_context: &TaskContext,
    checkout: &Checkout,
    commit: &Sha,
) -> Result<Equipment> {
    let RunResources {
        turn_runner,
        gate_env,
        ..
    } = &*task_context.resources;
    let checkouts = &gate_env.checkouts;
    let note = |text| (turn_runner.emit)(Event::Note(text));
    checkouts.copy_files(checkout, &note).await?;
    checkouts.make_python_environment(checkout, commit).await?;
    let mut failed = None;
    // The set-up is skipped if an interrupted turn left edits, since its changes could not be told from the
    // coder's.
    if let Some(command) = &task_context.settings().setup_command
        && !checkout.has_edits().await?
    {
        failed = with_progress(task_context, "Set-up", command, async |runner| {
            checkouts.set_up(runner, checkout, commit).await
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
    Ok(Equipment {
        advice: advise_coder(task_context, checkout.path(), failed.as_ref())?,
        environment: checkouts.environment(checkout, commit).await?,
    })
}

/// Runs `format_command` on what the coder left. A turn with no edits stays without, unless a check rewrote files.
pub async fn format(task_context: &TaskContext, checkout: &Checkout) -> Result<()> {
    let Some(command) = &task_context.settings().format_command else {
        return Ok(());
    };
    let head = &task_context.subject.head;
    let head_status = task_context.head_status();
    let mut parts = head_status.gate().into_iter().flat_map(|gate| &gate.parts);
    let is_unformatted = parts.any(|part| part.fails_the_gate() && !part.rewrote.is_empty());
    if !is_unformatted && !checkout.differs_from(head).await {
        return Ok(());
    }
    let checkouts = &task_context.resources.gate_env.checkouts;
    let check = CheckSpec::new(FORMAT_COMMAND, command);
    with_progress(task_context, "Format", command, async |runner| {
        let mut runner = checkouts.isolated(runner, head).await?;
        runner.runtimes = None;
        let Finished {
            part, output_tail, ..
        } = runner.run(&check, checkout.path(), Path::new("")).await?;
        // Some formatters exit with an error whenever they change a file. The gate decides.
        if part.status != CheckStatus::Passed {
            let said = one_line(tail(&output_tail, 300));
            (runner.note)(format!("format_command {}: {said}", part.status));
        }
        Ok(())
    })
    .await
}

/// What a prompt says about running tests in the tree at `root`.
pub fn advise_coder(
    task_context: &TaskContext,
    root: &Path,
    failed_setup: Option<&Finished>,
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
        wrapper: shell_join(wrapper.map(Path::to_string_lossy)),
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
