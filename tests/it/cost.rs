//! What a run costs, counted without a clock; and that the short cuts to a head never show an old one.

use std::time::Duration;

use crate::support::*;

/// The gits that a part of a `-v` log started with this verb.
fn gits(log: &str, verb: &str) -> usize {
    log.lines()
        .filter(|line| line.contains("\"git\"") && line.contains(&format!("[\\\"{verb}")))
        .count()
}

/// With `refs/pull/7/head` at the head, and a mirror that has fetched it.
fn warm(world: &mut World) -> GitHub {
    let github = world.github();
    github.origin.git("update-ref refs/pull/7/head feature");
    world.run("status --pr 7").exits(0);
    github.hub().requests.clear();
    github
}

#[test]
fn three_approvals_cost_five_requests_and_a_rerun_one() {
    let mut world = World::new();
    let github = warm(&mut world);
    let reviewers = ["rev", "rev2", "judge"];
    reviewers
        .iter()
        .for_each(|name| _ = world.agent(name, Call::approve));
    for requests in [5, 6] {
        world.run("pr 7 --reviewers rev rev2 judge").exits(0);
        assert_eq!(
            (
                github.hub().requests.len(),
                reviewers.map(|name| world.calls(name).len())
            ),
            (requests, [1; 3])
        );
    }
    let prompt = &world.calls("rev")[0].prompt;
    assert!(prompt.contains("+    return a - b") && prompt.len() <= 6_000);
}

#[test]
fn git_does_not_wait_for_the_api_in_a_known_repository() {
    let mut world = World::new();
    let github = warm(&mut world);
    let head = github.push("feature", &[("theirs.txt", "Theirs.\n")]);
    github.origin.git("update-ref refs/pull/7/head feature");
    let ran = world.run("status --pr 7 --json -v").exits(0);
    let (before_the_reply, _) = ran.stderr.split_once("GitHub request").unwrap();
    assert_eq!(
        (&ran.json()["head_sha"], gits(before_the_reply, "ls-remote")),
        (&json!(head), 1)
    );
}

#[test]
fn a_push_is_seen_while_the_pull_requests_own_ref_trails() {
    let mut world = World::new();
    let github = warm(&mut world);
    world.agent("rev", Call::approve).run("pr 7").exits(0);
    let head = github.push("feature", &[("theirs.txt", "Theirs.\n")]);
    assert_eq!(world.json("verify --pr 7", 4)["head_sha"], head);
}

#[test]
fn a_head_that_was_read_before_the_ledger_moved_on_is_read_again() {
    let mut world = World::new();
    let github = warm(&mut world);
    let old = github.head();
    world.run("pr 7").exits(0);
    let (new, other_machine) = (github.head(), github.clone());
    github
        .origin
        .git(&format!("update-ref refs/heads/feature {old}"));
    let push = format!("update-ref refs/heads/feature {new}");
    github.intercept(move |_, when| {
        if when == When::Before {
            // Time for git to have its look first.
            std::thread::sleep(Duration::from_millis(400));
            other_machine.origin.git(&push);
        }
        None
    });
    assert_eq!(world.json("verify --pr 7", 0)["head_sha"], new);
}

#[test]
fn a_late_round_starts_no_more_gits_than_an_early_one() {
    let world = World::new();
    world.agent("dev", |call| {
        call.write(
            "calc.py",
            &format!("{}step_{} = 0\n", call.read("calc.py"), call.round()),
        )
        .addressed()
    });
    // A new finding in every round would end the run as not converging.
    world.agent("rev", |call| match call.round() {
        1 => call.raise(&[sign_bug()]),
        9 => call.approve(),
        round if round % 2 == 0 => call.uphold(),
        round => call.raise(&[finding(
            "high",
            &format!("Step {round} is missing"),
            &format!("step_{} =", round - 1),
        )]),
    });
    let log = world.run("review --max-rounds 9 -v").exits(0).stderr;
    let by_round: Vec<usize> = log.split("\nRound ").map(|round| gits(round, "")).collect();
    assert!(
        by_round[3] > 0 && by_round[7] <= by_round[3],
        "{by_round:?}"
    );
}
