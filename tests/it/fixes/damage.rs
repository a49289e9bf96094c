//! Checkouts and caches that something else has removed or damaged.

use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;

const OTHERS: [(&str, &str); 4] = [
    ("lib/a", "a"),
    ("lib/b", "b"),
    ("lib/c", "c"),
    ("old", "old"),
];

/// The coder deletes `old` and fixes the bug. In its first `times` turns, `accident` follows.
fn with_accident(
    times: usize,
    accident: impl Fn(&Place) -> String + Send + Sync + 'static,
) -> World {
    let world = World::with_base(&OTHERS);
    let place = world.place.clone();
    let turns = AtomicUsize::new(0);
    world.agent("dev", move |call| {
        let reply = honest_coder(call);
        std::fs::remove_file(call.dir().join("old")).unwrap();
        if turns.fetch_add(1, Ordering::SeqCst) < times {
            return format!("{}\n{reply}", accident(&place));
        }
        reply
    });
    world
}

fn kill(place: &Place) -> String {
    place.signal(Signal::SIGKILL);
    "exit".into()
}

const MEANT: &str = "M\tcalc.py\nD\told";

#[test]
fn a_turn_whose_checkout_is_removed_starts_again() {
    for (accident, turns) in [
        ("rm -rf \"$PWD\"", 2),
        ("rm -rf .git README.md", 2),
        ("rm -rf lib", 2),
        ("true", 1),
    ] {
        let world = with_accident(1, move |_| accident.into());
        let start = world.head();
        let result = world.json("review", 0);
        assert_eq!(changes_since(&world, &start), MEANT, "{accident}");
        assert_eq!(result["usage"]["per_agent"]["dev"]["call_count"], turns);
    }
}

#[test]
fn a_checkout_that_keeps_vanishing_ends_the_run_and_a_repeated_deletion_is_meant() {
    let world = with_accident(9, |_| "rm -rf \"$PWD\"".into());
    let start = world.head();
    world.run("review").exits(6).says("keep going missing");
    assert_eq!(world.head(), start);

    let world = with_accident(9, |_| "rm -rf lib".into());
    world.run("review").exits(0);
    assert_eq!(world.git("ls-files"), "README.md\ncalc.py");
}

#[test]
fn files_that_go_between_runs_are_put_back() {
    for lost in [
        &["lib/a", "README.md"][..],
        &[".git/index", ".git/HEAD", "lib/b"],
        &[".git/config"],
    ] {
        let world = with_accident(1, kill);
        let start = world.head();
        world.run("review").exits(-1);
        let checkout = folder_of(&world, "coder/calc.py");
        for file in lost {
            std::fs::remove_file(checkout.join(file)).unwrap();
        }
        world.run("review").exits(0);
        assert_eq!(changes_since(&world, &start), MEANT, "{lost:?}");
    }
}

#[test]
fn a_saved_reply_counts_only_while_its_checkout_is_as_it_left_it() {
    for (lost, turns) in [(None, 1), (Some(".git/index"), 1), (Some("lib/a"), 2)] {
        let world = with_accident(0, kill);
        let start = world.head();
        world.git("config commit.gpgsign true");
        world.git("config gpg.program no-such-signer");
        world
            .run("review")
            .exits(1)
            .says("the coder's work is kept");
        if let Some(file) = lost {
            std::fs::remove_file(folder_of(&world, "coder/calc.py").join(file)).unwrap();
        }
        world.git("config commit.gpgsign false");
        world.run("review").exits(0);
        assert_eq!(changes_since(&world, &start), MEANT);
        assert_eq!(world.calls("dev").len(), turns, "{lost:?}");
    }
}

#[test]
fn a_mirror_repairs_itself() {
    let damages: [fn(&Path); 3] = [
        |file| std::fs::remove_file(file).unwrap(),
        |file| {
            std::fs::remove_file(file).unwrap();
            std::fs::write(file, "").unwrap();
        },
        |file| std::fs::remove_dir_all(file.parent().unwrap()).unwrap(),
    ];
    let world = World::with_base(&[(FILE, "test_command = 'true'")]);
    world.run("review --review-only").exits(4);
    let settings = world.git(&format!("rev-parse main:{FILE}"));
    let object = format!("objects/{}/{}", &settings[..2], &settings[2..]);
    for (damage, file) in damages
        .iter()
        .cycle()
        .zip([&object, &object, &object, "HEAD", "config"])
    {
        damage(&folder_of(&world, "mirror.git/config").join(file));
        world.commit(&[("more", &world.head())]);
        assert_eq!(
            world.json("review --review-only", 4)["tests"]["passed"],
            true,
            "{file}"
        );
    }
}

#[test]
fn a_commit_that_was_only_half_copied_is_copied_again() {
    let world = World::new();
    world.run("review --review-only").exits(4);
    let head = world.commit(&[("more", "text")]);
    let object = format!("objects/{}/{}", &head[..2], &head[2..]);
    let copy = folder_of(&world, "mirror.git/config").join(&object);
    std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
    std::fs::copy(world.repo.join(".git").join(&object), copy).unwrap();
    world.run("review").exits(0);
}

