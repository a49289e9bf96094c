//! From approved to merged: conflicts, CI and the merge.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::*;

const MERGE: &str = "pr 7 --auto-merge --ci-poll-interval-seconds 0.01";
const WORKFLOW: &str = include_str!("../../docs/samples/managed-ci.yml");

/// The reviewer sees nothing wrong, and CI is as given.
fn lenient(
    checks: impl Fn(&str, &Ci) -> Vec<(&'static str, &'static str)> + Send + Sync + 'static,
) -> (World, GitHub) {
    let mut world = World::new();
    let github = world.github();
    world.agent("rev", Call::approve);
    github.set_checks(checks);
    (world, github)
}

fn catches_the_bug(source: &str, ci: &Ci) -> Vec<(&'static str, &'static str)> {
    let state = if source.contains("a - b") {
        "FAILURE"
    } else {
        "SUCCESS"
    };
    vec![(
        "test",
        if source.contains("a + b") && ci.polls < 4 {
            "IN_PROGRESS"
        } else {
            state
        },
    )]
}

fn green(_: &str, _: &Ci) -> Vec<(&'static str, &'static str)> {
    vec![("test", "SUCCESS")]
}

#[test]
fn a_red_check_is_fixed_and_the_head_that_passed_is_merged() {
    let (world, github) = lenient(catches_the_bug);
    let result = world.json(MERGE, 0);
    assert_eq!(
        (
            &result["stop_reason"],
            &result["merge_command"],
            each(&result["resolved_items"], "title")
        ),
        (
            &json!("merged"),
            &Value::Null,
            json!(["The check fails: test"])
        )
    );
    assert_eq!(
        (github.hub().ci.merges.clone(), world.turns().as_str()),
        (vec![(github.head(), "squash".into())], "rev1 dev1 rev2")
    );
    let prompt = &world.calls("dev")[0].prompt;
    assert!(
        prompt.contains(
            "add(1, 2) gave -1\n##[error]Exit 1.\nhttps://github.com/acme/app/actions/runs/4/job/5"
        ) && !prompt.contains("Cleaning up")
    );
    assert_eq!(world.json(MERGE, 0)["stop_reason"], "merged");
    world.run("pr 7").exits(1).says("already merged");
}

#[test]
fn nothing_merges_or_waits_without_being_told_to() {
    let (world, github) = lenient(|source, _| {
        vec![(
            "test",
            if source.contains("a - b") {
                "FAILURE"
            } else {
                "IN_PROGRESS"
            },
        )]
    });
    let round = world.json("pr-round --pr 7", 0);
    assert_eq!(
        (&round["state"], &round["ci"]["state"]),
        (&json!("approved"), &json!("failed"))
    );
    for result in [round, world.json("status --pr 7", 0)] {
        assert_eq!(
            (
                &result["ready_to_merge"],
                &result["merge_command"],
                next_command(&result)
            ),
            (
                &json!(false),
                &Value::Null,
                "pr-fix --pr 7 --json --repo acme/app"
            )
        );
    }
    assert_eq!(world.json("pr-fix --pr 7", 0)["addressed_item_count"], 1);
    assert_eq!(world.json("pr 7", 6)["stop_reason"], "ci_pending");
    github.hub().ci.polls = 0;
    github.set_checks(catches_the_bug);
    let result = world.json(
        "pr 7 --watch-pending-ci --ci-poll-interval-seconds 0.01 --merge-method rebase",
        0,
    );
    assert_eq!(
        result["merge_command"],
        format!(
            "gh pr merge https://github.com/acme/app/pull/7 --rebase --match-head-commit {}",
            github.head()
        )
    );
    world
        .run("pr 7 --auto-merge --dry-run")
        .exits(0)
        .says("would merge");
    assert!(github.hub().ci.merges.is_empty());
}

#[test]
fn a_push_between_approval_and_merge_is_reviewed_first() {
    let (world, github) = lenient(green);
    let (colleague, is_first) = (github.clone(), AtomicBool::new(true));
    github.intercept(move |request, _| {
        (request.method == "PUT" && is_first.swap(false, Ordering::SeqCst))
            .then(|| colleague.push("feature", &[("late.txt", "x")]))
            .and(None)
    });
    world.run(MERGE).exits(0);
    assert_eq!(
        (github.hub().ci.merges.clone(), world.turns().as_str()),
        (vec![(github.head(), "squash".into())], "rev1 rev2")
    );
}

