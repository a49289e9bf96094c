//! Each command and each stop reason, as a user meets it. After a change that is meant,
//! `UPDATE_EXPECT=1 cargo test --test it conversations` writes the snapshots again.
//!
//! Tasks that run at once print in any order. So these runs have one reviewer, and the gate comes last.

mod aliases;
mod daily;
mod discuss;
mod errors;
mod flows;
mod gates;
mod host;
mod issue_steps;
mod issues;
mod merging;
mod not_approved;
mod plan_steps;
mod pull_request;
mod pull_request_steps;
mod review;
mod setting_up;
mod threads;
mod unfinished;
mod work;

use std::path::Path;

use regex::Regex;

use crate::support::*;

/// The source of every conversation, with its snapshots.
#[expect(
    clippy::unwrap_used,
    reason = "a broken fixture should fail its test on the spot"
)]
fn snapshots() -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/conversations");
    let topics = files_under(&folder)
        .into_iter()
        .filter(|file| !file.ends_with("mod.rs"));
    topics
        .map(|file| std::fs::read_to_string(file).unwrap())
        .collect()
}

#[test]
fn every_command_has_a_conversation() {
    let help = World::new().run("--help").exits(0).stdout;
    let (groups, _) = help.split_once("\nOptions:").unwrap();
    let commands: Vec<&str> = groups
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !name.is_empty())
        .collect();
    assert!(
        commands.contains(&"review") && commands.contains(&"man"),
        "{commands:?}"
    );

    let snapshots = snapshots();
    let typed: Vec<&str> = snapshots
        .lines()
        .filter_map(|line| line.trim().strip_prefix("$ agent-loop ")?.split(' ').next())
        .collect();
    let missing: Vec<&str> = commands
        .into_iter()
        .filter(|command| !typed.contains(command))
        .collect();
    assert!(missing.is_empty(), "no conversation runs {missing:?}");
}

#[test]
fn every_stop_reason_has_a_conversation() {
    let (_, exit_codes) = include_str!("../../../docs/results.md")
        .split_once("| Exit | Meaning | `stop_reason` |")
        .unwrap();
    let cells = exit_codes.lines().filter_map(|row| row.split('|').nth(3));
    let reasons: Vec<&str> = cells
        .flat_map(|cell| cell.split('`').skip(1).step_by(2))
        .collect();
    assert!(
        reasons.contains(&"approved") && reasons.contains(&"interrupted"),
        "{reasons:?}"
    );

    let snapshots = snapshots();
    let ending = Regex::new(r#"(?:stop_reason=|"stop_reason": ")(\w+)"#).unwrap();
    let shown: Vec<String> = ending
        .captures_iter(&snapshots)
        .map(|found| found[1].to_owned())
        .collect();
    let missing: Vec<&str> = reasons
        .into_iter()
        .filter(|reason| !shown.contains(&reason.to_string()))
        .collect();
    assert!(missing.is_empty(), "no conversation ends in {missing:?}");
}
