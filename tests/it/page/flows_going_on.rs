//! A flow waits only for somebody who has been told so, and reviews all that its implementer wrote.

use super::flows::{act, begun, stuck_at_first};
use crate::support::*;

fn roles(reviewer: &str) -> Value {
    json!({"implementer": {"engine": "claude"}, "reviewer": {"engine": reviewer}})
}

#[test]
fn an_implementer_that_was_told_to_stop_is_told_to_go_on() {
    let world = World::new();
    let Some((server, implementer)) = begun(&world, json!({})) else {
        return;
    };
    implementer.says("REVIEW_READY:");
    implementer.hears();
    implementer.says("item-1 REJECTED — it is meant to subtract\nREVIEW_READY: unchanged");
    assert!(implementer.hears().contains("for a person to decide"));
    server.reaches("needs_decision", 2);

    server.steer(json!({"action": "extend", "rounds": 1}), 200);
    let go_ahead = implementer.hears();
    assert!(go_ahead.contains("answer review round 2 now"), "{go_ahead}");
    server.until(|flow| flow["kickoff"] == "sent");
    assert!(implementer.has_heard_no_more());
}

#[test]
fn a_retry_keeps_the_earlier_try_and_a_note_keeps_the_summary() {
    let world = World::new();
    let calls = stuck_at_first(&world);
    let Some((server, implementer)) = begun(&world, json!({})) else {
        return;
    };
    implementer.says("REVIEW_READY: adds add()");
    calls.recv_timeout(PATIENCE).unwrap();
    act(&server, "cancel-round");
    server.steer(
        json!({"action": "retry-round", "note": "Mind the sign"}),
        200,
    );
    let round = &server.reaches("fixing", 1)["rounds"][0];
    assert_eq!(
        each(&round["earlierTries"], "triggeredBy"),
        json!(["marker"])
    );
    let prompt = &world.calls("rev")[1].prompt;
    assert!(prompt.contains("adds add()") && prompt.contains("Mind the sign"));
}

#[test]
fn an_implementer_at_a_prompt_needs_the_user() {
    let world = World::new();
    let Some((server, implementer)) = begun(&world, json!({})) else {
        return;
    };
    let needs_you = || server.get("/api/runs")["runs"][0]["needs_you"].clone();
    assert_eq!(needs_you(), false);
    implementer.draws("Do you want to proceed?\n❯ 1. Yes\n  2. No\n");
    let flow = server.until(|flow| flow["stopReason"] == "implementer_asks");
    assert!(
        flow["stateDetail"]
            .as_str()
            .unwrap()
            .contains("`tmux attach")
    );
    assert_eq!(needs_you(), true);
}

#[test]
fn the_base_is_from_before_the_implementer_began() {
    let world = World::new();
    let Some(mut implementer) = Implementer::new(&world) else {
        return;
    };
    let server = world.serve();
    let before = world.head();
    let check = |reviewer, status| {
        let order = json!({"cwd": "~/../repo", "roles": roles(reviewer)});
        server.ask("POST /api/flows/check", order, status)
    };
    check("nobody", 400);
    assert_eq!(check("rev", 200)["baseRef"], before);

    implementer.spawn(&server);
    world.commit(&[("early.py", "x = 1\n")]);
    let flow = implementer.start_flow(&server, json!({"baseMode": "head"}));
    assert_eq!(flow["baseRef"], before);
}

#[test]
fn presets_keep_what_another_tab_has_saved() {
    let world = World::new();
    let server = world.serve();
    let preset = |name: &str, reviewer: &str| {
        let mut preset = roles(reviewer);
        preset["name"] = name.into();
        preset
    };
    let save = |body, status| server.ask("PUT /api/presets", body, status)["presets"].clone();
    let seen = save(json!({"presets": [preset("Old", "rev")]}), 200);
    save(
        json!({"presets": [seen[0], preset("Theirs", "rev")], "basedOn": seen}),
        200,
    );
    let merged = save(
        json!({"presets": [preset("Mine", "rev")], "basedOn": seen}),
        200,
    );
    assert_eq!(each(&merged, "name"), json!(["Theirs", "Mine"]));
    save(json!({"presets": [preset("Mistyped", "nobody")]}), 400);
}
