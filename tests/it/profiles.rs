//! Verification profiles: setting them up, and the gate that they make.

use crate::support::*;

const FILE: &str = ".agent-loop.toml";
const PACKAGE: &str = r#"{"scripts": {"test": "jest", "lint": "eslint ."}}"#;

fn node_project() -> World {
    let world = World::with_base(&[("package.json", PACKAGE), ("package-lock.json", "1")]);
    world.agent("npm", |call| {
        format!("echo '{}' >> \"$HOME/npm\"", call.args.join(" "))
    });
    world
}

/// The lines that commands have added to this file in the home folder.
fn tally(world: &World, file: &str) -> Vec<String> {
    std::fs::read_to_string(world.root.join("home").join(file))
        .unwrap_or_default()
        .lines()
        .map(Into::into)
        .collect()
}

fn check(name: &str, command: &str, more: &str) -> String {
    format!("[[checks]]\nname = '{name}'\ncommand = '''{command}'''\n{more}\n")
}

#[test]
fn a_run_with_no_gate_names_what_it_detected_and_runs_none_of_it() {
    let world = node_project();
    let ran = world.run("review --review-only").says("no tests are run");
    ran.says("Detected: `npm test`, `npm run lint`; `agent-loop init`");
    world.run("profile skip").exits(0);
    assert!(
        !world
            .run("review")
            .exits(0)
            .says("no tests are run")
            .stderr
            .contains("Detected")
    );
    assert_eq!(
        (
            tally(&world, "npm").len(),
            &world.json("profile", 0)["skipped"]
        ),
        (0, &json!(true))
    );
}

#[test]
fn init_writes_a_profile_that_the_next_run_uses() {
    let world = node_project();
    world
        .run("init")
        .exits(2)
        .says("npm test, npm run lint")
        .says("--yes");
    let preview = world.run("init --dry-run").exits(0).stdout;
    assert!(!world.repo.join(FILE).exists());
    world.run("init --yes").exits(0).says("npm run lint");
    assert!(
        world.read(FILE) == preview && preview.starts_with("# ") && preview.lines().count() < 30,
        "{preview}"
    );

    let tests = &world.json("review --review-only", 4)["tests"];
    assert_eq!(
        (&tests["command"], &tests["passed"]),
        (&json!("npm test && npm run lint"), &json!(true))
    );
    assert_eq!(tally(&world, "npm"), ["ci", "test", "run lint"]);

    world
        .run("init --preset tests")
        .exits(1)
        .says("already has 2 checks")
        .says("--force");
    assert_eq!(
        each(
            &world.json("init --preset tests --force", 0)["checks"],
            "command"
        ),
        json!(["npm test"])
    );
}

#[test]
fn editing_a_profile_keeps_the_rest_of_the_file() {
    let world = World::with_base(&[("web/page", "")]);
    let original =
        "# Ours.\ntest_command = 'true'\nmax_rounds = 2 # enough\n\n[agents.rev]\nvendor = 'x'\n";
    world.write(FILE, original);
    world
        .run("profile set lint 'exit 1' --folder ./web --timeout 600 --optional")
        .exits(0);
    world.write(
        FILE,
        world
            .read(FILE)
            .replace("\"exit 1\"", "\"exit 1\" # for now"),
    );
    let profile = world.json("profile set lint 'exit 2'", 0);
    assert_eq!(
        profile["checks"][1],
        json!({"name": "lint", "command": "exit 2", "folder": "web", "timeout": "600s", "required": false})
    );
    let edited = world.read(FILE);
    assert!(
        edited.starts_with(original) && edited.contains("\"exit 2\" # for now"),
        "{edited}"
    );

    for (command, code, message) in [
        ("set a 'echo \"'", 1, "not valid shell"),
        ("set a true --folder ../up", 2, "not inside the repository"),
        ("set a true --folder nowhere", 2, "no folder nowhere"),
        ("set a ''", 2, "empty name or command"),
        ("remove lnit", 2, "did you mean `lint`?"),
        ("skip", 1, "--force"),
        ("skip --force --dry-run", 0, "checks = []"),
    ] {
        world
            .run(&format!("profile {command}"))
            .exits(code)
            .says(message);
        assert_eq!(world.read(FILE), edited);
    }
    world.run("profile skip --force").exits(0);
    assert_eq!(
        each(&world.json("profile set a true", 0)["checks"], "name"),
        json!(["a"])
    );
    assert_eq!(world.json("profile remove a", 0)["checks"], json!([]));
    let left = world.read(FILE);
    assert!(
        left.starts_with("# Ours.\nmax_rounds = 2 # enough\n") && !left.contains("No gate"),
        "{left}"
    );
}

