//! Nothing is merged over a person's objection, or over CI that never ran.

use crate::support::*;

const MERGE: &str = "pr 7 --auto-merge --ci-poll-interval-seconds 0.01 --ci-startup-timeout-seconds 0.05 --ci-timeout-seconds 0.1";
const CI_FILE: &str = ".github/workflows/ci.yml";

/// The reviewer approves, and a status that tests nothing has passed.
fn approved(base_files: &[(&str, &str)]) -> (World, GitHub) {
    let mut world = World::with_base(base_files);
    let github = world.github();
    world.agent("rev", Call::approve);
    github.set_checks(|_, _| vec![("cla by cla[bot]", "SUCCESS")]);
    (world, github)
}

#[test]
fn a_writers_request_for_changes_holds_until_that_writer_lifts_it() {
    let (world, github) = approved(&[]);
    github.write_as("bob", |it| {
        it.review_as("CHANGES_REQUESTED", "Not like this.")
    });
    github.write_as("bob", |it| it.review("And another thing."));
    github.write_as("carol", |it| it.review_as("APPROVED", ""));
    github.write_as("stranger", |it| it.review_as("CHANGES_REQUESTED", "No."));

    world
        .run(MERGE)
        .exits(5)
        .says("bob requests changes: \"Not like this.\"");
    for (command, code) in [
        ("pr 7", 5),
        ("status --pr 7 --exit-code", 5),
        ("verify --pr 7", 4),
    ] {
        let result = world.json(command, code);
        assert_eq!(
            json!([
                result["stop_reason"],
                result["ready_to_merge"],
                result["merge_command"],
                result["changes_requested_by"]
            ]),
            json!(["changes_requested", false, null, ["bob"]]),
            "{command}"
        );
    }
    assert_eq!(world.json("pr-round --pr 7", 0)["ready_to_merge"], false);
    assert!(github.hub().ci.merges.is_empty());

    github.write_as("bob", |it| it.review_as("APPROVED", ""));
    assert_eq!(
        (&world.json(MERGE, 0)["stop_reason"], world.turns().as_str()),
        (&json!("merged"), "rev1 dev1 rev2")
    );
}

#[test]
fn a_request_for_changes_that_comes_during_the_wait_for_ci_stops_the_merge() {
    let (world, github) = approved(&[]);
    github.set_checks(|_, ci| {
        vec![(
            "test",
            if ci.polls < 3 {
                "IN_PROGRESS"
            } else {
                "SUCCESS"
            },
        )]
    });
    let server = github.clone();
    github.intercept(move |_, when| {
        if when == When::After && server.hub().ci.polls == 2 {
            server.write_as("bob", |it| it.review_as("CHANGES_REQUESTED", "Wait."));
        }
        None
    });
    assert_eq!(
        world.json("pr 7 --auto-merge --ci-poll-interval-seconds 0.01", 5)["stop_reason"],
        "changes_requested"
    );
}

#[test]
fn a_workflow_with_no_check_run_is_not_green() {
    let (world, github) = approved(&[]);
    for (status, conclusion, reason, says) in [
        (
            "COMPLETED",
            Some("ACTION_REQUIRED"),
            "ci_stalled",
            "awaits approval",
        ),
        (
            "COMPLETED",
            Some("STARTUP_FAILURE"),
            "ci_stalled",
            "failed to start",
        ),
        ("IN_PROGRESS", None, "ci_pending", "has not finished"),
        (
            "A_STATE_OF_TOMORROW",
            None,
            "ci_pending",
            "has not finished",
        ),
    ] {
        github.hub().ci.suites = vec![suite(status, conclusion)];
        assert_eq!(
            world
                .run(&format!("{MERGE} --json"))
                .exits(6)
                .says(says)
                .json()["stop_reason"],
            reason
        );
    }
    // GitHub queues a suite for every installed app, and most never run anything.
    github.hub().ci.suites = vec![
        json!({"status": "QUEUED"}),
        suite("COMPLETED", Some("SUCCESS")),
    ];
    world.run(MERGE).exits(0);
}

#[test]
fn a_check_that_a_ruleset_requires_is_waited_for() {
    let (world, github) = approved(&[]);
    let parameters = json!({"required_status_checks": [{"context": "e2e"}]});
    github.hub().ci.rules = vec![
        json!({"type": "deletion"}),
        json!({"type": "required_status_checks", "parameters": parameters}),
    ];
    world.run(MERGE).exits(6).says("e2e");
    github.set_checks(|_, _| vec![("e2e", "SUCCESS")]);
    world.run(MERGE).exits(0);
}

#[test]
fn a_check_that_only_the_base_has_stops_a_merge_unless_its_filters_explain_it() {
    for (triggers, code) in [
        ("on: [push, pull_request]", 6),
        ("on: {pull_request: {paths: ['**.py']}}", 6),
        ("on: {not yaml", 6),
        ("on: {pull_request: {paths: ['docs/**']}}", 0),
        ("on: {push: {branches: [main]}}", 0),
    ] {
        let (world, github) = approved(&[(CI_FILE, triggers)]);
        github.set_checks(|source, _| {
            let on_the_base = source.is_empty().then_some(("test", "SUCCESS"));
            [("cla by cla[bot]", "SUCCESS")]
                .into_iter()
                .chain(on_the_base)
                .collect()
        });
        let ran = world.run(MERGE).exits(code);
        if code != 0 {
            ran.says("`ignored_checks`").says("--ignore-check test");
            world.run(&format!("{MERGE} --ignore-check test")).exits(0);
        }
    }
}

#[test]
fn a_workflow_for_pull_requests_that_never_started_stops_a_merge() {
    approved(&[(CI_FILE, "name: Tests\non: pull_request")])
        .0
        .run(MERGE)
        .exits(6)
        .says("Tests");
    let (world, github) =
        approved(&[(CI_FILE, "{name: Tests, on: pull_request, jobs: {test: {}}}")]);
    github.hub().ci.suites = vec![suite("COMPLETED", Some("SUCCESS"))];
    world.run(MERGE).exits(0);
    approved(&[(CI_FILE, "name: Release\non: release")])
        .0
        .run(MERGE)
        .exits(0);
}