#[test]
fn a_merge_that_landed_behind_a_502_is_a_merge() {
    let (world, github) = lenient(green);
    github.intercept(|request, when| {
        (request.method == "PUT" && when == When::After).then(|| Fault::status(502))
    });
    assert_eq!(world.json(MERGE, 0)["stop_reason"], "merged");
}

#[test]
fn what_is_not_the_coders_fault_stops_the_run_without_a_turn() {
    for (state, flags, code, reason, says) in [
        ("CANCELLED", "", 6, "ci_stalled", "actions/runs/4"),
        (
            "QUEUED",
            "--ci-queued-grace-seconds 0.05",
            6,
            "ci_stalled",
            "actions/runs/4",
        ),
        (
            "IN_PROGRESS",
            "--ci-timeout-seconds 0.05",
            6,
            "ci_pending",
            "has not finished",
        ),
        ("FAILURE", "", 4, "gate_failed", "and on its base"),
    ] {
        let (world, github) = lenient(move |_, _| vec![("lint", "SUCCESS"), ("test", state)]);
        let result = world
            .run(&format!("{MERGE} {flags} --json"))
            .exits(code)
            .says(says)
            .json();
        assert_eq!(
            (
                &result["stop_reason"],
                &result["ready_to_merge"],
                world.turns().as_str()
            ),
            (&json!(reason), &json!(false), "rev1")
        );
        assert!(github.hub().ci.merges.is_empty());
        world.run(&format!("{MERGE} --ignore-check test")).exits(0);
    }
}

#[test]
fn no_checks_is_success_only_where_there_is_no_sign_of_any() {
    let patient = format!("{MERGE} --ci-startup-timeout-seconds 0.05 --ci-timeout-seconds 0.1");
    let (world, github) = lenient(|source, _| {
        if source.is_empty() {
            vec![("test", "SUCCESS")]
        } else {
            Vec::new()
        }
    });
    world
        .run(&patient)
        .exits(6)
        .says("CI has not run")
        .says("--ignore-check test");
    github.set_checks(|_, _| vec![("lint", "SUCCESS")]);
    github.hub().ci.required = vec!["test"];
    world
        .run(&patient)
        .exits(6)
        .says("has not finished on")
        .says("test");
    github.set_checks(|source, _| {
        vec![(
            if source.is_empty() {
                "deploy"
            } else {
                "agent-loop verify"
            },
            "FAILURE",
        )]
    });
    github.hub().ci.required.clear();
    world
        .run(&format!("{patient} --ignore-check deploy"))
        .exits(0)
        .says("taken to have no CI");
}

#[test]
fn a_skipped_check_proves_nothing() {
    let (world, github) = lenient(|_, _| vec![("test", "SKIPPED")]);
    world
        .run(&format!("{MERGE} --ci-startup-timeout-seconds 0.01"))
        .exits(6)
        .says("CI has not run");
    github.hub().pull = json!({"labels": {"nodes": [{"name": "agent-loop-managed"}]}});
    world.run(MERGE).exits(2).says("add --managed-ci");
}

#[test]
fn ignoring_a_check_closes_its_item_without_a_turn() {
    let (world, github) = lenient(|source, _| {
        vec![
            ("lint", "SUCCESS"),
            (
                "flaky",
                if source.is_empty() {
                    "SUCCESS"
                } else {
                    "FAILURE"
                },
            ),
        ]
    });
    world.agent("dev", Call::addressed);
    world
        .run(MERGE)
        .exits(4)
        .says("rerun flaky on GitHub")
        .says("--ignore-check flaky")
        .says("--dismiss item-ci-");
    let result = world.json(&format!("{MERGE} --ignore-check flaky"), 0);
    assert_eq!(
        (
            each(&result["dismissed_items"], "title"),
            github.hub().ci.merges.len(),
            world.turns().as_str()
        ),
        (json!(["The check fails: flaky"]), 1, "rev1 dev1")
    );
}

