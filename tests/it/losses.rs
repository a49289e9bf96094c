//! A pause, an answer or a result is never lost in silence.

use std::fs::File;
use std::process::Stdio;
use std::sync::Mutex;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use nix::sys::signal::Signal;

use crate::support::*;

fn out_of_quota(_: &Call) -> String {
    "echo 'You have hit your usage limit. Try again at Dec 28th, 2099 5:23 PM.' >&2; exit 1".into()
}

fn is_paused(world: &World) -> bool {
    !world.state_files("pause.json").is_empty()
}

fn paused_in_a_fix() -> World {
    let world = World::new();
    world.agent("dev", out_of_quota).run("review").exits(3);
    world.agent("dev", honest_coder);
    world
}

#[test]
fn a_pause_outlasts_the_users_edits() {
    let world = paused_in_a_fix();
    world.write("calc.py", "Edited.\n");
    world
        .run("resume --all --quiet --now")
        .exits(1)
        .says("uncommitted changes");
    assert!(is_paused(&world));

    world.git("checkout calc.py");
    world.run("resume --all --quiet --now").exits(0);
    assert!(!is_paused(&world));
}

#[test]
fn a_pause_outlasts_commits_that_are_taken_back_for_a_while() {
    let world = paused_in_a_fix();
    let head = world.head();
    world.git("reset --soft main");
    world
        .run("resume --all --quiet --now")
        .exits(1)
        .says("nothing to review");
    assert!(is_paused(&world));

    world.git(&format!("reset --soft {head}"));
    world.run("resume --all --quiet --now").exits(0);
    assert!(!is_paused(&world));
}

#[test]
fn a_tasks_pause_outlasts_edits_that_only_its_second_stage_minds() {
    let world = World::new();
    world.run("work Add").exits(5);
    world.run("decide --confirm-plan").exits(0);
    world.agent("dev", out_of_quota).run("work").exits(3);
    world.write("README.md", "Edited.\n");
    world
        .agent("dev", |call| {
            call.write("calc.py", FIXED);
            say(json!({"kind": call.kind(), "summary": "Add"}))
        })
        .run("resume --now")
        .exits(1)
        .says("uncommitted changes");
    assert!(is_paused(&world));

    world.git("checkout README.md");
    world.run("resume --now").exits(5);
    assert!(!is_paused(&world));
}

/// In seconds. It is the limit in each test of a stop.
const LIMIT: u64 = 3;

/// Stops agent-loop, as Ctrl-Z does, for longer than the limit. The thread ends when agent-loop goes on.
fn stop_past_the_limit(place: &Place) -> JoinHandle<()> {
    place.signal(Signal::SIGSTOP);
    let place = place.clone();
    thread::spawn(move || {
        thread::sleep(Duration::from_secs(LIMIT + 1));
        place.signal(Signal::SIGCONT);
    })
}

fn codex_approves(call: &Call) -> String {
    let text = call.review_json("resolved", &[]).to_string();
    say(json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}}))
        + &say(json!({"type": "turn.completed"}))
}

#[test]
fn an_answer_that_was_finished_during_a_stop_is_kept() {
    let world = World::new();
    let place = world.place.clone();
    world.agent("codex", move |call| {
        if !call.request.is_null() {
            stop_past_the_limit(&place);
        }
        codex_approves(call)
    });
    let command = format!("review --reviewer codex --inactivity-timeout {LIMIT}");
    let result = world.json(&command, 0);
    assert!(result["usage"]["totals"]["seconds"].as_u64() <= Some(LIMIT));
}

#[test]
fn a_stop_uses_up_none_of_a_turns_time() {
    let world = World::new();
    let place = world.place.clone();
    world.agent("rev", move |call| {
        stop_past_the_limit(&place).join().unwrap();
        call.approve()
    });
    world.run(&format!("review --timeout {LIMIT}")).exits(0);
}

#[test]
fn a_turn_that_stays_silent_after_a_stop_still_times_out() {
    let world = World::new();
    let place = world.place.clone();
    world.agent("codex", move |call| {
        if !call.request.is_null() {
            stop_past_the_limit(&place);
        }
        "sleep 100".into()
    });
    let command = format!("review --reviewer codex --inactivity-timeout {LIMIT}");
    world.run(&command).exits(6).says("it was silent");
}

#[test]
fn a_stop_uses_up_none_of_a_gates_time_and_saves_no_gate_that_hangs() {
    for (script, code) in [("exit 0", 0), ("sleep 100", 4)] {
        let world = World::new();
        let place = world.place.clone();
        world.agent("rev", Call::approve).agent("gate", move |_| {
            stop_past_the_limit(&place).join().unwrap();
            script.into()
        });
        let command = format!("review --review-only --test-command gate --test-timeout {LIMIT}");
        assert_eq!(world.json(&command, code)["tests"]["passed"], code == 0);
    }
}

#[test]
fn a_stop_uses_up_none_of_the_wait_for_ci_and_does_not_make_it_endless() {
    for (final_state, code) in [("SUCCESS", 0), ("IN_PROGRESS", 6)] {
        let mut world = World::new();
        let github = world.github();
        let to_stop = Mutex::new(Some(world.place.clone()));
        github.set_checks(move |_, ci| {
            if ci.polls == 5
                && let Some(place) = to_stop.lock().unwrap().take()
            {
                stop_past_the_limit(&place);
            }
            let state = if ci.polls < 10 {
                "IN_PROGRESS"
            } else {
                final_state
            };
            vec![("test", state)]
        });
        let waits = format!("--ci-poll-interval-seconds 0.05 --ci-timeout-seconds {LIMIT}");
        world
            .agent("rev", Call::approve)
            .run(&format!("pr 7 --watch-pending-ci {waits}"))
            .exits(code);
    }
}

const FULL_DISK: &str = "/dev/full";

fn run_into(place: &Place, args: &str, stdout: impl Into<Stdio>) -> Ran {
    let mut command = place.command(env!("CARGO_BIN_EXE_agent-loop"), args);
    let output = command.stdout(stdout).output();
    output.expect("agent-loop starts").into()
}

/// Each prints in another way, and exits 0 once `review` has run.
const PRINTING_COMMANDS: [&str; 7] = [
    "review",
    "review --json",
    "status",
    "--help",
    "--version",
    "completions bash",
    "run-tests -- cat README.md",
];

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /dev/full")]
fn a_result_that_cannot_be_written_is_an_error_and_the_work_is_kept() {
    let world = World::new();
    for args in PRINTING_COMMANDS.into_iter().chain(["serve --port 0"]) {
        let full = File::options().write(true).open(FULL_DISK).unwrap();
        run_into(&world, args, full)
            .exits(1)
            .says("cannot write to stdout: No space left");
    }
    world.run("review").exits(0);
    assert_eq!(world.turns(), "rev1 dev1 rev2");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let world = World::new();
    for args in PRINTING_COMMANDS {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        run_into(&world, args, writer).exits(0);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /dev/full")]
fn an_output_file_that_cannot_be_written_is_an_error() {
    let world = World::new();
    let roomy = world.root.join("output").display().to_string();
    for (file, code) in [(FULL_DISK, 1), (&roomy, 0)] {
        let logged = world.json(&format!("review --progress-log {file}"), code);
        assert_eq!(logged["stop_reason"], "approved");
        for variable in ["GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"] {
            let mut actions = world.place.clone();
            actions
                .variables
                .insert("GITHUB_ACTIONS".into(), "true".into());
            actions.variables.insert(variable.into(), file.into());
            actions.run("review").exits(code);
        }
    }
}
