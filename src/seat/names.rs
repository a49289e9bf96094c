//! The names of built-in agents, and what the ledger calls each seat.

use std::collections::BTreeMap;

use super::vendor;
use crate::config::SeatSpec;
use crate::engine::SeatName;

/// The agent's name in a seat that is the host.
pub(super) const HOST: &str = "host";

/// Teaches the parsers of seats and settings every spelling of the built-in agents.
pub fn register_agent_names() {
    SeatSpec::register_built_in_names(|word| match vendor::spelled(word) {
        Some(vendor) => Some(vendor.name),
        None => word.eq_ignore_ascii_case(HOST).then_some(HOST),
    });
}

pub(super) fn display_name(agent: &str) -> &str {
    match vendor::named(agent) {
        Some(vendor) => vendor.display_name,
        None if agent == HOST => "Host",
        None => agent,
    }
}

pub(super) fn bot_name(name: &str) -> SeatName {
    if name == SeatSpec::PEOPLE {
        SeatName::people()
    } else {
        SeatName::of_bot(name)
    }
}

/// What the ledger calls these reviewers. Two seats of one agent get distinct names.
pub fn seat_names(specs: &[SeatSpec]) -> Vec<SeatName> {
    (0..specs.len())
        .map(|position| seat_name(specs, position))
        .collect()
}

fn seat_name(specs: &[SeatSpec], position: usize) -> SeatName {
    let spec = &specs[position];
    if let Some(bot) = spec.bot() {
        return bot_name(bot);
    }
    let mut name = display_name(&spec.agent).to_owned();
    let seats_of_agent = specs
        .iter()
        .filter(|other| other.agent == spec.agent)
        .count();
    let choice = spec.choice.to_string();
    if seats_of_agent > 1 && !choice.is_empty() {
        name += &format!(" ({choice})");
    }
    let earlier_copies = specs[..position]
        .iter()
        .filter(|other| *other == spec)
        .count();
    if earlier_copies > 0 {
        name += &format!(" {}", earlier_copies + 1);
    }
    SeatName::new(name)
}

/// The models that these reviewers were named with.
pub fn named_models(specs: &[SeatSpec]) -> BTreeMap<SeatName, String> {
    let mut models = BTreeMap::new();
    for (name, spec) in seat_names(specs).into_iter().zip(specs) {
        let model = spec.choice.to_string();
        if !model.is_empty() && spec.bot().is_none() {
            models.insert(name, model);
        }
    }
    models
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::list;

    #[test]
    fn two_seats_of_one_agent_get_distinct_names() {
        let specs = [
            "codex:gpt@high",
            "claude:opus",
            "claude",
            "claude",
            "antigravity",
            "lint",
        ]
        .map(|spec| spec.parse().unwrap());
        assert_eq!(
            list(seat_names(&specs)),
            "Codex, Claude (opus), Claude, Claude 2, Antigravity, lint"
        );
    }
}
