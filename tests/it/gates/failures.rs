//! Results that an exit code alone would misreport.

use super::*;

// BSD's sed has another `-i`.
const FORMAT: &str = "sed -i.old 's/ *$//' calc.py; rm calc.py.old";

#[test]
fn a_check_that_rewrites_a_file_fails_and_format_command_is_the_cure() {
    let world = lenient(&[]);
    world.commit(&[("calc.py", "untidy = 1  \n")]);
    let checks = format!(
        "[[checks]]\nname = 'tidy'\ncommand = \"{FORMAT}\"\n[[checks]]\nname = 'same'\ncommand = 'git diff --quiet HEAD'\n"
    );
    world.write(FILE, &checks);
    world
        .run("review --review-only")
        .exits(4)
        .says("tidy rewrote calc.py")
        .says("format_command");
    let tests = &world.json("review --review-only", 4)["tests"];
    assert_eq!(
        each(&tests["checks"], "status"),
        json!(["failed", "passed"])
    );

    world.write(FILE, format!("format_command = \"{FORMAT}\"\n{checks}"));
    world.run("review").exits(0);
    assert_eq!(world.read("calc.py"), "untidy = 1\n");
}

#[test]
fn a_lock_file_fails_the_check_only_if_the_change_made_it_stale() {
    let world = lenient(&[("app.lock", "old\n")]);
    world.write(FILE, gate("test ! -e calc.py || echo new > app.lock"));
    world.run("review --review-only").exits(4);
    world.write(FILE, gate("echo new > app.lock; echo > untracked"));
    world
        .run("review --review-only")
        .exits(0)
        .says("rewrote app.lock");
}

#[test]
fn what_is_missing_on_the_base_too_costs_no_coder() {
    let world = World::with_base(&[(".gitignore", "deps\n")]);
    let needs_deps = "test -e deps || { echo \"Error: Cannot find module 'chai'\"; exit 1; }";
    for settings in [
        gate(needs_deps),
        gate("true && no-such-runner"),
        format!("setup_command = 'false'\n{}", gate("true")),
    ] {
        world.write(FILE, settings);
        let result = world.json("review", 4);
        assert_eq!(result["stop_reason"], "gate_failed");
        assert!(
            result["message"]
                .as_str()
                .unwrap()
                .contains("setup_command"),
            "{result}"
        );
        assert_eq!(
            each(&result["blocking_items"], "item_id"),
            json!(["item-1"])
        );
    }
    assert_eq!(world.turns(), "rev1");
    world.write(FILE, gate(needs_deps));
    world.run("review --setup-command 'echo > deps'").exits(0);
}

#[test]
fn what_only_the_change_lacks_is_the_coders_to_fix() {
    let world = lenient(&[]);
    world.write(FILE, gate("! grep -qs 'a - b' calc.py || no-such-helper"));
    world.run("review").exits(0);
    assert_eq!(world.turns(), "rev1 dev1 rev2");
}

#[test]
fn a_gate_that_alone_blocks_runs_once_more() {
    let world = lenient(&[]);
    world.write(
        FILE,
        gate("test ! -e calc.py || test -e ~/ran || { echo > ~/ran; exit 1; }"),
    );
    let ran = world.run("review --json").exits(0);
    assert_eq!(ran.json()["tests"]["flaky"], true);
    world.run("status").says("flaky");
    assert_eq!(world.turns(), "rev1");

    let counting = gate("test ! -e calc.py || { echo run >> ~/runs; grep 'a + b' calc.py; }");
    for (reviewer, runs) in [
        (Call::approve as fn(&Call) -> String, 3),
        (honest_reviewer, 2),
    ] {
        let world = World::new();
        world.agent("rev", reviewer).write(FILE, &counting);
        assert_eq!(world.json("review", 0)["tests"]["flaky"], false);
        assert_eq!(world.at("home").read("runs").lines().count(), runs);
    }
}

#[test]
fn the_result_shows_the_failing_output_and_offers_no_dismissal_of_the_gate() {
    let world = lenient(&[]);
    world.write(
        FILE,
        gate("test ! -e calc.py || { echo expected $((1 + 2)); exit 1; }"),
    );
    assert!(
        world
            .run("review --review-only")
            .exits(4)
            .stdout
            .contains("expected 3")
    );
    world.agent("dev", Call::addressed);
    let stdout = world.run("review").exits(4).says("No progress").stdout;
    assert!(
        stdout.contains("expected 3") && !stdout.contains("dismiss"),
        "{stdout}"
    );
}

