//! The pull request as the interface: what a teammate reads there, and what they can do from there.

mod change_requests;
mod current_branch;
mod kills;
mod reading;
mod rulings;
mod workflows;

use crate::support::*;

/// A pull request on which the coder disputes item-1, and the reviewer upholds it.
fn disputed() -> (World, GitHub) {
    let mut world = World::new();
    let github = world.github();
    world.agent("dev", |call| call.dispute("It is meant to subtract."));
    world.run("pr 7").exits(5);
    (world, github)
}

fn status_comments(github: &GitHub, number: u64) -> Vec<String> {
    let mut shown = github.shown(number);
    shown.retain(|text| text.starts_with("### agent-loop"));
    shown
}

#[track_caller]
fn status(github: &GitHub) -> String {
    let all = status_comments(github, 7);
    assert_eq!(all.len(), 1, "{all:#?}");
    all[0].clone()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
