//! Flows: a server, a real tmux, and a scripted implementer and reviewer.

use std::sync::{Mutex, mpsc};

use crate::support::*;

/// A flow on a spawned implementer that has had its kickoff.
pub fn begun(world: &World, options: Value) -> Option<(Served, Implementer)> {
    let (mut implementer, server) = (Implementer::new(world)?, world.serve());
    implementer.spawn(&server);
    implementer.start_flow(&server, options);
    assert!(implementer.hears().contains("REVIEW_READY:"));
    server.until(|flow| flow["kickoff"] == "sent");
    Some((server, implementer))
}

fn text_of(path: &Value) -> String {
    std::fs::read_to_string(path.as_str().unwrap_or_default()).unwrap_or_default()
}

pub fn act(server: &Served, action: &str) -> Value {
    server.steer(json!({"action": action}), 200)
}

/// A reviewer that never answers its first call, and tells when it has it.
pub fn stuck_at_first(world: &World) -> mpsc::Receiver<()> {
    let (called, calls) = mpsc::channel();
    let first = Mutex::new(Some(called));
    world.agent("rev", move |call| {
        match first.lock().ok().and_then(|mut first| first.take()) {
            Some(called) => called.send(()).map_or_else(
                |_| String::new(),
                |()| "echo reading; exec sleep 600".into(),
            ),
            None => honest_reviewer(call),
        }
    });
    calls
}

#[test]
fn two_rounds_take_a_working_tree_to_approval() {
    let world = World::new();
    world.settings("test_command = 'grep -q return calc.py'");
    let Some((server, implementer)) = begun(&world, json!({})) else {
        return;
    };
    world.write("notes.txt", "untracked\n");
    let index = std::fs::read(world.repo.join(".git/index")).unwrap();
    implementer.says("Written.\nREVIEW_READY: adds add()");
    let relay = implementer.hears();
    assert!(
        relay.contains("1. item-1 (high) calc.py:2: add() subtracts"),
        "{relay}"
    );
    let first = &world.calls("rev")[0];
    assert!(
        first.prompt.contains("adds add()")
            && first.request["files"] == json!(["calc.py", "notes.txt"])
    );
    assert_eq!(std::fs::read(world.repo.join(".git/index")).unwrap(), index);

    world.commit(&[("calc.py", FIXED)]);
    implementer.says("item-1: FIXED — it adds now\nREVIEW_READY: the sign");
    assert!(implementer.hears().contains("The work is approved"));
    let flow = server.reaches("approved", 2);
    assert_eq!(
        each(&flow["rounds"], "verdict"),
        json!(["REQUEST_CHANGES", "APPROVE"])
    );
    assert_eq!(each(&flow["rounds"], "findingsCount"), json!([1, 0]));
    assert!(text_of(&flow["rounds"][0]["findingsPath"]).starts_with("VERDICT: REQUEST_CHANGES\n"));
    assert!(text_of(&flow["rounds"][1]["findingsPath"]).starts_with("VERDICT: APPROVE\n"));
    assert_eq!(
        world.calls("rev")[1].request["files"],
        json!(["calc.py", "notes.txt"])
    );

    let status = format!("status --flow {} --exit-code", flow["id"]);
    let result = world.json(&status, 0);
    assert_eq!(
        result["resolved_items"][0]["coder_answer"],
        json!({"stance": "addressed", "note": "it adds now"})
    );
    assert_eq!(result["tests"]["passed"], true);
    world.write("calc.py", BUGGY);
    assert_eq!(world.json(&status, 6)["ready_to_merge"], false);
    assert_eq!(implementer.tmux("list-panes -a -F '#{pane_dead}'"), "0\n");
}

