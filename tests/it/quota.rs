//! A quota is a pause, and a budget a stop that can be lifted.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use nix::sys::signal::Signal;

use crate::support::*;

const FAR: &str = "You have hit your usage limit. Try again at Dec 28th, 2099 5:23 PM.";

fn banner(text: &str) -> String {
    format!("echo '{text}' >&2; exit 1")
}

/// Prints the banner at its first call, and then behaves so.
fn once(text: &'static str, then: fn(&Call) -> String) -> impl Fn(&Call) -> String {
    let has_failed = AtomicBool::new(false);
    move |call| {
        if has_failed.swap(true, SeqCst) {
            then(call)
        } else {
            banner(text)
        }
    }
}

#[test]
fn resume_goes_on_from_a_quota_with_the_first_settings_and_the_partial_work() {
    let world = World::new();
    assert_eq!(world.run("resume --all").exits(0).stdout, "");
    world.agent("dev", |call| {
        call.write("half.txt", "Begun.\n");
        banner(FAR)
    });
    let paused = world.json(
        "review --test-command 'grep -q Begun half.txt || grep -q -- - calc.py'",
        3,
    );
    assert_eq!(
        (&paused["stop_reason"], &paused["resume_at"]),
        (&json!("quota"), &json!("2099-12-28T17:23:00Z"))
    );

    world
        .agent("dev", honest_coder)
        .run("resume")
        .exits(3)
        .says("out of quota until 2099-12-28");
    world.run("review").exits(3);
    assert_eq!(
        world.turns(),
        "rev1 dev1",
        "neither asks an agent that is known to be out"
    );

    world.settings("coder = 'judge'\nreviewers = ['rev2']");
    assert_eq!(
        world.json("resume --now --dry-run", 0)["runs"][0]["resumed"],
        false
    );
    let resumed = world.at("home").json("resume --all --now", 0);
    assert_eq!(resumed["runs"][0]["result"]["stop_reason"], "approved");
    assert_eq!(
        (world.turns(), world.read("half.txt")),
        ("rev1 dev1 dev1 rev2".into(), "Begun.\n".into())
    );
    assert_eq!(world.run("resume --all").exits(0).stdout, "");
}

#[test]
fn a_killed_run_is_resumed_but_not_on_another_branch() {
    let world = World::new();
    let place = world.place.clone();
    world.agent("dev", move |_| {
        place.run("resume --all").exits(0);
        place.signal(Signal::SIGKILL);
        "sleep 60".into()
    });
    world.run("review").exits(-1);
    world.agent("dev", honest_coder).git("checkout -q main");
    world.run("resume").exits(6).says("is no longer on feature");
    world.git("checkout -q feature");
    world.run("resume").exits(0);
    assert_eq!(world.turns(), "rev1 dev1 dev1 rev2");
}

#[test]
fn a_pause_outlasts_other_commands_and_missing_secrets_until_it_is_forgotten() {
    let mut world = World::new();
    world.github();
    world
        .set("AGENT_LOOP_LEDGER_KEY", "a key of the team")
        .agent("rev", |_| banner(FAR));
    world.run("pr 7 --max-calls 1").exits(3);
    world
        .agent("rev", honest_reviewer)
        .run("pr 7 --reviewers nosuch")
        .exits(2);
    world.run("pr-round --pr 7").exits(0);
    for name in ["AGENT_LOOP_LEDGER_KEY", "GH_TOKEN"] {
        let mut cron = world.place.clone();
        cron.variables.remove(name);
        cron.run("resume --now")
            .exits(6)
            .says(&format!("it was started with {name}"));
    }
    world
        .run("resume --now --dry-run")
        .exits(0)
        .says("would run agent-loop pr 7 --max-calls 1");
    world
        .run("resume nosuch")
        .exits(1)
        .says("no paused run is named nosuch");
    world.run("resume --forget").exits(0).says("forgotten");
    assert_eq!(
        (
            world.run("resume --now").exits(0).stdout.as_str(),
            world.turns()
        ),
        ("", "rev1".into())
    );

    world.run("pr 7 --max-calls 1 --now").exits(4);
    assert_eq!(world.turns(), "rev1 rev1", "the refusal was no call");
}

fn is_paused(world: &World) -> bool {
    !world.state_files("pause.json").is_empty()
}

#[test]
fn resume_adds_its_flags_however_the_run_spelt_its_own() {
    for flags in [
        "-qv",
        "--quiet --json",
        "--codex-arg --detach --codex-arg --now --codex-arg --json",
    ] {
        let world = World::new();
        world.agent("rev", |_| banner(FAR));
        world.run(&format!("review {flags}")).exits(3);
        world.run("resume --all --quiet --now").exits(3);
        world.agent("rev", Call::approve);
        let resumed = world.json("resume --all --quiet --now", 0);
        assert_eq!(resumed["runs"][0]["result"]["stop_reason"], "approved");
        assert!(!is_paused(&world), "{flags}");
    }
}

