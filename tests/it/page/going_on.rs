//! What needs the user, and going on with a run from the page.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;

use crate::support::*;

/// The path of the newest run.
fn newest(server: &Served) -> String {
    let name = &server.get("/api/runs")["runs"][0]["name"];
    format!("/api/runs/{}", name.as_str().unwrap_or_default())
}

fn post(server: &Served, run: &str, action: &str) -> Value {
    server.ask(&format!("POST {run}/{action}"), json!({}), 200)
}

/// The run, once it has stopped for this reason.
fn stopped(server: &Served, run: &str, reason: &str) -> Value {
    let mut events = server.events();
    loop {
        let detail = server.get(run);
        if detail["stop_reason"] == reason && detail["running"] == false {
            return detail;
        }
        assert!(events.next().is_some(), "it stays at {detail:#}");
    }
}

#[test]
fn a_run_goes_on_with_its_own_settings_on_its_own_branch() {
    let world = World::new();
    world.agent("rev2", honest_reviewer);
    world.json("review --reviewer rev2 --max-rounds 1", 4);
    world.git("checkout -q main");
    let main = world.head();
    let server = world.serve();
    let run = newest(&server);

    server.ask(&format!("POST {run}/decide"), json!({"extend": 1}), 200);
    let idle = server.get(&run);
    assert_eq!(idle["needs_you"], true);
    assert_eq!(idle["actions"], json!(["continue", "archive"]));
    post(&server, &run, "continue");
    assert_eq!(stopped(&server, &run, "approved")["needs_you"], false);
    assert_eq!(world.turns(), "rev21 dev1 rev22");
    assert_eq!(world.git("show feature:calc.py"), FIXED.trim());
    assert_eq!(world.head(), main);
}

#[test]
fn a_stopped_run_needs_the_user_until_it_is_archived() {
    let world = World::new();
    let (called, calls) = mpsc::channel();
    world.agent("rev", move |_| {
        let _ = called.send(());
        "exec sleep 600".into()
    });
    let server = world.serve();
    let mut review = world.spawn("review");
    calls.recv_timeout(PATIENCE).unwrap();
    let run = newest(&server);
    assert_eq!(server.get(&run)["actions"], json!(["stop"]));
    post(&server, &run, "stop");
    review.wait().unwrap();
    assert_eq!(stopped(&server, &run, "interrupted")["needs_you"], true);
    for (action, needs_you) in [("archive", false), ("unarchive", true)] {
        post(&server, &run, action);
        assert_eq!(server.get(&run)["needs_you"], needs_you);
    }
}

#[test]
fn a_moved_branch_is_stale_and_a_deleted_one_needs_nobody() {
    let world = World::new();
    world.json("review --review-only", 4);
    let server = world.serve();
    let run = newest(&server);
    let flags = || {
        let detail = server.get(&run);
        ["stale", "gone", "needs_you"].map(|key| detail[key] == true)
    };
    server.ask(
        &format!("POST {run}/decide"),
        json!({"uphold": ["item-1"]}),
        200,
    );
    assert_eq!(flags(), [false, false, true]);
    world.commit(&[("more.py", "x = 1\n")]);
    assert_eq!(flags(), [true, false, true]);
    world.git("checkout -q main");
    world.git("branch -q -D feature");
    assert_eq!(flags(), [false, true, false]);
    assert_eq!(server.get(&run)["decisions"], json!([]));
}

#[test]
fn each_round_has_its_diff_and_a_finding_has_todays_code() {
    let world = World::new();
    world.json("review", 0);
    let server = world.serve();
    let run = newest(&server);
    assert_eq!(
        server.get(&run)["code_now"]["item-1"]["lines"][1],
        "    return a + b"
    );
    let signs = |query: &str| {
        each(
            &server.get(&format!("{run}/diff?{query}"))["files"][0]["rows"],
            "sign",
        )
    };
    assert_eq!(signs("round=1"), json!(["@", "+", "+"]));
    assert_eq!(signs("round=2&since=previous"), json!(["@", " ", "-", "+"]));
    server.ask(&format!("GET {run}/diff?round=3"), json!({}), 404);
}

#[test]
fn a_plan_that_was_revised_meanwhile_is_not_confirmed() {
    let world = World::new();
    world.git("checkout -q main");
    let shown = world.json("work 'Add numbers'", 5)["head_sha"].clone();
    let server = world.serve();
    let run = newest(&server);
    world.agent("dev", |call| {
        say(call.plan_json("Return the sum. Then test it."))
    });
    world.run("decide --revise 'Test it.'");
    let revised = world.json("work", 5)["head_sha"].clone();

    let confirm = |head, status| {
        let ruling = json!({"confirm_plan": true, "shown_head": head});
        server.ask(&format!("POST {run}/decide"), ruling, status)
    };
    assert_eq!(
        confirm(shown, 409)["error"],
        "the work has been revised since it was shown to you"
    );
    confirm(revised, 200);
    assert_eq!(server.get(&run)["needs_you"], true);
}