#[test]
fn a_summary_job_that_follows_a_cancellation_is_a_stall() {
    let workflow = "on: pull_request\njobs: {unit: {}, green: {needs: unit, if: always()}}";
    for (unit, code, reason, turns) in [
        ("CANCELLED", 6, "ci_stalled", "rev1"),
        ("FAILURE", 0, "approved", "rev1 dev1 rev2"),
    ] {
        let mut world = lenient(&[(".github/workflows/ci.yml", workflow)]);
        let github = world.github();
        github.set_checks(move |source, _| match source.contains("a - b") {
            true => vec![("unit", unit), ("green", "FAILURE")],
            false => vec![("unit", "SUCCESS"), ("green", "SUCCESS")],
        });
        assert_eq!(
            world.json("pr 7 --watch-pending-ci", code)["stop_reason"],
            reason
        );
        assert_eq!(world.turns(), turns);
    }
}

#[test]
fn a_cache_that_goes_by_size_and_second_never_answers_for_another_commit() {
    let world = lenient(&[("sum.py", FIXED), (".gitignore", "cache-*\n")]);
    std::os::unix::fs::symlink(which::which("date").unwrap(), world.root.join("bin/date")).unwrap();
    world.commit(&[("sum.py", BUGGY)]);
    let cached = "cache=cache-$(date -r sum.py +%s); test -e $cache || cat sum.py > $cache; grep 'a + b' $cache";
    world.write(FILE, gate(cached));
    world.agent("dev", Call::addressed);
    let tests = &world.json("review", 4)["tests"];
    assert_eq!(
        (&tests["passed"], &tests["fails_on_base"]),
        (&json!(false), &json!(false))
    );
}

#[test]
fn what_set_up_builds_is_built_again_for_each_commit() {
    let world = lenient(&[(".gitignore", "built.py\n")]);
    world.commit(&[("calc.py", FIXED)]);
    let setup = "setup_command = 'test ! -e calc.py || cat calc.py > built.py'\n";
    world.write(".git/info/exclude", FILE);
    world.write(FILE, setup.to_owned() + &gate("grep 'a + b' built.py"));
    world.run("review --review-only").exits(0);
    world.git("mv calc.py other.py");
    world.commit(&[]);
    world.run("review --review-only").exits(4);
}

#[test]
fn a_set_up_may_rewrite_a_tracked_file_but_none_of_the_change() {
    let world = lenient(&[("config", "dev")]);
    for (file, code) in [("calc.py", 4), ("config", 0)] {
        let review = format!(
            "review --review-only --test-command true --setup-command 'echo test > {file}'"
        );
        world.run(&review).exits(code);
    }
}

#[test]
fn a_missing_dependency_is_noticed_far_above_the_end_of_the_output() {
    let world = lenient(&[]);
    world.write(
        FILE,
        gate("true; no-such-runner; yes | head -c 40000; exit 1"),
    );
    assert!(world.json("review", 4)["tests"]["setup_problem"].is_string());
}

#[test]
fn a_source_file_that_is_rewritten_after_many_lock_files_fails_the_check() {
    let names: Vec<String> = (10..35).map(|number| format!("a{number}.lock")).collect();
    let locks: Vec<(&str, &str)> = names.iter().map(|name| (name.as_str(), "old\n")).collect();
    let world = lenient(&locks);
    let relock = "for lock in *.lock; do echo new > $lock; done";
    world.write(
        FILE,
        gate(&format!("{relock}; test ! -e calc.py || echo > calc.py")),
    );
    world.run("review --review-only").exits(4);
    world.write(FILE, gate(relock));
    world.run("review --review-only").exits(0);
}

#[test]
fn a_check_that_passes_only_after_a_new_set_up_is_flaky() {
    let checks = gate("test -e tool || no-such-tool; found=$?; rm -f tool; exit $found");
    let settings = format!("setup_command = 'echo > tool'\n{checks}");
    let world = lenient(&[(".gitignore", "tool\n"), (FILE, &settings)]);
    assert_eq!(world.json("review", 0)["tests"]["flaky"], false);
    world.commit(&[("more", "")]);
    assert_eq!(world.json("review", 0)["tests"]["flaky"], true);
}