#[test]
fn a_fix_that_waits_for_its_push_outlasts_the_cache() {
    for (removed, turns) in [(&["cache"][..], 1), (&["cache", "coder"], 2)] {
        let mut world = World::new();
        let github = world.github();
        write_script(&github.origin, "hooks/pre-receive", "exit 1");
        world.run("pr 7").exits(1);
        std::fs::remove_file(github.origin.repo.join("hooks/pre-receive")).unwrap();
        if removed.contains(&"coder") {
            std::fs::remove_dir_all(folder_of(&world, "coder/calc.py")).unwrap();
        }
        std::fs::remove_dir_all(world.root.join("state/cache")).unwrap();
        world.run("pr 7").exits(0);
        assert_eq!(world.calls("dev").len(), turns);
    }
}

#[test]
fn clean_keeps_the_only_copy_of_work_whatever_gits_defaults_are() {
    let world = World::new();
    world.git("config --global init.defaultRefFormat reftable");
    world.git("config --global status.showUntrackedFiles no");
    world.agent("dev", |_| "echo draft > new.py; exit 1".into());
    world.run("review").exits(6);
    world
        .run("clean --older-than 0")
        .exits(0)
        .says("unfinished work");
    assert_eq!(world.state_files("coder/new.py").len(), 1);

    world.commit(&[("more", "")]);
    world
        .agent("dev", honest_coder)
        .run("review")
        .exits(0)
        .says("kept aside");
    world
        .run("clean --older-than 0")
        .exits(0)
        .says("not on their branch");
}

#[test]
fn the_coders_checkout_goes_once_its_work_is_on_the_branch() {
    let world = World::new();
    world.run("review").exits(0);
    assert!(world.state_files("coder/calc.py").is_empty());
}

#[test]
fn a_commit_inside_a_submodule_is_refused() {
    let world = World::new();
    world.git("init -q ../lib");
    let first = world.at("lib").commit(&[("a", "1")]);
    world.at("lib").commit(&[("a", "2")]);
    world.git("-c protocol.file.allow=always submodule -q add ../lib");
    let start = world.commit(&[]);
    coder_runs(&world, "git -C lib commit -q --allow-empty -m Mine");
    world
        .run("review")
        .exits(4)
        .says("the submodule lib at a commit that only the coder's checkout has");
    assert_eq!(world.head(), start);

    coder_runs(&world, &format!("git -C lib checkout -q {first}"));
    world.run("review").exits(0);
    assert_eq!(world.git("rev-parse HEAD:lib"), first);
}

#[test]
fn what_set_up_installed_is_installed_again_if_it_has_gone() {
    let world = World::with_base(&[(".gitignore", "deps\n")]);
    world.write(
        FILE,
        "setup_command = 'echo > deps'\ntest_command = 'test -e deps || no-such-runner'",
    );
    world.run("review --review-only").exits(4);
    std::fs::remove_file(&world.state_files("gates/1/deps")[0]).unwrap();
    world.run("review").exits(0);
}

#[test]
fn files_that_go_while_a_formatter_or_a_hook_runs_start_the_turn_again() {
    let once = "test -e ~/gone || { echo > ~/gone; rm lib/a; exit 1; }";
    for settings in [
        format!("format_command = '{once}'"),
        "commit_hooks = true".into(),
    ] {
        let world = with_accident(0, kill);
        let start = world.head();
        write_script(&world, ".git/hooks/pre-commit", once);
        world.write(FILE, settings);
        world.run("review").exits(0).says("starts again");
        assert_eq!(changes_since(&world, &start), MEANT);
    }
}

#[test]
fn a_move_in_a_turn_that_failed_is_kept_and_an_odd_name_is_no_obstacle() {
    let world = World::with_base(&OTHERS);
    world.write(std::ffi::OsStr::from_bytes(b"caf\xe9"), "");
    let start = world.commit(&[]);
    world.agent("dev", |_| "git mv old new; exit 1".into());
    world.run("review").exits(6);
    world.agent("dev", honest_coder).run("review").exits(0);
    assert_eq!(changes_since(&world, &start), "M\tcalc.py\nR100\told\tnew");
}

#[test]
fn a_kept_fix_outlasts_damage_to_its_mirror_or_its_loss_is_told() {
    for is_readable in [true, false] {
        let world = World::new();
        world.agent("dev", |_| "echo draft > new.py; exit 1".into());
        world.run("review").exits(6);
        world.commit(&[("more", "")]);
        world.agent("dev", honest_coder).run("review").exits(0);
        let mirror = Place::at(
            &world,
            folder_of(&world, "mirror.git/HEAD").to_str().unwrap(),
        );
        let kept = mirror.git("for-each-ref --format=%(objectname) refs/kept");
        mirror.git("pack-refs --all");
        std::fs::remove_file(mirror.repo.join("config")).unwrap();
        if !is_readable {
            let (folder, file) = kept.split_at(2);
            std::fs::remove_file(mirror.repo.join("objects").join(folder).join(file)).unwrap();
        }

        let ran = world.run("review").exits(0);

        assert_eq!(ran.stderr.contains("cannot be read"), !is_readable);
        if is_readable {
            assert_eq!(
                mirror.git(&format!("show refs/kept/{kept}:new.py")),
                "draft"
            );
        }
    }
}