#[test]
fn a_bad_profile_is_refused_before_any_agent_is_paid() {
    let world = World::new();
    for (text, code, message) in [
        (
            check("a", "true", "") + &check("a", "true", ""),
            2,
            "two checks are called `a`",
        ),
        (
            check("a", "true", "requierd = false"),
            1,
            "did you mean `required`?",
        ),
        (
            check("a", "true", "folder = 'gone'"),
            1,
            "the check `a` cannot start: the commit has no gone",
        ),
        (
            check("a", "no-such-runner", ""),
            1,
            "`no-such-runner` is not an executable",
        ),
        (
            "test_command = 'true'\nsetup_command = 'no-such-installer'".into(),
            1,
            "the set-up command cannot start",
        ),
        (
            "copy_files = ['../.ssh/id']".into(),
            2,
            "not inside the repository",
        ),
    ] {
        world.write(FILE, text);
        world.run("review").exits(code).says(message);
    }
    assert_eq!(world.turns(), "");
}

#[test]
fn only_a_required_check_fails_the_gate() {
    let world = World::with_base(&[("web/page", "")]);
    world.agent("rev", Call::approve);
    let optional = check("style", "echo untidy; exit 1", "required = false")
        + &check("absent", "nope", "required = false");
    let passing = optional + &check("web", "test -e page", "folder = 'web'");
    world.write(FILE, &passing);
    world
        .run("profile run")
        .exits(0)
        .says("untidy")
        .says("failed with exit code 1 (optional)");
    world
        .run("review")
        .exits(0)
        .says("passed (optional style failed; optional absent could not start)");

    world.write(
        FILE,
        check("slow", "echo so far; sleep 30", "timeout = 0.2") + &passing,
    );
    let statuses = json!(["timed-out", "failed", "not-started", "passed"]);
    assert_eq!(
        each(&world.json("profile run", 4)["checks"], "status"),
        statuses
    );
    world.run("profile run web").exits(0);
    world.run("verify").exits(4);
    let tests = &world.json("review --review-only", 4)["tests"];
    assert_eq!(
        (&tests["status"], each(&tests["checks"], "status")),
        (&json!("timed-out"), statuses)
    );
    assert_eq!(
        tests["output_tail"],
        "[slow: timed out]\nso far\n[the command timed out after 0.2 s]"
    );
    assert_eq!(
        world.json("review --test-command true", 0)["tests"]["command"],
        "true"
    );
}

#[test]
fn set_up_runs_once_for_each_checkout_and_lock_file_and_build_output_stays() {
    let world = World::with_base(&[(".gitignore", "deps/\nbuilt\n"), ("yarn.lock", "1\n")]);
    let setup = "setup_command = 'echo \"${PWD##*/} $(cat yarn.lock)\" >> \"$HOME/setup\"; git init -q deps'\n";
    let gate = "test -d deps && { test -e built && echo warm || echo cold; } >> \"$HOME/gate\" && echo > built";
    world.write(FILE, setup.to_owned() + &check("test", gate, ""));
    world.agent("dev", |call| {
        assert!(call.dir().join("deps").is_dir());
        match call.round() {
            1 => call.write("notes", "").addressed(),
            _ => honest_coder(call.write("yarn.lock", "2\n")),
        }
    });
    world.run("review").exits(0);
    assert_eq!(tally(&world, "setup"), ["1 1", "coder 1", "1 2"]);
    assert_eq!(tally(&world, "gate"), ["cold", "warm", "warm"]);
}

#[test]
fn what_set_up_leaves_unignored_is_not_committed_and_its_failure_fails_the_gate() {
    let world = World::new();
    world.write(
        FILE,
        "setup_command = 'echo > installed'\ntest_command = 'test -e installed'",
    );
    world.run("review").exits(0).says("add them to .gitignore");
    assert_eq!(world.git("show --format= --name-only"), "calc.py");

    world.write(
        FILE,
        "setup_command = 'echo no network; exit 7'\ntest_command = 'true'",
    );
    let tests = &world.json("review --review-only", 4)["tests"];
    assert_eq!(
        (&tests["exit_code"], &tests["fails_on_base"]),
        (&json!(7), &json!(true))
    );
    assert!(
        tests["output_tail"]
            .as_str()
            .unwrap()
            .starts_with("[setup_command: failed]\nno network")
    );
}

