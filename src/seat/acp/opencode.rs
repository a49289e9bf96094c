//! opencode. By default it asks for no permission, so it is given an agent of ours with rules of its own.

use serde_json::{Value, json};

use super::agent::{Agent, Assignment};
use super::permissions::Access;
use crate::process::environment::variable;
use crate::seat::vendor::Invocation;
use crate::text::pattern;

pub static AGENT: Agent = Agent {
    name: "opencode",
    args: &["acp"],
    package: "opencode-ai",
    login_command: "opencode auth login",
    confine,
    usual_effort: Some("default"),
    setting_variables: &["OPENCODE_*"],
    error_in_log: Some(error_in_log),
    counts_last_request_only: true,
    ..Agent::PLAIN
};

const SETTINGS_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";
const OUR_AGENT: &str = "agent-loop";

fn confine(assignment: &Assignment<'_>) -> Invocation {
    let command_limit = assignment.command_limit.as_millis().to_string();
    let mut invocation = Invocation {
        variables: vec![
            (SETTINGS_VARIABLE, settings(assignment.access).to_string()),
            ("OPENCODE_DISABLE_PROJECT_CONFIG", "1".into()),
            (
                "OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS",
                command_limit,
            ),
        ],
        ..Invocation::default()
    };
    invocation.push(&["--print-logs", "--log-level", "ERROR"]);
    invocation
}

/// These settings are laid over the user's files. An agent's rules come after the user's, and the last that fits counts.
fn settings(access: Access) -> Value {
    let users: Option<Value> =
        variable(SETTINGS_VARIABLE).and_then(|text| json5::from_str(&text).ok());
    let mut settings = users.filter(Value::is_object).unwrap_or_else(|| json!({}));
    if !settings["agent"].is_object() {
        settings["agent"] = json!({});
    }
    settings["default_agent"] = OUR_AGENT.into();
    settings["agent"][OUR_AGENT] = json!({"mode": "primary", "permission": rules(access)});
    // A title costs a second call with the whole prompt, and a shared session would publish it.
    settings["agent"]["title"] = json!({"disable": true});
    settings["share"] = "disabled".into();
    if !access.writes() {
        // A language server runs the project's own plugins.
        settings["lsp"] = false.into();
    }
    settings
}

fn rules(access: Access) -> Value {
    let mut reading =
        json!({"*": "deny", "read": "allow", "glob": "allow", "grep": "allow", "list": "allow"});
    match access {
        Access::Read => reading,
        Access::ReadAndSearch => {
            reading["websearch"] = "allow".into();
            reading
        }
        Access::Edit | Access::Unrestricted => json!({"external_directory": "ask"}),
    }
}

/// On a 429 opencode waits and tries again, and tells its client nothing.
fn error_in_log(line: &str) -> Option<&str> {
    let logged =
        pattern!(r#"message="stream error".* small=false .*error\.error="(?:AI_\w+: )?(.*)""#);
    Some(logged.captures(line)?.get(1)?.as_str())
}