#[test]
fn a_dismissal_that_ends_a_run_is_scored() {
    let world = World::new();
    world.json("review --review-only", 4);
    let server = world.serve();
    let dismissed = |query: &str| {
        server.get(&format!("/api/stats{query}"))["reviewers"][0]["dismissed"].clone()
    };
    assert_eq!(dismissed(""), 0);
    world.run("decide --dismiss 1 --reason Meant.").exits(0);
    assert_eq!(dismissed("?repository=repo"), 1);
    let stats = world.json("stats", 0);
    assert_eq!(
        (&stats["runs"], &stats["reviewers"][0]["dismissed"]),
        (&json!(1), &json!(1))
    );
    server.ask("GET /api/stats?repository=other", json!({}), 404);
}

#[test]
fn a_ruling_that_could_not_be_posted_is_dropped_or_can_be_withdrawn() {
    let mut world = World::new();
    let github = world.github();
    world.json("pr 7 --review-only", 4);
    let server = world.serve();
    let run = newest(&server);
    github.intercept(|request, _| request.is_write().then(|| Fault::status(403)));

    let ruling = json!({"dismiss": ["item-1"], "reason": "Meant."});
    server.ask(&format!("POST {run}/decide"), ruling, 409);
    assert_eq!(server.get(&run)["waiting_rulings"], json!([]));

    world
        .run("decide --pr 7 --dismiss 1 --reason Meant.")
        .exits(1);
    assert!(
        server.get(&run)["waiting_rulings"][0]
            .to_string()
            .contains("item-1")
    );
    post(&server, &run, "withdraw");

    github.intercept(|_, _| None);
    assert_eq!(
        world.json("pr 7 --review-only", 4)["dismissed_items"],
        json!([])
    );
}

#[test]
fn a_run_that_meets_damage_is_no_longer_shown_as_approved() {
    let world = World::new();
    world.json("review", 0);
    let ledger = &world.state_files("ledger.jsonl")[0];
    let lines = std::fs::read_to_string(ledger).unwrap();
    std::fs::write(ledger, lines.replacen("\"findings\"", "findings", 1)).unwrap();
    world.run("review").exits(1);
    let server = world.serve();
    let run = server.get(&newest(&server));
    assert_eq!(run["needs_you"], true);
    assert!(run["decisions"].to_string().contains("skip_damaged"));
    assert_eq!(run["actions"], json!(["archive"]));
}

#[test]
fn a_ruling_whose_fate_is_unknown_stays_in_view() {
    let mut world = World::new();
    let github = world.github();
    world.json("pr 7 --review-only", 4);
    let server = world.serve();
    let run = newest(&server);
    let is_down = AtomicBool::new(false);
    github.intercept(move |request, when| {
        is_down.fetch_or(request.is_write() && when == When::After, Ordering::SeqCst);
        is_down.load(Ordering::SeqCst).then(|| Fault::status(403))
    });
    let ruling = json!({"dismiss": ["item-1"], "reason": "Meant."});
    let refusal = server.ask(&format!("POST {run}/decide"), ruling, 409);
    assert!(refusal["hint"].to_string().contains("shown as waiting"));

    github.intercept(|_, _| None);
    let refusal = server.ask(&format!("POST {run}/withdraw"), json!({}), 409);
    assert!(refusal["error"].to_string().contains("posted after all"));
    let shown = server.get(&run);
    assert_eq!(
        (&shown["state"], &shown["waiting_rulings"]),
        (&json!("approved"), &json!([]))
    );
}

#[test]
fn a_run_of_a_detached_head_never_goes_on_with_a_branch() {
    let world = World::new();
    world.git("checkout -q --detach");
    world.json("review main --review-only", 4);
    let server = world.serve();
    let run = newest(&server);
    assert_eq!(server.get(&run)["actions"], json!(["fix", "archive"]));
    world.git("checkout -q -b other");
    assert_eq!(server.get(&run)["actions"], json!(["archive"]));
    server.ask(&format!("POST {run}/fix"), json!({}), 409);
    assert_eq!(world.turns(), "rev1");
}

#[test]
fn a_relative_base_stays_where_it_was() {
    let world = World::new();
    let base = world.json("review HEAD~1 --review-only", 4)["base_sha"].clone();
    world.commit(&[("more.py", "x = 1\n")]);
    let server = world.serve();
    let run = newest(&server);
    post(&server, &run, "fix");
    assert_eq!(
        stopped(&server, &run, "approved")["result"]["base_sha"],
        base
    );
}

#[test]
fn a_spent_budget_can_be_raised() {
    let world = World::new();
    world.json("review --max-calls 2", 4);
    let server = world.serve();
    let run = newest(&server);
    assert_eq!(
        server.get(&run)["actions"],
        json!(["raise-budget", "archive"])
    );
    post(&server, &run, "raise-budget");
    stopped(&server, &run, "approved");
    server.ask(&format!("POST {run}/raise-budget"), json!({}), 409);
}

#[test]
fn a_plan_that_was_edited_by_hand_is_shown_and_must_be_reviewed() {
    let world = World::new();
    world.git("checkout -q main");
    let file = world.json("work 'Add numbers'", 5)["plan_file"].clone();
    let file = file.as_str().unwrap();
    let server = world.serve();
    let run = newest(&server);
    assert_eq!(
        server.get(&run)["decisions"],
        json!(["revise", "confirm_plan"])
    );
    world.write(file, format!("Be brief.\n\n{}", world.read(file)));
    let shown = server.get(&run);
    assert_eq!(shown["plan"][0]["children"], json!(["Be brief."]));
    assert_eq!(
        (&shown["decisions"], &shown["actions"][0]),
        (&json!(["revise"]), &json!("continue"))
    );
}
