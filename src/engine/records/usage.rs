//! What agent calls used.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::engine::SeatName;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub calls: u64,
    /// Includes the cached tokens.
    pub input_tokens: u64,
    pub cached_input_tokens: u64,
    pub output_tokens: u64,
    /// Millionths of a dollar, summed over the calls whose CLI reported a cost.
    pub cost_micros: Option<u64>,
    /// In a sum with a cost: the calls that the cost leaves out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unpriced_calls: Option<u64>,
    /// Some of the tokens were guessed from the length of the text.
    pub estimated: bool,
    pub seconds: u64,
}

const MICROS_PER_DOLLAR: f64 = 1e6;

pub fn dollars(micros: u64) -> f64 {
    micros as f64 / MICROS_PER_DOLLAR
}

pub fn micros(dollars: f64) -> u64 {
    (dollars * MICROS_PER_DOLLAR).round() as u64
}

impl Usage {
    pub fn cost_usd(&self) -> Option<f64> {
        self.cost_micros.map(dollars)
    }

    fn calls_without_cost(&self) -> u64 {
        match self.cost_micros {
            Some(_) => self.unpriced_calls.unwrap_or(0),
            None => self.calls,
        }
    }

    pub fn total_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        let unpriced = self
            .calls_without_cost()
            .saturating_add(other.calls_without_cost());
        self.calls = self.calls.saturating_add(other.calls);
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.cached_input_tokens = self
            .cached_input_tokens
            .saturating_add(other.cached_input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cost_micros = [self.cost_micros, other.cost_micros]
            .into_iter()
            .flatten()
            .reduce(u64::saturating_add);
        self.unpriced_calls = (self.cost_micros.is_some() && unpriced > 0).then_some(unpriced);
        self.estimated = self.estimated || other.estimated;
        self.seconds = self.seconds.saturating_add(other.seconds);
    }
}

/// Who took a turn, and what it used.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub seat: SeatName,
    pub model: Option<String>,
    #[serde(default)]
    pub usage: Usage,
    /// Which of the host's subagents answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cost_says_how_many_calls_it_leaves_out() {
        let sum_of = |costs: &[Option<u64>]| {
            let mut sum = Usage::default();
            for &cost_micros in costs {
                sum += Usage {
                    calls: 1,
                    cost_micros,
                    ..Usage::default()
                };
            }
            (sum.cost_micros, sum.unpriced_calls)
        };
        assert_eq!(sum_of(&[None, Some(5), None]), (Some(5), Some(2)));
        assert_eq!(sum_of(&[Some(5), Some(1)]), (Some(6), None));
        assert_eq!(sum_of(&[None, None]), (None, None));
    }
}
