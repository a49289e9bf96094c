//! Nothing outlives its turn, hangs for ever, or fills the memory.

use std::io::Read;

use nix::sys::signal::Signal;

use crate::support::*;

/// A script that leaves a child behind, deaf to SIGTERM and where that can be reached in a session of its own.
/// That child holds the pipe `alive` open, so reading it to its end waits for the child's death.
fn leave_a_stray(world: &World) -> (String, std::thread::JoinHandle<String>) {
    let pipe = world.root.join("home/alive");
    nix::unistd::mkfifo(&pipe, nix::sys::stat::Mode::S_IRWXU).unwrap_or_default();
    let watcher = std::thread::spawn(move || {
        let mut text = String::new();
        std::fs::File::open(pipe)
            .and_then(|mut pipe| pipe.read_to_string(&mut text))
            .map_or_else(|error| error.to_string(), |_| text)
    });
    let detach = if is_portable() { "" } else { "setsid" };
    let stray = format!(
        "exec 4>\"$HOME/alive\"; (trap '' TERM; {detach} sh -c 'sleep 30; echo survived >&4' &); exec 4>&-\n"
    );
    (stray, watcher)
}

#[test]
fn a_stray_child_dies_with_its_turn() {
    let world = World::new();
    let (stray, watcher) = leave_a_stray(&world);
    world
        .agent("rev", move |call| format!("{stray}{}", call.approve()))
        .run("review")
        .exits(0);
    assert_eq!(watcher.join().unwrap(), "");
}

#[test]
fn every_child_dies_with_the_tool_however_it_is_ended() {
    for (signal, code) in [
        (Signal::SIGINT, 130),
        (Signal::SIGTERM, 143),
        (Signal::SIGKILL, -1),
    ] {
        let world = World::new();
        let ((stray, watcher), place) = (leave_a_stray(&world), world.place.clone());
        world.agent("rev", move |_| {
            format!("{stray}kill -{} {}; sleep 30", signal as i32, place.pid())
        });
        let ran = world.run("review --json").exits(code);
        assert_eq!(watcher.join().unwrap(), "");
        assert!(code == -1 || ran.json()["stop_reason"] == "interrupted");
    }
}

#[test]
fn turns_and_gates_have_time_limits() {
    let world = World::new();
    world.agent("rev", |_| "sleep 30".into());
    let result =
        world.json("review --review-only --timeout 0.5 --test-command 'echo so far; sleep 30' --test-timeout 0.5", 6);
    assert_eq!(
        (
            &result["failures"][0]["cause"],
            &result["tests"]["output_tail"]
        ),
        (
            &json!("timeout"),
            &json!("so far\n[the command timed out after 0.5 s]")
        )
    );
}

fn codex_answer(call: &Call) -> String {
    say(
        json!({"type": "item.completed", "item": {"type": "agent_message", "text": call.review_json("resolved", &[]).to_string()}}),
    ) + &say(json!({"type": "turn.completed"}))
}

#[test]
fn silence_ends_a_turn_but_not_during_a_tool_call() {
    let world = World::new();
    world
        .agent("codex", |_| "sleep 30".into())
        .run("review --reviewer codex --inactivity-timeout 0.3")
        .exits(6)
        .says("silent for 0.3 s");
    let tool = say(
        json!({"type": "item.started", "item": {"id": "1", "type": "command_execution", "command": "make"}}),
    );
    world.agent("codex", move |call| {
        format!("{tool}sleep 2.5\n{}", codex_answer(call))
    });
    world
        .run("review --reviewer codex --inactivity-timeout 2")
        .exits(0);
}

#[test]
fn a_cli_that_has_answered_or_been_refused_is_not_waited_for() {
    let world = World::new();
    let refused = say(
        json!({"type": "system", "subtype": "api_retry", "error_status": 401, "error": "authentication_failed"}),
    );
    world
        .agent("claude", move |_| format!("{refused}sleep 100"))
        .agent("codex", |call| codex_answer(call) + "sleep 100");
    let result = world.json("review --reviewers claude codex --timeout 60", 6);
    assert_eq!(
        (
            &result["approved_reviewers"],
            each(&result["failures"], "cause")
        ),
        (&json!(["Codex"]), json!(["auth"]))
    );
    assert!(result["usage"]["totals"]["seconds"].as_u64() < Some(30));
}

#[test]
fn an_endless_reply_is_refused() {
    let world = World::new();
    world
        .agent("rev", |_| "yes".into())
        .run("review")
        .exits(6)
        .says("over the limit of 4 MB");
}

#[cfg(target_os = "linux")]
#[test]
fn memory_and_logs_stay_flat_while_an_agent_prints_a_gigabyte() {
    let world = World::new();
    let place = world.place.clone();
    world.agent("codex", move |call| {
        let flood = "head -c 600000000 /dev/zero; echo; head -c 500000000 /dev/zero >&2";
        format!(
            "{flood}; grep VmHWM /proc/{}/status > \"$HOME/peak\"\n{}",
            place.pid(),
            codex_answer(call)
        )
    });
    world.run("review --reviewer codex").exits(0);
    let peak_kb: u64 = world
        .at("home")
        .read("peak")
        .split_whitespace()
        .nth(1)
        .unwrap()
        .parse()
        .unwrap();
    assert!(peak_kb < 100_000, "{peak_kb} kB");
    assert!(
        world
            .state_files(".log")
            .iter()
            .all(|log| log.metadata().unwrap().len() < 11_000_000)
    );
}

#[test]
fn a_second_run_says_who_holds_the_target_and_status_still_reads() {
    let world = World::new();
    let place = world.place.clone();
    world.agent("rev", move |call| {
        let second = place.json("review", 6);
        assert!(
            second["stop_reason"] == "locked"
                && second["error"]
                    .as_str()
                    .unwrap()
                    .contains(&format!("process {}", place.pid()))
        );
        assert_eq!(
            (
                &place.json("status", 0)["state"],
                &place.json("status --all", 0)["runs"][0]["running"]
            ),
            (&json!("incomplete"), &json!(place.pid()))
        );
        place
            .run("clean --older-than 0")
            .exits(0)
            .says("a run is using it");
        call.approve()
    });
    world.run("review").exits(0);
}
