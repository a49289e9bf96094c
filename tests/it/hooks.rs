//! A host that makes the fixes itself, and the hooks that hold it to the loop.

use std::io::Write;
use std::process::Stdio;

use crate::support::*;

/// The exit code, and all that it printed.
#[expect(
    clippy::unwrap_used,
    reason = "a broken fixture should fail its test on the spot"
)]
fn hook(world: &World, event: impl ToString) -> (i32, String) {
    let mut child = world
        .command(env!("CARGO_BIN_EXE_agent-loop"), "hook")
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(event.to_string().as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

#[test]
fn the_hooks_hold_the_host_to_a_profile_and_a_summary_and_are_otherwise_silent() {
    let (world, github) = world_with_bot(|bot| bot.honestly());
    let tool = |name: &str, input: Value| json!({"hook_event_name": "PreToolUse", "tool_name": name, "tool_input": input, "cwd": world.repo});
    let (push, edit) = (
        tool("Bash", json!({"command": "git push"})),
        tool("Edit", json!({"file_path": world.repo.join("calc.py")})),
    );
    let (stop, silent) = (json!({"hook_event_name": "Stop"}), (0, String::new()));
    let are_silent = || {
        assert!(
            [&push, &edit, &stop]
                .iter()
                .all(|event| hook(&world, event) == silent)
        )
    };
    are_silent();

    let asked = world.json("threads 7 --coder host", 5);
    let dir = asked["request_dir"].as_str().unwrap();
    assert!(
        world
            .read(&format!("{dir}/prompt.md"))
            .contains("--cycle-summary")
    );
    assert_eq!(
        (
            hook(&world, "not JSON"),
            hook(&world, tool("Write", json!({"file_path": dir})))
        ),
        (silent.clone(), silent.clone())
    );
    assert!(
        hook(&world, &stop)
            .1
            .contains("\"systemMessage\": \"[loop] Summary")
            && hook(&world, &stop) == silent
    );
    assert!(matches!(hook(&world, &edit), (2, why) if why.contains("agent-loop init")));
    world.write(".git/info/exclude", ".agent-loop.toml\n");
    world
        .run("profile set sum 'grep -qF \"a + b\" calc.py'")
        .exits(0);
    assert_eq!(hook(&world, &edit), silent);

    let summary = "threads 7 --coder host --cycle-summary --semantic-risk 'add() now adds'";
    world.run(summary).exits(4).says("sum failed");
    world.write("calc.py", FIXED);
    world.run(summary).exits(1).says("not committed");
    world.commit(&[]);
    assert!(matches!(hook(&world, &push), (2, why) if why.contains("--cycle-summary")));
    world.run(summary).exits(0).says("[loop] Cycle receipt");
    assert_eq!(hook(&world, &push), silent);

    world.git("push -q ../app.git feature");
    let result = world.json("threads 7 --coder host", 0);
    assert_eq!(
        (&result["outcome"], &result["semantic_risks"]),
        (&json!("clean"), &json!(["add() now adds"]))
    );
    assert_eq!(github.replies(0), [format!("Fixed in {}.", world.head())]);
    world.commit(&[("later.txt", "x")]);
    are_silent();
}

#[test]
fn hooks_are_installed_only_when_asked_for_and_beside_the_users_own() {
    let (world, file) = (World::new(), ".claude/settings.local.json");
    let own = json!({"model": "opus", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}})
        .to_string();
    world.write(file, &own);
    world.run("skill install --agent claude").exits(0);
    world
        .run("skill install --agent claude --hooks --dry-run")
        .exits(0)
        .says("Would write");
    assert_eq!(world.read(file), own);
    for _ in 0..2 {
        world
            .run("skill install --agent claude,codex,gemini --hooks")
            .exits(0);
    }
    let settings: Value = serde_json::from_str(&world.read(file)).unwrap();
    assert_eq!(
        (
            &settings["model"],
            settings["hooks"]["Stop"].as_array().unwrap().len()
        ),
        (&json!("opus"), 2)
    );
    assert!(
        [".codex/hooks.json", ".gemini/settings.json"]
            .iter()
            .all(|file| world.read(file).contains("agent-loop hook"))
    );

    world.write(file, "{ // mine\n}");
    world
        .run("skill install --agent claude --hooks")
        .exits(1)
        .says("left as it is");
}
