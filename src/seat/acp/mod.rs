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

const LAUNCHER_OPTIONS: [&str; 6] = ["--", "-y", "--yes", "--no-install", "--bun", "-i"];

static OTHER: Agent = Agent::PLAIN;

pub fn named(name: &str) -> Option<&'static Agent> {
    AGENTS.iter().copied().find(|agent| agent.name == name)
}

/// The agent that this command starts, by its program or its package. One that we know needs its own set-up under any name.
pub(super) fn started_by(command: &[String]) -> &'static Agent {
    // The word after an option is its value, as in `--provider qwen`, unless the option is one of a launcher's.
    let is_value = |position: usize| {
        let option = position
            .checked_sub(1)
            .map(|before| command[before].as_str());
        option.is_some_and(|option| option.starts_with('-') && !LAUNCHER_OPTIONS.contains(&option))
    };
    let starts = |agent: &Agent| {
        let mut words = command.iter().enumerate();
        words.any(|(position, word)| {
            (Path::new(word).ends_with(agent.name) && !is_value(position))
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

#[cfg(test)]
mod tests {
    #[test]
    fn an_agent_is_known_by_its_program_or_package_and_not_by_an_options_value() {
        for (command, name) in [
            ("/opt/bin/opencode acp", "opencode"),
            ("mise exec -- qwen --acp", "qwen"),
            ("npx -y @github/copilot@1 --acp", "copilot"),
            ("my-agent --provider qwen", ""),
        ] {
            let words = shell_words::split(command).unwrap();
            assert_eq!(super::started_by(&words).name, name, "{command}");
        }
    }
}