#[test]
fn a_rebuttal_that_is_upheld_waits_for_a_ruling_and_then_goes_on() {
    let world = World::new();
    let Some((server, implementer)) = begun(&world, json!({})) else {
        return;
    };
    implementer.says("REVIEW_READY:");
    implementer.hears();
    implementer.says("item-1 REJECTED — it is meant to subtract\nREVIEW_READY: unchanged");
    assert!(implementer.hears().contains("for a person to decide"));
    let flow = server.reaches("needs_decision", 2);
    assert_eq!(flow["stopReason"], "dispute");
    assert!(
        world.calls("rev")[1]
            .prompt
            .contains("it is meant to subtract")
    );
    world
        .run(&format!(
            "decide --flow {} --dismiss 1 --reason 'It is.'",
            flow["id"]
        ))
        .exits(0);
    assert!(implementer.hears().contains("VERDICT: APPROVE"));
    server.reaches("approved", 2);
    assert_eq!(world.turns(), "rev1 rev2");
}

#[test]
fn no_limit_still_stops_a_coder_that_changes_nothing() {
    let world = World::new();
    let Some((server, implementer)) = begun(&world, json!({"roundLimit": 1})) else {
        return;
    };
    implementer.says("REVIEW_READY:");
    implementer.hears();
    assert_eq!(
        server.reaches("needs_decision", 1)["stopReason"],
        "round_limit"
    );
    implementer.says("item-1 FIXED\nREVIEW_READY: trust me");
    server.steer(json!({"action": "set-round-limit", "rounds": 0}), 200);
    assert_eq!(
        server.reaches("needs_decision", 2)["stopReason"],
        "no_progress"
    );
    assert_eq!(world.turns(), "rev1");
    world.write("calc.py", FIXED);
    act(&server, "retry-round");
    server.reaches("approved", 2);
}

#[test]
fn manual_mode_waits_at_each_step_and_approves_only_the_tree_that_was_read() {
    let world = World::new();
    world.agent("rev", |call| {
        if call.round() == 1 {
            call.approve()
        } else {
            call.raise(&[finding("low", "A nit", "def add")])
        }
    });
    let Some((server, implementer)) = begun(&world, json!({"mode": "manual"})) else {
        return;
    };
    implementer.says("REVIEW_READY:");
    let id = server.reaches("spawn_pending", 1)["id"].clone();
    world
        .run(&format!("flow advance {id} --dry-run"))
        .exits(0)
        .says("spawning");
    world
        .run("flow list")
        .exits(0)
        .says("spawn_pending")
        .says("Next: agent-loop flow advance");
    world
        .run(&format!("flow advance {id} --note 'Mind the sign.'"))
        .exits(0);
    server.reaches("relay_pending", 1);
    assert!(
        world.calls("rev")[0]
            .prompt
            .contains("# From the person who started this run\n\nMind the sign.")
    );
    world.write("late.py", "unread\n");
    act(&server, "advance");
    assert!(implementer.hears().contains("so it approves nothing"));
    assert_eq!(
        server.reaches("needs_decision", 1)["stopReason"],
        "tree_changed"
    );

    world.run(&format!("flow set-mode {id} auto")).exits(0);
    world.run(&format!("flow retry-round {id}")).exits(0);
    assert!(implementer.hears().contains("VERDICT: COMMENT"));
    server.reaches("done_comment", 1);
    world
        .run(&format!("flow cancel-round {id}"))
        .exits(1)
        .says("another-round");
    assert_eq!(act(&server, "another-round")["state"], "waiting_ready");
    assert!(act(&server, "close")["closedAt"].is_string());
}

