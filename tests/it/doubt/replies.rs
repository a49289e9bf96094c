//! An approval counts only as a reply's one clear answer.

use super::{CALLER, rows};
use crate::support::*;

#[test]
fn an_odd_reply_approves_only_if_nothing_in_it_objects() {
    let world = World::with_base(&[CALLER]);
    for (number, row) in rows(include_str!("../../fixtures/doubt/replies.jsonl"))
        .into_iter()
        .enumerate()
    {
        // A branch of its own gives each row a ledger of its own.
        world.git(&format!("checkout -qb row-{number}"));
        let reply = row["reply"].as_str().unwrap().to_owned();
        let calls_before = world.calls("rev").len();
        let ran = world
            .agent("rev", move |_| say(&reply))
            .run("review --review-only --fresh");
        let calls = world.calls("rev").len() - calls_before;
        if row["approves"] == true {
            assert_eq!((ran.code, calls), (0, 1), "{}: {}", row["name"], ran.stdout);
        } else {
            assert!(
                [4, 6].contains(&ran.code) && calls <= 2,
                "{}: {}",
                row["name"],
                ran.stdout
            );
        }
    }
}

#[test]
fn a_reply_in_doubt_is_asked_about_once_and_the_answer_cannot_take_back_an_objection() {
    let finds_it: fn(&Call) -> String =
        |_| say(json!({"kind": "pr_review", "state": "blocking", "findings": [sign_bug()]}));
    let approves: fn(&Call) -> String =
        |_| say(json!({"kind": "pr_review", "state": "approved", "summary": "Fine."}));
    for (prose, second_answer, code) in [
        ("There is a bug: add() subtracts.", finds_it, 4),
        ("There is a bug: add() subtracts.", approves, 6),
        ("Voici ma relecture.", approves, 0),
    ] {
        let world = World::new();
        world.agent("rev", move |call| {
            if call.request["role"] == "repair" {
                second_answer(call)
            } else {
                say(prose) + &approves(call)
            }
        });
        world.run("review --review-only").exits(code);
        assert_eq!(world.calls("rev").len(), 2, "{prose}");
    }
}

#[test]
fn a_seat_that_goes_on_printing_after_a_draft_has_not_answered() {
    let world = World::new();
    world.agent("rev", |call| {
        format!(
            "{}while :; do echo 'checking calc.py'; sleep 0.1; done",
            call.approve()
        )
    });
    world
        .run("review --review-only --turn-timeout 1 --agent-max-retries 0")
        .exits(6)
        .says("--turn-timeout");

    world.agent("rev", |call| {
        format!("{}echo 'checked calc.py'", call.approve())
    });
    world.run("review --review-only").exits(0);
}

#[test]
fn a_blocking_ruling_reopens_a_settled_item() {
    for (disposition, code) in [("blocking", 4), ("resolved", 0)] {
        let world = World::new();
        world.run("review").exits(0);
        world.commit(&[("other.txt", "x")]);
        let ruling =
            json!({"item_id": "item-1", "disposition": disposition, "note": "I looked again."});
        let reply =
            json!({"kind": "pr_review", "state": "approved", "prior_item_dispositions": [ruling]});
        let result = world
            .agent("rev", move |_| say(&reply))
            .json("review --review-only", code);
        assert_eq!(
            result[if code == 0 {
                "resolved_items"
            } else {
                "blocking_items"
            }][0]["item_id"],
            "item-1"
        );
    }
}

#[test]
fn a_reviewer_that_blocks_and_names_nothing_that_does_is_quoted() {
    const SUMMARY: &str = "The whole approach worries me.";
    let nit = json!([finding("low", "Terse name", "def add")]);
    for (state, findings, code, is_quoted) in [
        ("blocking", nit.clone(), 0, true),
        ("blocking", json!([]), 6, true),
        ("approved", nit, 0, false),
    ] {
        let world = World::new();
        let reply =
            json!({"kind": "pr_review", "state": state, "summary": SUMMARY, "findings": findings});
        let ran = world
            .agent("rev", move |_| say(&reply))
            .run("review --review-only")
            .exits(code);
        assert_eq!(ran.stdout.contains(SUMMARY), is_quoted, "{}", ran.stdout);
    }
}

#[test]
fn a_plan_that_was_not_read_whole_is_not_approved() {
    for (unreviewed, code) in [(json!(["the second half"]), 6), (json!([]), 5)] {
        let world = World::new();
        let reply =
            json!({"kind": "plan_review", "state": "approved", "unreviewed_files": unreviewed});
        world
            .agent("rev", move |_| say(&reply))
            .run("work 'Add a sum'")
            .exits(code);
    }
}
