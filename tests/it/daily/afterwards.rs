//! `show`, `undo`, `stop`, and the commands that a result suggests.

use std::sync::{Mutex, mpsc};

use super::*;

const TEST: &str = "def test_add():\n    assert add(1, 2) == 3\n";
const QUOTA: &str =
    "echo 'You have hit your usage limit. Try again at Dec 28th, 2099 5:23 PM.' >&2; exit 1";

/// The fix also adds a test.
fn fixed(world: World, command: &str) -> World {
    world.agent("dev", |call| honest_coder(call.write("test_calc.py", TEST)));
    world.run(command).exits(0).says("2 files in all, +3 -1");
    world
}

/// Round 1's fix corrects the sign, and round 2's adds `second.txt`.
fn fixed_twice() -> World {
    let world = World::new();
    world.agent("rev", |call| match call.round() {
        2 => call.raise(&[json!({"severity": "high", "title": "A second file is missing"})]),
        _ => honest_reviewer(call),
    });
    world.agent("dev", |call| match call.round() {
        1 => honest_coder(call),
        _ => call.write("second.txt", "Here.\n").addressed(),
    });
    world.run("review").exits(0);
    world
}

fn run_in_shell(world: &World, command: &Value) {
    let mut shell = world.command(which::which("sh").unwrap(), "-c");
    let ran: Ran = shell
        .arg(command.as_str().unwrap())
        .output()
        .unwrap()
        .into();
    ran.exits(0);
}

#[test]
fn show_prints_findings_code_history_fixes_and_calls() {
    let world = fixed_twice();
    world
        .run("show")
        .exits(0)
        .says("add() subtracts")
        .says("It goes wrong.");
    let item = world.json("show 1", 0);
    assert_eq!(
        each(&item["history"], "action"),
        json!(["raised", "addressed", "resolved"])
    );
    world.run("show item-1").says(">     2      return a - b");
    world
        .run("show 9")
        .exits(1)
        .says("its findings are item-1, item-2");

    assert_eq!(
        each(&world.json("show --diff", 0)["fixes"], "round"),
        json!([1, 2])
    );
    let second = world.run("show --diff --round 2").stdout;
    assert!(second.contains("+Here.") && !second.contains("calc.py") && !second.contains('\x1b'));
    world
        .run("show --diff --round 3")
        .exits(1)
        .says("the rounds with a fix are: 1, 2");
    world.git("config color.diff always");
    world.git("config color.diff.new blue");
    world.run("show --diff").says("\x1b[34m+Here.");

    let calls = &world.json("show --logs --round 1", 0)["calls"];
    assert_eq!(
        each(calls, "name"),
        json!(["round-1-rev-reviewer", "round-1-dev-coder"])
    );
    assert_eq!(calls[0]["prompt"], world.calls("rev")[0].prompt);
    assert!(
        calls[1]["reply"]
            .as_str()
            .unwrap()
            .contains("Correct the sign")
    );
}

#[test]
fn show_means_whichever_ran_last_and_finds_logs_that_are_kept_elsewhere() {
    let world = with_uncommitted(BUGGY);
    world.run("review --uncommitted --log-dir ../logs").exits(4);
    world.run("show").says("the working tree of feature");
    assert_eq!(
        each(&world.json("show --logs", 0)["calls"], "round"),
        json!([1])
    );
    world.commit(&[]);
    world.run("review --review-only").exits(4);
    assert_eq!(world.json("show", 0)["target"], "feature in repo");
}

#[test]
fn undo_moves_the_branch_back_and_keeps_what_is_staged() {
    let world = World::new();
    let start = world.head();
    world.run("undo").exits(1).says("nothing to undo");
    let world = fixed(world, "review");
    let fix = world.head();
    world.write("README.md", "Staged.");
    world.git("add README.md");
    world.run("undo --dry-run").exits(0).says("Would undo");
    assert_eq!(world.head(), fix);

    world.write("calc.py", format!("{FIXED}# Mine\n"));
    world
        .run("undo")
        .exits(1)
        .says("work of yours is in the way");
    world.git("checkout -q calc.py");
    let undone = world.json("undo", 0);
    assert_eq!(
        (world.head(), world.git("status --porcelain")),
        (start, "M  README.md".into())
    );
    assert_eq!(world.json("undo", 0)["method"], "none");
    run_in_shell(&world, &undone["restore_command"]);
    assert_eq!(world.head(), fix);
}

