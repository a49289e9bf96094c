//! SKILL.md, and installing it.

use crate::support::*;

const SKILL: &str = include_str!("../../SKILL.md");

#[test]
fn every_command_in_the_skill_runs() {
    let (world, _github) = world_with_issue();
    world
        .settings("[agents.codex]\ncommand = ['codex']")
        .agent("codex", |call| {
            if call.request.is_null() {
                return say("1.0.0");
            }
            let text = call.review_json("resolved", &[]).to_string();
            say(format!(
                "{}\n{}",
                json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}}),
                json!({"type": "turn.completed", "usage": {}})
            ))
        });
    // The reply of a host that is asked for a plan or for code.
    let answer = |dir: &str| {
        let request = std::fs::read_to_string(format!("{dir}/request.json")).unwrap();
        if request.contains(r#""role": "coder""#) {
            world.commit(&[("calc.py", FIXED)]);
        }
        world.write(
            format!("{dir}/host-review.md"),
            json!({"summary": "Done.", "plan_steps": [dir]}).to_string(),
        );
    };
    let finish = |command: &str| {
        let mut result = world.run(command).json();
        while result["detached"] == true
            || (result["state"] == "pending" && !command.contains("--implement"))
            || result["reviewer_name"].is_string()
        {
            result["request_dir"].as_str().into_iter().for_each(answer);
            result = world.run(next_command(&result)).json();
        }
        assert!(result["error"].is_null(), "{command}: {result:#}");
    };
    let commands: Vec<&str> = SKILL
        .lines()
        .filter_map(|line| line.strip_prefix("agent-loop "))
        .collect();
    let work = commands
        .iter()
        .find(|command| command.starts_with("work"))
        .unwrap();
    for command in &commands {
        if command.starts_with("decide") {
            finish(work);
        }
        if command.contains("--uncommitted") {
            world.write("notes.txt", "Not committed.");
        }
        finish(command);
        world.git("clean -qf");
    }
    assert!(
        commands.len() > 10
            && SKILL.lines().count() < 200
            && SKILL.starts_with("---\nname: agent-loop\ndescription: ")
    );
}

#[test]
fn the_skill_is_installed_and_updated_and_an_edited_one_is_kept() {
    let world = World::new();
    world
        .run("skill install")
        .exits(2)
        .says("name one with --agent");
    world
        .run("skill install --agent claude --dry-run")
        .exits(0)
        .says("Would write");
    assert!(!world.repo.join(".claude").exists());
    world.run("skill install --agent claude,gemini").exits(0);
    world.run("skill install --agent codex --user").exits(0);
    for file in [".claude", ".gemini", "../home/.agents"] {
        assert_eq!(
            world.read(&format!("{file}/skills/agent-loop/SKILL.md")),
            SKILL
        );
    }
    world
        .run("skill install --agent claude")
        .exits(0)
        .says("Up to date");

    world.write(".claude/skills/agent-loop/SKILL.md", "older");
    world
        .run("skill install --agent claude")
        .exits(1)
        .says("has been edited");
    world.write(
        ".claude/skills/agent-loop/.installed",
        "da925a30e31f7fdaa7044e3e5ba4ae17670de82d677b0e7adf5700428a137a36",
    );
    world
        .run("skill install --agent claude")
        .exits(0)
        .says("Updated");
}
