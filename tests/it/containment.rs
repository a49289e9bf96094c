//! Containment where there is no systemd, and `run-tests`. tools/check-containment covers real scopes.

use std::io::{BufRead, BufReader};
use std::process::Child;

use crate::support::*;

const CEILING: &str = "AGENT_LOOP_CODER_TEST_TIMEOUT_CEILING_SECONDS";

/// Returns once the command has printed its first line.
fn started(world: &World, args: &str) -> Child {
    let mut child = world.spawn(args);
    let mut line = String::new();
    assert!(
        child
            .stdout
            .as_mut()
            .is_some_and(|stdout| BufReader::new(stdout).read_line(&mut line).is_ok())
    );
    assert_eq!(line, "started\n");
    child
}

#[test]
fn a_run_mentions_missing_limits_only_if_containment_was_asked_for() {
    let world = World::new();
    world.agent("gate", |_| {
        format!("{} run-tests true", env!("CARGO_BIN_EXE_agent-loop"))
    });
    world.agent("true", |_| String::new());
    let ran = world.run("review --test-command gate --json").exits(0);
    assert!(!format!("{}{}", ran.stdout, ran.stderr).contains("no memory or task limits"));
    world.run("doctor").says("no memory or task limits");
    World::new()
        .run("review --containment-memory-max 8G")
        .says("no memory or task limits");

    let mut world = World::new();
    world.set("AGENT_LOOP_CONTAINMENT_MODE", "auto");
    let ran = world.run("review --test-command true --json").exits(0);
    assert_eq!(ran.stderr.matches("no memory or task limits").count(), 1);
    assert!(
        ran.json()["notes"]
            .to_string()
            .contains("systemd-run or systemctl is not on PATH")
    );
}

#[test]
fn required_fails_before_anything_starts_and_off_says_nothing() {
    let mut world = World::new();
    world
        .set("AGENT_LOOP_CONTAINMENT_MODE", "required")
        .agent("gate", |_| "echo > \"$HOME/ran\"".into());
    world.run("profile set gate gate").exits(0);
    for command in ["review", "run-tests gate", "profile run"] {
        world
            .run(command)
            .exits(1)
            .says("containment is required, but")
            .says("--containment-mode auto");
    }
    assert!(world.turns().is_empty() && !world.root.join("home/ran").exists());
    assert_eq!(world.json("containment-preflight", 1)["ok"], false);
    assert!(
        !world
            .run("review --containment-mode off")
            .exits(0)
            .stderr
            .contains("limits")
    );
}

#[test]
fn preflight_shows_the_limits_and_what_to_change() {
    let world = World::new();
    world.settings("[containment]\ntasks_max = 400\nmemory_max = '1G'\n[containment.coder]\nmemory_max = '50%'");
    let found = world.json(
        "containment-preflight --containment-memory-max 2G --containment-test-gate-tasks-max 50",
        0,
    );
    assert_eq!(
        (&found["mode"], &found["backend"]),
        (&json!("auto"), &json!("process-group"))
    );
    assert_eq!(
        found["limits"]["coder"],
        json!({"memory_max": 1 << 30, "memory_high": null, "memory_swap_max": 0, "tasks_max": 300})
    );
    assert_eq!(found["limits"]["test-gate"]["tasks_max"], 50);
    assert_eq!(found["counters"]["oom_kills"], "not collected on this host");
    world
        .run("containment-preflight")
        .exits(0)
        .says("use Linux with systemd 253")
        .says("not enforced");
}

#[test]
fn bad_limits_are_refused() {
    let world = World::new();
    world
        .run("review --containment-memory-max lots")
        .exits(2)
        .says("write 4096, 512M");
    world
        .run("review --containment-coder-memory-max 512")
        .exits(2)
        .says("a bare number is bytes");
    world
        .run("review --containment-mode maybe")
        .exits(2)
        .says("auto, required, off");
    world
        .settings("[containment.gate]")
        .run("containment-preflight")
        .exits(1)
        .says("unknown setting `gate`");
    assert_eq!(world.turns(), "");
}