#[test]
fn undo_reverts_what_is_pushed_or_built_upon_and_refuses_what_was_edited_again() {
    let world = fixed(World::new(), "review");
    world.git("update-ref refs/remotes/origin/feature HEAD");
    let undone = world.json("undo", 0);
    assert_eq!(
        world.git("log -1 --format=%s"),
        "Revert \"Correct the sign\""
    );
    assert_eq!(world.read("calc.py"), BUGGY);
    run_in_shell(&world, &undone["restore_command"]);
    assert_eq!(world.read("calc.py"), FIXED);

    let own = world.commit(&[("calc.py", &FIXED.replace("a + b", "b + a"))]);
    world.run("undo").exits(1).says("changed again");
    assert_eq!(world.head(), own);

    let world = fixed_twice();
    assert_eq!(world.json("undo --round 1", 0)["method"], "revert");
    assert_eq!(
        (world.read("calc.py"), world.read("second.txt")),
        (BUGGY.into(), "Here.\n".into())
    );
    world.run("undo").exits(0);
    assert_eq!(world.git("diff --name-only HEAD~4"), "");
}

#[test]
fn undo_restores_edits_and_reverts_on_a_pull_request() {
    let world = fixed(with_uncommitted(BUGGY), "review --uncommitted --fix");
    world.write("later.txt", "Mine.");
    let undone = world.json("undo", 0);
    assert_eq!(world.git("status --porcelain"), "?? calc.py\n?? later.txt");
    assert_eq!(world.read("calc.py"), BUGGY);
    run_in_shell(&world, &undone["restore_command"]);
    assert_eq!(world.read("test_calc.py"), TEST);

    let mut world = World::new();
    let github = world.github();
    world.run("pr 7").exits(0);
    world.run("undo --pr 7").exits(0);
    assert_eq!(github.origin.git("show feature:calc.py"), BUGGY.trim_end());
    assert_eq!(world.json("pr 7", 5)["stop_reason"], "reversal");
    assert_eq!(world.turns(), "rev1 dev1 rev2");
}

#[test]
fn a_fix_that_was_undone_by_any_means_waits_for_a_ruling() {
    let means: [&dyn Fn(&World); 4] = [
        &|world| drop(world.run("undo").exits(0)),
        &|world| drop(world.git("revert --no-edit HEAD")),
        &|world| {
            world.git("reset -q --hard HEAD~1");
            world.commit(&[("more.py", "x = 1\n")]);
        },
        &|world| {
            world.git("rm -q test_calc.py");
            world.commit(&[("calc.py", &format!("# On purpose\n{BUGGY}"))]);
        },
    ];
    for (number, undo) in means.into_iter().enumerate() {
        let world = fixed(World::new(), "review");
        undo(&world);
        let stopped = world.json("review", 5);
        assert_eq!(
            each(&stopped["blocking_items"], "reviewer"),
            json!(["rev"]),
            "{number}"
        );
        assert!(stopped["message"].as_str().unwrap().contains("--dismiss"));
        world.git("commit -q --allow-empty -m Later");
        world.run("review").exits(5).says("was undone");
        assert_eq!(world.calls("dev").len(), 1, "{number}");

        world.run(next_command(&stopped)).exits(0);
        world.run("review").exits(0);
        assert_eq!(world.calls("dev").len(), 2, "{number}");
    }
}

#[test]
fn an_undone_fix_can_be_dismissed_at_once_and_a_new_bug_beside_a_kept_fix_is_fixed() {
    let world = fixed(World::new(), "review");
    world.run("undo").exits(0);
    world.run("decide --dismiss 1").exits(0);
    world.run("review").exits(0);
    assert_eq!(world.turns(), "rev1 dev1 rev2");

    let world = fixed(World::new(), "review");
    world.commit(&[(
        "calc.py",
        &format!("{FIXED}\n\ndef plus(a, b):\n    return (a - b)\n"),
    )]);
    world.run("review").exits(0);
    assert_eq!(world.calls("dev").len(), 2);
}

