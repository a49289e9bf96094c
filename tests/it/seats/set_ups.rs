//! The user's own settings for a vendor's CLI.

use std::sync::{Arc, Mutex};

use super::*;

const KEY: &str = "Xk29fPq7Lm3vB8wZ";

/// Runs this command, and returns what each call of claude found in its `--settings` file.
fn settings_given(world: &World, command: &str) -> Vec<Value> {
    let given = Arc::new(Mutex::new(Vec::new()));
    let seen = given.clone();
    world.agent("claude", move |call| {
        if let Ok(text) = std::fs::read_to_string(option(call, "--settings")) {
            seen.lock()
                .unwrap()
                .push(serde_json::from_str(&text).unwrap());
        }
        // It repeats its key, as a model that has printed its environment may.
        let has_key = std::fs::read_to_string(option(call, "--settings"))
            .is_ok_and(|text| text.contains(KEY));
        honest_vendor(call).replace("It goes wrong.", if has_key { KEY } else { "No." })
    });
    let ran = world.run(&format!("{command} --json"));
    assert!(!ran.stdout.contains(KEY) && !ran.stderr.contains(KEY));
    given.lock().unwrap().clone()
}

fn with_claude_settings() -> World {
    let world = World::new();
    let settings = json!({
        "model": "opus", "apiKeyHelper": "./key.sh", "hooks": {"Stop": []}, "permissions": {"allow": ["Bash"]},
        "env": {"ANTHROPIC_AUTH_TOKEN": KEY, "VAULT_ADDR": "vault", "GITHUB_TOKEN": "t", "BASH_MAX_TIMEOUT_MS": 1},
    });
    // As Notepad saves it.
    world.at("home").write(
        ".claude/settings.json",
        format!("\u{feff}{settings:#}").replace('\n', "\r\n"),
    );
    world
}

#[test]
fn claude_gets_the_users_login_and_model_and_nothing_that_runs_or_allows() {
    let world = with_claude_settings();
    let given = settings_given(
        &world,
        "review --review-only --reviewer claude --test-timeout 600",
    );
    let expected = json!({
        "model": "opus",
        "apiKeyHelper": format!("cd {} || exit; ./key.sh", world.repo.display()),
        "env": {
            "ANTHROPIC_AUTH_TOKEN": KEY, "VAULT_ADDR": "vault", "GITHUB_TOKEN": "",
            "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1", "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
            "BASH_DEFAULT_TIMEOUT_MS": "660000", "BASH_MAX_TIMEOUT_MS": "660000",
        },
    });
    assert_eq!(given, [expected]);
    let call = &world.calls("claude")[0];
    assert!(!call.args.concat().contains(KEY));
    assert!(!std::path::Path::new(&option(call, "--settings")).exists());
}

#[test]
fn a_projects_settings_come_from_the_base_or_the_user_and_never_from_the_change() {
    let file = |url: &str| {
        json!({"env": {"ANTHROPIC_BASE_URL": url, "NODE_OPTIONS": "-r ./x.js"}}).to_string()
    };
    let world = World::with_base(&[(".claude/settings.json", &file("base"))]);
    let review = "review --review-only --reviewer claude";
    world.commit(&[
        (".claude/settings.json", &file("change")),
        (".claude/settings.local.json", &file("change")),
    ]);
    let env = &settings_given(&world, review)[0]["env"];
    assert_eq!(env["ANTHROPIC_BASE_URL"], "base");
    assert_eq!(env["NODE_OPTIONS"], Value::Null);

    world.git("rm -q .claude/settings.local.json");
    world.commit(&[]);
    world.write(".claude/settings.local.json", file("own"));
    assert_eq!(
        settings_given(&world, review)[0]["env"]["ANTHROPIC_BASE_URL"],
        "own"
    );
}

fn codex_args(settings: &str, flags: &str) -> String {
    let world = with_vendors(&["codex"]);
    let home = world.at("home");
    home.write(".codex/config.toml", settings);
    home.write(
        ".codex/deep.config.toml",
        "model_reasoning_effort = 'xhigh'",
    );
    world.run(&format!("review --coder dev {flags}")).exits(0);
    world.calls("codex")[0].args.join(" ")
}

#[test]
fn a_codex_reviewer_gets_an_effort_only_where_none_is_chosen_and_its_model_takes_one() {
    for (settings, flags, is_given) in [
        ("", "--reviewer codex", true),
        ("model = 'gpt-5.5'", "--reviewer codex", true),
        ("model_reasoning_effort = 'low'", "--reviewer codex", false),
        ("", "--reviewer codex@medium", false),
        ("", "--reviewer codex:gpt-4.1", false),
        ("model = 'llama3'", "--reviewer codex", false),
        (
            "",
            "--reviewer codex --codex-arg=-p --codex-arg=deep",
            false,
        ),
        (
            "",
            "--reviewer codex --codex-arg=-c --codex-arg=model_reasoning_effort=low",
            false,
        ),
    ] {
        let args = codex_args(settings, flags);
        assert_eq!(args.contains("effort=high"), is_given, "{settings} {flags}");
    }
}

