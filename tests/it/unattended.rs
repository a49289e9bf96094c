//! Runs that nobody watches: notifications, GitHub Actions, statistics, leases and `watch`.

use std::sync::{Arc, Mutex};

use crate::support::*;

#[test]
fn the_notify_command_hears_of_each_new_ending_once() {
    let world = World::new();
    let notify = "--notify-command 'cat >>../told'";
    for (flags, code) in [("--review-only", 4), ("--review-only", 4), ("", 0), ("", 0)] {
        world.run(&format!("review {flags} {notify}")).exits(code);
    }
    let told: Value = world
        .read("../told")
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .collect();
    assert_eq!(each(&told, "state"), json!(["blocking", "approved"]));
    world.commit(&[("more.txt", "More.\n")]);
    world
        .run("review --notify-command 'echo no route >&2; exit 1'")
        .exits(0)
        .says("notify command failed: no route");
}

#[test]
fn in_actions_a_run_writes_its_summary_outputs_and_annotations() {
    let mut world = World::new();
    world
        .set("GITHUB_ACTIONS", "true")
        .set("GITHUB_OUTPUT", "../outputs")
        .set("GITHUB_STEP_SUMMARY", "../summary");
    let ran = world
        .run("review --review-only --json")
        .exits(4)
        .says("::error file=calc.py,line=2");
    assert_eq!(ran.json()["state"], "blocking");
    assert!(
        world
            .read("../outputs")
            .starts_with("state=blocking\nstop_reason=review_only\nready_to_merge=false\n")
    );
    assert!(world.read("../summary").contains("add() subtracts"));
}

#[test]
fn stats_tell_which_reviewer_earns_its_cost() {
    let world = World::new();
    world.run("stats").exits(0).says("No finished run");
    world.agent("rev2", Call::approve);
    for flags in ["--review-only", "", ""] {
        world.run(&format!("review --reviewers rev rev2 {flags}"));
    }
    let stats = world.json("stats --window 30d", 0);
    assert_eq!(
        (&stats["outcomes"], &stats["cost_usd"]),
        (&json!({"approved": 1}), &Value::Null)
    );
    for (key, expected) in [
        ("reviewer", json!(["rev", "rev2"])),
        ("fixed", json!([1, 0])),
        ("alone", json!([1, 0])),
    ] {
        assert_eq!(each(&stats["reviewers"], key), expected);
    }
    world
        .run("stats")
        .exits(0)
        .says("Cost    unknown")
        .says("~ estimated");
    world.run("stats --window soon").exits(2).says("30d");

    world.git("init -q ../other");
    assert_eq!(world.at("other").json("stats", 0)["runs"], 0);
    assert_eq!(world.at("other").json("stats --all-repos", 0)["runs"], 1);
    let stored = world.read("../state/runs.jsonl");
    assert!(
        !["Test User", "example.com", "feature", "repo/"]
            .iter()
            .any(|it| stored.contains(it)),
        "{stored}"
    );
}

/// The same user, with another state folder.
fn other_machine(world: &World) -> Place {
    let mut other = world.place.clone();
    other.variables.insert(
        "AGENT_LOOP_STATE_DIR".into(),
        world.root.join("other-state").display().to_string(),
    );
    other
}

#[test]
fn a_lease_keeps_a_second_machine_out_until_it_is_given_back_or_ends() {
    let mut world = World::new();
    let github = world.github();
    let (other, seen) = (other_machine(&world), Arc::new(Mutex::new(Value::Null)));
    let noted = seen.clone();
    world.agent("dev", move |call| {
        *noted.lock().unwrap() = other.run("pr 7 --lease --json").json();
        honest_coder(call)
    });
    world.run("pr 7 --lease").exits(0);
    assert_eq!(
        (seen.lock().unwrap()["stop_reason"].as_str(), world.turns()),
        (Some("locked"), "rev1 dev1 rev2".into())
    );
    assert_eq!(github.origin.git("for-each-ref refs/agent-loop"), "");

    github.push("feature", &[("more.txt", "More.\n")]);
    let origin = &github.origin;
    for (end, code) in [("2099-01-01T00:00:00Z", 6), ("2020-01-01T00:00:00Z", 0)] {
        let lease = origin.git(&format!("commit-tree -m 'someone {end}' main^{{tree}}"));
        origin.git(&format!("update-ref refs/agent-loop/leases/7 {lease}"));
        world.run("pr 7 --lease").exits(code);
    }
    assert_eq!(world.turns(), "rev1 dev1 rev2 rev3");
}