#[test]
fn run_tests_passes_on_arguments_streams_and_the_exit_code() {
    let mut world = World::new();
    world.set("GH_TOKEN", "a-token-of-mine");
    let ran = world
        .run(r#"run-tests -q -- sh -c 'echo "$1 $GH_TOKEN"; echo trouble >&2; exit 3' sh '$HOME'"#)
        .exits(3);
    assert_eq!(
        (ran.stdout.as_str(), ran.stderr.as_str()),
        ("$HOME \n", "trouble\n")
    );
    for (command, code, status, own) in [
        ("sh -c 'echo noise; exit 1'", 1, "failed", json!(1)),
        ("no-such-runner", 127, "not-started", Value::Null),
        ("./calc.py", 126, "not-started", Value::Null),
        ("sh -c 'kill -15 $$'", 143, "failed", Value::Null),
        ("sh -c 'kill -9 $PPID'", 137, "failed", Value::Null),
        (
            "--timeout-seconds 0.2 sleep 30",
            124,
            "timed-out",
            Value::Null,
        ),
    ] {
        let result = world
            .run(&format!("run-tests --json {command}"))
            .exits(code)
            .json();
        assert_eq!(
            (&result["status"], &result["exit_code"]),
            (&json!(status), &own),
            "{command}"
        );
    }
}

#[test]
fn run_tests_keeps_under_the_ceiling() {
    let mut world = World::new();
    assert_eq!(
        world
            .run("run-tests --json --dry-run sleep 30")
            .exits(0)
            .json()["timeout_seconds"],
        1800.0
    );
    world
        .set(CEILING, "0.2")
        .run("run-tests sleep 30")
        .exits(124)
        .says("timed out after 0.2 s");
    for (ceiling, timeout, message) in [
        ("60", "61", "above the ceiling"),
        ("60", "0", "cannot be 0"),
        ("x", "1", CEILING),
    ] {
        let ran = world.set(CEILING, ceiling).run(&format!(
            "run-tests --timeout-seconds {timeout} sh -c 'echo ran'"
        ));
        assert_eq!(ran.exits(1).says(message).stdout, "");
    }
}

#[test]
fn a_command_runs_once_at_a_time_and_a_kill_frees_it() {
    let world = World::new();
    let command = "run-tests sh -c 'test -e done || { echo started; sleep 30; }'";
    let mut first = started(&world, command);
    world.write("done", "");
    world.run(command).exits(125).says("already running");
    world.run("run-tests sh -c :").exits(0);
    first.kill().and_then(|()| first.wait()).unwrap();
    world.run(command).exits(0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_detached_grandchild_dies_when_run_tests_is_killed() {
    let mut world = World::new();
    // Only a subreaper can find it.
    world.set("AGENT_LOOP_PORTABLE", "0");
    let pipe = world.root.join("home/alive");
    nix::unistd::mkfifo(&pipe, nix::sys::stat::Mode::S_IRWXU).unwrap();
    let watcher = std::thread::spawn(move || std::fs::read_to_string(pipe).unwrap());
    world.write(
        "stray.sh",
        "trap '' TERM; exec 4>\"$HOME/alive\"; echo started; sleep 30; echo survived >&4",
    );
    let mut tool = started(&world, "run-tests sh -c '(setsid sh stray.sh &); sleep 30'");
    tool.kill().and_then(|()| tool.wait()).unwrap();
    assert_eq!(watcher.join().unwrap(), "");
}

#[test]
fn a_coder_is_told_the_learned_timeouts_until_the_dependencies_change() {
    let world = World::with_base(&[("Cargo.lock", "1")]);
    let advised = |args: &str| {
        world.run(&format!("run-tests --json {args}")).json()["advised_timeout_seconds"].clone()
    };
    assert_eq!(
        (advised("sh -c :"), advised("sh -c false")),
        (json!(120), Value::Null)
    );
    assert_eq!(advised("--timeout-seconds 0.1 sleep 30"), 360);
    world
        .run("review --test-timeout 5m --test-command 'test -e calc.py'")
        .exits(0);
    let call = &world.calls("dev")[0];
    for told in [
        "120 for sh -c :",
        "300 for sleep 30",
        "120 for test -e calc.py",
        "at most 300",
        "in the\nforeground",
    ] {
        assert!(
            call.prompt.contains(told),
            "`{told}` is not in:\n{}",
            call.prompt
        );
    }
    assert_eq!(call.variables[CEILING], "300");

    world.commit(&[("Cargo.lock", "2"), ("calc.py", BUGGY)]);
    world.run("decide --uphold item-1").exits(0);
    world.run("review").exits(0);
    assert!(!world.calls("dev")[1].prompt.contains("for sh -c :"));
}

#[test]
fn the_wrapper_in_the_prompt_works_even_where_the_memory_cannot_be_written() {
    let world = World::new();
    // A file in its place stands in for a sandbox, which root would not feel.
    world.at("state").write("cache/tests", "");
    world.agent("dev", |call| {
        let wrapper = call
            .prompt
            .lines()
            .find_map(|line| line.split_once(" [--timeout-seconds N]"))
            .unwrap()
            .0;
        let reply = if call.round() == 1 {
            call.write("other", "").addressed()
        } else {
            honest_coder(call)
        };
        format!("{wrapper} -- grep -q add calc.py >&2 && {reply}")
    });
    world.run("review").exits(0);
    assert!(
        world.calls("dev")[1]
            .prompt
            .contains("120 for grep -q add calc.py")
    );
}

#[test]
fn a_turn_without_headroom_over_the_gate_is_warned_of() {
    let world = World::new();
    let notes = |timeout: &str| {
        world.json(
            &format!("review --dry-run --test-command true --timeout {timeout}"),
            0,
        )["notes"]
            .to_string()
    };
    assert!(notes("35m").contains(
        "too little time to run the tests: they may take 30m; raise --turn-timeout to 36m"
    ));
    assert!(!notes("36m").contains("headroom") && !notes("0").contains("headroom"));
}
