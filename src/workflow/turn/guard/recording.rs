//! Makes the guard's record, after a run of the earlier tests on the new code if that is due.

use anyhow::Result;

use crate::engine::judge::tamper::{EarlierTests, Trial};
use crate::engine::{Entry, Finding, Raised, RecordId};
use crate::gate::Runner;
use crate::workflow::turn::check;
use crate::workflow::turn::context::{TaskContext, TaskResult};

pub async fn record_hits(
    task_context: TaskContext,
    mut findings: Vec<Finding>,
    earlier_tests: Option<EarlierTests>,
) -> Result<TaskResult> {
    if let Some(earlier_tests) = earlier_tests {
        let doing = format!(
            "running those of {} on the new code",
            earlier_tests.commit.short()
        );
        let run =
            async |runner: Runner<'_>| try_on_new_code(&task_context, runner, &earlier_tests).await;
        let trial = check::with_progress(&task_context, "Earlier tests", &doing, run).await?;
        earlier_tests.add_evidence(&trial, &mut findings);
    }
    // The hits quote the change, which may hold a secret.
    let secrets = &task_context.resources.gate_env.secrets;
    for hit in &mut findings {
        hit.title = secrets.scrub(&hit.title);
        hit.detail = secrets.scrub(&hit.detail);
        hit.quote = hit.quote.as_ref().map(|quote| secrets.scrub(quote));
    }
    let raised = Raised {
        findings,
        ..Raised::default()
    };
    let id = RecordId::new(task_context.key(&["guard"]));
    Ok(TaskResult::new(id, Entry::Guard(raised), Vec::new()))
}

/// A failure says most about the edits to the tests if the gate passes with them.
async fn try_on_new_code(
    task_context: &TaskContext,
    runner: Runner<'_>,
    earlier_tests: &EarlierTests,
) -> Result<Trial> {
    let resources = &task_context.resources;
    let checkouts = &resources.gate_env.checkouts;
    let head = &task_context.subject.head;
    let mixed = resources
        .mirror
        .with_files_of(head, &earlier_tests.commit, &earlier_tests.paths)
        .await?;
    let earlier = checkouts
        .run_gate(runner, task_context.revision(&mixed))
        .await?;
    if earlier.passed() {
        return Ok(Trial::Passed);
    }
    let logs = runner.logs.join("edited");
    let runner = Runner {
        logs: &logs,
        ..runner
    };
    if checkouts
        .run_gate(runner, task_context.revision(head))
        .await?
        .passed()
    {
        Ok(Trial::Failed(earlier.output_tail()))
    } else {
        Ok(Trial::BothFailed(earlier.output_tail()))
    }
}
