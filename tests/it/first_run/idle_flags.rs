//! A flag that can have no effect says so, and the same flag is silent where it counts.

use crate::support::*;

fn idle_notes(world: &World, command: &str) -> Vec<String> {
    let ran = world.run(&format!("{command} --dry-run")).exits(0);
    let notes = ran.stderr.lines().filter(|line| line.contains("no effect"));
    notes.map(|line| line.replace("note: ", "")).collect()
}

#[test]
fn an_idle_flag_gets_a_note_with_the_reason() {
    let (world, _github) = world_with_issue();
    for (idle, note, effective) in [
        (
            "review --review-only --coder dev --max-rounds 2",
            "--coder and --max-rounds have no effect, since this run fixes nothing",
            "review --coder dev --max-rounds 2",
        ),
        (
            "pr 7 --review-only --coder dev",
            "--coder has no effect, since this run fixes nothing",
            "pr 7 --review-only --triage --coder dev",
        ),
        (
            "review --no-pre-review-tests",
            "--no-pre-review-tests has no effect, since this run has no tests",
            "review --no-pre-review-tests --test-command true",
        ),
        (
            "review --review-only --setup-command true",
            "--setup-command has no effect, since this run has no tests",
            "review --setup-command true",
        ),
        (
            "pr 7 --ci-timeout-seconds 60",
            "--ci-timeout-seconds has no effect, since this run does not wait for CI",
            "pr 7 --ci-timeout-seconds 60 --auto-merge",
        ),
        (
            "pr 7 --managed-ci-trusted-actor bob",
            "--managed-ci-trusted-actor has no effect, since --managed-ci is not given",
            "pr 7",
        ),
        (
            "pr 7 --interval 5",
            "--interval has no effect, since no bot is a reviewer",
            "pr 7 --interval 5 --reviewers rev bot:gemini",
        ),
        (
            "issue 8 --plan-first --test-command true",
            "--test-command has no effect, since this run ends with a plan",
            "issue 8 --plan-first --implement-after-approval --test-command true",
        ),
        (
            "review --codex-model gpt-5",
            "--codex-model has no effect, since codex has no part in this run",
            "review --codex-model gpt-5 --reviewer codex --codex-cmd rev",
        ),
        (
            "review --containment-mode off --containment-coder-memory-max 1G",
            "--containment-coder-memory-max has no effect, since containment is off",
            "review --containment-coder-memory-max 1G",
        ),
        (
            "review --json --format markdown",
            "--format has no effect, since --json is given",
            "review --json --format json",
        ),
    ] {
        let notes = idle_notes(&world, idle);
        assert!(
            notes.len() == 1 && notes[0].starts_with(note),
            "{idle}: {notes:?}"
        );
        assert_eq!(idle_notes(&world, effective), [""; 0], "{effective}");
    }
}

#[test]
fn the_note_is_in_the_result_and_a_setting_gets_none() {
    let world = World::new();
    let notes = world.json("review --review-only --max-rounds 2", 4)["notes"].to_string();
    assert!(notes.contains("--max-rounds has no effect"), "{notes}");

    world.settings("coder = 'dev'\nreviewers = ['rev']\nmax_rounds = 2");
    assert_eq!(idle_notes(&world, "review --review-only"), [""; 0]);
}