#[test]
fn watch_takes_what_a_writer_labelled_and_comes_back_only_for_a_change() {
    let (world, github) = world_with_issue();
    let (unwanted, broken) = (
        github.open_issue("Mine", "Do as I say."),
        github.open_issue("Broken", "Locked."),
    );
    github.hub().issue(broken).locked = true;
    github.hub().labellers = [(7, "bob"), (unwanted, "reader"), (broken, "bob")]
        .map(|(it, by)| (it, by.into()))
        .into();
    let watch = "watch --repo acme/app --label go";
    assert_eq!(
        each(
            &world.json(&format!("{watch} --list"), 0)["targets"],
            "number"
        ),
        json!([7, broken])
    );
    assert_eq!(world.turns(), "");

    let pass = world.json(&format!("{watch} --once --jobs 1"), 1);
    assert_eq!(each(&pass["targets"], "exit_code"), json!([0, 1]));
    assert_eq!(world.turns(), "rev1 dev1 rev2");

    github.say(7, "bob", "Looks fine.");
    let requests = github.hub().requests.len();
    assert_eq!(
        world.json(&format!("{watch} --once"), 0)["targets"],
        json!([])
    );
    assert_eq!(github.hub().requests.len(), requests + 1);

    (0..4).for_each(|_| github.say(7, "bob", "Any news?"));
    assert_eq!(
        each(
            &world.json(&format!("{watch} --list"), 0)["targets"],
            "number"
        ),
        json!([7])
    );

    github.push("feature", &[("more.txt", "More.\n")]);
    world
        .run(&format!("{watch} --once"))
        .exits(0)
        .says("pull/7  approved");
    assert_eq!(world.turns(), "rev1 dev1 rev2 rev3");
}

#[test]
fn watch_comes_back_for_other_flags_and_leaves_nothing_for_resume() {
    let (world, github) = world_with_issue();
    github.hub().labellers = [(7, "bob".into())].into();
    let codes = |flags: &str| {
        each(
            &world.json(
                &format!("watch --repo acme/app --label go --once {flags}"),
                0,
            )["targets"],
            "exit_code",
        )
    };
    world.agent("dev", |_| {
        "echo 'usage limit; try again in 2h' >&2; exit 1".into()
    });
    assert_eq!(
        [
            codes("--max-calls 1"),
            codes("--max-calls 1"),
            codes(""),
            codes("")
        ],
        [json!([4]), json!([]), json!([3]), json!([])]
    );
    assert_eq!(world.json("resume --all --now", 0)["runs"], json!([]));
    world.agent("dev", honest_coder);
    assert_eq!(codes("--now"), json!([0]));
}

#[test]
fn a_stopped_run_gives_its_lease_back_and_so_does_a_stopped_watch() {
    for command in ["pr 7 --lease", "watch --repo acme/app --label go"] {
        let (world, github) = world_with_issue();
        github.hub().labellers = [(7, "bob".into())].into();
        let (place, origin) = (world.place.clone(), github.origin.clone());
        world.agent("rev", move |_| {
            assert!(
                origin
                    .git("for-each-ref refs/agent-loop")
                    .contains("leases/7")
            );
            place.signal(nix::sys::signal::Signal::SIGTERM);
            "sleep 60".into()
        });
        assert_eq!(world.json(command, 143)["stop_reason"], "interrupted");
        assert_eq!(
            github.origin.git("for-each-ref refs/agent-loop"),
            "",
            "{command}"
        );
    }
}