#[test]
fn protection_is_named_and_never_tested() {
    let (world, github) = lenient(green);
    for (obstacles, flags, says) in [
        (json!({"isDraft": true}), "", "it is a draft"),
        (
            json!({"reviewDecision": "REVIEW_REQUIRED"}),
            "",
            "needs a person's approval",
        ),
        (json!({"isMergeQueueEnabled": true}), "", "merge queue"),
        (json!({"mergeStateStatus": "BEHIND"}), "", "up to date"),
        (
            json!({"mergeStateStatus": "BLOCKED"}),
            "",
            "a rule of its base is not met",
        ),
        (
            json!({"mergeStateStatus": "UNKNOWN"}),
            "",
            "has not yet found",
        ),
        (
            json!({}),
            "--merge-method merge",
            "does not allow that merge method",
        ),
    ] {
        github.hub().ci.obstacles = obstacles;
        world
            .run(&format!("{MERGE} {flags}"))
            .exits(5)
            .says(says)
            .says("To merge: gh pr merge");
    }
    assert!(
        github
            .hub()
            .requests
            .iter()
            .all(|request| request.method != "PUT")
    );
}

fn conflicting() -> (World, GitHub) {
    let (world, github) = lenient(green);
    github.push_to(
        "main",
        "main",
        &[
            ("calc.py", "def negate(a):\n    return -a\n"),
            ("other.txt", "x"),
        ],
    );
    (world, github)
}

fn resolves(call: &Call) -> String {
    let is_marker = |line: &&str| {
        ["<<<<<<<", "|||||||", "=======", ">>>>>>>"]
            .iter()
            .any(|marker| line.starts_with(marker))
    };
    call.write(
        "calc.py",
        &call
            .read("calc.py")
            .lines()
            .filter(|line| !is_marker(line))
            .map(|line| format!("{line}\n"))
            .collect::<String>(),
    )
    .addressed()
}

#[test]
fn a_conflict_comes_before_any_review_and_leaves_one_merge_commit() {
    let (world, github) = conflicting();
    let (head, base) = (github.head(), github.tip("main"));
    let round = world.json("pr-round --pr 7", 0);
    assert_eq!(
        (
            each(&round["blocking_items"], "item_id"),
            next_command(&round)
        ),
        (
            json!(["item-merge-conflict"]),
            "pr-fix --pr 7 --json --repo acme/app"
        )
    );
    world
        .run("decide --pr 7 --dismiss item-merge-conflict --reason x")
        .exits(1)
        .says("merges cleanly");

    world
        .agent("dev", |call| call.write("more.txt", "x").addressed())
        .run(MERGE)
        .exits(4)
        .says("conflict markers are left in calc.py");
    assert_eq!(github.head(), head);
    world
        .run("decide --pr 7 --uphold item-merge-conflict")
        .exits(0);
    world.agent("dev", resolves).run(MERGE).exits(0);
    assert_eq!(
        (
            github.origin.git("log -1 --format=%P feature"),
            world.turns().as_str()
        ),
        (format!("{head} {base}"), "dev1 dev1 rev2")
    );
    assert_eq!(
        github.origin.git("ls-tree --name-only feature"),
        "README.md\ncalc.py\nother.txt"
    );
    assert_eq!(
        github.origin.git("show feature:calc.py"),
        format!("{BUGGY}def negate(a):\n    return -a")
    );
}

#[test]
fn a_conflict_without_markers_is_named_and_needs_the_coders_word() {
    let (world, github) = lenient(green);
    github.push_to("main", "main", &[("calc.py", "\0binary")]);
    let (head, named) = (github.head(), "calc.py\n```");
    let gives_up = json!({"kind": "coder_followup", "summary": "I cannot.", "remaining_items": ["item-merge-conflict"]});
    world
        .agent("dev", move |_| say(&gives_up))
        .run(MERGE)
        .exits(4)
        .says("did not resolve the conflict");
    assert_eq!(github.head(), head);
    world
        .run("decide --pr 7 --uphold item-merge-conflict")
        .exits(0);
    world.agent("dev", Call::addressed).run("pr 7").exits(0);
    for (seat, lead) in [("dev", "and say why:"), ("rev", "lost by mistake:")] {
        assert!(
            world.calls(seat)[0]
                .prompt
                .contains(&format!("{lead}\n```text\n{named}"))
        );
    }
}

