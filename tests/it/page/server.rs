//! The server's guards, and what it shows of the runs of other commands.

use crate::support::*;

const JSON: &str = "Content-Type: application/json";

#[test]
fn every_route_is_guarded() {
    let world = World::new();
    let server = world.serve_with("serve --port 0 --allow-host box.example:9000");
    let localhost = format!("Host: {}", server.host.replace("127.0.0.1", "localhost"));
    for route in [
        "GET /",
        "GET /api/flows",
        "GET /api/events",
        "GET /nowhere",
        "POST /api/spawn",
        "PATCH /api/flows/0",
    ] {
        for headers in [
            &["Host: 127.0.0.1"][..],
            &["Host: 127.0.0.1:1"],
            &["Host: box.example"],
            &["Host: HOST", "Host: box.example"],
            &["Host: HOST", "Origin: http://127.0.0.1:1"],
            &["Host: HOST", "Origin: http://HOST.box.example"],
            &["Host: HOST", "Origin: null"],
            &["Host: HOST", "Sec-Fetch-Site: same-site"],
        ] {
            assert_eq!(
                server.raw(route, &[headers, &[JSON]].concat(), "").status,
                403,
                "{route} {headers:?}"
            );
        }
    }
    for headers in [
        &[
            "Host: HOST",
            "Origin: http://HOST",
            "Sec-Fetch-Site: same-origin",
        ][..],
        &[&localhost],
        &["Host: box.example:9000"],
    ] {
        let page = server.raw("GET /", headers, "");
        assert!(
            page.status == 200
                && page
                    .head
                    .contains("content-security-policy: default-src 'none'"),
            "{}",
            page.head
        );
    }
    for (request, header, body, status) in [
        ("POST /api/flows", "Content-Type: text/plain", "{}", 415),
        ("POST /api/flows", "Accept: */*", "{}", 415),
        ("POST /api/flows", JSON, "{", 400),
        ("POST /api/flows", JSON, "[]", 400),
        ("DELETE /api/flows", JSON, "", 405),
        ("GET /api/runs/..", JSON, "", 404),
        ("GET /page/..%2f..%2fCargo.toml", JSON, "", 404),
    ] {
        let answer = server.raw(request, &["Host: HOST", header], body);
        assert_eq!(
            (answer.status, answer.body["error"].is_string()),
            (status, true),
            "{request} {header}"
        );
    }
    assert_eq!(
        server
            .raw(
                "POST /api/flows",
                &["Host: HOST", JSON, "Content-Length: 300000"],
                ""
            )
            .status,
        413
    );
    world.run("serve --port 0").exits(6).says(&server.host);
    drop(server);
    world.run("flow list").exits(6).says("agent-loop serve");
}

#[test]
fn a_flow_is_made_only_of_a_transcript_in_an_agents_folder() {
    let world = World::new();
    let server = world.serve();
    let (home, record) = (
        world.at("home"),
        json!({"type": "session_meta", "payload": {"cwd": world.repo}}).to_string(),
    );
    [
        ".codex/sessions/2026/01/05/rollout-a.jsonl",
        ".codex/history.jsonl",
    ]
    .iter()
    .for_each(|path| home.write(path, &record));
    home.write(".codex/sessions/rollout-homeless.jsonl", "{}\n");
    std::os::unix::fs::symlink(
        "../history.jsonl",
        home.repo.join(".codex/sessions/link.jsonl"),
    )
    .unwrap();
    let start = |path: &str, more: Value, status| {
        let mut order = json!({"implementerPath": home.repo.join(".codex").join(path), "preset": "Codex high → Fable"});
        order
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        server.ask("POST /api/flows", order, status)["flow"].clone()
    };
    for path in [
        "history.jsonl",
        "sessions/../history.jsonl",
        "sessions/link.jsonl",
        "sessions/missing.jsonl",
    ] {
        start(path, json!({}), 404);
    }
    let good = "sessions/2026/01/05/rollout-a.jsonl";
    start("sessions/rollout-homeless.jsonl", json!({}), 409);
    start(good, json!({"baseRef": "nowhere"}), 409);
    for more in [
        json!({"preset": "None"}),
        json!({"preset": null}),
        json!({"roles": {}}),
        json!({"mode": "sometimes"}),
    ] {
        start(good, more, 400);
    }

    let flow = start(good, json!({"roundLimit": 99}), 200);
    let keys = [
        "template",
        "state",
        "baseMode",
        "mode",
        "reviewerMode",
        "roundLimit",
        "project",
    ];
    assert_eq!(
        json!(keys.map(|key| &flow[key])),
        json!([
            "implement-review-loop",
            "waiting_ready",
            "head",
            "auto",
            "headless",
            50,
            "repo"
        ])
    );
    assert_eq!(
        flow["roles"]["reviewer"],
        json!({"engine": "claude", "model": "fable", "effort": null})
    );
    start(good, json!({}), 409);
    server.ask("PATCH /api/flows/00000000", json!({"action": "pause"}), 404);
    for action in [
        json!({"action": "dance"}),
        json!({"action": "close", "dryRun": "yes"}),
        json!({"action": "set-mode"}),
        json!({"action": "set-round-limit", "rounds": -1}),
    ] {
        server.steer(action, 400);
    }
    server.steer(json!({"action": "retry-round"}), 409);

    let mine = json!([{"name": "Mine", "implementer": {"engine": "codex", "model": null, "effort": "low"}, "reviewer": {"engine": "rev", "model": null, "effort": null}}]);
    server.ask(
        "PUT /api/presets",
        json!({"presets": [mine[0], mine[0]]}),
        400,
    );
    server.ask("PUT /api/presets", json!({"presets": mine}), 200);
    assert_eq!(
        server.steer(json!({"action": "set-roles", "preset": "mine"}), 200)["roles"]["reviewer"]["engine"],
        "rev"
    );
    drop(server);
    assert_eq!(world.serve().get("/api/flows")["presets"], mine);
}

