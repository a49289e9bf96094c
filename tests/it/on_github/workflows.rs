//! `init --github`.

use super::assert_has;
use crate::support::*;

const INIT: &str = "init --github --action acme/agent-loop@v1";

#[test]
fn the_workflows_have_the_projects_seats_keys_and_toolchain() {
    let world = World::with_base(&[("go.mod", "module calc\n")]);
    world.settings("coder = 'codex'\nreviewers = ['claude:opus']");
    world
        .run(&format!("{INIT} --dry-run"))
        .exits(0)
        .says("would write");
    assert_eq!(world.git("status --porcelain"), "");

    world
        .run(INIT)
        .exits(0)
        .says("ANTHROPIC_API_KEY, CODEX_API_KEY");
    let review = world.read(".github/workflows/review.yml");
    assert_has(
        &review,
        &[
            "uses: acme/agent-loop@v1",
            "--reviewers claude:opus ",
            "agents: \"claude\"",
            "setup-go",
            "ANTHROPIC_API_KEY",
        ],
    );
    assert!(
        !review.contains("CODEX") && !review.contains("gemini") && !review.contains("setup-python")
    );
    assert_has(
        &world.read(".github/workflows/sweep.yml"),
        &["--coder codex --reviewers claude:opus ", "CODEX_API_KEY"],
    );
    assert_has(
        &world.read(".github/workflows/verify.yml"),
        &["--reviewers claude:opus\n"],
    );
}

#[test]
fn a_workflow_of_the_users_is_replaced_only_by_force() {
    let world = World::new();
    world.write(".github/workflows/verify.yml", "name: Mine\n");
    world.run(INIT).exits(1).says("verify.yml").says("--force");
    assert_eq!(files_under(&world.repo.join(".github")).len(), 1);
    world
        .run(&format!("{INIT} --force"))
        .exits(0)
        .says("Replaced")
        .says("their keys: rev, dev");
    world.run(INIT).exits(0).says("review.yml is up to date");
}
