//! Qwen Code.

use super::agent::{Agent, Assignment};
use crate::seat::vendor::Invocation;

pub static AGENT: Agent = Agent {
    name: "qwen",
    args: &["--acp"],
    package: "@qwen-code/qwen-code",
    login_command: "qwen",
    confine,
    model_flag: Some("--model"),
    setting_variables: &["QWEN_*", "DASHSCOPE_API_KEY", "BAILIAN_*"],
    ..Agent::PLAIN
};

/// Safe mode loads no hooks, extensions, MCP servers or allow rules, and keeps no memories of the change. In the usual
/// approval mode a model would answer most permission requests in our place.
fn confine(_: &Assignment<'_>) -> Invocation {
    let mut invocation = Invocation::default();
    invocation.push(&["--safe-mode", "--approval-mode", "default"]);
    invocation
}
