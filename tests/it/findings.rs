//! How findings become items, and when they block.

use crate::support::*;

#[test]
fn two_reports_of_one_problem_are_one_item_and_two_problems_stay_two() {
    let world = World::new();
    world.agent("rev", |call| {
        call.raise(&[finding("medium", "add() subtracts", "a - b")])
    });
    world.agent("rev2", |call| {
        call.raise(&[
            finding("critical", "The add function subtracts b", "return a - b"),
            finding("high", "No overflow check", "a - b"),
        ])
    });
    let items = &world.json("review --review-only --reviewers rev,rev2", 4)["blocking_items"];
    assert_eq!(each(items, "severity"), json!(["critical", "high"]));
    assert_eq!(
        (
            items[0]["reviewers"].as_array().map(Vec::len),
            &items[1]["reviewer"]
        ),
        (Some(2), &json!("rev2"))
    );
}

#[test]
fn one_reviewer_outweighs_any_number_of_approvals_and_its_own_verdict() {
    let world = World::new();
    world.agent("rev2", Call::approve).agent("rev", |_| {
        say(json!({"kind": "pr_review", "state": "approved", "summary": "Fine.", "findings": [sign_bug()]}))
    });
    let result = world.json("review --review-only --reviewers rev rev2 rev2", 4);
    assert_eq!(
        (&result["state"], &result["approved_reviewers"]),
        (&json!("blocking"), &json!(["rev2", "rev2 2"]))
    );
}

#[test]
fn silence_closes_nothing() {
    let world = World::new();
    world.agent("rev", |call| {
        if call.round() == 1 {
            call.raise(&[sign_bug()])
        } else {
            say(json!({"kind": "pr_review", "state": "approved", "summary": "Fine."}))
        }
    });
    world
        .run("review")
        .exits(6)
        .says("rev did not rule on every open finding")
        .says("Open until rev has ruled on it.");
    world.agent("rev", Call::approve).run("review").exits(0);
    assert_eq!(world.turns(), "rev1 dev1 rev2 rev2");
}

#[test]
fn an_invented_quote_blocks_only_when_it_is_serious() {
    for (raised, code) in [
        (finding("medium", "Divides", "a / b"), 0),
        (finding("high", "Divides", "a / b"), 4),
        (json!({"severity": "medium", "title": "No test"}), 4),
    ] {
        let world = World::new();
        let is_quoted = !raised["quote"].is_null();
        world.agent("rev", move |call| call.raise(std::slice::from_ref(&raised)));
        let result = world.json("review --review-only", code);
        assert_eq!(
            result[if code == 0 {
                "follow_ups"
            } else {
                "blocking_items"
            }][0]["unfounded"],
            is_quoted
        );
    }
}

#[test]
fn findings_below_the_threshold_start_no_fix() {
    let world = World::new();
    world.agent("rev", |call| {
        call.raise(&[
            finding("low", "Name", "def add"),
            finding("medium", "Sign", "a - b"),
        ])
    });
    assert_eq!(
        each(
            &world.json("review --block-on high", 0)["follow_ups"],
            "title"
        ),
        json!(["Sign", "Name"])
    );
    assert_eq!(
        each(
            &world.json("review --review-only", 4)["blocking_items"],
            "title"
        ),
        json!(["Sign"])
    );
    assert_eq!(world.turns(), "rev1");
}

#[test]
fn a_late_finding_on_passed_code_must_be_serious_and_each_finding_has_its_origin() {
    let world = World::with_base(&[("calc.py", "import os\n")]);
    world.commit(&[("calc.py", &format!("import os\n{BUGGY}"))]);
    world.agent("rev", |call| match call.round() {
        1 => call.raise(&[sign_bug()]),
        _ => call.raise(&[
            finding("medium", "Late nit", "def add"),
            finding("high", "Late hole", "import os"),
            finding("medium", "New bug", "a + b"),
        ]),
    });
    let result = world.json("review --max-rounds 2", 4);
    assert_eq!(
        (
            each(&result["blocking_items"], "title"),
            each(&result["blocking_items"], "origin")
        ),
        (
            json!(["Late hole", "New bug"]),
            json!(["older code", "fix round 1"])
        )
    );
    assert_eq!(
        (
            &result["follow_ups"][0]["origin"],
            &result["follow_ups"][0]["reason"]
        ),
        (
            &json!("the change"),
            &json!("on code that its reviewer had already passed")
        )
    );
}