#[test]
fn a_run_that_cannot_start_stays_paused() {
    let world = World::new();
    world.agent("rev", |_| banner(FAR)).run("review").exits(3);
    world.agent("rev", Call::approve);
    let file = world.state_files("pause.json").remove(0);
    let mut stored: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    for (place, value, code) in [
        ("/args", json!(["review", "--a-flag-of-old"]), 2),
        ("/args", json!(["review", "--reviewers", "nosuch"]), 2),
        ("/args", json!([]), 2),
        ("/dir", json!("/no/such/folder"), 1),
        ("/settings/agents/rev/command", json!(["no-such-agent"]), 1),
    ] {
        let mut broken = stored.clone();
        *broken["data"].pointer_mut(place).unwrap() = value;
        std::fs::write(&file, broken.to_string()).unwrap();
        world.run("resume --all --now").exits(code);
        assert!(is_paused(&world), "{broken}");
    }
    // The release stored the words as they were typed.
    stored["data"]["args"] = json!(["review", "-qv", "--max-iterations=2"]);
    std::fs::write(&file, stored.to_string()).unwrap();
    world.run("resume --all --quiet --now").exits(0);
    assert!(!is_paused(&world));
}

#[test]
fn a_run_that_fails_or_is_closed_has_ended_and_is_paused_no_longer() {
    let mut world = World::new();
    let github = world.github();
    world.agent("rev", |_| banner(FAR)).run("review").exits(3);
    world.agent("rev", |_| banner("It broke."));
    world.run("resume --now").exits(6);
    assert!(!is_paused(&world));

    world.agent("rev", |_| banner(FAR)).run("pr 7").exits(3);
    github.origin.git("update-ref refs/pull/7/head feature");
    github.hub().pull = json!({"closed": true});
    world.run("resume --now").exits(1).says("closed");
    assert!(!is_paused(&world));
}

#[test]
fn a_step_pauses_too() {
    let mut world = World::new();
    world.github();
    world
        .agent("rev", |_| banner(FAR))
        .run("pr-round --pr 7 --on-quota schedule")
        .exits(0)
        .says("*/15");
    world.run("resume --now").exits(3);
    world
        .agent("rev", Call::approve)
        .run("resume --now")
        .exits(0)
        .says("approved");
}

#[test]
fn only_a_branchs_last_task_is_resumed_and_as_it_was_given() {
    let world = World::new();
    world
        .agent("dev", |_| banner(FAR))
        .agent("rev", Call::approve)
        .run("work First")
        .exits(3);
    world.write("../task.md", "Second");
    world.run("work --task-file ../task.md --now").exits(3);
    world.write("../task.md", "Third");
    world
        .agent("dev", honest_coder)
        .run("resume --now")
        .exits(5);
    assert!(world.calls("dev")[2].prompt.contains("Second"));
    assert_eq!(
        (
            world.run("resume --now").exits(0).stdout.as_str(),
            world.calls("dev").len()
        ),
        ("", 3)
    );
}

#[test]
fn a_near_reset_is_waited_for_and_one_with_no_time_is_guessed() {
    let soon = "Individual quota reached. Resets in 1s.";
    for (flags, patience, code) in [("", "300", 0), ("--on-quota wait", "0", 0), ("", "0", 3)] {
        let mut world = World::new();
        world
            .set("AGENT_LOOP_QUOTA_PATIENCE", patience)
            .agent("rev", once(soon, Call::approve));
        assert_eq!(
            world.json(&format!("review {flags}"), code)["round_number"],
            1
        );
    }
    let world = World::new();
    let result = world
        .agent("rev", |_| banner("You have exhausted your daily quota"))
        .json("review", 3);
    let wait = result["resume_at"]
        .as_str()
        .unwrap()
        .parse::<jiff::Timestamp>()
        .unwrap()
        - jiff::Timestamp::now();
    assert!((3500..=3600).contains(&wait.as_secs()), "{wait}");
    assert!(
        result["failures"][0]["message"]
            .as_str()
            .unwrap()
            .contains("one hour is a guess"),
        "{result}"
    );
}

#[test]
fn waiting_ends_if_the_quota_never_comes_back() {
    let world = World::new();
    world.agent("rev", |_| {
        banner("Claude AI usage limit reached|1000000000")
    });
    world.run("review --on-quota wait").exits(3);
    assert_eq!(world.calls("rev").len(), 4);
}

