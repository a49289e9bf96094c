//! The crash matrix. The fakes count every turn, check, git write and GitHub write of a two-round
//! loop, and kill the tool just before or just after the Nth. The same command must then finish
//! the job as if nothing had happened.

use std::sync::Mutex;

use crate::support::*;

/// With the gate last, one thing happens at a time, so a turn is in flight only if it does the killing.
const FLAGS: &str = "--test-command gate --no-pre-review-tests --json";

#[derive(Clone, Copy, PartialEq)]
enum Scene {
    Local,
    Pull,
    /// The rerun has none of the first run's state.
    FreshRunner,
}

/// Returns false once there is no Nth moment.
fn survives_kill_at(scene: Scene, fatal: usize) -> bool {
    let mut world = World::new();
    let github = (scene != Scene::Local).then(|| world.github());
    let trap = Trap::set(&world, github.as_ref(), fatal);
    let command = format!(
        "{} {FLAGS}",
        if scene == Scene::Local {
            "review HEAD~1"
        } else {
            "pr 7"
        }
    );
    if let Some(undisturbed) = trap.run(&command) {
        undisturbed.exits(0);
        return false;
    }
    let moment = trap.moment();
    let posted = github.as_ref().map(GitHub::ledger).unwrap_or_default();
    if scene == Scene::FreshRunner {
        let fresh = world.root.join("fresh").display().to_string();
        world.set("AGENT_LOOP_STATE_DIR", &fresh);
    }
    let result = world.run(&command).exits(0).json();

    let branch = github
        .as_ref()
        .map_or(&world.place, |github| &github.origin);
    assert_eq!(
        (
            branch.git("show feature:calc.py").as_str(),
            branch.git("rev-list --count main..feature").as_str()
        ),
        (FIXED.trim_end(), "2"),
        "{moment}"
    );
    assert_eq!(
        (
            &result["round_number"],
            each(&result["resolved_items"], "item_id")
        ),
        (&json!(2), json!(["item-1"])),
        "{moment}"
    );
    let turns = world.turns();
    let ledger = match &github {
        Some(github) => github.ledger(),
        None => {
            let lines =
                std::fs::read_to_string(&world.state_files("ledger.jsonl")[0]).unwrap_or_default();
            let records = lines
                .lines()
                .filter_map(|line| serde_json::from_str::<Value>(line).ok());
            records
                .map(|it| format!("{}{}", it["kind"].as_str().unwrap_or_default(), it["round"]))
                .collect::<Vec<_>>()
                .join(" ")
        }
    };
    if scene == Scene::FreshRunner {
        // A fix that was pushed but not posted is then reviewed as anyone's push would be.
        assert!(
            [
                "reviewer1 coder2 reviewer2 gate2",
                "reviewer1 reviewer2 gate2"
            ]
            .contains(&ledger.as_str()),
            "{moment}: {ledger}"
        );
        for (record, turn) in [
            ("reviewer1", "rev1"),
            ("coder2", "dev1"),
            ("reviewer2", "rev2"),
        ] {
            assert!(
                !posted.contains(record) || turns.matches(turn).count() == 1,
                "{moment}: {turns}"
            );
        }
        return true;
    }
    assert_eq!(
        ledger,
        if scene == Scene::Local {
            "review1 fix2 review2 check2"
        } else {
            "reviewer1 coder2 reviewer2 gate2"
        },
        "{moment}"
    );
    let expected = ["rev1", "dev1", "rev2"].map(|turn| {
        if moment.contains(turn) {
            format!("{turn} {turn}")
        } else {
            turn.into()
        }
    });
    assert_eq!(turns, expected.join(" "), "{moment}");
    assert_eq!(
        (
            world.git("status --porcelain"),
            world
                .state_files(".json")
                .iter()
                .filter(|path| path.to_string_lossy().contains("/outbox/"))
                .count()
        ),
        (String::new(), 0)
    );
    true
}

fn matrix(scene: Scene) {
    at_every_moment(20, |fatal| survives_kill_at(scene, fatal));
}

#[test]
fn a_local_loop_survives_a_kill_at_every_moment() {
    matrix(Scene::Local);
}

#[test]
fn a_pull_requests_loop_survives_a_kill_at_every_moment() {
    matrix(Scene::Pull);
}

#[test]
fn a_fresh_runner_redoes_only_what_was_not_posted() {
    matrix(Scene::FreshRunner);
}

#[test]
fn a_killed_coder_keeps_its_edits_and_commits_and_its_locks_are_cleared() {
    let world = World::new();
    let place = world.place.clone();
    world.agent("dev", move |call| match call.prompt.contains("was interrupted") {
        true => honest_coder(call),
        false => format!("echo a > a.txt; git add a.txt; git commit -qm 'First half'; echo b > b.txt; : > .git/index.lock; kill -9 {}; sleep 30", place.pid()),
    });
    world.run("review").exits(-1);
    world.run("review").exits(0);
    assert_eq!(
        world
            .git("log --format=%s --name-only -2")
            .replace("\n\n", ": "),
        "Correct the sign: b.txt\ncalc.py\nFirst half: a.txt"
    );
}

#[test]
fn an_interrupted_fix_is_kept_aside_when_the_head_moves_on() {
    let world = World::new();
    world
        .agent("dev", |_| "echo a > half.txt; exit 1".into())
        .run("review")
        .exits(6);
    world.commit(&[("mine.txt", "x")]);
    world
        .agent("dev", honest_coder)
        .run("review")
        .exits(0)
        .says("kept aside");
    assert!(!world.repo.join("half.txt").exists());
}

#[test]
fn a_finished_reviewer_is_not_asked_again_after_a_kill_during_another() {
    let mut world = World::new();
    let github = world.github();
    let (place, (posted, wait)) = (world.place.clone(), std::sync::mpsc::channel());
    github.intercept(move |request, when| {
        (request.is_write() && when == When::After)
            .then(|| posted.send(()))
            .and(None)
    });
    let wait = Mutex::new(wait);
    world.agent("rev2", move |_| {
        wait.lock()
            .unwrap()
            .recv()
            .map(|()| format!("kill -9 {}", place.pid()))
            .unwrap()
    });
    world.run("pr-round --pr 7 --reviewers rev rev2").exits(-1);
    world
        .agent("rev2", Call::approve)
        .run("pr-round --pr 7 --reviewers rev rev2")
        .exits(0);
    assert_eq!(
        (world.calls("rev").len(), github.ledger().as_str()),
        (1, "reviewer1 reviewer1")
    );
}