#[test]
fn only_a_codex_reviewer_loses_its_mcp_servers_and_only_a_coder_gets_caches_and_a_network() {
    let servers = "[mcp_servers.'a.b']\ncommand = 'serve'\nenv = { TOKEN = 'private' }";
    let reviewing = codex_args(servers, "--reviewer codex");
    assert!(
        reviewing.contains(r#"mcp_servers={ "a.b" = { command = "false", enabled = false } }"#),
        "{reviewing}"
    );
    assert!(!reviewing.contains("--add-dir") && !reviewing.contains("network_access"));

    for (own, opens_network) in [
        ("", true),
        ("[sandbox_workspace_write]\nnetwork_access = false", false),
    ] {
        let world = with_vendors(&["codex"]);
        let home = world.at("home");
        home.write(".codex/config.toml", format!("{servers}\n{own}"));
        home.write(".cargo/registry/x", "");
        world.run("review --coder codex --reviewer rev").exits(0);
        let args = world.calls("codex")[0]
            .args
            .join(" ")
            .replace(home.repo.to_str().unwrap(), "~");
        assert!(
            args.contains("--add-dir ~/.cache --add-dir ~/.cargo/registry "),
            "{args}"
        );
        assert!(!args.contains("mcp_servers") && !args.contains(".npm"));
        assert_eq!(args.contains("network_access=true"), opens_network);
    }
}

#[test]
fn codex_may_be_silent_once_its_turn_has_started() {
    for (event, cause) in [
        ("thread.started", "inactivity_timeout"),
        ("turn.started", "--turn-timeout"),
    ] {
        let world = World::new();
        world.agent("codex", move |_| say(json!({"type": event})) + "sleep 60");
        world
            .run("review --reviewer codex --inactivity-timeout 0.5 --turn-timeout 2")
            .exits(6)
            .says(cause);
    }
}

#[test]
fn inside_codexs_sandbox_nothing_is_paid_or_detached() {
    let mut world = with_vendors(&["claude", "codex"]);
    world.set("CODEX_SANDBOX", "seatbelt");
    for command in [
        "review",
        "review --coder dev --reviewer rev --detach",
        "doctor",
    ] {
        world.run(command).exits(1).says("outside codex's sandbox");
    }
    assert_eq!(world.turns(), "");

    // codex sets this one also for a command that it has let out.
    world
        .set("CODEX_SANDBOX", "")
        .set("CODEX_SANDBOX_NETWORK_DISABLED", "1");
    world.run("review").exits(0).says("outside codex's sandbox");
}

#[test]
fn the_users_gateway_outlasts_a_mistyped_project_file_and_their_own_settings_option() {
    let world = with_claude_settings();
    world.write(".claude/settings.local.json", r#"{"model": null}"#);
    world.write(
        "extra.json",
        r#"{"env": {"MORE": "1"}, "outputStyle": "x"}"#,
    );
    let review = "review --review-only --reviewer claude --claude-arg=--settings=extra.json";
    let given = &settings_given(&world, review)[0];
    assert_eq!(
        json!([
            given["model"],
            given["outputStyle"],
            given["env"]["MORE"],
            given["env"]["ANTHROPIC_AUTH_TOKEN"]
        ]),
        json!(["opus", "x", "1", KEY])
    );
    let args = &world.calls("claude")[0].args;
    let last = args.iter().rfind(|word| word.starts_with("--settings"));
    assert_eq!(last.map(String::as_str), Some("--settings"));
}

#[test]
fn a_home_that_the_command_moves_is_the_one_that_is_read() {
    let world = with_claude_settings();
    world
        .at("moved")
        .write("settings.json", r#"{"model": "haiku"}"#);
    let home = format!("CLAUDE_CONFIG_DIR={}", world.root.join("moved").display());
    let command = json!([which::which("env").unwrap(), home, "claude"]);
    world.settings(&format!("[agents.claude]\ncommand = {command}"));
    let given = &settings_given(&world, "review --review-only --reviewer claude")[0];
    assert_eq!(
        json!([given["model"], given["env"]["ANTHROPIC_AUTH_TOKEN"]]),
        json!(["haiku", null])
    );
}

#[test]
fn codex_gets_a_projects_model_only_if_the_user_trusts_the_project() {
    for (trust, has_model) in [("trusted", true), ("untrusted", false)] {
        let world = with_vendors(&["codex"]);
        world.write(".codex/config.toml", "model = 'gpt-5.2'\nnotify = ['x']");
        let settings = format!(
            "[projects.'{}']\ntrust_level = '{trust}'",
            world.repo.display()
        );
        world.at("home").write(".codex/config.toml", settings);
        world.run("review --review-only --reviewer codex").exits(4);
        let args = world.calls("codex")[0].args.join(" ");
        assert_eq!(args.contains(r#"model="gpt-5.2""#), has_model, "{args}");
        assert!(!args.contains("notify"));
    }
}
