//! The crash matrix of `--uncommitted --fix`, of a replayed fix and of `undo`.

use super::*;

#[test]
fn fixing_uncommitted_work_survives_a_kill_at_every_moment() {
    at_every_moment(14, |fatal| {
        let world = with_uncommitted(BUGGY);
        let start = world.head();
        let trap = Trap::set(&world, None, fatal);
        let command = "review --uncommitted --fix --json";
        if let Some(undisturbed) = trap.run(command) {
            undisturbed.exits(0);
            return false;
        }
        let moment = trap.moment();
        world.write("mine.txt", "Written after the kill.");
        world.run(command).exits(0);
        assert_eq!(
            (
                world.read("calc.py"),
                world.head(),
                world.git("status --porcelain")
            ),
            (FIXED.into(), start, "?? calc.py\n?? mine.txt".into()),
            "{moment}"
        );
        world.run("undo").exits(0);
        assert_eq!(world.read("calc.py"), BUGGY, "{moment}");
        true
    });
}

#[test]
fn a_replayed_fix_lands_once_after_a_kill_at_every_moment() {
    at_every_moment(20, |fatal| {
        let world = World::new();
        let user = world.place.clone();
        world.agent("dev", move |call| {
            if !user.repo.join("more.py").exists() {
                user.commit(&[("more.py", "x = 1\n")]);
            }
            honest_coder(call)
        });
        let trap = Trap::set(&world, None, fatal);
        if let Some(undisturbed) = trap.run("review") {
            undisturbed.exits(0);
            return false;
        }
        world.run("review").exits(0);
        let branch = (world.read("calc.py"), world.git("rev-list --count main.."));
        assert_eq!(branch, (FIXED.into(), "3".into()), "{}", trap.moment());
        true
    });
}

#[test]
fn each_way_of_undoing_survives_a_kill_at_every_moment() {
    for (command, is_pushed, commits) in [
        ("review --uncommitted --fix", false, "0"),
        ("review", false, "1"),
        ("review", true, "3"),
    ] {
        at_every_moment(2, |fatal| {
            let world = if commits == "0" {
                with_uncommitted(BUGGY)
            } else {
                World::new()
            };
            world.run(command).exits(0);
            if is_pushed {
                world.git("update-ref refs/remotes/origin/feature HEAD");
            }
            let trap = Trap::set(&world, None, fatal);
            let was_killed = trap.run("undo").is_none();
            if was_killed {
                world.run("undo").exits(0);
            }
            let branch = (world.read("calc.py"), world.git("rev-list --count main.."));
            assert_eq!(branch, (BUGGY.into(), commits.into()), "{}", trap.moment());
            was_killed
        });
    }
}
