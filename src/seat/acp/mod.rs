//! A seat that speaks the Agent Client Protocol on its stdin and stdout.

mod agent;
mod connection;
mod copilot;
mod dialogue;
mod opencode;
mod permissions;
mod qwen;
mod session;

use std::path::Path;

pub use agent::Agent;
pub(super) use agent::{Assignment, HIDDEN_FILES, PROVIDER_VARIABLES};
pub(super) use dialogue::Dialogue;
pub(super) use permissions::Access;

/// In the order in which they are chosen for unnamed seats.
pub static AGENTS: &[&Agent] = &[&opencode::AGENT, &copilot::AGENT, &qwen::AGENT];

static OTHER: Agent = Agent::PLAIN;

pub fn named(name: &str) -> Option<&'static Agent> {
    AGENTS.iter().copied().find(|agent| agent.name == name)
}

/// The agent that this command starts, by its program or its package. One that we know needs its own set-up under any name.
pub(super) fn started_by(command: &[String]) -> &'static Agent {
    let starts = |agent: &Agent| {
        command.iter().any(|word| {
            Path::new(word).ends_with(agent.name)
                || word == agent.package
                || word.starts_with(&format!("{}@", agent.package))
        })
    };
    AGENTS
        .iter()
        .copied()
        .find(|agent| starts(agent))
        .unwrap_or(&OTHER)
}
