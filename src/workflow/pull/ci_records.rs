//! Turns the result of a check on GitHub, or a conflict with the base, into a record.

use crate::engine::ci::{CiJob, Progress};
use crate::engine::{Check, CheckResult, Entry, RecordId};
use crate::text::{clip, pattern, printable, tail};
use crate::workflow::targets::Conversation;
use crate::workflow::turn::context::{TaskContext, TaskResult};

const LOG_BYTES: usize = 6_000;

pub async fn job_result(
    stage: &TaskContext,
    conversation: &Conversation,
    job: &CiJob,
) -> TaskResult {
    let passed = job.progress == Progress::Passed;
    let log = match job.log.filter(|_| !passed) {
        Some(id) => conversation.client.job_log(&conversation.thread, id).await,
        None => None,
    };
    let said = log
        .as_deref()
        .map(relevant_end)
        .filter(|end| !end.is_empty())
        .unwrap_or_else(|| clip(&job.summary, LOG_BYTES));
    result(
        stage,
        Check::Ci(job.name.clone()),
        job.name.clone(),
        passed,
        &format!("{said}\n{}", job.url),
    )
}

pub fn merge_result(
    stage: &TaskContext,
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
        stage.base_tip.short(),
        clip(&files.join("\n"), LOG_BYTES)
    );
    result(stage, Check::Merge, base, files.is_empty(), &text)
}

fn result(
    stage: &TaskContext,
    check: Check,
    command: String,
    passed: bool,
    failure: &str,
) -> TaskResult {
    let earlier = stage
        .head_status()
        .round
        .iter()
        .flat_map(|round| &round.checks)
        .filter(|it| it.check == check)
        .count();
    let id = RecordId::new(stage.key(&[check.item().as_str(), &format!("{passed} {earlier}")]));
    let result = CheckResult {
        command,
        folder: None,
        parts: Vec::new(),
        exit_code: Some(i32::from(!passed)),
        output_tail: if passed {
            String::new()
        } else {
            stage.resources.turn_runner.secrets.scrub(failure.trim())
        },
        error: None,
        // The engine asks for no record of a failure that is not to be an item.
        for_coder: true,
        check,
    };
    TaskResult::new(id, Entry::Check(result), Vec::new())
}

/// A job goes on to clean up after the step that failed.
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
