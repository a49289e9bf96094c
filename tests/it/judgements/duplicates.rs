//! Findings that are one item: by their words and place, or because an agent says so.

use crate::support::*;

fn two_items() -> World {
    let world = World::new();
    world.agent("rev", |call| match call.round() {
        1 => call.raise(&[sign_bug()]),
        _ => call.approve(),
    });
    world.agent("rev2", |call| match call.round() {
        1 => call.raise(&[finding(
            "critical",
            "Totals come out negative",
            "def add(a, b):",
        )]),
        _ => call.uphold(),
    });
    world.run("review --review-only --reviewer rev").exits(4);
    world
}

fn with_merge(mut reply: Value) -> String {
    reply["duplicate_items"] = json!([{"item_id": "item-2", "same_as": "item-1"}]);
    say(reply)
}

#[test]
fn a_finding_on_the_next_line_joins_an_open_item_and_no_dismissed_one() {
    for is_dismissed in [false, true] {
        let world = World::new();
        world.run("review --review-only").exits(4);
        if is_dismissed {
            world
                .run("decide --dismiss item-1 --reason Meant.")
                .exits(0);
        }
        world.agent("rev2", |call| {
            call.raise(&[finding("high", "add() subtracts", "def add(a, b):")])
        });
        let result = world.json("review --review-only --reviewers rev,rev2", 4);
        let expected = if is_dismissed {
            json!([["rev2"]])
        } else {
            json!([["rev", "rev2"]])
        };
        assert_eq!(each(&result["blocking_items"], "reviewers"), expected);
    }
}

#[test]
fn the_coder_may_merge_two_items_and_both_raisers_must_still_rule() {
    let world = two_items();
    world.agent("dev", |call| {
        with_merge(call.write("calc.py", FIXED).addressed_json())
    });
    let result = world.json("review --reviewers rev,rev2 --max-rounds 2", 4);
    let items = &result["blocking_items"];
    assert_eq!(each(items, "reviewers"), json!([["rev", "rev2"]]));
    assert_eq!(each(items, "severity"), json!(["critical"]));

    let asked = &world.calls("rev")[1];
    assert_eq!(asked.request["open_items"], json!(["item-1"]));
    assert!(
        asked
            .prompt
            .contains("rev2 also reports, at calc.py:1: Totals come out negative")
    );
    assert!(asked.prompt.contains("this is about: def add(a, b):"));
    world
        .run("decide --dismiss item-2 --reason Meant.")
        .exits(0);
    world.run("verify").exits(0);
}

#[test]
fn items_that_the_coder_answers_differently_stay_apart() {
    let world = two_items();
    world.agent("dev", |call| {
        let mut reply = call.write("calc.py", FIXED).addressed_json();
        reply["addressed_items"] = json!(["item-1"]);
        reply["remaining_items"] = json!(["item-2"]);
        with_merge(reply)
    });
    let result = world.json("review --reviewers rev,rev2 --max-rounds 2", 4);
    assert_eq!(
        world.calls("rev")[1].request["open_items"],
        json!(["item-1", "item-2"])
    );
    assert_eq!(result["ready_to_merge"], false);
}

#[test]
fn a_reviewer_merges_only_what_it_upholds() {
    for (disposition, open) in [
        ("blocking", json!(["item-1"])),
        ("resolved", json!(["item-2"])),
    ] {
        let world = two_items();
        world
            .run("review --review-only --reviewers rev,rev2")
            .exits(4);
        world.commit(&[("calc.py", FIXED)]);
        world.agent("rev", move |call| {
            with_merge(call.review_json(disposition, &[]))
        });
        // This reviewer says nothing of its own item, which must therefore stay open.
        world.agent("rev2", |call| {
            let mut review = call.review_json("resolved", &[]);
            review["prior_item_dispositions"]
                .as_array_mut()
                .unwrap()
                .truncate(1);
            say(review)
        });
        let result = world
            .run("review --review-only --reviewers rev,rev2 --json")
            .json();
        assert_eq!(each(&result["blocking_items"], "item_id"), open);
    }
}
