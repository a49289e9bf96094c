//! GitHub's Copilot CLI.

use super::agent::{Agent, Assignment};
use super::permissions::Access;
use crate::seat::vendor::Invocation;

const TOKEN_VARIABLE: &str = "COPILOT_GITHUB_TOKEN";

pub static AGENT: Agent = Agent {
    name: "copilot",
    args: &["--acp"],
    package: "@github/copilot",
    login_command: "copilot login",
    confine,
    model_flag: Some("--model"),
    effort_flag: Some("--reasoning-effort"),
    model_variable: Some("COPILOT_MODEL"),
    setting_variables: &["COPILOT_*", "GH_HOST"],
    token_variable: Some(TOKEN_VARIABLE),
    sends_notices_as_text: true,
    ..Agent::PLAIN
};

fn confine(assignment: &Assignment<'_>) -> Invocation {
    // With this variable it would ask for nothing, and would trust the checkout's hooks.
    let mut invocation = Invocation {
        variables: vec![("COPILOT_ALLOW_ALL", "false".into())],
        ..Invocation::default()
    };
    // Its built-in MCP server acts on GitHub as the user.
    invocation.push(&["--disable-builtin-mcps", "--no-custom-instructions"]);
    invocation.push(&["--no-ask-user", "--no-remote-export"]);
    invocation.push(&[&format!("--secret-env-vars={TOKEN_VARIABLE}")]);
    match assignment.access {
        Access::Read => invocation.push(&["--available-tools=view,grep,rg,glob"]),
        Access::ReadAndSearch => {
            invocation.push(&["--available-tools=view,grep,rg,glob,web_search"])
        }
        Access::Edit | Access::Unrestricted => {}
    }
    invocation
}
