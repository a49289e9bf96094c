//! An unnamed seat whose agent cannot log in.

use super::*;

fn refuse_login(world: &World, agent: &'static str) {
    world.agent(agent, move |call| match call.request.is_null() {
        true => honest_vendor(call),
        false => replay(&format!("{agent}/auth")),
    });
}

#[test]
fn the_next_agent_takes_the_seat_and_keeps_it() {
    let world = with_vendors(&["claude", "agy"]);
    refuse_login(&world, "gemini");
    let ran = world.run("review --json").exits(0);
    let result = ran.says("Antigravity takes its place").json();
    assert_eq!(world.turns(), "gemini1 agy1 claude1 agy2");
    assert_eq!(result["same_vendor"], false);
    assert_eq!(result["unavailable_reviewers"], json!([]));

    world.commit(&[("more", "")]);
    world.run("review").exits(0);
    assert_eq!(world.calls("gemini").len(), 1);
}

#[test]
fn a_coder_gives_way_only_to_a_third_vendor() {
    for (third, code, turns) in [
        (&["agy"][..], 0, "codex1 claude1 agy1 codex2"),
        (&[], 6, "codex1 claude1"),
    ] {
        let world = with_vendors(&[&["codex"], third].concat());
        refuse_login(&world, "claude");
        world.run("review").exits(code);
        assert_eq!(world.turns(), turns);
    }
}

#[test]
fn a_named_seat_never_gives_way() {
    let world = with_vendors(&["claude", "codex"]);
    refuse_login(&world, "gemini");
    world.run("review --reviewer gemini").exits(6);
    assert_eq!(world.turns(), "gemini1");
    world.run("review --coder gemini --reviewer codex").exits(6);
    assert_eq!(world.turns(), "gemini1 codex1 gemini1");
}

#[test]
fn a_run_with_one_vendor_says_why() {
    let world = with_vendors(&["claude"]);
    world
        .run("doctor")
        .says("same-vendor, since no other vendor's agent is installed");
    world.agent("codex", |_| "echo 'Not logged in'; exit 1".into());
    refuse_login(&world, "gemini");
    let result = world
        .run("review --json")
        .exits(0)
        .says("since gemini could not be used (authentication failed), codex is not logged in")
        .json();
    assert_eq!(result["same_vendor"], true);
    assert_eq!(world.turns(), "gemini1 claude1 claude1 claude2");
}

#[test]
fn doctor_calls_each_seat_only_if_asked_and_shows_a_quota_stop() {
    let world = with_vendors(&["claude"]);
    world.agent("codex", |call| match call.request.is_null() {
        true => honest_vendor(call),
        false => replay("codex/usage-limit"),
    });
    let names = || each(&world.json("doctor", 0)["checks"], "name");
    assert!(!names().as_array().unwrap().contains(&json!("quota")));
    assert_eq!(world.turns(), "");

    world
        .run("doctor --live")
        .exits(1)
        .says("answered as coder")
        .says("as reviewer: out of quota");
    world.run("doctor").says("codex is out of quota until");

    world
        .agent("codex", honest_vendor)
        .run("doctor --live")
        .exits(0);
    assert!(!names().as_array().unwrap().contains(&json!("quota")));
    assert_eq!(world.calls("codex").len(), 2);
}

#[test]
fn an_unnamed_debater_gives_way_too() {
    for (flags, code) in [("--reviewers rev,gemini", 6), ("", 0)] {
        let mut world = World::new();
        let number = world
            .github()
            .open_issue("Add CSV export", "As a download.");
        world.settings("provider_pool = ['rev', 'gemini', 'rev2']");
        let vote =
            json!({"kind": "discuss_review", "outcome": "implement", "rationale": "It is wanted."});
        for debater in ["rev", "rev2"] {
            let vote = say(&vote);
            world.agent(debater, move |_| vote.clone());
        }
        refuse_login(&world, "gemini");
        world.run(&format!("discuss {number} {flags}")).exits(code);
        assert_eq!(world.calls("rev2").len(), usize::from(code == 0));
    }
}