#[test]
fn stop_ends_a_detached_or_paused_run_for_good() {
    let world = World::new();
    world.run("stop").exits(0).says("No such run");
    let (release, held) = mpsc::channel::<()>();
    let held = Mutex::new(held);
    world.agent("rev", move |_| {
        format!("exit {}", u8::from(held.lock().unwrap().recv().is_ok()))
    });
    let job = world.json("review --detach", 0)["job"].clone();
    assert!(world.json("stop --dry-run", 0)["stopped"][0]["process"].is_number());
    let stop = format!("stop --job {}", job.as_str().unwrap());
    world.run(&stop).exits(0).says("Stopped the running run");
    drop(release);
    assert_eq!(world.json("resume --dry-run", 0)["runs"], json!([]));

    world.agent("rev", |_| QUOTA.into());
    world.run("review").exits(3);
    world.git("switch -q main");
    world.run("stop --branch main").says("No such run");
    world
        .run("stop --dry-run")
        .says("Would stop the paused run on feature");
    world
        .run("stop --branch feature")
        .exits(0)
        .says("Stopped the paused run");
    assert_eq!(world.json("resume --dry-run", 0)["runs"], json!([]));
}

#[test]
fn a_next_command_acts_on_its_own_run_from_any_branch_and_folder() {
    for base in ["", "HEAD~1"] {
        let world = World::new();
        let result = world.json(&format!("review {base} --review-only"), 4);
        world.git("switch -qc other main");
        let other = world.commit(&[("calc.py", &format!("# Other\n{BUGGY}"))]);
        world.at("home").run(next_command(&result)).exits(0);
        assert_eq!(world.git("show feature:calc.py"), FIXED.trim_end());
        assert_eq!(
            (world.head(), world.turns()),
            (other, "rev1 dev1 rev2".into())
        );
    }

    let world = with_uncommitted(BUGGY);
    let result = world.json("review --uncommitted", 4);
    world.git("switch -q main");
    world
        .run(next_command(&result))
        .exits(1)
        .says("feature is not checked out");
}

#[test]
fn a_next_command_changes_what_stopped_the_run() {
    let world = World::new();
    let spent = world.json("review --max-calls 2", 4);
    world.run(next_command(&spent)).exits(0);

    let world = World::new();
    let lines: String = (0..2_000)
        .map(|number| format!("line {number}\n"))
        .collect();
    world.commit(&[("calc.py", FIXED), ("long.txt", &lines)]);
    world.agent("rev", |call| match call.prompt.len() {
        ..20_000 => call.approve(),
        _ => "echo 'Prompt is too long' >&2; exit 1".into(),
    });
    let refused = world.json("review", 6);
    world.run(next_command(&refused)).exits(0);
}

#[test]
fn a_quota_stop_of_days_gives_the_local_time_and_another_reviewer() {
    let mut world = World::new();
    world.set("TZ", "JST-9");
    world.agent("rev", |_| QUOTA.into());
    let alone = world
        .run("review")
        .exits(3)
        .says("after 2099-12-28 17:23 JST");
    assert!(!alone.stdout.contains("To go on now"));
    world.agent("gemini", |_| "echo 1.0.0".into());
    world
        .run("review --reviewer rev")
        .exits(3)
        .says("To go on now with Gemini")
        .says("--reviewer gemini");
}

#[test]
fn an_undone_fix_is_known_after_a_commit_a_rename_or_a_pull_request_but_not_on_a_copy() {
    let world = fixed(with_uncommitted(BUGGY), "review --uncommitted --fix");
    world.run("undo").exits(0);
    world.commit(&[]);
    world.run("review").exits(5).says("was undone");
    world.git("branch -m renamed");
    world.run("review").exits(5).says("was undone");
    world.run("decide --uphold 1").exits(0);
    world.run("review").exits(0);

    let mut world = fixed(World::new(), "review");
    world.run("undo").exits(0);
    let _github = world.github();
    world.run("pr 7").exits(5).says("was undone");

    let world = fixed(World::new(), "review");
    world.git("switch -qc copy HEAD~1");
    world.run("review").exits(0);
}

#[test]
fn undo_from_elsewhere_gives_a_command_for_there_and_leaves_a_rebase_alone() {
    let world = fixed(World::new(), "review");
    let fix = world.head();
    world.git("switch -q main");
    world.git("worktree add -q ../linked feature");
    let undone = world.json("undo --branch feature", 0);
    run_in_shell(&world, &undone["restore_command"]);
    assert_eq!(world.git("rev-parse feature"), fix);
    assert_eq!(world.git("rev-list --count main"), "1");

    let mut rebase = world
        .at("linked")
        .command(which::which("git").unwrap(), "rebase main --exec false");
    assert!(!rebase.output().unwrap().status.success());
    world.run("undo --branch feature").exits(1);
    assert_eq!(world.git("rev-parse feature"), fix);
}
