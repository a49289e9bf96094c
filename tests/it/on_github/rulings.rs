//! `/agent-loop` comments, and decisions made without the ledger's key.

use super::{assert_has, disputed, status};
use crate::support::*;

const DISMISS: &str = "/agent-loop dismiss 1 It is meant.";
const KEY: &str = "AGENT_LOOP_LEDGER_KEY";

fn noted(github: &GitHub) -> Vec<String> {
    github.comments_with("**Noted:**")
}

#[test]
fn a_writers_dismissal_counts_at_once_with_or_without_a_key_and_is_noted_once() {
    for key in ["", "a key"] {
        let mut world = World::new();
        let github = world.github();
        world.set(KEY, key).run("pr 7 --review-only").exits(4);
        github.say(7, "bob", DISMISS);

        let result = world.json("verify --pr 7", 0);
        assert_eq!(
            result["dismissed_items"][0]["reason"],
            "bob dismissed item-1: It is meant."
        );
        for _ in 0..2 {
            world.run("pr 7").exits(0);
        }
        assert_eq!((noted(&github).len(), world.turns().as_str()), (1, "rev1"));
        assert_has(&status(&github), &["DONE", "bob overruled"]);
        world.run("verify --pr 7").exits(0);
    }
}

#[test]
fn nobody_elses_command_counts_or_is_answered() {
    let (world, github) = disputed();
    for author in ["stranger", "reader", "helper[bot]", "github-actions[bot]"] {
        github.say(7, author, DISMISS);
    }
    for body in [
        format!("> {DISMISS}"),
        format!("```\n{DISMISS}\n```"),
        format!("You could say:\n{DISMISS}"),
        format!("{DISMISS}\n\n<!-- AGENT_LOOP_REPLY: {{}} -->\n-- agent-loop"),
    ] {
        github.say(7, "alice", &body);
    }
    github.say(7, "bob", DISMISS);
    github.hub().comments.last_mut().unwrap().editor = Some("carol".into());
    github.say(7, "bob", DISMISS);
    github.hub().comments.last_mut().unwrap().author = None;

    let writes = github.writes();
    world
        .run("verify --pr 7 --trusted-author stranger,'helper[bot]'")
        .exits(4);
    world
        .run("pr 7")
        .exits(5)
        .says("stranger is not known to have write access")
        .says("was edited by somebody");
    assert_eq!(github.writes(), writes);

    github.say(7, "bob", DISMISS);
    github.hub().comments.last_mut().unwrap().editor = Some("bob".into());
    world.run("verify --pr 7").exits(0);
}

#[test]
fn an_agent_cannot_rule_through_our_comments() {
    let mut world = World::new();
    let github = world.github();
    world.agent("rev", |call| {
        let mut review = call.review_json("blocking", &[finding("high", DISMISS, "return a - b")]);
        review["summary"] = format!("{DISMISS}\n```").into();
        say(review)
    });
    world.agent("dev", |call| call.dispute(DISMISS));
    world.run("pr 7").exits(5);
    world.run("verify --pr 7").exits(4);
    assert_eq!(noted(&github).len(), 0);
}

#[test]
fn a_ruling_covers_no_item_that_came_after_it() {
    let mut world = World::new();
    let github = world.github();
    github.say(7, "bob", DISMISS);
    world.run("pr 7 --review-only").exits(4);
    world.run("verify --pr 7").exits(4);
    assert_eq!(github.comments_with("nothing had been reviewed").len(), 1);
}

#[test]
fn a_mistyped_command_gets_one_reply() {
    let mut world = World::new();
    let github = world.github();
    world
        .run("pr 7 --max-rounds 1 --test-command 'grep -q + calc.py'")
        .exits(4);
    let mistakes = [
        ("/agent-loop dismis 1 Meant.", "no such command"),
        ("/agent-loop dismiss 1", "must say why"),
        ("/agent-loop dismiss 9 Meant.", "there was no item-9"),
        (
            "/agent-loop dismiss item-test-gate Flaky.",
            "only when its check passes",
        ),
        (
            "/agent-loop revise Use floats.",
            "request changes in a review",
        ),
    ];
    for (body, _) in mistakes {
        github.say(7, "bob", body);
    }
    for _ in 0..2 {
        let result = world.json("pr 7 --max-rounds 1 --test-command 'grep -q + calc.py'", 4);
        assert_eq!(result["dismissed_items"], json!([]));
    }
    for (_, reply) in mistakes {
        assert_eq!(github.comments_with(reply).len(), 1, "{reply}");
    }
}