#[test]
fn the_first_review_is_blind_and_later_ones_know_the_story() {
    let mut world = World::new();
    let github = world.github();
    github.open_issue("Adding", "We need to add two numbers.");
    github.hub().pull = json!({"body": "Fixes #8. Thoroughly tested, trust me."});
    world.agent("rev", |call| {
        if call.round() == 1 {
            call.raise(&[sign_bug(), finding("low", "Terse name", "def add")])
        } else {
            call.approve()
        }
    });
    world.run("pr 7").exits(0);
    let [first, second] = &world.calls("rev")[..] else {
        panic!()
    };
    assert!(
        first.prompt.contains("Add add()\n")
            && first.prompt.contains("We need to add two numbers.")
            && !first.prompt.contains("tested")
            && first.prompt.len() < 6_000
    );
    for told in [
        "### item-1",
        "Correct the sign",
        "The author says it is addressed",
        "item-2 calc.py: Terse name (noted as a follow-up)",
        "-    return a - b\n+    return a + b",
        "+def add(a, b):",
    ] {
        assert!(
            second.prompt.contains(told),
            "{told} is not in {}",
            second.prompt
        );
    }
    assert_eq!(
        first.prompt.split_once("# This review").map(|it| it.0),
        second.prompt.split_once("# This review").map(|it| it.0),
        "the stable text comes first"
    );
}

fn with_repro(repro: &'static str) -> World {
    let world = World::new();
    world.agent("rev", move |call| {
        if call.round() == 1 {
            call.raise(&[json!({"severity": "high", "title": "Sign", "repro": repro})])
        } else {
            call.approve()
        }
    });
    world
}

#[test]
fn a_reproduction_must_fail_before_the_fix_and_pass_ever_after() {
    let world = with_repro("grep -q 'a + b' calc.py");
    world.agent("dev", |call| {
        if call.round() == 1 {
            call.write("calc.py", &format!("{BUGGY}# Fixed, honest.\n"))
                .addressed()
        } else {
            honest_coder(call)
        }
    });
    world
        .run("review --verify-findings")
        .exits(0)
        .says("reproduced, and now passes");
    assert_eq!(world.turns(), "rev1 dev1 rev2 dev2 rev3");
    world.commit(&[("calc.py", BUGGY)]);
    assert_eq!(
        world.json("review --verify-findings --review-only", 4)["blocking_items"][0]["repro"]["passed"],
        false
    );
}

#[test]
fn a_reproduction_that_passes_at_once_is_shown_and_none_runs_unasked() {
    let world = with_repro("echo ran > \"$HOME/ran\"");
    world.run("review --review-only").exits(4);
    assert!(!world.root.join("home/ran").exists());
    world
        .run("review --review-only --verify-findings")
        .exits(4)
        .says("not reproduced");
}

#[test]
fn a_reproduction_binds_only_runs_that_verify_and_a_broken_one_can_be_disputed() {
    let world = with_repro("false");
    world.run("review --review-only --verify-findings").exits(4);
    world.run("review").exits(0);
    let world = with_repro("false");
    world.agent("dev", |call| call.dispute("That command always fails."));
    assert_eq!(
        world.json("review --verify-findings", 5)["stop_reason"],
        "dispute"
    );
}

#[test]
fn a_missing_test_for_the_fix_is_not_passed_code() {
    let world = World::with_base(&[("test_calc.py", "")]);
    let missing =
        json!({"severity": "medium", "title": "The fix has no test", "file": "test_calc.py"});
    world.agent("rev", move |call| {
        call.raise(&[if call.round() == 1 {
            sign_bug()
        } else {
            missing.clone()
        }])
    });
    world.run("review --max-rounds 2").exits(4);
}

#[test]
fn a_review_by_another_model_does_not_count_for_the_one_named() {
    let world = World::new();
    world
        .agent("rev", Call::approve)
        .run("review --reviewer rev:tiny")
        .exits(0);
    world.run("verify --reviewer rev:big").exits(4);
    world.run("verify --reviewer rev").exits(0);
    world.run("review --reviewer rev:big").exits(0);
    assert_eq!(
        world.calls("rev")[1].variables["AGENT_LOOP_SEAT_MODEL"],
        "big"
    );
}
