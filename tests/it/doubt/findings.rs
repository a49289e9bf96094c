//! A finding is lowered, joined or dismissed only on evidence, and shows in every output.

use super::CALLER;
use crate::support::*;

fn medium(file: &str, quote: &str) -> Value {
    json!({"severity": "medium", "title": "The caller breaks", "file": file, "line": 1, "quote": quote})
}

#[test]
fn only_code_that_is_nowhere_is_unfounded() {
    let world = World::with_base(&[CALLER]);
    let cases = [
        ("calc.py", "2 |     return a - b", false),
        ("calc.py", "+    return a - b", false),
        ("calc.py", "`return a - b`", false),
        (
            "calc.py",
            "def add(a, b):\n    ...\n    return a - b",
            false,
        ),
        ("calc.py", "return a - b // wrong", false),
        ("calc.py", "None", false),
        ("b/calc.py", "return a - b", false),
        (
            "/home/someone/app/tests/test_calc.py",
            "assert add(1, 2) == 3",
            false,
        ),
        ("calc.py", "assert add(1, 2) == 3", false),
        ("calc.py", "2: return a / b", true),
        ("missing.py", "eval(payload)", true),
    ];
    for (number, (file, quote, is_unfounded)) in cases.into_iter().enumerate() {
        world.git(&format!("checkout -qb case-{number}"));
        let ran = world
            .agent("rev", move |call| call.raise(&[medium(file, quote)]))
            .run("review --review-only --fresh");
        assert_eq!(
            ran.code,
            if is_unfounded { 0 } else { 4 },
            "{file}, {quote}: {}",
            ran.stdout
        );
    }
}

#[test]
fn only_lines_that_the_reviewer_was_shown_count_as_passed() {
    for (file, quote, code) in [
        ("tests/test_calc.py", "assert add(1, 2) == 3", 4),
        ("calc.py", "def add(a, b):", 0),
    ] {
        let world = World::with_base(&[CALLER]);
        world.agent("rev", move |call| {
            call.raise(&[if call.round() == 1 {
                sign_bug()
            } else {
                medium(file, quote)
            }])
        });
        world.run("review --max-rounds 2").exits(code);
    }
}

#[test]
fn every_finding_of_an_item_is_shown_and_a_dismissal_says_what_it_covers() {
    let mut world = World::new();
    let github = world.github();
    world.agent("rev", |call| {
        call.raise(&[finding("high", "add() subtracts", "return a - b")])
    });
    world.agent("rev2", |call| {
        call.raise(&[finding(
            "high",
            "add() subtracts the second number",
            "return a - b",
        )])
    });
    let command = "pr 7 --review-only --reviewers rev,rev2 --jobs 1";

    world
        .run(command)
        .exits(4)
        .says("add() subtracts the second number");
    let items = &world.json(command, 4)["blocking_items"];
    assert_eq!(items.as_array().unwrap().len(), 1);
    assert_eq!(
        each(&items[0]["findings"], "reviewer"),
        json!(["rev", "rev2"])
    );
    assert_eq!(
        github
            .comments_with("Same as item-1 (item-2, high): add() subtracts")
            .len(),
        1
    );

    world
        .run("decide --pr 7 --dismiss item-1 --reason 'It is meant to.'")
        .exits(0)
        .says("the second number");
    assert!(
        github
            .hub()
            .comments
            .last()
            .unwrap()
            .body
            .contains("the second number")
    );
}

#[test]
fn two_problems_that_one_reviewer_finds_on_one_line_are_dismissed_one_by_one() {
    let world = World::new();
    world.agent("rev", |call| {
        call.raise(&[
            finding("high", "add() does not check a", "return a - b"),
            finding("high", "add() does not check b", "return a - b"),
        ])
    });
    world.run("review --review-only").exits(4);
    world
        .run("decide --dismiss item-1 --reason 'The caller does.'")
        .exits(0);
    assert_eq!(
        each(
            &world.json("review --review-only", 4)["blocking_items"],
            "title"
        ),
        json!(["add() does not check b"])
    );
}

#[test]
fn an_overruled_reviewer_has_not_approved() {
    let world = World::new();
    world
        .agent("rev2", Call::approve)
        .run("review --review-only --reviewers rev,rev2")
        .exits(4);
    world
        .run("decide --dismiss item-1 --reason 'It is meant to.'")
        .exits(0);

    let result = world.json("review --reviewers rev,rev2", 0);
    let message = result["message"].as_str().unwrap();
    assert!(
        message.starts_with("rev2 approved")
            && message.ends_with("Test User overruled rev on item-1."),
        "{message}"
    );
    assert_eq!(
        result["overruled"],
        json!([{"item_id": "item-1", "by": "Test User", "reviewers": ["rev"]}])
    );

    let fixed = World::new().json("review", 0);
    assert!(
        fixed["message"]
            .as_str()
            .unwrap()
            .starts_with("rev approved")
            && fixed["overruled"] == json!([])
    );
}