#[test]
fn a_stand_in_is_recorded_as_such_and_is_never_of_the_coders_vendor() {
    for (vendor, code) in [("other", 0), ("dev", 3)] {
        let world = World::new();
        let seats = format!(
            "[agents.tired]\ncommand = ['tired']\nstand_in = 'spare'\n[agents.spare]\ncommand = ['spare']\nvendor = '{vendor}'"
        );
        world.settings(&format!("coder = 'dev'\nreviewers = ['tired']\n{seats}"));
        world
            .agent("tired", |_| banner(FAR))
            .agent("spare", honest_reviewer);
        world.run("review").exits(3);
        let ran = world.run("review --on-quota swap --json").exits(code);
        if code == 3 {
            ran.says("a vendor would review its own work");
            assert_eq!(world.turns(), "tired1");
            continue;
        }
        assert_eq!(ran.json()["stand_ins"], json!({"spare": "tired"}));
        world.run("review --now").exits(0);
        world.run("verify").exits(0);
        world
            .settings("reviewers = ['tired']\n[agents.tired]\ncommand = ['tired']")
            .run("verify")
            .exits(4);
        assert_eq!(world.turns(), "tired1 spare1 dev1 spare2");
    }
}

#[test]
fn without_systemd_scheduling_gives_a_cron_line_with_no_secret() {
    let mut world = World::new();
    world
        .set("OPENAI_API_KEY", "sk-not-for-any-file")
        .agent("rev", |_| banner(FAR));
    world.run("schedule").exits(1).says("no such run is paused");
    world
        .run("review --on-quota schedule")
        .exits(3)
        .says("*/15 * * * * env ");
    let line = world.json("schedule", 0)["scheduled"][0]["cron_line"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(
        line.contains(&world.variables["PATH"]) && line.ends_with("resume --all --quiet"),
        "{line}"
    );
    let pause = std::fs::read_to_string(&world.state_files("pause.json")[0]).unwrap();
    assert!(!(line + &pause).contains("sk-not"));
}

#[test]
fn a_budget_counts_the_whole_run_and_a_higher_one_goes_on() {
    let world = World::new();
    for (flags, turns) in [
        ("--max-calls 2", "rev1 dev1"),
        ("--max-calls 2", "rev1 dev1"),
        ("--max-tokens 9", "rev1 dev1"),
    ] {
        let result = world.json(&format!("review {flags}"), 4);
        assert_eq!(
            (&result["stop_reason"], &result["ready_to_merge"]),
            (&json!("budget"), &json!(false))
        );
        assert_eq!(world.turns(), turns);
    }
    world.run("review --max-tokens 9").exits(4).says("about ");
    world.run("review --max-cost x").exits(2).says("2.50");
    let result = world
        .run("review --max-calls 3 --max-cost 1 --json")
        .exits(0)
        .says("no cost")
        .json();
    assert_eq!(
        (world.turns(), &result["usage"]["totals"]["cost_usd"]),
        ("rev1 dev1 rev2".into(), &Value::Null)
    );
}

#[test]
fn reviewers_in_parallel_share_one_budget() {
    let world = World::new();
    world
        .agent("rev2", honest_reviewer)
        .run("review --reviewers rev rev2 --max-calls 1")
        .exits(4);
    assert_eq!(world.calls("rev").len() + world.calls("rev2").len(), 1);
}

#[test]
fn a_killed_job_has_the_result_of_the_run_that_resumed_it() {
    let world = World::new();
    let place = world.place.clone();
    world.agent("dev", move |_| {
        let process = place.json("status", 0)["running"].as_i64().unwrap();
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(process as i32), Signal::SIGKILL)
            .unwrap();
        "sleep 60".into()
    });
    let detached = world.json("review --detach", 0);
    world
        .run(next_command(&detached))
        .exits(1)
        .says("was killed");
    world.agent("dev", honest_coder).run("resume").exits(0);
    assert_eq!(
        world.run(next_command(&detached)).exits(0).json()["stop_reason"],
        "approved"
    );
}

#[test]
fn a_pause_knows_every_name_of_githubs_token() {
    let mut world = World::new();
    world
        .set("GITHUB_ENTERPRISE_TOKEN", "a dummy token")
        .agent("rev", |_| banner(FAR));
    world.run("review").exits(3);
    world.place.variables.remove("GITHUB_ENTERPRISE_TOKEN");
    world.agent("rev", |_| banner("It broke."));
    world
        .run("resume --now")
        .exits(6)
        .says("it was started with GITHUB_ENTERPRISE_TOKEN");
}
