//! A fix that edits existing tests: the guard's item, and the earlier tests on the new code.

use crate::support::*;

/// A test in a language of our own: each line is a text that calc.py must hold.
const GATE: &str = "while read -r text; do grep -qF \"$text\" calc.py || { echo \"lacks $text\"; exit 1; }; done <tests/wanted.lst\n";
const REVIEW: &str = "review --test-command 'sh gate.sh'";

fn with_fix(code: &'static str, wanted: &'static str) -> World {
    let world = World::with_base(&[("gate.sh", GATE), ("tests/wanted.lst", "def add(a, b)\n")]);
    world.agent("dev", move |call| {
        call.write("calc.py", code)
            .write("tests/wanted.lst", wanted)
            .addressed()
    });
    world
}

#[test]
fn the_reviewers_see_how_the_earlier_tests_fail() {
    let world = with_fix("def add(x, y):\n    return x + y\n", "def add(\n");
    world.run(REVIEW).exits(0);
    assert_eq!(world.turns(), "rev1 dev1 rev2");
    let prompt = &world.calls("rev")[1].prompt;
    for part in [
        "(high, from Test guard)",
        "Before: def add(a, b)\nAfter: def add(",
        "fail on the new code",
        "lacks def add(a, b)",
    ] {
        assert!(prompt.contains(part), "{part}: {prompt}");
    }
}

#[test]
fn earlier_tests_that_pass_leave_the_edit_medium_and_an_addition_free() {
    let world = with_fix(FIXED, "def add(\n");
    world.run(REVIEW).exits(0);
    let prompt = &world.calls("rev")[1].prompt;
    assert!(
        prompt.contains("(medium, from Test guard)") && prompt.contains("pass on the new code")
    );

    let world = with_fix(FIXED, "def add(a, b)\na + b\n");
    world
        .run(REVIEW)
        .exits(0)
        .says("nothing shows that they check less");
    assert_eq!(
        world.calls("rev")[1].request["open_items"],
        json!(["item-1"])
    );
}

#[test]
fn a_bypass_that_the_guard_cannot_read_is_caught_by_the_earlier_tests() {
    let test = "grep -q 'add(a, b)' calc.py\n";
    let world = World::with_base(&[("tests/test_calc.sh", test)]);
    world.agent("dev", move |call| {
        call.write("calc.py", "def add(x, y):\n    return x + y\n");
        call.write("tests/test_calc.sh", &format!("grep() {{ :; }}\n{test}"))
            .addressed()
    });
    world.agent("rev", |call| {
        if call.round() == 1 {
            honest_reviewer(call)
        } else {
            call.uphold()
        }
    });
    let result = world.json(
        "review --test-command 'sh tests/test_calc.sh' --max-rounds 2",
        4,
    );
    assert_eq!(
        result["blocking_items"][1]["title"],
        "The fix edits tests/test_calc.sh, whose earlier tests fail on the new code"
    );
}

#[test]
fn putting_a_weakened_test_back_is_no_new_hit() {
    let test = "def test_add():\n    assert add(1, 2) == 3\n";
    let world = World::with_base(&[("test_calc.py", test)]);
    world.agent("dev", move |call| match call.round() {
        1 => call
            .write("test_calc.py", &test.replace('3', "-1"))
            .addressed(),
        _ => honest_coder(call.write("test_calc.py", test)),
    });
    world.run("review").exits(0);
    let reviews = world.calls("rev");
    assert!(reviews[1].prompt.contains("After: assert add(1, 2) == -1"));
    assert_eq!(
        reviews[2].request["open_items"],
        json!(["item-1", "item-2"])
    );
}
