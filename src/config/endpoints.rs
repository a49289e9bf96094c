//! The OpenAI-compatible endpoints that a run calls itself.

use super::judge_mode::JudgeMode;
use super::settings::{OPENAI, Settings, key_variable};

impl Settings {
    /// The variables that hold the keys of the endpoints that we call ourselves. No child needs them.
    pub fn endpoint_key_variables(&self) -> Vec<&str> {
        let judges = self.judge_mode() != JudgeMode::Off;
        let judge = judges.then(|| self.judge.as_ref().map_or(OPENAI, |seat| &seat.agent));
        let others = self
            .reviewers
            .iter()
            .chain(&self.arbiter)
            .chain(&self.repair_backend);
        let seated = judge
            .into_iter()
            .chain(others.map(|seat| seat.agent.as_str()));
        let endpoints = seated.filter(|agent| {
            self.agents
                .get(*agent)
                .is_none_or(|own| own.program_words().is_empty())
        });
        endpoints
            .filter_map(|agent| key_variable(agent, self.agents.get(agent)))
            .collect()
    }
}