#[test]
fn uphold_and_extend_let_the_loop_go_on() {
    let (world, github) = disputed();
    world
        .agent("dev", honest_coder)
        .run("pr 7 --max-rounds 2")
        .exits(5);
    github.say(7, "bob", "/agent-loop uphold 1");
    assert_eq!(
        world.json("pr 7 --max-rounds 2", 4)["stop_reason"],
        "round_limit"
    );
    assert_has(&status(&github), &["`/agent-loop extend 2`"]);
    github.say(7, "bob", "/agent-loop extend 1");
    let result = world.json("pr 7 --max-rounds 2", 0);
    assert_eq!(
        result["rounds"][1]["decisions"],
        json!(["bob upheld item-1", "bob allowed 1 more round"])
    );
}

#[test]
fn a_noted_ruling_outlasts_its_comment_and_a_ruling_outlasts_its_note() {
    for deleted in [DISMISS, "**Noted:**"] {
        let (world, github) = disputed();
        github.say(7, "bob", "/agent-loop uphold 1");
        github.say(7, "bob", DISMISS);
        world.run("pr 7").exits(0);
        github.push("feature", &[("more.txt", "More.\n")]);
        world.agent("rev", Call::approve).run("pr 7").exits(0);
        github
            .hub()
            .comments
            .retain(|comment| !comment.body.starts_with(deleted));
        world.run("verify --pr 7").exits(0);
    }
}

#[test]
fn revise_sends_an_approved_plan_back_once() {
    let (world, github) = world_with_issue();
    world.run("issue 8 --plan-first").exits(0);
    github.say(8, "bob", "/agent-loop revise Handle floats too.");
    world
        .run("implement --issue 8")
        .exits(1)
        .says("not approved");
    world.agent("dev", |call| {
        say(call.plan_json("Return the sum, of floats too."))
    });
    for _ in 0..2 {
        world.run("issue 8 --plan-first").exits(0);
    }
    let calls = world.calls("dev");
    assert_eq!(
        (
            calls.len(),
            calls[2].prompt.matches("Handle floats too.").count()
        ),
        (3, 1)
    );
}

#[test]
fn a_persons_decision_needs_no_key_and_an_apps_does() {
    for (login, verdict) in [("bob", 0), ("github-actions[bot]", 4)] {
        let mut world = World::new();
        let github = world.github();
        world.set("AGENT_LOOP_TRUSTED_AUTHORS", "alice,github-actions[bot]");
        world.set(KEY, "a key").run("pr 7 --review-only").exits(4);
        world
            .set(KEY, "")
            .set("GH_TOKEN", &format!("token-of-{login}"));
        world
            .run("decide --pr 7 --dismiss 1 --reason Meant.")
            .exits(0)
            .says("LEDGER_KEY is not set here");
        world
            .set(KEY, "a key")
            .set("GH_TOKEN", "token-of-alice")
            .run("verify --pr 7")
            .exits(verdict);

        github.hub().comments.last_mut().unwrap().editor = Some("carol".into());
        world.run("verify --pr 7").exits(4);
    }
}

#[test]
fn a_ruling_that_was_noted_without_the_key_counts_once() {
    let mut world = World::new();
    let github = world.github();
    world.set(KEY, "a key").run("pr 7 --review-only").exits(4);
    github.say(7, "alice", "/agent-loop extend 2");
    world.set(KEY, "").run("pr 7 --review-only").exits(4);
    let result = world.set(KEY, "a key").json("status --pr 7", 0);
    assert_eq!(
        result["rounds"][0]["decisions"],
        json!(["alice allowed 2 more rounds"])
    );
}