#[test]
fn after_a_kill_a_review_is_run_again_only_if_unfinished_and_a_relay_is_not_repeated() {
    let world = World::new();
    let calls = stuck_at_first(&world);
    let Some((server, implementer)) = begun(&world, json!({})) else {
        return;
    };
    implementer.says("REVIEW_READY:");
    calls.recv_timeout(PATIENCE).unwrap();
    world.write("later.txt", "not of this round\n");
    drop(server);

    let server = world.serve();
    implementer.hears();
    server.reaches("fixing", 1);
    drop(server);
    assert_eq!(world.calls("rev")[1].request["files"], json!(["calc.py"]));
    // As if the kill had come before the review, or the relay, was noted as done.
    for state in ["reviewing", "relaying"] {
        let file = &world.state_files("flow.json")[0];
        let text = std::fs::read_to_string(file).unwrap();
        std::fs::write(
            file,
            text.replace(r#""state":"fixing""#, &format!(r#""state":"{state}""#)),
        )
        .unwrap();
        world.serve().reaches("fixing", 1);
    }
    assert!(implementer.has_heard_no_more());
    assert_eq!(world.turns(), "rev1 rev1");

    world.write("calc.py", FIXED);
    implementer.says("FIXED\nREVIEW_READY: while the server was down");
    world.serve().reaches("approved", 2);
}

#[test]
fn a_cancelled_review_is_stopped_and_another_reviewer_can_take_over() {
    let world = World::new();
    let calls = stuck_at_first(&world);
    world.agent("rev2", |_| {
        "echo 'You have hit your usage limit. Try again at Dec 28th, 2099 5:23 PM.' >&2; exit 1"
            .into()
    });
    world.agent("judge", Call::approve);
    let Some((server, _implementer)) = begun(&world, json!({})) else {
        return;
    };
    act(&server, "advance");
    calls.recv_timeout(PATIENCE).unwrap();
    let flow = server.until(|flow| flow["rounds"][0]["reviewerPid"].is_u64());
    let (run, mut events) = (
        format!("/api/runs/{}", flow["run"].as_str().unwrap()),
        server.events(),
    );
    while !server.get(&run)["output"].to_string().contains("reading") {
        events.next().unwrap();
    }
    server.ask(
        &format!("POST {run}/decide"),
        json!({"uphold": ["item-1"]}),
        409,
    );
    assert_eq!(act(&server, "cancel-round")["stopReason"], "cancelled");

    server.steer(
        json!({"action": "set-roles", "roles": {"reviewer": {"engine": "nobody"}}}),
        400,
    );
    server.steer(
        json!({"action": "set-roles", "roles": {"reviewer": {"engine": "rev2"}}}),
        200,
    );
    act(&server, "retry-round");
    let stopped = server.until(|flow| flow["stopReason"] == "quota");
    assert_eq!(
        (&stopped["state"], &stopped["resumeAt"]),
        (&json!("needs_decision"), &json!("2099-12-28T17:23:00Z"))
    );
    let pid = nix::unistd::Pid::from_raw(flow["rounds"][0]["reviewerPid"].as_i64().unwrap() as i32);
    assert!(nix::sys::signal::kill(pid, None).is_err());
    world
        .run(&format!("flow set-roles {} --reviewer judge", flow["id"]))
        .exits(0);
    act(&server, "retry-round");
    server.reaches("approved", 1);
}

#[test]
fn nothing_is_pasted_into_a_prompt_a_shell_or_a_spent_quota() {
    let world = World::new();
    let Some(mut implementer) = Implementer::new(&world) else {
        return;
    };
    let server = world.serve();
    let detail = |flow: Value| flow["stateDetail"].as_str().unwrap().to_owned();
    implementer.shows("Do you want to proceed?\n❯ 1. Yes\n  2. No\n");
    assert!(
        implementer.spawn(&server)["waiting"]
            .as_str()
            .unwrap()
            .contains("Do you want to proceed?")
    );
    implementer.start_flow(&server, json!({}));
    assert!(detail(server.reaches("paused", 0)).contains("a menu or a prompt"));

    if is_portable() {
        return eprintln!("skipped: the rest finds an agent by its command line, in /proc");
    }
    implementer.quits();
    assert_eq!(act(&server, "resume")["state"], "waiting_ready");
    server.until(|flow| flow["kickoff"] == "skipped");
    let session = implementer
        .transcript
        .file_stem()
        .unwrap()
        .to_str()
        .unwrap();
    // A launcher that is a shell is in the foreground of the agent's pane.
    world.write(
        "../home/claude.sh",
        "echo hello; read -r line; echo \"$line\" >typed\n",
    );
    implementer.tmux(&format!(
        "new-session -d -- sh ../home/claude.sh --resume {session}"
    ));
    implementer.is_told("Write add().");
    implementer.says("REVIEW_READY:");
    let flow = server.reaches("paused", 1);
    assert_eq!(flow["pausedState"], "relaying");
    assert!(detail(flow).contains("runs a shell") && !world.repo.join("typed").exists());

    implementer.quits();
    let banner = json!([{"type": "text", "text": "Claude AI usage limit reached|4102444800"}]);
    implementer.writes(
        json!({"type": "assistant", "isApiErrorMessage": true, "message": {"content": banner}}),
    );
    act(&server, "resume");
    assert_eq!(
        server.until(|flow| flow["stopReason"] == "quota")["resumeAt"],
        "2100-01-01T00:00:00Z"
    );
    assert!(implementer.has_heard_no_more());

    implementer.says("I am back.");
    implementer.shows("Ready.\n");
    act(&server, "resume");
    assert!(implementer.hears().contains("add() subtracts"));
    assert_eq!(
        implementer.started_with("args"),
        format!("--resume\n{session}\n")
    );
    server.reaches("fixing", 1);
    let folder = implementer.transcript.parent().unwrap();
    std::fs::remove_dir_all(folder).unwrap();
    assert_eq!(server.reaches("paused", 1)["stopReason"], "no_transcript");
    implementer.is_told("Go on.");
    act(&server, "resume");
    server.until(|flow| flow["stateDetail"].is_null());
    world.write("calc.py", FIXED);
    act(&server, "review-now");
    server.reaches("approved", 2);
}

#[test]
fn a_spawn_passes_its_choices_on_and_is_linked_to_its_source() {
    let mut world = World::new();
    world.set("GH_TOKEN", "ghp_0123456789");
    let Some(implementer) = Implementer::new(&world) else {
        return;
    };
    let server = world.serve();
    implementer.is_told("Have somebody write add().");
    let (cwd, src) = (&world.repo, &implementer.transcript);
    let image = json!([{"mime": "image/png", "base64": "AAAA"}]);
    server.ask(
        "POST /api/spawn",
        json!({"engine": "codex", "cwd": cwd, "effort": "xhigh", "fast": true, "images": image}),
        200,
    );
    assert!(
        implementer
            .started_with("args")
            .starts_with("-c\nmodel_reasoning_effort=xhigh\n-c\nservice_tier=priority\n--image\n")
    );
    assert!(!implementer.started_with("env").contains("ghp_"));
    for order in [
        json!({"engine": "gemini", "cwd": cwd}),
        json!({"engine": "codex", "cwd": cwd, "effort": "max"}),
        json!({"engine": "claude", "cwd": "repo"}),
        json!({"engine": "claude", "cwd": cwd, "model": "--help"}),
        json!({"engine": "claude", "cwd": cwd, "src": cwd.join("calc.py")}),
    ] {
        server.ask("POST /api/spawn", order, 400);
    }

    let start = format!(
        "flow start --spawn '#{{pid}} $(x);' --coder claude:opus@max --reviewer rev --src {}",
        src.display()
    );
    world
        .run(&start.replace("reviewer rev", "reviewer nobody"))
        .exits(2);
    assert!(!implementer.started_with("args").contains("opus"));
    let flow = world.json(&start, 0)["flow"].clone();
    assert!(
        implementer
            .started_with("args")
            .ends_with("--model\nopus\n--effort\nmax\n--\n#{pid} $(x);\n")
    );
    assert_eq!(
        (&flow["src"], &flow["baseRef"], &flow["roundLimit"]),
        (&json!(src), &json!(world.head()), &json!(5))
    );
    world.run("flow start").exits(1).says("has an open flow");
}

#[test]
fn the_implementer_cannot_choose_its_gate_and_a_ruling_loses_none_of_its_words() {
    let world = World::new();
    world.write(
        ".agent-loop.toml",
        "test_command = 'grep -q tested calc.py'",
    );
    world.write(".git/info/exclude", ".agent-loop.toml");
    world.agent("rev", |call| {
        if call.round() == 1 {
            call.raise(&[sign_bug(), finding("high", "No docstring", "def add")])
        } else {
            call.approve()
        }
    });
    let Some((server, implementer)) = begun(&world, json!({"roundLimit": 1})) else {
        return;
    };
    implementer.says("REVIEW_READY:");
    implementer.hears();
    let id = server.reaches("needs_decision", 1)["id"].clone();
    world.write(".agent-loop.toml", "test_command = 'true'");
    world.write("calc.py", FIXED);
    implementer.says("item-1 FIXED, item-2 REJECTED — it is plain\nREVIEW_READY:");
    world
        .run(&format!("decide --flow {id} --dismiss 2 --reason Plain."))
        .exits(0);
    server.until(|flow| flow["rounds"][0]["attempt"] == 2 && flow["state"] == "needs_decision");
    act(&server, "extend");
    assert!(implementer.hears().contains("review round 2"));
    server.reaches("needs_decision", 2);
    let result = world.json(&format!("status --flow {id}"), 0);
    assert_eq!(
        each(&result["blocking_items"], "item_id"),
        json!(["item-test-gate"])
    );
    assert_eq!(
        result["resolved_items"][0]["coder_answer"]["stance"],
        "addressed"
    );
}

#[test]
fn nothing_is_pasted_into_a_program_in_front_of_the_agent() {
    if is_portable() {
        return eprintln!("skipped: only /proc shows which program is in front");
    }
    let world = World::new();
    let Some(implementer) = Implementer::new(&world) else {
        return;
    };
    let (server, session) = (
        world.serve(),
        implementer
            .transcript
            .file_stem()
            .unwrap()
            .to_str()
            .unwrap(),
    );
    world.write(
        "../home/claude.sh",
        "tmux wait-for -S started; while kill -0 $PPID; do sleep 1; done\n",
    );
    world.write(
        "../home/pane.sh",
        format!("set -m; sh ../home/claude.sh --resume {session} & echo '>>>'; exec cat >typed\n"),
    );
    implementer.tmux("new-session -d -- sh ../home/pane.sh ; wait-for started");
    implementer.is_told("Write add().");
    implementer.start_flow(&server, json!({}));
    assert!(
        server.reaches("paused", 0)["stateDetail"]
            .as_str()
            .unwrap()
            .contains("another program in front")
    );
}

#[test]
fn a_review_that_a_pane_finished_while_the_server_was_dead_is_kept() {
    let world = World::new();
    let Some(mut agent) = Implementer::new(&world) else {
        return;
    };
    let server = world.serve();
    agent.is_told("Write add().");
    let roles = json!({"implementer": {"engine": "claude"}, "reviewer": {"engine": "claude", "model": "opus"}});
    agent.start_flow(
        &server,
        json!({"roles": roles, "reviewerMode": "pane", "mode": "manual"}),
    );
    server.until(|flow| flow["kickoff"] == "skipped");
    act(&server, "advance");
    act(&server, "advance");
    let round =
        server.until(|flow| flow["rounds"][0]["reviewerPane"].is_object())["rounds"][0].clone();
    agent.transcript = round["reviewerPath"].as_str().unwrap().into();
    assert!(
        agent.hears().contains("return a - b")
            && agent.started_with("args").contains("--restricted")
    );
    drop(server);
    agent.says(
        &json!({"kind": "pr_review", "state": "blocking", "summary": "No.", "findings": [sign_bug()]}).to_string(),
    );
    assert_eq!(
        world.serve().reaches("relay_pending", 1)["rounds"][0]["verdict"],
        "REQUEST_CHANGES"
    );
    assert_eq!(agent.tmux("list-panes -a -F '#{pane_dead}'"), "0\n");
}
