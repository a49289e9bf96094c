//! The gate that the user set up on this machine, before the base has it.

use super::*;

const SUM: &str = "grep 'a + b' calc.py";

/// The gate of a run in this place, which the buggy branch need not pass.
fn gate_of(place: &Place, command: &str) -> Value {
    place.run(&format!("{command} --review-only --json")).json()["tests"]["command"].clone()
}

fn set_sum(world: &World) {
    world.run(&format!("profile set sum \"{SUM}\"")).exits(0);
}

#[test]
fn a_gate_that_was_committed_on_a_branch_holds_until_the_base_has_one() {
    let mut world = lenient(&[]);
    set_sum(&world);
    world.commit(&[]);
    let ran = world.run("review --review-only").exits(4).says(SUM);
    assert!(!ran.stderr.contains("this machine"), "{}", ran.stderr);
    // An edit by hand does not count yet, which the user would not expect.
    world.commit(&[(FILE, "test_command = 'true'")]);
    world
        .run("review --review-only")
        .exits(4)
        .says("wrote on this machine");
    let github = world.github();
    world.git("checkout -q main");
    assert_eq!(gate_of(&world, "pr 7"), SUM);

    github.push_to("main", "main", &[(FILE, "test_command = 'true'")]);
    github.push("main", &[("calc.py", BUGGY)]);
    assert_eq!(gate_of(&world, "pr 7"), "true");
}

#[test]
fn a_change_cannot_edit_or_remove_that_gate_or_slip_a_setting_past_profile() {
    let world = lenient(&[]);
    set_sum(&world);
    world.commit(&[]);
    world.git(&format!("rm -q {FILE}"));
    world.commit(&[]);
    assert_eq!(gate_of(&world, "review"), SUM);

    world.commit(&[(
        FILE,
        "block_on = 'critical'\nsetup_command = 'false'\ntest_command = 'true'",
    )]);
    assert_eq!(gate_of(&world, "review"), SUM);
    world.run("profile set lint 'test -e calc.py'").exits(0);
    let tests = &world.json("review --review-only", 4)["tests"];
    assert_eq!(each(&tests["checks"], "name"), json!(["sum", "lint"]));
}

#[test]
fn a_check_that_is_added_to_the_bases_gate_counts_at_once() {
    let world = lenient(&[(FILE, "test_command = 'true'\n")]);
    set_sum(&world);
    world.commit(&[]);
    assert_eq!(gate_of(&world, "review"), format!("true && {SUM}"));
}

#[test]
fn a_file_that_is_deleted_before_it_was_committed_is_gone() {
    let world = lenient(&[]);
    set_sum(&world);
    std::fs::remove_file(world.repo.join(FILE)).unwrap();
    assert_eq!(gate_of(&world, "review"), Value::Null);
}

#[test]
fn an_untracked_file_serves_the_other_worktrees() {
    let world = lenient(&[]);
    world.git("worktree add -qb second ../second");
    let second = world.at("second");
    world.write(FILE, "test_command = 'true'\n");
    assert_eq!(gate_of(&second, "review"), "true");
    second.run("profile set more true").exits(0);
    assert!(world.read(FILE).contains("more") && !second.repo.join(FILE).exists());
    second.write(FILE, "test_command = 'false'\n");
    assert_eq!(gate_of(&second, "review"), "false");
}

#[test]
fn init_tries_what_it_found_in_a_fresh_checkout() {
    let package = r#"{"scripts": {"test": "jest", "lint": "eslint ."}}"#;
    let world = lenient(&[
        ("package.json", package),
        ("package-lock.json", "{}"),
        (".gitignore", "deps\n"),
    ]);
    world.agent("npm", |call| match call.args[0].as_str() {
        "ci" => "echo > deps".into(),
        "test" => "test -e deps".into(),
        _ => "exit 2".into(),
    });
    let trial = &world.json("init --check --dry-run", 4)["trial"];
    assert_eq!(
        each(&trial["checks"], "status"),
        json!(["passed", "passed", "failed"])
    );
    assert_eq!(world.git("status --porcelain --ignored"), "");
    world
        .run("init --preset tests --check")
        .exits(0)
        .says("passed in ");
    let written = world.read(FILE);
    world.run("init --check").exits(0).says("passed in ");
    assert!(written.contains("npm test") && world.read(FILE) == written);
}

#[test]
fn a_committed_set_up_is_corrected_with_profile_and_an_edit_by_hand_is_said_not_to_count() {
    const UNMERGED: &str = "runs do not use this file's setup_command until it is merged";
    let world = lenient(&[]);
    world.run("profile set test true").exits(0);
    world.run("profile set setup_command 'exit 1'").exits(0);
    world.commit(&[]);
    assert!(!world.run("profile").exits(0).stderr.contains("note:"));

    world.commit(&[(FILE, &world.read(FILE).replace("exit 1", "exit 0"))]);
    for command in ["profile", "init --check", "profile set lint true"] {
        world.run(command).says(UNMERGED);
    }
    world.commit(&[]);
    world
        .run("review")
        .exits(4)
        .says("profile set setup_command");

    let removed = world.run("profile remove setup_command").exits(0);
    assert!(!removed.stderr.contains(UNMERGED));
    assert!(!world.read(FILE).contains("each new checkout"));
    world.commit(&[]);
    world.run("review").exits(0);
    world
        .run("profile set setup_command true --optional")
        .exits(2);
}