#[test]
fn managed_ci_is_held_back_dispatched_once_and_believed_from_one_actor() {
    let managed = format!(
        "{MERGE} --managed-ci --managed-ci-trusted-actor 'ci[bot]' --ci-timeout-seconds 0.1"
    );
    lenient(green)
        .0
        .run(&managed)
        .exits(1)
        .says("it lacks agent-loop-managed, final-ci/exact-head, expected_head_sha");

    let mut world = World::with_base(&[(".github/workflows/ci.yml", WORKFLOW)]);
    let github = world.github();
    world
        .run("pr 7 --managed-ci")
        .exits(2)
        .says("--managed-ci-trusted-actor");
    world
        .run("doctor --managed-ci --managed-ci-trusted-actor x")
        .says("the base's workflow is set up");
    github.set_checks(|_, ci| {
        Vec::from_iter(
            ci.dispatches
                .first()
                .map(|_| ("final-ci/exact-head by mallory", "SUCCESS")),
        )
    });
    world.run(&managed).exits(6).says("final-ci/exact-head");
    github.set_checks(|_, _| vec![("final-ci/exact-head by ci[bot]", "SUCCESS")]);
    world.run(&managed).exits(0);
    let head = github.head();
    let ci = &github.hub().ci;
    assert_eq!(
        (&ci.labels[0], &ci.dispatches, ci.merges.len()),
        (
            &json!("agent-loop-managed"),
            &vec![json!({"pr_number": "7", "expected_head_sha": head})],
            1
        )
    );
}

#[test]
fn actions_own_token_is_warned_of_and_silence_under_it_is_not_success() {
    let mut world = World::with_base(&[(".github/workflows/ci.yml", "on: pull_request")]);
    let _github = world.github();
    world.set("GH_TOKEN", "token-of-github-actions[bot]");
    world
        .run(&format!("{MERGE} --ci-startup-timeout-seconds 0.01"))
        .exits(6)
        .says("whose pushes start no CI");
}

#[test]
fn a_token_that_may_not_read_checks_still_reviews() {
    let (world, github) = lenient(green);
    let refusal = json!({"errors": [{"type": "FORBIDDEN", "message": "Resource not accessible"}]});
    github.intercept(move |request, _| {
        let variables = &request.body["variables"];
        (variables["checks"] == true || variables["commit"].is_string())
            .then(|| Fault::Reply(200, String::new(), refusal.clone()))
    });
    for command in ["pr 7", "status --pr 7", "verify --pr 7"] {
        let result = world
            .run(&format!("{command} --json"))
            .exits(0)
            .says("gh auth login")
            .json();
        assert_eq!(
            json!([
                result["state"],
                result["ready_to_merge"],
                result["ci"]["state"]
            ]),
            json!(["approved", false, "unreadable"])
        );
    }
    world.run(MERGE).exits(1).says("give the token read access");
}

#[test]
fn an_issue_is_taken_all_the_way_and_is_then_done() {
    let (world, github) = world_with_issue();
    github.set_checks(green);
    assert_eq!(
        world.json("issue 8 --auto-merge", 0)["stop_reason"],
        "merged"
    );
    assert_eq!(
        (
            &world.json("issue 8 --auto-merge", 0)["pr"],
            github.origin.git("show main:calc.py").as_str()
        ),
        (&json!(9), FIXED.trim_end())
    );
}

#[test]
fn resolving_and_merging_survive_a_kill_at_every_moment() {
    at_every_moment(35, |fatal| {
        let (world, github) = conflicting();
        world.agent("dev", resolves);
        let trap = Trap::set(&world, Some(&github), fatal);
        trap.run(MERGE).unwrap_or_else(|| world.run(MERGE)).exits(0);
        assert_eq!(
            (
                github.hub().ci.merges.len(),
                github.origin.git("rev-list --count main").as_str()
            ),
            (1, "4")
        );
        assert_eq!(
            (github.ledger().as_str(), world.turns().split(' ').count()),
            (
                "gate1 coder2 gate2 reviewer2",
                2 + usize::from(trap.moment().starts_with("turn"))
            )
        );
        trap.has_fired()
    });
}