#[test]
fn copied_files_reach_the_gate_and_the_coder_and_nothing_else() {
    let world = World::with_base(&[(".gitignore", ".env\n")]);
    world.write(".env", "API_KEY='hunter2hunter2'\n");
    world.write(
        FILE,
        "copy_files = ['.env', 'absent', 'README.md']\ntest_command = 'cat .env'",
    );
    world.agent("rev", |call| {
        if call.read(".env").is_empty() {
            honest_reviewer(call)
        } else {
            "exit 1".into()
        }
    });
    world.agent("dev", |call| {
        assert!(call.read(".env").contains("hunter2"));
        format!(
            "git add -A; git commit -qm Mine\n{}",
            honest_coder(call.write(".gitignore", "!.env\n"))
        )
    });
    let result = world.json("review --review-only", 4);
    assert_eq!(result["tests"]["output_tail"], "API_KEY='[redacted]'");
    assert!(result["notes"].to_string().contains("absent left out"));
    world
        .run("review --max-rounds 2")
        .says(".env is not copied")
        .says("README.md is not copied");
    assert_eq!(
        world.git("ls-tree --name-only HEAD"),
        ".gitignore\nREADME.md\ncalc.py"
    );
    assert_eq!(world.git("log --format=%h --full-history -- .env"), "");
    assert!(world.state_files("/.env").is_empty());
}

#[test]
fn a_pass_is_reused_for_the_same_tree_and_command_and_a_failure_is_not() {
    let world = World::new();
    world.agent("rev", Call::approve);
    let review = "review --review-only --test-command 'test -e calc.py || exit 0; echo >> ~/runs; test -e ~/mended'";
    world.run(review).exits(4);
    assert_eq!(world.json(review, 4)["tests"]["fails_on_base"], false);
    world.at("home").write("mended", "");
    world.run(review).exits(0);
    assert_eq!(tally(&world, "runs").len(), 3);

    world.git("commit -q --amend -m Reworded");
    world
        .run(review)
        .exits(0)
        .says("passed (reused from the same tree)");
    assert_eq!(tally(&world, "runs").len(), 3);
    world.run(&review.replace("mended", "runs")).exits(0);
    world.commit(&[("more", "")]);
    world.run(review).exits(0);
    assert_eq!(tally(&world, "runs").len(), 5);
}

#[test]
fn a_gate_that_already_fails_on_the_base_is_reported_as_such() {
    let world = World::new();
    world.write(
        FILE,
        check("old", "echo >> ~/runs; false", "") + &check("new", "! grep -q 'a - b' calc.py", ""),
    );
    let ran = world
        .run("review --max-rounds 2 --json")
        .exits(4)
        .says("old failed, as on the base; new failed)");
    assert_eq!(
        (
            &ran.json()["tests"]["fails_on_base"],
            tally(&world, "runs").len()
        ),
        (&json!(true), 3)
    );
    assert_eq!(
        world.calls("dev")[0]
            .prompt
            .matches("fails on the base too")
            .count(),
        1
    );
    world
        .run("review --review-only --test-command false")
        .exits(4)
        .says("failed (already fails on the base)");
}

#[test]
fn a_fork_gets_no_copied_file_even_when_trusted() {
    let mut world = World::with_base(&[(".gitignore", ".env\n")]);
    let github = world.github();
    world.agent("rev", Call::approve).write(".env", "private\n");
    world.write(FILE, "copy_files = ['.env']\ntest_command = 'cat .env'");
    assert_eq!(
        world.run("pr-round --pr 7").exits(0).json()["tests"]["output_tail"],
        "private"
    );

    github.push("feature", &[("theirs", "")]);
    github.origin.git("update-ref refs/pull/7/head feature");
    github.hub().pull = json!({"isCrossRepository": true});
    let ran = world
        .run("pr-round --pr 7 --trust-fork")
        .exits(0)
        .says(".env left out, since the head is from a fork");
    assert_eq!(ran.json()["tests"]["exit_code"], 1);
}
