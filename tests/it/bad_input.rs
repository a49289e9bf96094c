//! Each mistake gets one clear message with a hint, before any agent call.

use crate::support::*;

#[track_caller]
fn refuses(world: &World, args: &str, code: i32, message: &str, hint: &str) {
    let before = (world.head(), world.git("status --porcelain"));
    let result = world.json(args, code);
    assert!(
        result["error"]
            .as_str()
            .is_some_and(|it| it.contains(message))
            && result["hint"].as_str().is_some_and(|it| it.contains(hint)),
        "{result:#}"
    );
    assert_eq!(
        (
            world.turns(),
            (world.head(), world.git("status --porcelain"))
        ),
        (String::new(), before)
    );
}

#[test]
fn mistakes_in_a_local_run() {
    let world = World::new();
    for (args, code, message, hint) in [
        (
            "review mian",
            1,
            "`mian` is not a commit",
            "did you mean `main`?",
        ),
        ("review feature", 1, "nothing to review", "--uncommitted"),
        (
            "review --uncommitted",
            1,
            "nothing to review",
            "make a change",
        ),
        (
            "review --exclude '*.py'",
            1,
            "every changed file is excluded",
            "--exclude",
        ),
        (
            "review --exclude '[a'",
            2,
            "not a path pattern",
            ".gitignore",
        ),
        (
            "review --reviewer codex",
            1,
            "`codex`, which is not an executable on PATH",
            "npm install",
        ),
        (
            "review --coder cladue",
            2,
            "no agent called `cladue`",
            "did you mean `claude`?",
        ),
        ("review --arbiter rev", 2, "same vendor", "third vendor"),
        (
            "review --test-command 'no-such-runner -q'",
            1,
            "`no-such-runner`",
            "--test-command",
        ),
        (
            "review --test-command 'echo \"a'",
            1,
            "not valid shell",
            "--test-command",
        ),
        ("review --timeout soon", 2, "not a duration", "--help"),
        ("review --max-rounds 0", 2, "--max-rounds", "--help"),
        ("review --triage", 2, "required", "--help"),
        (
            "decide --extend 1",
            1,
            "no review to decide on",
            "run a review",
        ),
        ("pr 7", 2, "no GitHub remote", "--repo"),
        ("pr acme/app#7", 1, "no GitHub token", "gh auth login"),
    ] {
        refuses(&world, args, code, message, hint);
    }
    world.write("calc.py", "edited");
    refuses(
        &world,
        "review",
        1,
        "uncommitted changes: calc.py",
        "--review-only",
    );
    world.write(".agent-loop.toml", "\ntest_comand = 'x'");
    refuses(
        &world,
        "review",
        1,
        "line 2: unknown setting `test_comand`",
        "did you mean `test_command`?",
    );
    world
        .at("home")
        .run("review")
        .exits(1)
        .says("error: ")
        .says("not in a git repository")
        .says("hint: ");
}

#[test]
fn a_change_cannot_bring_its_own_reviewer() {
    let world = World::new();
    world.settings("coder = 'dev'\n[agents.lint]\ncommand = ['./lint.sh']");
    world.commit(&[("lint.sh", "exec rev")]);
    refuses(
        &world,
        "review --reviewer lint",
        1,
        "lint.sh is not on the base branch",
        "merge it first",
    );
    world.commit(&[("lint.py", "print()")]);
    for command in [
        "['sh', '-c', 'true && sh lint.sh']",
        "['python3', '-m', 'lint']",
    ] {
        world.settings(&format!(
            "coder = 'dev'\n[agents.lint]\ncommand = {command}"
        ));
        refuses(
            &world,
            "review --reviewer lint",
            1,
            "as the change has it",
            "base's copy",
        );
    }
}

#[test]
fn a_gate_that_cannot_start_is_not_the_coders_fault() {
    let world = World::new();
    refuses(
        &world,
        "review --test-command ./missing.sh",
        1,
        "the commit has no missing.sh",
        "--test-command",
    );
    refuses(
        &world,
        "review --test-command true --test-workdir nowhere",
        1,
        "the commit has no nowhere",
        "--test-workdir",
    );
    let result = world.json("review --test-command ./calc.py", 1);
    assert!(
        result["error"].as_str().unwrap().contains("cannot start") && world.turns() == "rev1",
        "{result:#}"
    );
}

#[test]
fn mistakes_on_a_pull_request() {
    let mut world = World::new();
    let github = world.github();
    refuses(
        &world,
        "pr 8",
        1,
        "Could not resolve",
        "check the repository and the number",
    );
    for (pull, message, hint) in [
        (json!({"closed": true}), "is closed", "reopen it"),
        (
            json!({"closed": true, "merged": true}),
            "already merged",
            "status",
        ),
        (
            json!({"__typename": "Issue"}),
            "is an issue",
            "pull request",
        ),
    ] {
        github.origin.git("update-ref refs/pull/7/head feature");
        github.hub().pull = pull;
        refuses(&world, "pr 7", 1, message, hint);
    }
    github.hub().pull = json!({});
    refuses(
        &world,
        "pr-round --pr 7 --head-sha 1234567",
        1,
        "not 1234567",
        "push",
    );
    refuses(
        world.set("GH_TOKEN", "token-of-reader"),
        "pr 7",
        1,
        "reader has no write access",
        "pr-round",
    );
    refuses(world.set("GH_TOKEN", "expired"), "pr 7", 1, "401", "token");
    refuses(
        world.set("GITHUB_API_URL", "http://git.example"),
        "pr 7",
        1,
        "unencrypted",
        "https",
    );
    assert!(github.hub().comments.is_empty());
}
