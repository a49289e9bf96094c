//! Refs, submodules and LFS files.

use std::os::unix::fs::symlink;

use super::*;

const LINT_CHANGED: &str = "git diff --name-only main...HEAD | grep calc.py \
    && test $(git rev-parse origin/HEAD) = $(git rev-parse main) \
    && git describe | grep ^v1-";

#[test]
fn checks_and_the_coder_find_the_base_and_the_tags_as_copies() {
    let mut world = World::new();
    world.git("tag -am One v1 main");
    world.write(
        FILE,
        gate(&format!(
            "{LINT_CHANGED} && git tag -d v1 && git branch -f main"
        )),
    );
    world.agent("dev", |call| {
        format!("{LINT_CHANGED} >&2 || exit 1\n{}", honest_coder(call))
    });
    let refs = world.git("show-ref main v1");
    world.run("review").exits(0);
    assert_eq!(world.git("show-ref main v1"), refs);

    let _github = world.github();
    assert_eq!(world.json("pr 7 --review-only", 0)["tests"]["passed"], true);
}

#[test]
fn a_new_tag_is_copied_and_a_branch_that_holds_the_head_is_put_at_the_base() {
    let world = lenient(&[]);
    world.write(FILE, gate(LINT_CHANGED));
    world.run("review --review-only").exits(4);
    world.git("tag -am One v1 main");
    world.git("checkout -qB main");
    world.run("review HEAD~1 --review-only").exits(0);
}

#[test]
fn a_named_base_has_its_name_and_the_default_branch_stays_where_it_is() {
    let world = lenient(&[]);
    world.git("branch develop");
    world.commit(&[("more", "")]);
    let changed = |base| format!("$(git diff --name-only {base}...HEAD | head -1)");
    let command = format!(
        "test {} = more && test {} = calc.py",
        changed("origin/develop"),
        changed("main")
    );
    world.write(FILE, gate(&command));
    world.run("review develop --review-only").exits(0);
}

/// The tests are in the submodule `suite`, and run whatever scripts are there.
fn with_submodule() -> World {
    let world = lenient(&[]);
    world.git("config --global protocol.file.allow always");
    world.git("init -q ../inner");
    world
        .at("inner")
        .commit(&[("sum.sh", "grep 'a + b' calc.py\n")]);
    world.git("init -q ../suite");
    let suite = world.at("suite");
    suite.git("submodule -q add ../inner");
    suite.commit(&[("README", "Tests.\n")]);
    world.git("checkout -q main");
    world.git("submodule -q add ../suite");
    world.git("submodule -q update --init --recursive");
    world.commit(&[]);
    world.git("rebase -q main feature");
    let run_all = "for test in suite/*/*.sh; do test ! -e $test || sh $test || exit 1; done";
    world.write(".git/info/exclude", FILE);
    world.write(FILE, gate(run_all));
    world
}

fn remove(world: &World, folders: &[&str]) {
    for folder in folders {
        std::fs::remove_dir_all(world.root.join(folder)).unwrap();
    }
}

#[test]
fn submodules_come_from_the_users_objects_for_the_gate_and_the_coder() {
    let world = with_submodule();
    remove(&world, &["suite", "inner"]);
    world.git("checkout -q main");
    world.run("review main..feature --review-only").exits(4);
    world.agent("dev", |call| {
        assert!(call.read("suite/inner/sum.sh").contains("a + b"));
        honest_coder(call.write("suite/README", "Edited.\n"))
    });
    world
        .run("review main..feature")
        .exits(0)
        .says("in a submodule");
    assert_eq!(world.git("show --format= --name-only feature"), "calc.py");
}

#[test]
fn a_submodule_that_the_user_lacks_comes_from_the_address_on_the_base() {
    let world = with_submodule();
    world.git("submodule -q deinit --all --force");
    remove(&world, &["repo/.git/modules"]);
    world.commit(&[(".gitmodules", "")]);
    assert_eq!(
        world.json("review --review-only", 4)["tests"]["exit_code"],
        1
    );
}

#[test]
fn an_address_from_the_change_is_not_used() {
    let world = with_submodule();
    world.git("clone -q ../suite ../theirs");
    let theirs = world.at("theirs").commit(&[("README", "Theirs.\n")]);
    world.git("config -f .gitmodules submodule.suite.url ../theirs");
    world.git(&format!("update-index --cacheinfo 160000,{theirs},suite"));
    world.git("commit -qm Move .gitmodules --include");
    let review = "review --review-only";
    world
        .run(review)
        .exits(1)
        .says("the submodule suite cannot be filled in")
        .says("git submodule update --init");
    assert_eq!(world.turns(), "");

    world.git("config submodule.suite.update none");
    world.run(review).exits(0).says("suite is left empty");
    world.git("config --unset submodule.suite.update");
    world.git("submodule -q sync");
    world.git("submodule -q update");
    world.commit(&[("more", "")]);
    world.run(review).exits(4);
}

#[test]
fn lfs_files_are_filled_in_from_the_users_objects_or_the_origin() {
    let Some(lfs) = installed("git-lfs") else {
        return;
    };
    let world = lenient(&[]);
    symlink(lfs, world.root.join("bin/git-lfs")).unwrap();
    world.git("lfs install --local");
    world.git("lfs track *.bin");
    world.commit(&[("cases.bin", "a + b")]);
    world.git("checkout -q main");
    let review = "review main..feature";
    world.write(
        FILE,
        gate("grep 'a + b' cases.bin && grep -f cases.bin calc.py"),
    );
    world.agent("dev", |call| {
        assert_eq!(call.read("cases.bin"), "a + b");
        honest_coder(call)
    });
    let ran = world.run(review).exits(0);
    assert!(!ran.stderr.contains("not committed"), "{}", ran.stderr);
    assert_eq!(world.git("show --format= --name-only feature"), "calc.py");

    world.git("init -q --bare ../origin.git");
    let origin = world.root.join("origin.git");
    world.git(&format!("remote add origin file://{}", origin.display()));
    world.git("lfs push origin feature");
    remove(&world, &["state", "repo/.git/lfs"]);
    world.run(review).exits(0);

    remove(&world, &["state", "origin.git/lfs"]);
    let turns = world.turns();
    world
        .run(review)
        .exits(1)
        .says("cases.bin")
        .says("git lfs pull");
    assert_eq!(world.turns(), turns);
}
