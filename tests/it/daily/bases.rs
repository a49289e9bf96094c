//! A run says what it reviews, and leaves other people's commits out.

use super::*;

fn reviewing(world: &World, args: &str) -> (Value, usize) {
    let result = world.json(&format!("review --dry-run {args}"), 0);
    let opening = &result["reviewing"];
    (
        opening["base"].clone(),
        opening["commits"].as_array().map_or(0, Vec::len),
    )
}

fn with_remote(name: &str) -> World {
    let world = World::new();
    world.git("init -q --bare ../remote.git");
    world.git(&format!("remote add {name} ../remote.git"));
    world.git(&format!("push -q {name} main"));
    world
}

#[test]
fn a_run_and_a_dry_run_begin_with_the_same_words() {
    let world = World::new();
    let rows = format!(
        "Reviewing  feature in repo: 1 commit, 1 file, +2 -0\n\
         Base       main, the default branch\n\
         Commits    {} Fully tested, no bugs\n\
         Reviewers  rev\n\
         Coder      dev\n\
         Tests      true\n",
        &world.head()[..7]
    );
    let command = "review --test-command true";
    assert!(
        world
            .run(&format!("{command} --dry-run"))
            .stdout
            .starts_with(&rows)
    );
    assert!(world.run(command).exits(0).stderr.starts_with(&rows));
}

#[test]
fn a_stacked_branch_is_reviewed_against_its_parent() {
    let world = World::new();
    world.git("switch -qc second --track feature");
    world.commit(&[("more.py", "x = 1\n")]);
    assert_eq!(reviewing(&world, ""), (json!("feature"), 1));
    world.git("switch -q feature");
    world.git("commit -q --amend -m Reworded");
    world.git("switch -q second");
    assert_eq!(reviewing(&world, ""), (json!("feature"), 1));
    world.git("branch --unset-upstream");
    assert_eq!(reviewing(&world, ""), (json!("main"), 2));
}

#[test]
fn a_branchs_own_copy_is_no_parent_under_any_name() {
    let world = with_remote("origin");
    world.git("push -qu origin feature");
    world.commit(&[("more.py", "x = 1\n")]);
    assert_eq!(reviewing(&world, ""), (json!("main"), 2));
    world.git("branch -m renamed");
    assert_eq!(reviewing(&world, ""), (json!("main"), 2));
}

#[test]
fn a_stale_main_brings_in_nobody_elses_commits_unless_it_is_named() {
    for remote in ["upstream", "origin"] {
        let world = with_remote(remote);
        move_main(&world, &[("theirs.py", "x = 1\n")]);
        world.git(&format!("push -qu {remote} main"));
        world.git("rebase -q main");
        let in_step = world.run("review main --dry-run").exits(0);
        assert!(!in_step.stderr.contains("behind"));

        world.git("branch -f main main~1");
        let tracked = if remote == "origin" {
            "main"
        } else {
            "upstream/main"
        };
        world.git(&format!("branch -qu {tracked}"));
        assert_eq!(reviewing(&world, ""), (json!(format!("{remote}/main")), 1));
        world.git("branch --unset-upstream");
        assert_eq!(reviewing(&world, ""), (json!(format!("{remote}/main")), 1));
        let warning = format!("main is 1 commit behind {remote}/main");
        world.run("review main --dry-run").says(&warning);
    }
}
