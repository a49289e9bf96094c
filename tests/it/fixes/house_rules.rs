//! Messages, trailers and hooks.

use super::*;

const SIGN_OFF: &str = "Signed-off-by: Test User <user@example.com>";
const MESSAGE: &str = "fix(@app/calc): return the sum of both arguments instead of the difference between them\n\nWhy:\n  - one\n\nRefs: APP-1";

fn last_message(world: &World) -> String {
    world.git("log -1 --format=%B")
}

fn reply_with(call: &Call, summary: &str) -> String {
    let mut reply = call.write("calc.py", FIXED).addressed_json();
    reply["summary"] = summary.into();
    say(reply)
}

#[test]
fn the_coder_sees_recent_subjects_and_its_message_is_kept() {
    let world = World::new();
    world.git("commit -q --amend -m 'feat(calc): add add'");
    world.agent("dev", |call| reply_with(call, MESSAGE));
    world.run("review --coder dev:large").exits(0);
    assert!(world.calls("dev")[0].prompt.contains("feat(calc): add add"));
    assert!(!world.calls("rev")[0].prompt.contains("feat(calc)"));
    let answers = "Answers the review:\n- add() subtracts (calc.py:2)\n\nRefs";
    assert_eq!(
        last_message(&world),
        MESSAGE.replace("Refs", answers) + "\nAssisted-by: dev (large)"
    );
}

#[test]
fn the_messages_of_the_coders_own_commits_outlast_trailers_and_folding() {
    for (before, count) in [("true", "2"), ("echo x > scratch; git add scratch", "1")] {
        let world = World::new();
        let start = world.head();
        let other = "--author 'Other <other@example.com>'";
        coder_runs(
            &world,
            &format!(
                "{before}; git commit {other} -qam '{MESSAGE}'; rm -f scratch; echo > b; git add -A; git commit -qm Second"
            ),
        );
        world.run("review").exits(0);
        assert_eq!(world.git(&format!("rev-list --count {start}..")), count);
        let log = world.git(&format!("log --format=%an%n%B {start}.."));
        for kept in [
            MESSAGE.split("\n\nRefs").next().unwrap(),
            "Refs: APP-1\nAssisted-by: dev",
            "Second",
        ] {
            assert!(log.contains(kept) && !log.contains("Other"), "{log}");
        }
    }
}

#[test]
fn a_fix_is_signed_off_where_the_user_or_the_branch_does_so() {
    for (habit, is_signed_off) in [
        ("config format.signOff true", true),
        ("commit -q --amend --no-edit -s", true),
        ("config format.signOff false", false),
    ] {
        let world = World::new();
        world.git(habit);
        world.write(FILE, "agent_trailer = false");
        world.run("review").exits(0);
        let message = last_message(&world);
        assert_eq!(message.ends_with(SIGN_OFF), is_signed_off, "{habit}");
        assert!(!message.contains("Assisted-by"));
    }
}

#[test]
fn hooks_that_are_not_run_are_mentioned_once_and_init_proposes_them() {
    let world = World::new();
    assert!(!world.run("init --dry-run").stdout.contains("commit_hooks"));
    write_script(&world, ".git/hooks/pre-commit", "exit 1");
    assert!(
        world
            .run("init --dry-run")
            .stdout
            .contains("commit_hooks = true")
    );
    assert_eq!(
        world
            .run("review")
            .exits(0)
            .stderr
            .matches("commit_hooks")
            .count(),
        1
    );
}

#[test]
fn a_hooks_refusal_goes_back_to_the_coder_once() {
    for (second_summary, code) in [("fix: correct the sign", 0), ("Still wrong", 4)] {
        let world = World::new();
        let start = world.head();
        world.write(FILE, "commit_hooks = true");
        write_script(
            &world,
            ".git/hooks/commit-msg",
            "grep -q ^fix: \"$1\" || { echo use a type; exit 1; }",
        );
        world.agent("dev", move |call| {
            match call.prompt.contains("use a type") {
                true => reply_with(call, second_summary),
                false => reply_with(call, "Correct the sign"),
            }
        });
        let result = world.json("review", code);
        assert_eq!(result["usage"]["per_agent"]["dev"]["call_count"], 2);
        assert_eq!(world.head() == start, code == 4);
        assert_eq!(
            result["message"]
                .to_string()
                .contains("commit-msg hook refused"),
            code == 4
        );
    }
}

#[test]
fn the_bases_hooks_run_on_the_fix_without_a_token_and_may_correct_it() {
    for (folder, hooks_path) in [(".githooks", ".githooks"), (".husky", ".husky/_")] {
        let mut world = World::new();
        world.set("GH_TOKEN", "a-token-for-github");
        world.git("checkout -q main");
        for (name, text) in [
            (
                "pre-commit",
                "grep -q checked calc.py || { echo '# checked' >> calc.py; exit 1; }\ngit diff --cached --name-only > ~/staged",
            ),
            (
                "commit-msg",
                "echo \"Change-Id: $(git branch --show-current)\" >> \"$1\"",
            ),
            ("pre-push", "{ cat; echo \"token=$GH_TOKEN\"; } > ~/pushed"),
        ] {
            write_script(&world, &format!("{folder}/{name}"), text);
        }
        world.commit(&[]);
        world.git("rebase -q main feature");
        write_script(&world, &format!("{folder}/pre-commit"), "exit 0");
        let start = world.commit(&[]);
        world.git(&format!("config core.hooksPath {hooks_path}"));
        world.write(FILE, "commit_hooks = true");
        world.run("review").exits(0);
        assert_eq!(world.turns(), "rev1 dev1 rev2");
        assert!(
            world.read("calc.py").ends_with("# checked\n")
                && last_message(&world).ends_with("Change-Id: feature")
        );
        let home = world.at("home");
        assert_eq!(home.read("staged"), "calc.py\n");
        let branch = "refs/heads/feature";
        assert_eq!(
            home.read("pushed"),
            format!("{branch} {} {branch} {start}\ntoken=\n", world.head())
        );
    }
}

#[test]
fn a_hook_that_lacks_its_program_costs_no_second_turn() {
    let world = World::new();
    world.write(FILE, "commit_hooks = true");
    write_script(&world, ".git/hooks/pre-commit", "no-such-linter");
    world.run("review").exits(4).says("setup_command");
    assert_eq!(world.turns(), "rev1 dev1");
}
