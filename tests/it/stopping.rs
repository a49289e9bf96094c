//! Each way in which a run ends, beside its innocent twin.

use crate::support::*;

fn busy_coder(call: &Call) -> String {
    call.write(&format!("attempt{}.txt", call.round()), "Tried.")
        .addressed()
}

#[test]
fn the_last_fix_is_reviewed_and_only_a_person_raises_the_limit() {
    let world = World::new();
    world.agent("dev", busy_coder);
    let result = world.json("review", 4);
    assert_eq!(
        (
            &result["stop_reason"],
            &result["head_sha"],
            &result["completed_reviewers"]
        ),
        (&json!("round_limit"), &json!(world.head()), &json!(["rev"]))
    );
    world.run("review").exits(4);
    assert_eq!(world.turns(), "rev1 dev1 rev2 dev2 rev3");
    world.run("review --max-iterations 4").exits(4);
    let decided = world.json(next_command(&result), 0);
    world
        .run(next_command(&result))
        .exits(0)
        .says("already recorded");
    world
        .agent("dev", honest_coder)
        .run(next_command(&decided))
        .exits(0);
    assert_eq!(world.calls("rev").len(), 5);
}

#[test]
fn a_persons_own_push_starts_the_count_again() {
    let world = World::new();
    world
        .agent("dev", busy_coder)
        .run("review --max-rounds 2")
        .exits(4);
    world.commit(&[("mine.txt", "My try.")]);
    world
        .agent("dev", honest_coder)
        .run("review --max-rounds 2")
        .exits(0);
    assert_eq!(world.turns(), "rev1 dev1 rev2 rev3 dev3 rev4");
}

#[test]
fn pushes_cannot_keep_one_invocation_going() {
    let world = World::new();
    let user = world.place.clone();
    world.agent("rev", move |call| {
        user.commit(&[("busy.txt", &call.round().to_string())]);
        call.approve()
    });
    let result = world.json("review", 4);
    assert_eq!(
        (&result["state"], world.turns().as_str()),
        (&json!("incomplete"), "rev1 rev2 rev3")
    );
}

#[test]
fn a_coder_that_claims_a_fix_and_changes_nothing_gets_no_further_review() {
    let world = World::new();
    world.agent("dev", |call| {
        format!(
            "git commit -q --allow-empty -m Nothing\n{}",
            call.addressed()
        )
    });
    let result = world.json("review", 4);
    assert_eq!(result["stop_reason"], "no_progress");
    world.run("review").exits(4).says("Correct the sign");
    assert_eq!(world.turns(), "rev1 dev1");
    world.run(next_command(&result)).exits(0);
    world.agent("dev", honest_coder).run("review").exits(0);
}

#[test]
fn a_rebuttal_that_the_reviewer_accepts_needs_no_change() {
    let world = World::new();
    world
        .agent("dev", |call| call.dispute("The spec says so."))
        .agent("rev", |call| {
            if call.prompt.contains("The spec says so.") {
                call.approve()
            } else {
                honest_reviewer(call)
            }
        });
    world.run("review").exits(0);
    assert_eq!(world.read("calc.py"), BUGGY);
}

fn deadlocked() -> World {
    let world = World::new();
    world.agent("dev", |call| {
        if call.prompt.contains("can no longer be disputed") {
            honest_coder(call)
        } else {
            call.dispute("The spec says so.")
        }
    });
    world
}

#[test]
fn a_rebuttal_that_is_upheld_goes_to_a_person() {
    let world = deadlocked();
    world
        .run("review")
        .exits(5)
        .says("Coder: disputed. The spec says so.")
        .says("rev: upheld. I checked.");
    assert_eq!(world.json("status", 0)["stop_reason"], "dispute");
    world
        .run("decide --dismiss item-9 --reason x")
        .exits(1)
        .says("the open findings are item-1");
    world.run("decide --uphold item-1").exits(0);
    world.run("review").exits(0);
    assert_eq!(
        (world.turns().as_str(), world.read("calc.py").as_str()),
        ("rev1 dev1 rev2 dev2 rev3", FIXED)
    );
}

#[test]
fn an_arbiter_settles_a_dispute_either_way_or_leaves_it_to_a_person() {
    let silent: fn(&Call) -> String =
        |_| say(json!({"kind": "pr_review", "state": "approved", "summary": "No idea."}));
    for (arbiter, code, text) in [
        (Call::uphold as fn(&Call) -> String, 0, FIXED),
        (Call::approve, 0, BUGGY),
        (silent, 5, BUGGY),
    ] {
        let world = deadlocked();
        world
            .agent("judge", arbiter)
            .run("review --arbiter judge")
            .exits(code);
        assert_eq!(world.read("calc.py"), text);
        assert!(
            ["The spec says so.", "I checked."]
                .iter()
                .all(|argument| world.calls("judge")[0].prompt.contains(argument))
        );
    }
}

#[test]
fn a_dismissal_covers_the_same_problem_until_it_grows_or_its_code_changes() {
    for (severity, code_now, quote, exit) in [
        ("high", BUGGY, "return a - b", 0),
        ("critical", BUGGY, "return a - b", 4),
        (
            "high",
            "def add(a, b):\n    return 2 * (a - b)\n",
            "a - b",
            4,
        ),
    ] {
        let world = World::new();
        world.run("review --review-only").exits(4);
        world
            .run("decide --dismiss 1 --reason 'It is meant to.'")
            .exits(0)
            .says("Test User overruled rev");
        world.commit(&[("calc.py", code_now), ("other.txt", "x")]);
        world.agent("rev", move |call| {
            call.raise(&[finding(severity, "add() still subtracts", quote)])
        });
        world
            .run("review --review-only")
            .exits(exit)
            .says("Test User dismissed item-1: It is meant to.");
    }
}