#[test]
fn a_run_of_another_command_is_seen_live_and_can_be_decided() {
    let world = World::new();
    let server = world.serve();
    let mut events = server.events();
    world.json("review --max-rounds 1", 4);
    let run = events
        .find(|run| run["stop_reason"] == "round_limit" && run["running"] == false)
        .unwrap();
    assert_eq!(
        (
            &run["needs_you"],
            &run["open_items"],
            &server.get("/api/runs")["runs"]
        ),
        (&json!(true), &json!(1), &json!([run]))
    );

    let path = format!("/api/runs/{}", run["name"].as_str().unwrap());
    let detail = server.get(&path);
    let lines = json!(["def add(a, b):", "    return a - b"]);
    assert_eq!(
        detail["code"]["item-1"],
        json!({"file": "calc.py", "first_line": 1, "lines": lines, "from": 2, "to": 2})
    );
    assert_eq!(detail["decisions"], json!(["dismiss", "uphold", "extend"]));
    assert!(
        detail["output"]
            .as_array()
            .unwrap()
            .iter()
            .any(|line| line["who"] == "rev" && line["kind"] == "output")
    );
    assert_eq!(server.get("/api/stats")["reviewers"][0]["raised"], 1);

    world.git("checkout -q main");
    let decide = format!("POST {path}/decide");
    server.ask(&decide, json!({"reason": "No."}), 400);
    server.ask(
        &decide,
        json!({"dismiss": ["item-9"], "reason": "No."}),
        409,
    );
    assert_eq!(
        server.ask(
            &decide,
            json!({"dismiss": ["item-1"], "reason": "It is meant."}),
            200
        )["result"]["state"],
        "approved"
    );
    let more = server.get(&format!("{path}/output?from={}", detail["output_end"]));
    assert_eq!(
        each(&more["output"], "text"),
        json!(["Decision Test User dismissed item-1"])
    );
    assert_eq!(
        world.json("status --branch feature", 0)["running"],
        Value::Null
    );
}

#[test]
fn a_pull_requests_run_is_shown_without_github_and_decided_on_it() {
    let mut world = World::new();
    let github = world.github();
    world.json("pr 7 --review-only", 4);
    let server = world.serve();
    let path = format!(
        "/api/runs/{}",
        server.get("/api/runs")["runs"][0]["name"].as_str().unwrap()
    );
    assert_eq!(server.get(&path)["code"]["item-1"]["from"], 2);
    server.ask(
        &format!("POST {path}/decide"),
        json!({"dismiss": ["item-1"], "reason": "It is meant."}),
        200,
    );
    assert_eq!(world.json("status --pr 7", 0)["state"], "approved");
    assert!(github.ledger().starts_with("reviewer1 "));
}

#[test]
fn a_run_that_is_killed_stops_being_shown_as_running() {
    let world = World::new();
    world.agent("rev", |_| "exec sleep 600".into());
    let server = world.serve();
    let (mut events, mut review) = (server.events(), world.spawn("review"));
    events.find(|run| run["running"] == true).unwrap();
    review.kill().and_then(|()| review.wait()).unwrap();
    assert_eq!(
        events.find(|run| run["running"] == false).unwrap()["state"],
        "incomplete"
    );
}

#[test]
fn the_demo_fills_the_page() {
    let world = World::new();
    let runs = world.serve_with("demo --serve --port 0").get("/api/runs");
    assert_eq!(each(&runs["runs"], "stop_reason"), json!(["approved"]));
}