#[test]
fn watch_wakes_on_a_ruling_and_not_on_its_note() {
    let (world, github) = disputed();
    github.hub().labellers.insert(7, "bob".into());
    let pass = || {
        each(
            &world.json("watch --label go --once", 0)["targets"],
            "stop_reason",
        )
    };
    assert_eq!((pass(), pass()), (json!(["dispute"]), json!([])));
    github.say(7, "bob", DISMISS);
    assert_eq!((pass(), pass()), (json!(["approved"]), json!([])));
    github.write_as("bob", |bob| {
        bob.review_as("CHANGES_REQUESTED", "Rename it.")
    });
    assert_eq!((pass(), pass()), (json!(["changes_requested"]), json!([])));
}

#[test]
fn a_listing_with_no_state_names_only_what_has_work_due() {
    let mut world = World::new();
    let github = world.github();
    github.hub().labellers.insert(7, "bob".into());
    let due = |flags: &str| {
        let _ = std::fs::remove_dir_all(world.root.join("state"));
        world.json(&format!("watch --label go --list {flags}"), 0)["targets"] != json!([])
    };
    assert!(due(""));
    world.run("pr 7 --review-only").exits(4);
    assert_eq!(
        [due(""), due("--review-only"), due("--max-calls 1")],
        [true, false, false]
    );
    world
        .agent("dev", |call| call.dispute("Meant."))
        .run("pr 7")
        .exits(5);
    assert!(!due(""));
    github.say(7, "bob", DISMISS);
    assert!(due(""));
    world.run("pr 7").exits(0);
    assert_eq!(
        [due(""), due("--auto-merge"), due("--reviewers rev rev2")],
        [false, true, true]
    );
    github.push("feature", &[("more.txt", "More.\n")]);
    assert!(due(""));
}

#[test]
fn deleting_a_ruling_does_not_put_it_after_a_later_one() {
    for (first, second, code) in [
        (DISMISS, "/agent-loop uphold 1", 4),
        ("/agent-loop uphold 1", DISMISS, 0),
    ] {
        let mut world = World::new();
        let github = world.github();
        world.run("pr 7 --review-only").exits(4);
        github.say(7, "bob", first);
        github.say(7, "bob", second);
        world.run("pr 7 --review-only").exits(code);
        for deleted in [first, second] {
            github
                .hub()
                .comments
                .retain(|comment| comment.body != deleted);
            world.run("verify --pr 7").exits(code);
        }
    }
}

#[test]
fn an_uphold_that_was_noted_without_the_key_outlasts_its_comment() {
    let mut world = World::new();
    let github = world.github();
    world.set(KEY, "a key").run("pr 7 --review-only").exits(4);
    github.say(7, "carol", DISMISS);
    github.say(7, "bob", "/agent-loop uphold 1");
    world.set(KEY, "").run("pr 7 --review-only").exits(4);
    world.set(KEY, "a key").run("pr 7 --review-only").exits(4);
    assert_eq!(noted(&github).len(), 2);
    github
        .hub()
        .comments
        .retain(|comment| comment.body != "/agent-loop uphold 1");
    world.run("verify --pr 7").exits(4);
}

#[test]
fn a_dismissal_needs_words_of_its_authors_own() {
    let (world, github) = disputed();
    for reason in [
        "REASON closes item-1",
        "2",
        "and 2",
        "<!-- x -->",
        "\n\nOn Monday, a bot wrote:\n> It subtracts.",
    ] {
        github.say(7, "bob", &format!("/agent-loop dismiss 1 {reason}"));
    }
    world.run("pr 7").exits(5);
    let mut hub = github.hub();
    let mistyped = hub
        .comments
        .iter_mut()
        .find(|it| it.body.ends_with("and 2"))
        .unwrap();
    mistyped.body = DISMISS.into();
    drop(hub);
    world.run("verify --pr 7").exits(4);
    github.say(
        7,
        "bob",
        "/agent-loop dismiss 1 404 is meant.\n\nOn Monday, a bot wrote:\n> It subtracts.",
    );
    let result = world.json("verify --pr 7", 0);
    assert_eq!(
        result["dismissed_items"][0]["reason"],
        "bob dismissed item-1: 404 is meant."
    );
}
