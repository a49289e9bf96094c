//! Turns the result of a check on GitHub, or a conflict with the base, into a record.

use crate::engine::ci::{CiJob, Progress};
use crate::engine::{Check, CheckResult, Entry, RecordId};
use crate::text::{clip, pattern, printable, tail};
use crate::workflow::targets::Conversation;
use crate::workflow::turn::context::{TaskContext, TaskResult};

const LOG_BYTES: usize = 6_000;

pub async fn job_result(
    task_context: &TaskContext,
    conversation: &Conversation,
    job: &CiJob,
) -> TaskResult {
    let passed = job.progress == Progress::Passed;
    let log = match job.log {
        Some(id) if !passed => conversation.client.job_log(&conversation.thread, id).await,
        _ => None,
    };
    let output = log
        .as_deref()
        .map(relevant_end)
        .filter(|end| !end.is_empty())
        .unwrap_or_else(|| clip(&job.summary, LOG_BYTES));
    result(
        task_context,
        Check::Ci(job.name.clone()),
        job.name.clone(),
        passed,
        &format!("{output}\n{}", job.url),
    )
}

pub fn merge_result(
    task_context: &TaskContext,
    conversation: &Conversation,
    files: &[String],
) -> TaskResult {
    let base = conversation
        .thread
        .pull
        .as_ref()
        .map(|pull| pull.base_branch.clone())
        .unwrap_or_default();
    let text = format!(
        "Merge {base} ({}) and resolve:\n{}",
        task_context.base_tip.short(),
        clip(&files.join("\n"), LOG_BYTES)
    );
    result(task_context, Check::Merge, base, files.is_empty(), &text)
}

fn result(
    task_context: &TaskContext,
    check: Check,
    command: String,
    passed: bool,
    failure: &str,
) -> TaskResult {
    let earlier = task_context
        .head_status()
        .round
        .iter()
        .flat_map(|round| &round.checks)
        .filter(|earlier| earlier.check == check)
        .count();
    let id =
        RecordId::new(task_context.key(&[check.item().as_str(), &format!("{passed} {earlier}")]));
    let result = CheckResult {
        command,
        folder: None,
        parts: Vec::new(),
        exit_code: Some(i32::from(!passed)),
        output_tail: if passed {
            String::new()
        } else {
            task_context
                .resources
                .turn_runner
                .secrets
                .scrub(failure.trim())
        },
        error: None,
        // The engine asks to record a failure only if the failure is to become an item for the coder.
        for_coder: true,
        check,
    };
    TaskResult::new(id, Entry::Check(result), Vec::new())
}

/// The end of a log up to its last error, without timestamps. What follows the error is only the job's clean-up.
fn relevant_end(log: &str) -> String {
    let error = log.rfind("##[error]").map(|start| {
        log[start..]
            .find('\n')
            .map_or(log.len(), |length| start + length)
    });
    let end = printable(tail(&log[..error.unwrap_or(log.len())], 4 * LOG_BYTES));
    let bare = pattern!(r"(?m)^\x{feff}?[0-9-]{10}T[0-9:.]+Z ").replace_all(&end, "");
    tail(bare.trim(), LOG_BYTES).to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_log_is_cut_at_its_last_error() {
        let log = "2026-01-01T00:00:00.1Z \x1b[31mFAILED\x1b[0m add\r\n2026-01-01T00:00:00.2Z ##[error]Exit 1.\n2026-01-01T00:00:00.3Z Cleaning up";
        assert_eq!(super::relevant_end(log), "FAILED add\n##[error]Exit 1.");
    }
}
