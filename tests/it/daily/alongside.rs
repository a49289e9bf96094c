//! The user goes on working while the loop runs.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use super::*;

const FIX: &str = "review --uncommitted --fix";

/// The coder fixes the bug while the user does this.
fn meanwhile(world: &World, work: impl Fn(&Place) + Send + Sync + 'static) {
    let place = world.place.clone();
    world.agent("dev", move |call| {
        work(&place);
        call.write("calc.py", &call.read("calc.py").replace("a - b", "a + b"))
            .addressed()
    });
}

fn padded(first_line: &str, code: &str) -> String {
    format!("{first_line}\n{}{code}", "\n".repeat(8))
}

#[test]
fn uncommitted_work_is_fixed_by_edits_alone() {
    let world = with_uncommitted(BUGGY);
    world.git("add calc.py");
    world.at("home").write(
        ".gitconfig",
        "[commit]\ngpgsign = true\n[user]\nuseConfigOnly = true\n",
    );
    let untouched = || {
        let index = std::fs::read(world.repo.join(".git/index")).unwrap();
        (index, world.git("for-each-ref"), world.git("count-objects"))
    };
    let before = untouched();
    let result = world.json("review --uncommitted", 4);
    assert_eq!(world.read("calc.py"), BUGGY);

    let fixed = world.at("home").run(next_command(&result)).exits(0).json();
    assert_eq!(
        fixed["fixed_files"],
        json!([{"path": "calc.py", "added": 1, "removed": 1}])
    );
    assert_eq!(world.read("calc.py"), FIXED);
    assert!(untouched() == before);
    assert_eq!(world.turns(), "rev1 dev1 rev2");
}

#[test]
fn a_fix_keeps_the_line_ends_that_git_gives_the_working_tree() {
    let world = with_uncommitted(&BUGGY.replace('\n', "\r\n"));
    world.git("config core.autocrlf true");
    world.run(FIX).exits(0);
    assert_eq!(world.read("calc.py"), FIXED.replace('\n', "\r\n"));
}

#[test]
fn an_edit_made_meanwhile_is_merged_or_left_alone() {
    let world = with_uncommitted(&padded("# Old", BUGGY));
    meanwhile(&world, |user| user.write("calc.py", padded("# New", BUGGY)));
    world.run(FIX).exits(0);
    assert_eq!(world.read("calc.py"), padded("# New", FIXED));
    assert!(world.calls("rev")[1].prompt.contains("# New"));

    let world = with_uncommitted(BUGGY);
    let own = BUGGY.replace("a - b", "sum([a, b])");
    let written = own.clone();
    meanwhile(&world, move |user| user.write("calc.py", &written));
    world
        .run(FIX)
        .exits(5)
        .says("kept as a patch")
        .says("apply --reject");
    assert_eq!(world.read("calc.py"), own);
    world.run(FIX).exits(0);
    assert_eq!(world.read("calc.py"), own);
}

#[test]
fn a_fix_never_overwrites_an_ignored_file() {
    let world = with_uncommitted(BUGGY);
    let place = world.place.clone();
    world.agent("dev", move |call| {
        place.write(".git/info/exclude", "notes.txt\n");
        place.write("notes.txt", "Mine.");
        honest_coder(call.write("notes.txt", "The coder's."))
    });
    world.run(FIX).exits(5);
    assert_eq!(
        (world.read("notes.txt"), world.read("calc.py")),
        ("Mine.".into(), BUGGY.into())
    );
}

#[test]
fn only_edits_to_the_change_refuse_a_run() {
    let world = World::new();
    world.write("calc.py", format!("{BUGGY}# More\n"));
    world
        .run("review")
        .exits(1)
        .says("uncommitted changes: calc.py");
    world.git("checkout -q .");
    world.write("README.md", "Staged.");
    world.git("add README.md");
    world.write("README.md", "Edited.");
    world
        .run("review")
        .exits(0)
        .says("uncommitted edits are not reviewed: README.md");
    assert_eq!(world.git("status --porcelain"), "MM README.md");
}

