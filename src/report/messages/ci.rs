//! What to say when a pull request's checks stand in the way, and the ways past them.

use super::Advice;
use crate::engine::ci::{CiJob, JobKind, MANAGED_STATUS};
use crate::engine::{FailedTurn, HeadStatus};
use crate::report::Commands;
use crate::text::{clip, list, one_line, shell_quote};

const MOST_NAMED: usize = 10;

pub fn job_lines(jobs: &[CiJob]) -> String {
    let line = |job: &CiJob| {
        let why = if job.kind == JobKind::Workflow {
            format!(" ({})", job.summary)
        } else {
            String::new()
        };
        format!("\n{}{why} {}", one_line(&job.name), job.url)
            .trim_end()
            .to_owned()
    };
    jobs.iter().take(MOST_NAMED).map(line).collect()
}

pub fn names_of<'a>(jobs: impl IntoIterator<Item = &'a CiJob>) -> Vec<String> {
    jobs.into_iter().map(|job| job.name.clone()).collect()
}

pub fn joined_names(names: &[String]) -> String {
    clip(&one_line(&list(names)), 500)
}

fn ignoring(names: &[String]) -> String {
    let flag = |name: &String| match shell_quote(name) {
        word if name.starts_with('-') => format!("--ignore-check={word}"),
        word => format!("--ignore-check {word}"),
    };
    names
        .iter()
        .take(MOST_NAMED)
        .map(flag)
        .collect::<Vec<_>>()
        .join(" ")
}

/// How to get past these checks. This is advice and seldom the next command, since following it
/// blindly would merge untested code.
fn way_past(names: &[String], head_status: &HeadStatus<'_>, commands: &Commands) -> String {
    // Managed CI waits for its status even if that status is ignored.
    let names: Vec<String> = names
        .iter()
        .filter(|name| *name != MANAGED_STATUS)
        .cloned()
        .collect();
    if names.is_empty() {
        return String::new();
    }
    let open = head_status.open_items();
    let item = open
        .iter()
        .find(|item| names.iter().any(|name| item.ci_check() == Some(name)));
    let dismissal = item.map(|item| {
        format!(
            "\nTo close only its finding: {} --dismiss {} --reason TEXT",
            commands.decide, item.id
        )
    });
    format!(
        "\nIf a check does not apply, leave it out with `ignored_checks` in the settings, or: {}{}",
        ignoring(&names),
        dismissal.unwrap_or_default()
    )
}

pub(super) fn pending(
    names: &[String],
    head_status: &HeadStatus<'_>,
    commands: &Commands,
) -> Advice {
    let head = head_status.subject_name();
    let message = if names.is_empty() {
        format!("The reviewers have no objection, but no check has appeared on {head}.")
    } else {
        let way = way_past(names, head_status, commands);
        format!(
            "The reviewers have no objection, but CI has not finished on {head}: {}.{way}",
            joined_names(names)
        )
    };
    Advice::new(message, commands.again.clone())
}

pub(super) fn not_run(
    names: &[String],
    head_status: &HeadStatus<'_>,
    commands: &Commands,
) -> Advice {
    let message = format!(
        "The reviewers have no objection, but CI has not run on {}. Skipped, or expected from the base or an earlier head and not there: {}.{}",
        head_status.subject_name(),
        joined_names(names),
        way_past(names, head_status, commands)
    );
    Advice::new(message, commands.again.clone())
}

pub(super) fn stalled(jobs: &[CiJob], head_status: &HeadStatus<'_>, commands: &Commands) -> Advice {
    let message = format!(
        "CI has stalled on {}, which is no fault of the code. Rerun or approve these checks on GitHub, then go on:{}{}",
        head_status.subject_name(),
        job_lines(jobs),
        way_past(&names_of(jobs), head_status, commands)
    );
    Advice::new(message, commands.again.clone())
}

pub(super) fn failed(
    jobs: &[CiJob],
    on_base: bool,
    head_status: &HeadStatus<'_>,
    commands: &Commands,
) -> Advice {
    let head = head_status.subject_name();
    let names = names_of(jobs);
    if jobs.iter().all(|job| head_status.has_dismissed(job)) {
        let message = format!(
            "CI fails on {head}:{}\n--dismiss keeps a failure from the coder, and only --ignore-check gets past it.",
            job_lines(jobs)
        );
        return Advice::new(message, format!("{} {}", commands.whole, ignoring(&names)));
    }
    let too = if on_base {
        " and on its base, so it is not the coder's to fix"
    } else {
        ""
    };
    let message = format!(
        "CI fails on {head}{too}:{}{}",
        job_lines(jobs),
        way_past(&names, head_status, commands)
    );
    Advice::new(message, commands.whole.clone())
}

pub(super) fn is_all_that_is_open(head_status: &HeadStatus<'_>) -> bool {
    let open = head_status.open_items();
    !open.is_empty() && open.iter().all(|item| item.ci_check().is_some())
}

/// A coder that finds nothing to fix has often met a flaky job.
pub(super) fn unfixed(
    turn: &FailedTurn,
    head_status: &HeadStatus<'_>,
    commands: &Commands,
) -> Advice {
    let open = head_status.open_items();
    let names: Vec<String> = open
        .iter()
        .filter_map(|item| item.ci_check())
        .map(Into::into)
        .collect();
    let uphold = open.first().map(|item| {
        format!(
            "\nTo ask the coder again: {} --uphold {}",
            commands.decide, item.id
        )
    });
    let message = format!(
        "No progress: {} changed nothing, and said: \"{}\"\nIf the code is not at fault, rerun {} on GitHub, then go on.{}{}",
        turn.call.seat,
        clip(&one_line(&turn.fault.message), 300),
        joined_names(&names),
        way_past(&names, head_status, commands),
        uphold.unwrap_or_default()
    );
    Advice::new(message, commands.again.clone())
}
