//! `-h` shows the everyday part, and `--help` everything.

use crate::support::*;

#[test]
fn the_short_pages_leave_out_what_the_long_ones_have() {
    let world = World::new();
    for (command, everyday, rare) in [
        ("", "review", "containment-preflight"),
        ("review", "--test-command", "--prompt-budget"),
        ("pr 7", "--create", "--codex-reasoning-effort"),
        ("run-pr-round", "--pr", "--head-sha"),
        ("flow start", "--spawn", "--base-mode"),
    ] {
        let short = world.run(&format!("{command} -h")).exits(0).stdout;
        assert!(short.contains(everyday) && !short.contains(rare), "{short}");
        assert!(short.lines().count() <= 40 && short.contains("--help`"));

        let long = world.run(&format!("{command} --help")).exits(0).stdout;
        assert!(long.contains(everyday) && long.contains(rare), "{long}");
    }
    world.run("help review").exits(0).says("--prompt-budget");
}

#[test]
fn no_command_is_wrong_usage_and_gets_the_short_page() {
    let world = World::new();
    let short = world.run("-h").stdout;
    assert_eq!(world.run("").exits(2).stderr, short);
}

#[test]
fn a_flag_that_the_short_page_leaves_out_is_still_suggested() {
    World::new()
        .run("review --prompt-budgt 9000")
        .exits(2)
        .says("--prompt-budget");
}
