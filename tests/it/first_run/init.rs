//! `init` sets up the agents, the commit rules and the skill, beside the checks.

use crate::support::*;

const FILE: &str = ".agent-loop.toml";
const SKILL: &str = ".claude/skills/agent-loop/SKILL.md";

/// No setting names an agent, and three are installed.
fn with_three_agents(base: &[(&str, &str)]) -> World {
    let world = World::with_base(base);
    world.settings("");
    for name in ["claude", "codex", "gemini"] {
        world.agent(name, honest_vendor);
    }
    world
}

fn reviewers(world: &World) -> Value {
    world.json("review --dry-run", 0)["reviewing"]["reviewers"].clone()
}

#[test]
fn yes_shows_the_agents_that_a_run_would_choose_and_names_none() {
    let world = with_three_agents(&[]);
    world
        .run("init --yes")
        .exits(0)
        .says("Coder: claude\nReviewers: codex\n")
        .says("agent-loop review");
    assert!(!world.read(FILE).contains("\ncoder"));
    assert!(!world.repo.join(SKILL).exists());
}

#[test]
fn with_no_agent_or_one_vendor_it_warns_and_still_writes() {
    let world = World::new();
    world.settings("");
    world
        .run("init --yes")
        .exits(0)
        .says("none of these agents");
    world.agent("claude", honest_vendor);
    world.run("init --yes").exits(0).says("also reviews");
    world
        .run("init --yes --reviewers codex")
        .exits(0)
        .says("npm install -g @openai/codex");
}

#[test]
fn a_person_chooses_the_tests_the_hooks_the_agents_and_the_skill() {
    let world = with_three_agents(&[(".githooks/pre-commit", "#!/bin/sh\n")]);
    let keys = "2\ntrue\nmaybe\nn\ncodx\ncodex\nclaude:opus, gemini\ny\n";
    world
        .typing("init", keys)
        .exits(0)
        .says("Coder: codex\nReviewers: claude:opus, gemini\n")
        .says("✓ test");
    let file = world.read(FILE);
    for line in [
        "\ncoder = \"codex\"\n",
        "\nreviewers = [\"claude:opus\", \"gemini\"]\n",
        "\ncommit_hooks = false\n",
        "\ncommand = \"true\"\n",
    ] {
        assert!(file.contains(line), "{line} is not in {file}");
    }
    assert!(!file.contains("# coder ="), "{file}");
    assert!(world.repo.join(SKILL).exists());
}

#[test]
fn enter_takes_each_default_and_an_unfinished_dialogue_writes_nothing() {
    let world = with_three_agents(&[("go.mod", "module calc\n")]);
    world.typing("init --no-check", "\n\n\x04").exits(1);
    assert!(!world.repo.join(FILE).exists());

    world.typing("init --no-check", "\n\n\n\n").exits(0);
    let file = world.read(FILE);
    assert!(file.contains("go test") && !file.contains("\ncoder"));
    assert!(!world.repo.join(SKILL).exists());
}

#[test]
fn a_bad_name_or_a_skill_that_cannot_be_installed_writes_nothing() {
    let world = World::new();
    world
        .run("init --yes --reviewers codx")
        .exits(2)
        .says("did you mean `codex`");
    world
        .run("init --yes --skill")
        .exits(2)
        .says("skill install --agent");
    assert!(!world.repo.join(FILE).exists());
}

#[test]
fn the_agents_and_the_skill_can_be_added_later_and_the_checks_stay() {
    let checks = "# Ours.\n[[checks]]\nname = \"own\"\ncommand = \"true\"\n";
    let world = with_three_agents(&[(FILE, checks)]);
    world.run("init --yes").exits(1).says("already has 1 check");

    let dry = world.run("init --reviewers gemini --skill --dry-run");
    assert!(dry.exits(0).says("Would write").stdout.contains("gemini"));
    assert_eq!(world.git("status --porcelain"), "");

    let result = world.json("init --reviewers gemini --skill", 0);
    assert_eq!(result["agents"]["reviewers"], json!(["gemini"]));
    assert_eq!(result["skill_files"].as_array().unwrap().len(), 3);
    assert!(world.read(FILE).contains(checks));
    world.commit(&[]);
    assert_eq!(reviewers(&world), json!(["Gemini"]));
}

#[test]
fn named_agents_hold_on_this_machine_until_the_base_names_its_own() {
    let world = with_three_agents(&[]);
    world.run("init --yes --reviewers gemini").exits(0);
    world.commit(&[]);
    assert_eq!(reviewers(&world), json!(["Gemini"]));

    // A change still cannot choose its own reviewer.
    world.commit(&[(FILE, "reviewers = ['claude']")]);
    assert_eq!(reviewers(&world), json!(["Gemini"]));

    world.git("switch -q main");
    world.commit(&[(FILE, "reviewers = ['codex']")]);
    world.git("switch -q feature");
    assert_eq!(reviewers(&world), json!(["Codex"]));
}