#[test]
fn a_fix_is_replayed_on_a_commit_made_meanwhile_unless_they_conflict() {
    let world = World::new();
    meanwhile(&world, |user| drop(user.commit(&[("more.py", "x = 1\n")])));
    world.run("review HEAD~1").exits(0).says("replayed");
    assert_eq!(
        world.git("log --format=%s main.."),
        "Correct the sign\nFully tested, no bugs\nFully tested, no bugs"
    );
    world.run("review HEAD~1").exits(0);
    assert_eq!(world.turns(), "rev1 dev1 rev2");
    world.run("undo").exits(0).says("moving the branch back");
    assert_eq!(
        (world.read("calc.py"), world.read("more.py")),
        (BUGGY.into(), "x = 1\n".into())
    );

    let world = World::new();
    meanwhile(&world, |user| {
        drop(user.commit(&[("calc.py", &BUGGY.replace("a - b", "b"))]))
    });
    world
        .run("review")
        .exits(5)
        .says("conflicts with what you committed");
    assert_eq!(world.git("rev-list --count main.."), "2");
}

#[test]
fn the_host_fixes_uncommitted_work_in_its_own_tree() {
    let world = with_uncommitted(BUGGY);
    let command = format!("{FIX} --coder host");
    let waiting = world.json(&command, 5);
    let prompt = world.read(&format!(
        "{}/prompt.md",
        waiting["request_dir"].as_str().unwrap()
    ));
    assert!(prompt.contains("Stage and commit nothing"));
    world.write("calc.py", FIXED);
    world.run(&command).exits(0);
    world.run("undo").exits(0);
    assert_eq!(world.read("calc.py"), BUGGY);
}

#[test]
fn the_coder_gets_only_what_was_picked() {
    let world = World::new();
    world.agent("rev", |call| {
        if call.round() == 1 {
            let other = |title| json!({"severity": "medium", "title": title});
            return call.raise(&[other("Unclear name"), sign_bug(), other("Slow import")]);
        }
        let mut review = call.review_json("blocking", &[]);
        review["prior_item_dispositions"][0]["disposition"] = json!("resolved");
        say(review)
    });
    world
        .run("review --pick")
        .exits(2)
        .says("asks on a terminal");
    world
        .typing("review --pick", "q\n")
        .exits(5)
        .says("yet to pick");
    world
        .typing("review --pick", "f\nd\n\nl\n")
        .exits(4)
        .says("you left 1 finding open");
    assert_eq!(
        world.calls("dev")[0].request["open_items"],
        json!(["item-2"])
    );
    assert_eq!(world.turns(), "rev1 dev1 rev2");
    let status = world.json("status", 0);
    assert_eq!(titles(&status, "dismissed_items"), json!(["Unclear name"]));
    assert_eq!(titles(&status, "blocking_items"), json!(["Slow import"]));
}

#[test]
fn a_fix_is_not_put_on_other_work() {
    for (command, moves) in [
        (FIX, ["stash -qu", "status"]),
        (FIX, ["switch -q main", "status"]),
        (
            "review",
            ["reset -q --hard main", "commit -q --allow-empty -m Other"],
        ),
    ] {
        let world = if command == FIX {
            with_uncommitted(BUGGY)
        } else {
            World::new()
        };
        let user = world.place.clone();
        world.agent("dev", move |call| {
            moves.iter().for_each(|step| drop(user.git(step)));
            call.write("new.py", "x = 1\n").addressed()
        });
        world.run(command).exits(5);
        assert!(!world.repo.join("new.py").exists(), "{moves:?}");
    }
}

#[test]
fn a_fix_keeps_a_private_file_private_and_an_ignored_one_unread() {
    let world = with_uncommitted(BUGGY);
    let file = world.repo.join("calc.py");
    std::fs::set_permissions(&file, Permissions::from_mode(0o600)).unwrap();
    world.run(FIX).exits(0);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    for (rules, code) in [("", 5), ("local.cfg\n*.tmp\n", 0)] {
        let world = with_uncommitted(BUGGY);
        world.write(".gitignore", "local.cfg\n");
        world.write("local.cfg", "For my eyes.");
        world.agent("dev", move |call| {
            honest_coder(call.write(".gitignore", rules))
        });
        world.run(FIX).exits(code);
        assert!(world.read(".gitignore").contains("local.cfg"));
        assert!(
            world
                .calls("rev")
                .iter()
                .all(|call| !call.prompt.contains("For my eyes"))
        );
    }
}