fn reviewer_objects_to_the_first_fix(world: &World, title: &'static str) {
    world.agent("rev", move |call| {
        if call.round() == 2 {
            call.raise(&[finding("high", title, "a + b")])
        } else {
            honest_reviewer(call)
        }
    });
}

#[test]
fn a_fix_that_undoes_an_earlier_one_shows_both_demands() {
    let world = World::new();
    reviewer_objects_to_the_first_fix(&world, "It should subtract");
    world.agent("dev", |call| {
        call.write("calc.py", if call.round() == 2 { BUGGY } else { FIXED })
            .addressed()
    });
    let result = world.json("review --max-rounds 9", 5);
    assert!(
        result["stop_reason"] == "reversal"
            && ["add() subtracts", "It should subtract"]
                .iter()
                .all(|it| result["message"].as_str().unwrap().contains(it))
    );
    assert_eq!(world.turns(), "rev1 dev1 rev2 dev2");
    assert_eq!(
        each(&result["blocking_items"], "item_id"),
        json!(["item-1", "item-2"])
    );
    world
        .run("decide --dismiss item-2 --reason 'It must add.'")
        .exits(0);
    world.run("review --max-rounds 9").exits(0);
    assert_eq!(world.read("calc.py"), FIXED);
}

#[test]
fn a_fix_that_refines_an_earlier_one_goes_on() {
    let world = World::new();
    reviewer_objects_to_the_first_fix(&world, "Strings are joined");
    world.agent("dev", |call| {
        call.write(
            "calc.py",
            &if call.round() == 2 {
                FIXED.replace("a + b", "int(a) + int(b)")
            } else {
                FIXED.into()
            },
        )
        .addressed()
    });
    world.run("review").exits(0);
}

fn raising(counts: &'static [u64]) -> World {
    let world = World::new();
    world.agent("dev", busy_coder).agent("rev", move |call| {
        let count = counts.get(call.round() as usize - 1).copied().unwrap_or(0);
        call.raise(
            &(0..count)
                .map(|number| json!({"severity": "high", "title": format!("Problem {}.{number}", call.round())}))
                .collect::<Vec<_>>(),
        )
    });
    world
}

#[test]
fn ever_new_blockers_end_the_run_and_a_slow_convergence_does_not() {
    let world = raising(&[1, 1, 2, 1]);
    let result = world.json("review --max-rounds 10", 4);
    assert_eq!(
        (&result["stop_reason"], &result["round_number"]),
        (&json!("not_converging"), &json!(3))
    );
    world.run(next_command(&result)).exits(0);
    world.run("review --max-rounds 10").exits(0);
    assert_eq!(
        raising(&[3, 3, 2, 2, 1]).json("review --max-rounds 10", 0)["round_number"],
        6
    );
}

#[test]
fn a_gate_that_keeps_failing_is_never_ready() {
    let world = World::new();
    world.agent("rev", Call::approve).agent("dev", busy_coder);
    let result = world.json("review --test-command false --max-rounds 2", 4);
    assert_eq!(
        (&result["stop_reason"], &result["ready_to_merge"]),
        (&json!("gate_failed"), &json!(false))
    );
    world.run("review").exits(4).says("only a pass closes that");
    world
        .run("decide --dismiss item-test-gate --reason Flaky.")
        .exits(1);
    world.run("review --test-command true").exits(0);
}

#[test]
fn a_dismissal_does_not_cover_the_same_line_in_another_place() {
    let world = World::new();
    world.run("review --review-only").exits(4);
    world
        .run("decide --dismiss 1 --reason 'It is meant to.'")
        .exits(0);
    world.commit(&[(
        "calc.py",
        &format!("def total(a, b):\n    return a - b\n\n\n{BUGGY}"),
    )]);
    let at = |line: u32| json!({"severity": "high", "title": "add() subtracts", "file": "calc.py", "line": line, "quote": "return a - b"});
    world.agent("rev", move |call| call.raise(&[at(6), at(2)]));
    assert_eq!(
        each(
            &world.json("review --review-only", 4)["blocking_items"],
            "line"
        ),
        json!([2])
    );
}

#[test]
fn the_suggested_extension_is_enough_after_the_limit_was_lowered() {
    let world = World::new();
    world
        .agent("dev", busy_coder)
        .run("review --max-rounds 4")
        .exits(4);
    world
        .run(next_command(&world.json("review --max-rounds 1", 4)))
        .exits(0);
    world
        .agent("dev", honest_coder)
        .run("review --max-rounds 1")
        .exits(0);
}

#[test]
fn a_gates_result_belongs_to_its_folder_and_outlives_the_flag() {
    let world = World::with_base(&[("sub/other", "")]);
    world
        .agent("rev", Call::approve)
        .run("review --review-only --test-command 'test -e calc.py'")
        .exits(0);
    world
        .run("review --review-only --test-command 'test -e calc.py' --test-workdir sub")
        .exits(4);
    assert_eq!(
        world.json("review --review-only", 4)["stop_reason"],
        "gate_failed"
    );
}
