//! git as people have it.

use super::*;

/// Each row is set for all repositories, before the project is reviewed.
const SETTINGS: &[&[&str]] = &[
    &[
        "init.defaultObjectFormat sha256",
        "init.defaultRefFormat reftable",
    ],
    &["protocol.file.allow never"],
    &["branch.feature.mergeoptions --squash", "merge.ff false"],
    &["feature.manyFiles true", "core.splitIndex true"],
    &[
        "core.autocrlf true",
        "core.safecrlf warn",
        "color.ui always",
    ],
    &[
        "safe.bareRepository explicit",
        "clone.defaultRemoteName up",
        "transfer.fsckObjects true",
    ],
    &[
        "diff.noprefix true",
        "diff.external false",
        "log.showSignature true",
        "grep.patternType fixed",
    ],
    &[
        "core.ignoreStat true",
        "status.showUntrackedFiles no",
        "submodule.recurse true",
    ],
];

#[test]
fn a_two_round_loop_ends_alike_under_each_of_a_table_of_settings() {
    for row in SETTINGS {
        let world = World::new();
        let start = world.head();
        for setting in *row {
            world.git(&format!("config --global {setting}"));
        }
        coder_runs(&world, "git status; git add -A; echo text > new.py");
        world
            .run("review --test-command 'grep \"a + b\" calc.py'")
            .exits(0);
        assert_eq!(world.turns(), "rev1 dev1 rev2", "{row:?}");
        std::fs::remove_file(world.root.join("home/.gitconfig")).unwrap();
        assert_eq!(
            changes_since(&world, &start),
            "M\tcalc.py\nA\tnew.py",
            "{row:?}"
        );
    }
}

#[test]
fn a_pull_request_is_fixed_whatever_the_defaults_and_no_tag_is_pushed() {
    let mut world = World::new();
    let github = world.github();
    world.git("tag -am Private private main");
    for setting in ["init.defaultObjectFormat sha256", "push.followTags true"] {
        world.git(&format!("config --global {setting}"));
    }
    world
        .at("home")
        .run("pr 7 --repo acme/app --review-only")
        .exits(4);
    world.run("pr 7 --test-command true").exits(0);
    assert_eq!(github.origin.git("tag"), "");
}

#[test]
fn transport_settings_are_those_of_the_users_checkout() {
    let world = World::new();
    world.git(&format!(
        "clone -q --depth 1 --branch feature file://{} ../shallow",
        world.repo.display()
    ));
    let shallow = world.at("shallow");
    shallow.git(&format!(
        "remote set-url origin ssh://git@host.invalid{}",
        world.repo.display()
    ));
    write_script(
        &world.at("home"),
        "own-ssh",
        "for last; do :; done; exec sh -c \"git ${last#git-}\"",
    );
    world.at("home").write(
        "work.inc",
        "[core]\nsshCommand = ~/own-ssh\n[ssh]\nvariant = simple\n",
    );
    world.git(&format!(
        "config --global includeIf.gitdir:{}/.path ~/work.inc",
        shallow.repo.display()
    ));
    shallow.run("review main").exits(0);
}

#[test]
fn a_colon_in_the_path_and_odd_branch_names_work() {
    let world = World::new();
    std::fs::rename(&world.repo, world.root.join("a:b")).unwrap();
    let place = world.at("a:b");
    place.write("notes", "text");
    place.run("review --uncommitted main").exits(4);
    place.git("checkout -q main");
    for branch in ["feat/a@b", "fix-{a,b}"] {
        place.git(&format!("branch {branch} feature"));
        let result = place.json(&format!("review main..{branch} --review-only"), 4);
        assert_eq!(
            next_command(&result).contains("'main..fix-{a,b}'"),
            branch.contains('{')
        );
        place.run(next_command(&result)).exits(0);
        assert_eq!(place.git(&format!("show {branch}:calc.py")), FIXED.trim());
    }
}

#[test]
fn a_read_only_folder_that_a_gate_leaves_is_no_obstacle() {
    let world = World::new();
    for tool in ["mkdir", "chmod"] {
        std::os::unix::fs::symlink(
            which::which(tool).unwrap(),
            world.root.join("bin").join(tool),
        )
        .unwrap();
    }
    world
        .run("review --test-command 'mkdir out out/deep && echo > out/deep/a && chmod -R a-w out'")
        .exits(0);
    world.run("clean --older-than 0").exits(0);
    assert!(world.state_files("deep/a").is_empty());
}

#[test]
fn a_tilde_in_a_settings_path_is_the_home_folder() {
    let world = World::new();
    write_script(&world.at("home"), "bin/mine", "exec rev");
    world.write(FILE, "log_dir = '~/logs'\nreviewers = ['mine']\n[agents.mine]\ncommand = ['~/bin/mine']\ndir = '~/trees'");
    world.run("review").exits(0);
    assert!(world.root.join("home/logs").is_dir() && world.root.join("home/trees").is_dir());
    assert!(!world.repo.join("~").exists());
}

#[test]
fn a_file_too_large_for_a_diff_can_be_excluded() {
    let world = World::new();
    world.commit(&[("data.csv", &format!("{}\n", "x".repeat(1 << 20)).repeat(70))]);
    world.run("review --review-only").exits(1).says("--exclude");
    let result = world.json("review --exclude data.csv", 0);
    assert_eq!(result["excluded_files"], json!(["data.csv"]));
}
